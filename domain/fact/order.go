package fact

import (
	"cmp"
	"math"
	"slices"

	"github.com/paystate/paystate/domain/money"
)

// Rank orders the facts within one tick of the provider's clock.
type Rank struct {
	Cycle    *int // facts that state none come last
	Stage    int
	Refunded money.Amount
}

// Stage returns the place of s in a lifecycle, from 1, or 0 when s is not in it.
func Stage[S comparable](lifecycle []S, s S) int { return slices.Index(lifecycle, s) + 1 }

// Compare orders two facts about one resource by time, snapshots first, cycle,
// lifecycle and event id. What the provider proves is not a comparison of two
// facts: [Chain] applies it afterwards. Ties are left to the facts' digests.
func Compare(a, b Fact) int {
	ha, hb := a.Common(), b.Common()
	if ha.At != hb.At {
		return cmp.Compare(ha.At, hb.At)
	}
	if ha.Snapshot != hb.Snapshot {
		if ha.Snapshot {
			return -1
		}
		return 1
	}
	ra, rb := a.Rank(), b.Rank()
	return cmp.Or(
		cmp.Compare(ra.cycle(), rb.cycle()),
		cmp.Compare(ra.Stage, rb.Stage),
		ra.Refunded.Compare(rb.Refunded),
		cmp.Compare(len(ha.EventID), len(hb.EventID)),
		cmp.Compare(ha.EventID, hb.EventID),
	)
}

func (r Rank) cycle() int {
	if r.Cycle == nil {
		return math.MaxInt
	}
	return *r.Cycle
}

// Tick returns how many of the sorted facts share the first one's tick.
// Snapshots and webhooks of one instant are separate ticks.
func Tick(sorted []Fact) int {
	first := sorted[0].Common()
	for i, f := range sorted[1:] {
		if h := f.Common(); h.At != first.At || h.Snapshot != first.Snapshot {
			return i + 1
		}
	}
	return len(sorted)
}

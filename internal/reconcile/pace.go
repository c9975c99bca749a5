package reconcile

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/cespare/xxhash/v2"
	"github.com/fxamacker/cbor/v2"
	"github.com/nats-io/nats.go/jetstream"
)

// DefaultBudget is the number of automatic calls in a day, for a source that sets none.
const DefaultBudget = 2000

const (
	firstPause = 15 * time.Second
	// The longest pause of a source, of a resource whose fetch failed, and of one
	// that the provider has just as we do.
	maxSourcePause    = 15 * time.Minute
	maxFailedPause    = 12 * time.Hour
	maxConfirmedPause = 7 * 24 * time.Hour
	// maxPauses keeps the ledger within one message of about half a megabyte.
	maxPauses = 25_000
)

// budget counts a source's automatic calls on one UTC day.
type budget struct {
	Day   string
	Spent int
}

// on returns the budget as it stands at a time.
func (b budget) on(now time.Time) budget {
	if day := now.UTC().Format(time.DateOnly); day != b.Day {
		return budget{Day: day}
	}
	return b
}

// ledger says when a source, and each of its suspects, may next be asked about.
type ledger struct {
	// Print is the source's. With new settings, what failed deserves a new try.
	Print  string
	Source pause
	Pauses map[uint64]pause
}

// pause is a wait that doubles. Both fields are in seconds.
type pause struct {
	_             struct{} `cbor:",toarray"`
	Until, Length int64
}

func (p pause) over(now time.Time) bool { return now.Unix() >= p.Until }

func (p pause) longer(now time.Time, least, most time.Duration) pause {
	length := min(max(2*time.Duration(p.Length)*time.Second, least, firstPause), most)
	return pause{Until: now.Add(length).Unix(), Length: int64(length.Seconds())}
}

// hash is new with each new reason, which is then looked into at once.
func (s suspect) hash() uint64 {
	return xxhash.Sum64(fmt.Appendf(nil, "%s/%d/%s/%s", s.why, s.since, s.Kind, s.ID))
}

// postpone starts a suspect's next pause. What has long been as the provider has
// it is unlikely to move soon, so its first pause goes by its age.
func (l *ledger) postpone(s suspect, now time.Time, confirmed bool) {
	// It outlasts the source's, or one resource that always fails would be the only one tried.
	least, most := 3*time.Duration(l.Source.Length)*time.Second, maxFailedPause
	if confirmed {
		least, most = now.Sub(s.since.Std()), maxConfirmedPause
	}
	l.Pauses[s.hash()] = l.Pauses[s.hash()].longer(now, least, most)
}

// prune forgets pauses that ended long ago, which a suspect that still was one
// would have renewed, and then the shortest if there are too many.
func (l *ledger) prune(now time.Time) {
	maps.DeleteFunc(l.Pauses, func(_ uint64, p pause) bool {
		return p.over(now.Add(-maxSourcePause - time.Duration(p.Length)*time.Second))
	})
	if excess := len(l.Pauses) - maxPauses; excess > 0 {
		soonest := slices.SortedFunc(maps.Keys(l.Pauses), func(a, b uint64) int { return cmp.Compare(l.Pauses[a].Until, l.Pauses[b].Until) })
		for _, hash := range soonest[:excess] {
			delete(l.Pauses, hash)
		}
	}
}

// load returns the zero value for a key that is missing or is another release's.
func load[T budget | ledger](ctx context.Context, kv jetstream.KeyValue, key string) (value T, err error) {
	entry, err := kv.Get(ctx, key)
	if errors.Is(err, jetstream.ErrKeyNotFound) {
		return value, nil
	} else if err != nil {
		return value, fmt.Errorf("read %s: %w", key, err)
	}
	var stored T
	if cbor.Unmarshal(entry.Value(), &stored) != nil {
		return value, nil
	}
	return stored, nil
}

package answers

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/paystate/paystate/domain/fact"
	"github.com/paystate/paystate/internal/rejected"
	"github.com/paystate/paystate/internal/wire"
	"github.com/paystate/paystate/projections"
)

// maxNamed bounds the unknown names that an item spells out.
const maxNamed = 5

// rejectedItems returns, by source, an item for each with rejected deliveries.
// Names that are no source share one, so that a stranger cannot bury the list.
func (a *Answers) rejectedItems(ctx context.Context, dismissed bool) ([]projections.Item, error) {
	ctx, cancel := context.WithTimeout(ctx, logTimeout)
	defer cancel()
	counts, err := a.Rejected().Summary(ctx)
	if err != nil {
		return nil, LogFailed(err)
	}
	groups, settings := map[string][]rejected.Count{}, a.Store.Meta().Settings
	for _, count := range counts {
		source := count.Source
		if _, known := settings[source]; !known {
			source = rejected.Unknown
		}
		if count.Kept > 0 {
			groups[source] = append(groups[source], count)
		}
	}
	items := []projections.Item{}
	for _, source := range slices.Sorted(maps.Keys(groups)) {
		item, err := a.rejectedItem(ctx, source, groups[source])
		if err != nil {
			return nil, LogFailed(err)
		}
		evidence, note, err := a.Store.Dismissal(ctx, item.Key, item.Reason)
		if err != nil {
			return nil, err
		}
		if evidence >= item.Evidence {
			item.Note = note
		}
		if (item.Note != "") == dismissed {
			items = append(items, item)
		}
	}
	return items, nil
}

// rejectedItem has the newest delivery as its time and its evidence.
func (a *Answers) rejectedItem(ctx context.Context, source string, counts []rejected.Count) (projections.Item, error) {
	item := projections.Item{
		Reason: wire.RejectedReason, Key: fact.Key{Kind: wire.Rejections, Source: source, ID: source},
		Action: "See the likely cause: paystate rejected list. Mend it, then: paystate rejected retry",
	}
	var kept, evicted uint64
	var names []string
	for _, count := range counts {
		seq, at, err := a.Rejected().Newest(ctx, count.Source)
		if err != nil {
			return item, err
		}
		if seq > item.Evidence {
			item.Evidence, item.At = seq, fact.OrNull(fact.TimeOf(at))
		}
		kept, evicted, names = kept+count.Kept, evicted+count.Evicted, append(names, count.Source)
	}
	item.Detail = fmt.Sprintf("Deliveries that failed verification and were not applied: %d.", kept)
	if source == rejected.Unknown {
		if len(names) > maxNamed {
			names = append(names[:maxNamed], "and more")
		}
		item.Detail = fmt.Sprintf("Deliveries to names that are no source (%s): %d.", strings.Join(names, ", "), kept)
	}
	if evicted > 0 {
		item.Detail += fmt.Sprintf(" Dropped for lack of room: %d.", evicted)
	}
	return item, nil
}

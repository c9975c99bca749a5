package answers

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/paystate/paystate/domain/fact"
	"github.com/paystate/paystate/internal/rejected"
	"github.com/paystate/paystate/internal/wire"
	"github.com/paystate/paystate/projections"
)

// afterRejected starts the cursor of a page that ends among the rejected
// deliveries. The store's own cursors have no dot.
const afterRejected = "rejected."

// Reasons lists the reasons that an item of the attention list can have.
func Reasons() []string {
	return append([]string{wire.RejectedReason}, projections.AttentionReasons()...)
}

// Attention returns a page of what needs attention, most urgent first. Rejected
// deliveries lead, since all else may be wrong for lack of them.
func (a *Answers) Attention(ctx context.Context, q wire.AttentionQuery) (page wire.Page[projections.Item], err error) {
	if err := checkReason(q.Reason); err != nil {
		return page, err
	}
	if q.Source != "" && q.Source != rejected.Unknown {
		if err := a.CheckSource(q.Source); err != nil {
			return page, err
		}
	}
	page.Items = []projections.Item{}
	limit := cmp.Or(q.Limit, projections.DefaultLimit)
	if after, among := strings.CutPrefix(q.Cursor, afterRejected); (among || q.Cursor == "") && allows(q.Reason, wire.RejectedReason) {
		all, err := a.rejectedItems(ctx, q.Dismissed)
		if err != nil {
			return page, err
		}
		page.Items = slices.DeleteFunc(all, func(item projections.Item) bool { return !allows(q.Source, item.Source) || item.Source <= after })
		q.Cursor = ""
	}
	var next string
	if room := limit - len(page.Items); room >= 0 && q.Reason != wire.RejectedReason && q.Source != rejected.Unknown {
		var items []projections.Item
		if items, next, err = a.stored(ctx, projections.AttentionQuery{
			Source: q.Source, Reason: q.Reason, Dismissed: q.Dismissed, Limit: max(room, 1), Cursor: q.Cursor,
		}); err != nil {
			return page, err
		}
		page.Items = append(page.Items, items...)
	} else if q.Cursor != "" {
		return page, Invalid("cursor", "not a cursor of this list; pass the next_cursor of its previous page, or none to start over")
	}
	if len(page.Items) > limit {
		page.Items, next = page.Items[:limit], afterRejected+page.Items[limit-1].Source
	}
	page.NextCursor = fact.OrNull(next)
	return page, nil
}

// Listed returns the items of the attention list that a dismissal names: at least one.
func (a *Answers) Listed(ctx context.Context, r wire.DismissRequest) (items []projections.Item, err error) {
	key := fact.Key{Source: r.Source, ID: r.ID}
	if key.Kind, err = itemKind(string(r.Kind)); err != nil {
		return nil, err
	}
	if err := checkReason(r.Reason); err != nil {
		return nil, err
	}
	if key.Kind == wire.Rejections {
		items, err = a.rejectedItems(ctx, false)
	} else {
		items, _, err = a.stored(ctx, projections.AttentionQuery{Source: key.Source, Only: key})
	}
	items = slices.DeleteFunc(items, func(item projections.Item) bool { return item.Key != key || !allows(r.Reason, item.Reason) })
	if err == nil && len(items) == 0 {
		err = notFound("the attention list has no such item for %s %q of source %s; it may be settled or dismissed already", key.Kind.Singular(), key.ID, key.Source)
	}
	return items, err
}

// AttentionCounts returns how many items the attention list has of each reason.
func (a *Answers) AttentionCounts(ctx context.Context) (map[string]int, error) {
	counts, err := a.Store.AttentionCounts(ctx, fact.TimeOf(time.Now()), a.policy())
	if err != nil {
		return nil, err
	}
	items, err := a.rejectedItems(ctx, false)
	counts[wire.RejectedReason] = len(items)
	return counts, err
}

func (a *Answers) stored(ctx context.Context, q projections.AttentionQuery) ([]projections.Item, string, error) {
	q.Now, q.Policy = fact.TimeOf(time.Now()), a.policy()
	return a.Store.Attention(ctx, q)
}

// allows reports whether a filter, which may be empty, passes the value.
func allows(filter, value string) bool { return filter == "" || filter == value }

func checkReason(reason string) error {
	if reason != "" && !slices.Contains(Reasons(), reason) {
		return Invalid("reason", "unknown reason %q; use one of %s", reason, strings.Join(Reasons(), ", "))
	}
	return nil
}

func itemKind(name string) (fact.Kind, error) {
	switch name {
	case string(projections.Events), "event":
		return projections.Events, nil
	case string(wire.Rejections), "delivery":
		return wire.Rejections, nil
	}
	kind, err := fact.ParseKind(name)
	if err != nil {
		return "", Invalid("kind", "%v, %s, %s", err, projections.Events, wire.Rejections)
	}
	return kind, nil
}

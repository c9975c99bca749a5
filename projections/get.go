package projections

import (
	"cmp"
	"context"
	"database/sql"
	"slices"

	json "github.com/goccy/go-json"

	"github.com/paystate/paystate/domain/fact"
	"github.com/paystate/paystate/domain/resource"
)

// Get returns a resource's JSON, or [ErrNotFound]. When at is not zero, it is
// the resource as the facts up to then had it.
func (s *Store) Get(ctx context.Context, key fact.Key, at fact.Time) (json.RawMessage, error) {
	var doc []byte
	var err error
	if at == 0 {
		err = s.each(ctx, `SELECT doc FROM resources WHERE id = ? AND source = ? AND kind = ?`,
			[]any{key.ID, key.Source, string(key.Kind)}, []any{&doc}, func() error { return nil })
	} else if t, failed := s.Timeline(ctx, key); failed == nil {
		doc = marshal(t.ViewAt(at))
	} else {
		err = failed
	}
	if err == nil && doc == nil {
		err = ErrNotFound
	}
	return doc, err
}

// Timeline returns a resource's facts, or [ErrNotFound].
func (s *Store) Timeline(ctx context.Context, key fact.Key) (*resource.Timeline, error) {
	found, err := s.timelines(ctx, `id = ? AND source = ? AND kind = ?`, key.ID, key.Source, string(key.Kind))
	if len(found) == 0 {
		return nil, cmp.Or(err, ErrNotFound)
	}
	return found[0], err
}

func (s *Store) timelines(ctx context.Context, condition string, args ...any) (all []*resource.Timeline, err error) {
	var kind string
	var key fact.Key
	var stored sql.RawBytes
	err = s.each(ctx, `SELECT kind, source, id, facts FROM resources WHERE `+condition, args,
		[]any{&kind, &key.Source, &key.ID, &stored}, func() error {
			key.Kind = fact.Kind(kind)
			t, err := decodeFacts(key, s.Meta().Settings, stored)
			all = append(all, t)
			return err
		})
	if err != nil {
		return nil, err
	}
	return all, nil
}

// HistoryItem is one fact of a resource, and what came of it.
type HistoryItem struct {
	EventID        string        `json:"event_id"`
	Type           string        `json:"type"`
	Origin         string        `json:"origin"`
	OccurredAt     fact.Time     `json:"occurred_at" doc:"The provider's time."`
	ReceivedAt     fact.Time     `json:"received_at"`
	Seq            uint64        `json:"seq" doc:"The record of the log that first brought it."`
	Arrived        int           `json:"arrived" doc:"Its place in the order of arrival, from 1."`
	ProviderStatus *string       `json:"provider_status"`
	Status         *fact.Status  `json:"status" doc:"The resource's status after it."`
	Changes        []FieldChange `json:"changes"`
	Note           string        `json:"note,omitempty" doc:"Why it changed nothing, or less than it stated."`
}

// History returns a resource's facts in fold order, or [ErrNotFound].
func (s *Store) History(ctx context.Context, key fact.Key) ([]HistoryItem, error) {
	t, err := s.Timeline(ctx, key)
	if err != nil {
		return nil, err
	}
	var items []HistoryItem
	var before []byte
	t.Walk(func(f fact.Fact, v fact.View) {
		h, after := f.Common(), marshal(v)
		item := HistoryItem{
			EventID: h.EventID, Type: h.Type, Origin: h.Arrival.Origin,
			OccurredAt: h.At, ReceivedAt: h.Arrival.ReceivedAt, Seq: h.Arrival.Seq,
			ProviderStatus: fact.OrNull(h.ProviderStatus), Status: v.Common().Status,
			Changes: differenceOf(key, before, after).substantial().Fields,
		}
		item.Note = note(h, v.Common(), len(item.Changes) > 0)
		items, before = append(items, item), after
	})
	arrivals := make([]*HistoryItem, len(items))
	for i := range items {
		arrivals[i] = &items[i]
	}
	slices.SortStableFunc(arrivals, func(a, b *HistoryItem) int {
		return cmp.Or(cmp.Compare(a.ReceivedAt, b.ReceivedAt), cmp.Compare(a.Seq, b.Seq))
	})
	for i, item := range arrivals {
		item.Arrived = i + 1
	}
	return items, nil
}

func note(h *fact.Head, after *fact.Row, changed bool) string {
	overruled := h.Status != "" && h.Status != fact.Value(after.Status)
	switch {
	case h.Conflicts:
		return "another event has this id and says something else"
	case h.UnknownStatus:
		return "the provider's status is not one that paystate knows"
	case overruled && slices.Contains(after.Flags, fact.Contradiction) && !h.Lent:
		return "it says " + string(h.Status) + ", but the earlier status is final"
	case changed:
		return ""
	case overruled:
		return "it says " + string(h.Status) + ", which what came before outweighs"
	}
	return "it repeats what was known"
}

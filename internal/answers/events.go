package answers

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strings"

	"github.com/paystate/paystate/domain/fact"
	"github.com/paystate/paystate/eventlog"
	"github.com/paystate/paystate/internal/provider"
	"github.com/paystate/paystate/internal/provider/registry"
	"github.com/paystate/paystate/internal/wire"
	"github.com/paystate/paystate/projections"
)

// delivery is a record of the log and its translation.
type delivery struct {
	eventlog.Record
	event fact.Event
}

func (d delivery) id() string { return cmp.Or(d.event.ID, d.EventID) }

// Search finds the resources and events that have the text as an identifier.
func (a *Answers) Search(ctx context.Context, q wire.SearchQuery) (found wire.Found, err error) {
	if found.Items, err = a.Store.Search(ctx, mendEmail(q.Text)); err != nil {
		return found, err
	}
	all, err := a.deliveries(ctx, strings.TrimSpace(q.Text))
	if err != nil {
		return found, err
	}
	found.Events = []wire.Event{}
	for _, d := range all {
		if slices.ContainsFunc(found.Events, func(e wire.Event) bool { return e.Source == d.Source }) {
			continue
		}
		event, err := a.describe(ctx, d, all)
		if err != nil {
			return found, err
		}
		event.Body = nil
		found.Events = append(found.Events, event)
	}
	return found, nil
}

// Event returns the first delivery of an event. The id may also be the one that
// the attention list gives to a body without an id of its own.
func (a *Answers) Event(ctx context.Context, ref wire.Ref) (wire.Event, error) {
	all, err := a.deliveries(ctx, ref.ID)
	if err != nil {
		return wire.Event{}, err
	}
	if i := slices.IndexFunc(all, func(d delivery) bool { return d.Source == ref.Source }); i >= 0 {
		return a.describe(ctx, all[i], all)
	}
	seq, err := a.Store.Unapplied(ctx, ref.Source, ref.ID)
	if err != nil {
		return wire.Event{}, a.orMissing(err, "event", ref)
	}
	return a.Record(ctx, wire.RecordQuery{Seq: seq})
}

// Record returns the event at a sequence of the log, once it is projected.
func (a *Answers) Record(ctx context.Context, q wire.RecordQuery) (wire.Event, error) {
	record, err := a.read(ctx, q.Seq)
	if errors.Is(err, eventlog.ErrNotFound) {
		return wire.Event{}, notFound("the log has no record %d: it is beyond the end, or an erasure replaced it with a copy", q.Seq)
	} else if err != nil {
		return wire.Event{}, err
	}
	if record.Source == eventlog.ControlSource {
		return wire.Event{}, notFound("record %d is no event, but paystate's own record of type %s", q.Seq, record.Type)
	}
	if err := a.Await(ctx, q.Seq); err != nil {
		return wire.Event{}, err
	}
	d := a.translate(record)
	all, err := a.deliveries(ctx, d.id())
	if err != nil {
		return wire.Event{}, err
	}
	return a.describe(ctx, d, all)
}

func (a *Answers) read(ctx context.Context, seq uint64) (eventlog.Record, error) {
	ctx, cancel := context.WithTimeout(ctx, logTimeout)
	defer cancel()
	record, err := a.Conn.Log.Get(ctx, seq)
	if errors.Is(err, eventlog.ErrNotFound) {
		return record, err
	}
	return record, LogFailed(err)
}

func (a *Answers) translate(record eventlog.Record) delivery {
	return delivery{record, registry.Translate(record, a.Store.Meta().Settings[record.Source])}
}

// deliveries returns the records of any source that have the event id, oldest first.
func (a *Answers) deliveries(ctx context.Context, id string) ([]delivery, error) {
	if id == "" {
		return nil, nil
	}
	seqs, err := a.Store.EventSeqs(ctx, id)
	if err != nil {
		return nil, err
	}
	var all []delivery
	for _, seq := range seqs {
		record, err := a.read(ctx, seq)
		if errors.Is(err, eventlog.ErrNotFound) {
			continue // erased since the index was read
		} else if err != nil {
			return nil, err
		}
		if d := a.translate(record); d.id() == id {
			all = append(all, d)
		}
	}
	return all, nil
}

// describe says what became of d. Its namesakes are the records with its id.
func (a *Answers) describe(ctx context.Context, d delivery, namesakes []delivery) (wire.Event, error) {
	e := wire.Event{
		Seq: d.Seq, Source: d.Source, Provider: d.Provider, EventID: d.id(), Type: cmp.Or(d.event.Type, d.Type),
		Origin: d.Origin, OccurredAt: fact.OrNull(d.event.At), ReceivedAt: fact.TimeOf(d.ReceivedAt),
		Deliveries: []uint64{}, Outcome: d.event.Verdict, Detail: d.event.Detail, Effects: []wire.Effect{}, Body: shown(d.Body),
	}
	for _, other := range namesakes {
		if other.Source == d.Source {
			e.Deliveries = append(e.Deliveries, other.Seq)
		}
	}
	if e.Outcome != fact.Applied {
		return e, nil
	}
	e.Outcome = fact.Duplicate
	for _, f := range d.event.Facts {
		key := fact.Key{Kind: f.Kind(), Source: d.Source, ID: f.Common().ID}
		history, err := a.Store.History(ctx, key)
		if err != nil {
			return e, a.orMissing(err, key.Kind.Singular(), wire.Ref{Source: key.Source, ID: key.ID})
		}
		effect := wire.Effect{Key: key, Status: history[len(history)-1].Status, Changes: []projections.FieldChange{}, Note: "it was delivered before"}
		for _, item := range history {
			if item.Seq == d.Seq || d.Replaces != 0 && item.Seq == d.Replaces {
				e.Outcome, effect.Changes, effect.Note = fact.Applied, item.Changes, item.Note
			}
		}
		e.Effects = append(e.Effects, effect)
	}
	return e, nil
}

// shown returns a body without its secrets, as a JSON value.
func shown(body []byte) json.RawMessage {
	body = provider.HideSecrets(body)
	if !json.Valid(body) {
		body, _ = json.Marshal(string(body)) // a string always encodes
	}
	return body
}

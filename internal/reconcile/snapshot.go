package reconcile

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/paystate/paystate/domain/fact"
	"github.com/paystate/paystate/domain/resource"
	"github.com/paystate/paystate/eventlog"
	"github.com/paystate/paystate/internal/provider"
	"github.com/paystate/paystate/internal/provider/readapi"
	"github.com/paystate/paystate/internal/provider/registry"
)

const (
	// maxObject is the size of the largest webhook, which the log is sure to take.
	maxObject = 1 << 20
	// overloadPause is how long to stand back for webhooks when the log's queue is full.
	overloadPause = 250 * time.Millisecond
)

// snapshot is a fetched object as the log would hold it, and what it says.
type snapshot struct {
	record eventlog.Record
	event  fact.Event
	// key is the resource that it describes. It has no ID if the object says nothing.
	key  fact.Key
	part bool
	// lacking says that something else about the resource could not be had.
	lacking bool
}

// read translates an object just as the projector will, and fails with a
// [*readapi.Error] if the projector would not apply it.
func (r *run) read(object readapi.Object) (snapshot, error) {
	s := snapshot{key: r.key(object.Kind, ""), part: object.Part, record: eventlog.Record{
		Source: r.src.name, Provider: r.src.provider, Type: object.Type, ReceivedAt: time.Now(), AsOf: object.AsOf, Body: object.Body,
	}}
	unusable := func(why string) (snapshot, error) {
		if !object.Part && len(object.ID) <= maxIDLength {
			s.key.ID = object.ID
		}
		return s, readapi.Errorf(readapi.Malformed, "the %s %.80q cannot be used: %s; check what the API or hook returns for it", object.Type, object.ID, why)
	}
	if len(object.Body) > maxObject {
		return unusable("it is over 1 MiB")
	}
	switch s.event = registry.Translate(s.record, r.shape); s.event.Verdict {
	case fact.Applied:
	case fact.Ignored:
		return s, nil
	case fact.WrongMode:
		return s, readapi.Errorf(readapi.Refused, "the key is of the other mode (%s); correct api_key or mode, then reload paystate", s.event.Detail)
	default:
		return unusable(s.event.Detail)
	}
	own := slices.IndexFunc(s.event.Facts, func(f fact.Fact) bool { return f.Kind() == object.Kind })
	if own < 0 {
		return s, nil
	}
	head := s.event.Facts[own].Common()
	if s.key.ID = head.ID; !s.part && head.Status == "" && head.ProviderStatus == "" && resource.Statuses(object.Kind) != nil {
		return unusable("it has no status")
	}
	return s, nil
}

// settle reports how the snapshots differ from the models and, unless this is a
// dry run, appends those that do and waits until they are applied. forNew is
// the origin of what tells of a resource that we had never heard of.
func (r *run) settle(ctx context.Context, snapshots []snapshot, forNew eventlog.Origin) error {
	r.redact(snapshots)
	events := make([]fact.Event, len(snapshots))
	for i, s := range snapshots {
		events[i] = s.event
	}
	preview, err := r.Store.Preview(ctx, r.src.name, events...)
	if err != nil {
		return err
	}
	isNew := map[fact.Key]bool{}
	for _, d := range preview.Differences {
		isNew[d.Key] = d.Added
	}
	var records []eventlog.Record
	for i, s := range snapshots {
		if s.record.Origin = eventlog.Reconcile; isNew[s.key] || r.has(s.key, added) {
			s.record.Origin = forNew
		}
		if preview.Telling[i] && !r.summary.DryRun {
			records = append(records, s.record)
		}
	}
	if err := r.append(ctx, records...); err != nil {
		return err
	}
	r.summary.Appended += len(records)
	r.metrics.snapshots.WithLabelValues(r.src.name).Add(float64(len(records)))

	for _, s := range snapshots {
		switch {
		case s.key.ID == "" || s.part:
		case preview.UpdatedAt[s.key] >= s.event.At:
			r.mark(hashOf(s.key), checked|outranked)
		case s.lacking:
			r.mark(hashOf(s.key), checked)
		default:
			r.mark(hashOf(s.key), checked|whole)
		}
	}
	for _, d := range preview.Differences {
		switch {
		case r.has(d.Key, added): // what more is learnt of a new resource is no drift
		case d.Added:
			r.mark(hashOf(d.Key), checked|added)
			r.tell(Result{Outcome: Added, Key: d.Key, Fields: d.Fields})
		default:
			r.mark(hashOf(d.Key), checked|changed)
			r.tell(Result{Outcome: Changed, Key: d.Key, Fields: d.Fields})
		}
	}
	return nil
}

// redact keeps an erased customer's data, which the provider still has, from
// coming back. A part names no customer, so it goes with its resource.
func (r *run) redact(snapshots []snapshot) {
	erased, theirs := r.Store.Erased(), map[fact.Key]bool{}
	for _, s := range snapshots {
		if slices.ContainsFunc(s.event.Facts, func(f fact.Fact) bool { return erased.Concerns(r.src.name, f) }) {
			theirs[s.key] = true
		}
	}
	for i := range snapshots {
		if s := &snapshots[i]; theirs[s.key] {
			s.record.Body = provider.Erase(s.record.Body)
			s.event = registry.Translate(s.record, r.shape)
		}
	}
}

// append returns once the records are applied, which keeps a long run from
// ever being more than a page ahead of the projector.
func (r *run) append(ctx context.Context, records ...eventlog.Record) error {
	if len(records) == 0 {
		return nil
	}
	last, err := r.Conn.Log.Append(ctx, records...)
	for errors.Is(err, eventlog.ErrOverloaded) && readapi.Sleep(ctx, overloadPause) == nil {
		last, err = r.Conn.Log.Append(ctx, records...)
	}
	if err != nil {
		return err
	}
	if err := r.Wait(ctx, last); err != nil {
		return fmt.Errorf("wait for the projector: %w", err)
	}
	return nil
}

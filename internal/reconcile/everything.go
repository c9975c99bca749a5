package reconcile

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/paystate/paystate/domain/fact"
	"github.com/paystate/paystate/eventlog"
	"github.com/paystate/paystate/internal/provider/readapi"
	"github.com/paystate/paystate/projections"
)

// resumably compares everything, going on from an interrupted run if there was
// one. Runs for one source take turns, since they would share a journal.
func (r *run) resumably(ctx context.Context, restart bool) error {
	r.progress("waiting for any other run over all of " + r.src.name)
	return r.Conn.Lease(ctx, "reconcile-all-"+r.src.name, func(ctx context.Context) error {
		j, err := r.openJournal(ctx, restart)
		if err != nil {
			return err
		}
		if err := r.everything(ctx, j); err != nil {
			return fmt.Errorf("%w (the same command goes on from here)", err)
		}
		return j.clear(ctx)
	})
}

// everything takes in all that the provider lists, then asks for each resource
// that we know and it did not list, or listed too soon after an event. A nil
// journal keeps nothing.
func (r *run) everything(ctx context.Context, j *journal) error {
	var outage error
	unfinished := map[fact.Kind]bool{}
	for _, listing := range r.src.reader.Listings() {
		answer := r.list(ctx, listing, j)
		if reason := readapi.ReasonOf(answer); answer != nil && reason == "" {
			return answer
		} else if reason == readapi.Unavailable {
			outage, unfinished[listing.Kind] = fmt.Errorf("could not list all %s: %w", listing.Name, answer), true
		}
		if err := r.hopeless(answer); err != nil {
			return err
		}
	}
	// The bound keeps a busy source from drawing the run on for ever.
	until := fact.TimeOf(time.Now().Add(time.Minute))
	for _, kind := range fact.Kinds {
		if unfinished[kind] {
			continue
		}
		err := r.fetchEach(ctx, "fetching the "+string(kind)+" that were not listed", func(yield func(fact.Key, error) bool) {
			for row, err := range stored(ctx, r.Store, projections.Filter{Kind: kind, Source: r.src.name, Until: until}, true) {
				if !yield(r.key(kind, row.ID), err) {
					return
				}
			}
		}, func() error { return j.catchUp(ctx, stepSize) })
		if err != nil {
			return errors.Join(err, j.catchUp(context.WithoutCancel(ctx), 1))
		}
	}
	if outage != nil {
		return errors.Join(outage, j.catchUp(ctx, 1))
	}
	return nil
}

// list takes in one listing, from where the journal left it. A [*readapi.Error]
// is what ended it, and has been reported; any other error ends the run.
func (r *run) list(ctx context.Context, listing readapi.Listing, j *journal) error {
	cursor, done := j.place(listing.Name)
	if done {
		return nil
	}
	r.progress("listing " + listing.Name)
	for page, answer := range listing.Pages(ctx, cursor) {
		if answer != nil && readapi.ReasonOf(answer) == "" {
			return answer
		}
		r.metrics.fetches.WithLabelValues(r.src.name).Inc()
		faults, err := r.takePage(ctx, page)
		if readapi.ReasonOf(err) != "" {
			answer = err
		} else if err != nil {
			return err
		}
		if reason := readapi.ReasonOf(answer); reason != "" {
			if listing.Name != string(listing.Kind) {
				answer = readapi.Errorf(reason, "listing %s: %v", listing.Name, answer)
			}
			faults = append(faults, r.fail(r.key(listing.Kind, ""), answer))
			if reason == readapi.Unavailable || reason == readapi.Refused {
				return answer // a resumed run asks for this page again
			}
		}
		taken := step{Listing: listing.Name, Cursor: page.Next, Done: page.Next == "" || answer != nil, Faults: faults}
		if err := j.write(ctx, taken); err != nil {
			return err
		}
		if answer != nil {
			return answer
		}
		r.outages = 0
		r.progress("listing " + listing.Name)
	}
	return nil
}

// takePage settles a page's objects, and reports those that cannot be used.
func (r *run) takePage(ctx context.Context, page readapi.Page) (faults []Result, err error) {
	var snapshots []snapshot
	for _, object := range page.Objects {
		switch s, err := r.read(object); {
		case readapi.ReasonOf(err) == readapi.Refused:
			return nil, err
		case err != nil:
			faults = append(faults, r.fail(s.key, err))
		default:
			snapshots = append(snapshots, s)
		}
	}
	for _, f := range page.Failures {
		faults = append(faults, r.fail(r.key(f.Kind, f.ID), f.Err))
	}
	return faults, r.settle(ctx, snapshots, eventlog.Backfill)
}

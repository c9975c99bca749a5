package projector

import (
	"context"
	"fmt"
	"time"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sync/semaphore"

	"github.com/paystate/paystate/domain/fact"
	"github.com/paystate/paystate/eventlog"
	"github.com/paystate/paystate/internal/provider/registry"
	"github.com/paystate/paystate/projections"
)

const (
	// fullBatch is where a transaction stops taking records. It bounds the time
	// for which a replay keeps the live model from the database.
	fullBatch = 8192
	// aheadBytes bounds the records that are translated and not yet committed.
	aheadBytes = 6 * eventlog.MaxReadBytes
	// A commit rewrites whole pages, so a larger batch makes each record cheaper.
	// The next one starts no sooner than perRecord for each record of the last,
	// within these bounds. The pause thus stays short up to 4,000 records a
	// second, and a record that finds the projector idle does not wait at all.
	perRecord          = 250 * time.Microsecond
	minPause, maxPause = 10 * time.Millisecond, 250 * time.Millisecond
	// lull is a silence that ends the pause, so that the end of a burst shows soon.
	lull = 40 * time.Millisecond
)

// run is some consecutive records, translated, and the size they had in the log.
type run struct {
	entries []projections.Entry
	bytes   int64
}

// pump gives apply the records that follow from's checkpoint, translated and in
// batches, up to through or, if that is zero, for ever. It is the one way from
// the log to a model, and translates the next records while apply runs.
func (p *Projector) pump(ctx context.Context, from projections.Meta, through uint64, apply func([]projections.Entry) error) error {
	stages, ctx := errgroup.WithContext(ctx)
	runs, room := make(chan run, fullBatch), semaphore.NewWeighted(aheadBytes)
	var unread error // held back until every record before it is applied
	stages.Go(func() error {
		defer close(runs)
		unread = p.log.Read(ctx, from.Checkpoint.Seq, through, func(records []eventlog.Record) error {
			r, err := translateRun(records, &from)
			if err == nil {
				err = room.Acquire(ctx, r.bytes)
			}
			if err == nil {
				runs <- r
			}
			return err
		})
		return nil
	})
	stages.Go(func() error {
		var due time.Time
		var batch run
		for first := range runs {
			batch = run{append(batch.entries[:0], first.entries...), first.bytes}
			if batch.fill(runs, due); ctx.Err() != nil {
				return ctx.Err()
			}
			due = time.Now().Add(min(max(time.Duration(len(batch.entries))*perRecord, minPause), maxPause))
			if err := apply(batch.entries); err != nil {
				return err
			}
			clear(batch.entries)
			room.Release(batch.bytes)
		}
		return unread
	})
	return stages.Wait()
}

// fill adds to r the runs that have come by a time, unless it is full or there is a lull.
func (r *run) fill(runs <-chan run, by time.Time) {
	late := time.After(time.Until(by))
	for len(r.entries) < fullBatch && r.bytes < aheadBytes/2 {
		var next run
		select {
		case next = <-runs:
		default:
			select {
			case next = <-runs:
			case <-late:
			case <-time.After(lull):
			}
		}
		if next.entries == nil {
			return
		}
		r.entries, r.bytes = append(r.entries, next.entries...), r.bytes+next.bytes
	}
}

// translateRun also moves meta past the records, for those that change settings.
func translateRun(records []eventlog.Record, meta *projections.Meta) (run, error) {
	// Each run counts for something, so that room runs out before the channel does.
	r := run{entries: make([]projections.Entry, len(records)), bytes: aheadBytes / fullBatch}
	for i, record := range records {
		control, err := record.Control()
		if err != nil {
			return r, fmt.Errorf("%w: %w", ErrUpgrade, err)
		}
		e := &r.entries[i]
		e.Record, e.Control, r.bytes = record, control, r.bytes+int64(len(record.Body))
		if control != nil {
			*meta = meta.After(record.Seq, control)
		} else if e.Event = registry.Translate(record, meta.Settings[record.Source]); e.Event.Verdict == fact.Applied {
			e.Record.Body = nil
		}
	}
	return r, nil
}

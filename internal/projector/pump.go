package projector

import (
	"context"
	"fmt"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/paystate/paystate/domain/fact"
	"github.com/paystate/paystate/eventlog"
	"github.com/paystate/paystate/internal/provider/registry"
	"github.com/paystate/paystate/projections"
)

const (
	// maxBatch bounds the records of a transaction, and so the time for which
	// a replay keeps the live model from the database.
	maxBatch = 8192
	// commitInterval is the least time between two transactions that are not
	// full. A commit rewrites whole pages, so under load waiting makes each
	// record cheaper. A record that finds the projector idle does not wait.
	commitInterval = 10 * time.Millisecond
)

// pump gives apply the records that follow from's checkpoint, translated and in
// batches, up to through or, if that is zero, for ever. It is the one way from
// the log to a model, and translates the next records while apply runs.
func (p *Projector) pump(ctx context.Context, from projections.Meta, through uint64, apply func([]projections.Entry) error) error {
	stages, ctx := errgroup.WithContext(ctx)
	translated := make(chan projections.Entry, maxBatch)
	var unread error // held back until every record before it is applied
	stages.Go(func() error {
		defer close(translated)
		meta := from
		unread = p.log.Read(ctx, from.Checkpoint.Seq, through, func(records []eventlog.Record) error {
			for _, record := range records {
				entry, err := translate(record, meta.Settings)
				if err != nil {
					return err
				}
				if entry.Control != nil {
					meta = meta.After(record.Seq, entry.Control)
				}
				select {
				case translated <- entry:
				case <-ctx.Done():
					return ctx.Err()
				}
			}
			return nil
		})
		return nil
	})
	stages.Go(func() error {
		var batch []projections.Entry
		var due time.Time
		for first := range translated {
			if len(batch) < maxBatch && !sleep(ctx, time.Until(due)) || ctx.Err() != nil {
				return ctx.Err()
			}
			due = time.Now().Add(commitInterval)
			batch = append(batch[:0], first)
			for range min(len(translated), maxBatch-1) {
				batch = append(batch, <-translated)
			}
			if err := apply(batch); err != nil {
				return err
			}
			clear(batch)
		}
		return unread
	})
	return stages.Wait()
}

func translate(record eventlog.Record, settings eventlog.Settings) (projections.Entry, error) {
	control, err := record.Control()
	if err != nil {
		return projections.Entry{}, fmt.Errorf("%w: %w", ErrUpgrade, err)
	}
	entry := projections.Entry{Record: record, Control: control}
	if control == nil {
		entry.Event = registry.Translate(record, settings[record.Source])
	}
	if entry.Event.Verdict == fact.Applied {
		entry.Record.Body = nil
	}
	return entry, nil
}

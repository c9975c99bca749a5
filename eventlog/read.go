package eventlog

import (
	"cmp"
	"context"
	"errors"
	"math"
	"time"
)

// The bounds of one batch of [Log.Read].
const (
	MaxReadBatch = 1024
	MaxReadBytes = MaxBody
)

// idleCheck is how often a reader that gets nothing asks whether that is right.
const idleCheck = time.Second

var errStalled = errors.New("the consumer delivers nothing")

// Read calls fn with the records in (after, through], in order and in batches,
// and returns once through is passed. If through is zero it follows the log
// until ctx ends. A batch is whatever has arrived, and fn may keep it; reading
// goes on while fn runs.
//
// Read outlasts a server that is away. It returns the error of fn or ctx,
// [ErrDamaged] or [ErrFormat], after delivering every record before the fault.
func (l *Log) Read(ctx context.Context, after, through uint64, fn func([]Record) error) error {
	r := &reader{log: l, fn: fn, after: after, through: through, erasures: erasures{log: l}}
	for !r.finished() {
		err := confirm(ctx, func() error { return r.follow(ctx) })
		switch {
		case r.failed != nil:
			return r.failed
		case errors.Is(err, ErrDamaged), errors.Is(err, ErrFormat):
			return err
		case err != nil:
			if err := pause(ctx); err != nil {
				return err
			}
		}
	}
	return nil
}

// reader is one call of Read, over as many consumers as that takes.
type reader struct {
	log      *Log
	fn       func([]Record) error
	after    uint64 // everything up to here is delivered or erased
	through  uint64
	last     Position // of the last record delivered
	erasures erasures
	failed   error // from fn
}

func (r *reader) end() uint64    { return cmp.Or(r.through, math.MaxUint64) }
func (r *reader) finished() bool { return r.failed != nil || r.after >= r.end() }

// follow reads through one consumer, until it is finished or in any doubt.
func (r *reader) follow(ctx context.Context) error {
	// The consumer dies with its stream, so what is checked after creating it
	// holds for all that it delivers.
	c, err := r.log.consume(ctx, r.after+1)
	if err != nil {
		_, cause := r.log.lookup(ctx)
		return cmp.Or(cause, err)
	}
	defer c.stop()
	if err := r.check(ctx); err != nil {
		return err
	}

	idle := time.NewTicker(idleCheck)
	defer idle.Stop()
	checked, known := r.after, r.after // r.after and the log's end at the last tick
	for !r.finished() {
		select {
		case first := <-c.records:
			err = r.deliver(ctx, c.batch(first))
		case <-c.ctx.Done():
			if len(c.records) == 0 {
				return context.Cause(c.ctx)
			}
			err = ctx.Err()
		case <-idle.C:
			switch {
			case r.after != checked || len(c.records) > 0:
				checked = r.after
			case known > r.after:
				err = errStalled
			default:
				known, err = r.log.reach(ctx, r.after)
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// check makes sure that the log is still the one read so far. It also judges
// the next record, because a gap at the log's end has no successor to show it.
func (r *reader) check(ctx context.Context) error {
	last, err := r.log.reach(ctx, max(r.after, r.through))
	if err != nil {
		return err
	}
	if err := r.log.match(ctx, r.last); err != nil || last == r.after {
		return err
	}
	if _, err = r.log.Get(ctx, r.after+1); errors.Is(err, ErrNotFound) {
		return r.skip(ctx, r.after+1)
	}
	return err
}

// deliver passes on the part of batch that is before through and before any
// gap that is not an erasure.
func (r *reader) deliver(ctx context.Context, batch []Record) (err error) {
	n := 0
	for _, record := range batch {
		if err = r.skip(ctx, record.Seq-1); err != nil || r.finished() {
			break
		}
		r.after = record.Seq
		n++
	}
	if n > 0 {
		r.last = batch[n-1].Position()
		r.failed = r.fn(batch[:n])
	}
	return err
}

// skip moves over the missing records up to seq, if they were erased.
func (r *reader) skip(ctx context.Context, seq uint64) error {
	for ; r.after < min(seq, r.end()); r.after++ {
		if _, err := r.erasures.hash(ctx, r.after+1); err != nil {
			return err
		}
	}
	return nil
}

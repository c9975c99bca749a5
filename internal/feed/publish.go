package feed

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/cenkalti/backoff/v5"
	"github.com/nats-io/nats.go"
	"github.com/rs/zerolog"

	"github.com/paystate/paystate/changes"
	"github.com/paystate/paystate/eventlog"
)

const (
	// batchMessages is the most that the server takes in one atomic batch.
	batchMessages = 1000
	// batchInterval is the least time from one batch to the next, unless the
	// first was full. A batch costs the same syncs whatever its size, so under
	// load this trades a little latency for fewer of them. A change that finds
	// the publisher idle goes at once.
	batchInterval  = 10 * time.Millisecond
	publishTimeout = 5 * time.Second
	maxRetryDelay  = 2 * time.Second
)

// Outbox holds the changes that have been committed with the state.
type Outbox interface {
	// Outbox returns, in order, up to limit changes that follow a position.
	Outbox(ctx context.Context, after changes.Position, limit int) ([]changes.Announcement, error)
	// Published allows the changes up to a position to be dropped.
	Published(through changes.Position)
	// Committed returns a channel that is closed at the next commit.
	Committed() <-chan struct{}
}

// Publish moves changes from the outbox to the stream until ctx ends. It logs
// failures and tries again: the outbox keeps the changes meanwhile.
func (f *Feed) Publish(ctx context.Context, outbox Outbox, log zerolog.Logger) {
	retry := backoff.NewExponentialBackOff()
	retry.InitialInterval, retry.MaxInterval = 50*time.Millisecond, maxRetryDelay
	for {
		err := f.publishFromLast(ctx, outbox, retry.Reset)
		// A conflict only means that another projector was first.
		delay := batchInterval
		if ctx.Err() == nil && !errors.Is(err, eventlog.ErrConflict) {
			log.Warn().Err(err).Msg("changes are waiting to be published")
			f.holdup.Store(new(fmt.Errorf("changes are waiting to be published: %w", err)))
			delay = retry.NextBackOff()
		}
		if pause(ctx, delay, nil) != nil {
			return
		}
	}
}

// Holdup returns why [Feed.Publish] is trying again, or nil.
func (f *Feed) Holdup() error {
	if err := f.holdup.Load(); err != nil {
		return *err
	}
	return nil
}

// publishFromLast publishes until something fails. A failed batch may have been
// stored all the same, which is why each call starts by asking the stream.
func (f *Feed) publishFromLast(ctx context.Context, outbox Outbox, succeeded func()) error {
	seq, at, err := f.end(ctx)
	if err != nil {
		return err
	}
	var nextAt time.Time
	for {
		outbox.Published(at)
		f.signalGrowth()
		if err := pause(ctx, time.Until(nextAt), nil); err != nil {
			return err
		}

		batch, err := f.nextBatch(ctx, outbox, at)
		if err != nil {
			return err
		}
		if len(batch) < batchMessages {
			nextAt = time.Now().Add(batchInterval)
		}
		if seq, err = f.publishAfter(ctx, seq, batch); err != nil {
			return fmt.Errorf("announce %d changes: %w", len(batch), err)
		}
		succeeded()
		f.holdup.Store(nil)
		at = batch[len(batch)-1].Position
	}
}

func (f *Feed) publishAfter(ctx context.Context, seq uint64, batch []changes.Announcement) (uint64, error) {
	msgs := make([]*nats.Msg, len(batch))
	for i, a := range batch {
		msgs[i] = &nats.Msg{Subject: changes.Subject(a.Kind, a.Source), Data: a.JSON}
	}
	ctx, cancel := context.WithTimeout(ctx, publishTimeout)
	defer cancel()
	return eventlog.PublishBatch(ctx, f.js, msgs, &seq)
}

// end returns the stream's last sequence and the position of the change there.
func (f *Feed) end(ctx context.Context) (uint64, changes.Position, error) {
	stream, err := f.stream(ctx)
	if err != nil {
		return 0, changes.Position{}, err
	}
	at, err := lastPosition(ctx, stream)
	return stream.CachedInfo().State.LastSeq, at, err
}

// nextBatch waits until the outbox has changes after a position.
func (f *Feed) nextBatch(ctx context.Context, outbox Outbox, after changes.Position) ([]changes.Announcement, error) {
	for {
		committed := outbox.Committed()
		batch, err := outbox.Outbox(ctx, after, batchMessages)
		if err != nil {
			return nil, fmt.Errorf("read the outbox: %w", err)
		}
		if len(batch) > 0 {
			return batch, nil
		}
		f.holdup.Store(nil)
		select {
		case <-committed:
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

// Wait returns once every change made by the log's records up to logSeq is in
// the stream. The outbox's owner must have projected those records already.
func (f *Feed) Wait(ctx context.Context, outbox Outbox, logSeq uint64) error {
	for {
		grown := f.growth()
		_, at, err := f.end(ctx)
		if err != nil {
			return err
		}
		next, err := outbox.Outbox(ctx, at, 1)
		if err != nil {
			return fmt.Errorf("read the outbox: %w", err)
		}
		if len(next) == 0 || next[0].Position.Seq > logSeq {
			return nil
		}
		if err := pause(ctx, recheck, grown); err != nil {
			return fmt.Errorf("wait for the changes of record %d to be published: %w", logSeq, err)
		}
	}
}

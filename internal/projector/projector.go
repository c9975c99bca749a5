// Package projector keeps the models in step with the log.
//
// It follows the log into the live model and publishes the changes. When a
// record asks for it, it builds a new model beside the live one, or scrubs an
// erased customer from everything stored. A lost database is rebuilt silently
// as far as the feed has got. Any number of projectors may share one log.
package projector

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/cenkalti/backoff/v5"
	"github.com/rs/zerolog"
	"golang.org/x/sync/errgroup"
	"golang.org/x/sync/semaphore"

	"github.com/paystate/paystate/eventlog"
	"github.com/paystate/paystate/internal/broker"
	"github.com/paystate/paystate/internal/feed"
	"github.com/paystate/paystate/internal/wait"
	"github.com/paystate/paystate/projections"
)

const (
	// checkEvery is how often the log's end and the database's file are looked at.
	checkEvery    = time.Second
	maxRetryDelay = 5 * time.Second
)

// ErrUpgrade means that the log holds something that only a later release understands.
var ErrUpgrade = errors.New("this release is too old for the log")

// Options are what a projector works with.
type Options struct {
	Store *projections.Store
	Conn  *broker.Conn
	Feed  *feed.Feed
	Log   zerolog.Logger
}

// Projector is safe for concurrent use. Its other methods rely on [Projector.Run].
type Projector struct {
	store  *projections.Store
	conn   *broker.Conn
	log    *eventlog.Log
	feed   *feed.Feed
	outbox *outbox
	logger zerolog.Logger

	// workshop admits one of a replay, a dry run and a vacuum. Whoever needs
	// both takes it before writing.
	workshop *semaphore.Weighted
	// writing is held to write the live model, or to keep it still.
	writing sync.Mutex
	// swapped is what the last swap changed. writing guards it.
	swapped projections.Comparison

	lag      lag
	building atomic.Pointer[Progress]
	// scrubbing says what an erasure is doing or waiting for.
	scrubbing atomic.Pointer[string]
	// stalled, buildFailed and scrubFailed say why each job is being retried.
	stalled, buildFailed, scrubFailed fault
}

// New returns a projector that has not started.
func New(opts Options) *Projector {
	return &Projector{
		store: opts.Store, conn: opts.Conn, log: opts.Conn.Log, feed: opts.Feed, logger: opts.Log,
		outbox:   &outbox{Store: opts.Store, maxPayload: opts.Conn.NC.MaxPayload, logger: opts.Log},
		workshop: semaphore.NewWeighted(1),
	}
}

// Run projects until ctx ends, and then returns nil. It outlasts a server that
// is away, a full disk and a corrupt database. It fails, keeping the state,
// with [eventlog.ErrDamaged], [eventlog.ErrFormat] or [ErrUpgrade].
func (p *Projector) Run(ctx context.Context) error {
	var background sync.WaitGroup
	defer background.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	// A database of another log must not publish into this one's feed.
	publish := sync.OnceFunc(func() { background.Go(func() { p.feed.Publish(ctx, p.outbox, p.logger) }) })
	background.Go(func() { p.watchLog(ctx) })

	retry := backoff.NewExponentialBackOff()
	retry.InitialInterval, retry.MaxInterval = 100*time.Millisecond, maxRetryDelay
	for {
		err := p.resume(ctx)
		if err == nil {
			publish()
			err = p.work(ctx)
		}
		if ctx.Err() != nil {
			return nil
		}
		if fatal(err) {
			return err
		}
		if p.stalled.get() == nil {
			retry.Reset()
		}
		p.stalled.set(err)
		p.logger.Error().Err(err).Msg("projection is held up; trying again")
		wait.For(ctx, retry.NextBackOff())
	}
}

func fatal(err error) bool {
	return errors.Is(err, eventlog.ErrDamaged) || errors.Is(err, eventlog.ErrFormat) || errors.Is(err, ErrUpgrade)
}

// work runs the jobs that write the database, until one of them fails.
func (p *Projector) work(ctx context.Context) error {
	jobs, ctx := errgroup.WithContext(ctx)
	jobs.Go(func() error { return p.follow(ctx) })
	jobs.Go(func() error { return p.keepErased(ctx) })
	jobs.Go(func() error {
		for wait.For(ctx, checkEvery) {
			if p.store.Broken() {
				return errors.New(projections.FileName + " is corrupt or gone")
			}
			if p.lag.at(p.checkpoint()).records == 0 {
				p.stalled.set(nil) // on an idle log, no batch would say that it is over
			}
		}
		return nil
	})
	return jobs.Wait()
}

// Wait returns once queries show the effect of every record up to seq.
func (p *Projector) Wait(ctx context.Context, seq uint64) error {
	for {
		committed := p.store.Committed()
		if p.reached(seq) {
			return nil
		}
		select {
		case <-committed:
		case <-ctx.Done():
			return errors.Join(ctx.Err(), p.stalled.get())
		}
	}
}

func (p *Projector) reached(seq uint64) bool { return p.store.Ready() && p.checkpoint() >= seq }

// catchUp is Wait for all that the log holds now.
func (p *Projector) catchUp(ctx context.Context) error {
	last, err := p.log.LastSeq(ctx)
	if err != nil {
		return err
	}
	return p.Wait(ctx, last)
}

// heldUp says why projection is being tried again, if it is, so that a command
// fails with the cause rather than waits without one.
func (p *Projector) heldUp() error {
	if err := p.stalled.get(); err != nil {
		return fmt.Errorf("the projector is held up: %w", err)
	}
	return nil
}

func (p *Projector) checkpoint() uint64 { return p.store.Meta().Checkpoint.Seq }

func (p *Projector) append(ctx context.Context, control eventlog.Control) (uint64, error) {
	return p.log.Append(ctx, eventlog.ControlRecord(control))
}

// fault holds a job's last error.
type fault struct{ last atomic.Pointer[error] }

func (f *fault) set(err error) { f.last.Store(&err) }

func (f *fault) get() error {
	if err := f.last.Load(); err != nil {
		return *err
	}
	return nil
}

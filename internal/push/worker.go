package push

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/nats-io/nats.go/jetstream"
	"github.com/rs/zerolog"
	"golang.org/x/sync/errgroup"

	"github.com/paystate/paystate/changes"
	"github.com/paystate/paystate/domain/fact"
	"github.com/paystate/paystate/internal/feed"
	"github.com/paystate/paystate/internal/wait"
)

const (
	// maxRound bounds the new changes of one round, and the resources retried in it.
	maxRound = 128
	// maxRetrying bounds an endpoint's changes that are set aside. Beyond it
	// new changes wait in the feed.
	maxRetrying = 2000
	// maxGivenUp bounds an endpoint's changes that are kept for a resend.
	maxGivenUp = 10_000
	// idleWait bounds how long an idle worker takes to notice a resend.
	idleWait = 500 * time.Millisecond
	// minWait keeps a wait for changes long enough for NATS to answer it.
	minWait = 20 * time.Millisecond
)

// worker serves one endpoint in rounds. A round takes new changes from the
// consumer, sends what is due, stores a [Failure] for all that is left, and only
// then acknowledges. So a change is always either ahead of the consumer, stored
// as a failure, or delivered.
type worker struct {
	*Pusher
	name     string
	endpoint Endpoint
	log      zerolog.Logger

	stream   jetstream.Stream
	consumer jetstream.Consumer
	read     jetstream.SequencePair // of the last message taken from the consumer
	queues   map[fact.Key]*queue
	givenUp  []Failure
}

// run returns only with an error.
func (w *worker) run(ctx context.Context) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	if err := w.load(ctx); err != nil {
		return err
	}
	resends, err := w.store.watchResends(ctx, w.name)
	if err != nil {
		return err
	}
	for ctx.Err() == nil {
		select {
		case request, open := <-resends:
			if !open {
				return errWatchEnded
			}
			err = w.resend(ctx, request)
		default:
			err = w.round(ctx)
		}
		if err != nil {
			return err
		}
	}
	return ctx.Err()
}

func (w *worker) load(ctx context.Context) (err error) {
	if w.stream, err = w.conn.JS.Stream(ctx, changes.Stream); err != nil {
		return fmt.Errorf("look up %s: %w", changes.Stream, err)
	}
	if w.consumer, err = w.ensureConsumer(ctx, w.name); err != nil {
		return err
	}
	// What an earlier run left unacknowledged would otherwise come back only
	// after newer changes.
	reset, err := w.stream.ResetConsumer(ctx, consumerName(w.name))
	if err != nil {
		return fmt.Errorf("rewind the consumer to its last acknowledgement: %w", err)
	}
	w.read = jetstream.SequencePair{Stream: reset.ResetSeq - 1}

	failures, err := w.store.failures(ctx, w.name)
	if err != nil {
		return err
	}
	w.queues = map[fact.Key]*queue{}
	for _, f := range failures {
		if f.GivenUp() {
			w.givenUp = append(w.givenUp, f)
		} else {
			w.queueOf(f).add(delivery{Failure: f})
		}
	}
	return nil
}

func (w *worker) queueOf(f Failure) *queue {
	key := fact.Key{Kind: f.Kind, Source: f.Source, ID: f.ResourceID}
	if w.queues[key] == nil {
		w.queues[key] = &queue{}
	}
	return w.queues[key]
}

func (w *worker) round(ctx context.Context) error {
	due, retrying, delay := w.survey(time.Now())
	w.metrics.failures.WithLabelValues(w.name, "retrying").Set(float64(retrying))
	w.metrics.failures.WithLabelValues(w.name, "given_up").Set(float64(len(w.givenUp)))

	var msgs []jetstream.Msg
	if retrying < w.maxRetrying {
		var err error
		if msgs, err = w.take(ctx, delay); err != nil {
			return fmt.Errorf("read the feed: %w", err)
		}
	} else {
		wait.For(ctx, delay)
	}
	for _, msg := range msgs {
		q, err := w.admit(msg)
		if err != nil {
			return err
		}
		if q != nil && !slices.Contains(due, q) {
			due = append(due, q)
		}
	}

	// A round that is interrupted still records how far it got, so that a
	// restart sends nothing twice but what was in flight.
	keep, cancel := outlive(ctx, stopGrace)
	defer cancel()
	var group errgroup.Group
	group.SetLimit(maxRequests)
	for _, q := range due {
		group.Go(func() error { return w.work(ctx, keep, q) })
	}
	if err := group.Wait(); err != nil {
		return err
	}
	if len(msgs) > 0 {
		if err := msgs[len(msgs)-1].DoubleAck(keep); err != nil {
			return fmt.Errorf("acknowledge changes: %w", err)
		}
	}
	return w.collect(keep)
}

// survey returns the queues to retry now, longest due first, the number of
// changes in all queues, and how long there is nothing to retry.
func (w *worker) survey(now time.Time) (due []*queue, retrying int, delay time.Duration) {
	delay = idleWait
	for _, q := range w.queues {
		retrying += len(q.waiting)
		if until := q.due().Sub(now); until > 0 {
			delay = min(delay, max(until, minWait))
		} else {
			due, delay = append(due, q), 0
		}
	}
	slices.SortFunc(due, func(a, b *queue) int { return a.due().Compare(b.due()) })
	return due[:min(len(due), maxRound)], retrying, delay
}

// take returns the changes that are waiting, or else the first that comes within wait.
func (w *worker) take(ctx context.Context, delay time.Duration) ([]jetstream.Msg, error) {
	msgs, err := gather(w.consumer.FetchNoWait(maxRound))
	if err != nil || len(msgs) > 0 || delay == 0 || ctx.Err() != nil {
		return msgs, err
	}
	return gather(w.consumer.Fetch(1, jetstream.FetchMaxWait(delay)))
}

func gather(batch jetstream.MessageBatch, err error) ([]jetstream.Msg, error) {
	if err != nil {
		return nil, err
	}
	var msgs []jetstream.Msg
	for msg := range batch.Messages() {
		msgs = append(msgs, msg)
	}
	return msgs, batch.Error()
}

// admit queues a new change, and returns its queue unless it is not wanted.
func (w *worker) admit(msg jetstream.Msg) (*queue, error) {
	meta, err := msg.Metadata()
	if err != nil {
		return nil, fmt.Errorf("read the feed: %w", err)
	}
	seq := meta.Sequence
	if seq.Consumer != w.read.Consumer+1 {
		// Acknowledging this one would acknowledge the lost one too.
		return nil, errors.New("a change was lost on its way from NATS")
	}
	if seq.Stream > w.read.Stream+1 {
		w.log.Warn().Uint64("from", w.read.Stream+1).Uint64("through", seq.Stream-1).
			Msg("changes left the feed before they were pushed: they were erased, or changes.max_size is too small")
	}
	w.read = seq
	w.metrics.backlog.WithLabelValues(w.name).Set(float64(meta.NumPending))

	c, err := feed.Decode(seq.Stream, msg.Data())
	if err != nil {
		w.log.Error().Err(err).Msg("a message is not pushed")
		return nil, nil
	}
	if !w.endpoint.wants(c) {
		return nil, nil
	}
	now := time.Now().UTC()
	f := Failure{
		Endpoint: w.name, ChangeID: c.ID, Kind: c.Kind, Source: c.Source, ResourceID: c.ResourceID,
		FeedSeq: seq.Stream, Error: notTried, Since: now, NextAttempt: &now,
	}
	q := w.queueOf(f)
	q.add(delivery{Failure: f, body: msg.Data()})
	return q, nil
}

// collect takes what a round has finished with out of the queues.
func (w *worker) collect(ctx context.Context) error {
	for key, q := range w.queues {
		w.givenUp, q.givenUp = append(w.givenUp, q.givenUp...), nil
		if len(q.waiting) == 0 {
			delete(w.queues, key)
		}
	}
	for len(w.givenUp) > maxGivenUp {
		if err := w.drop(ctx, w.givenUp[0], "too many changes have been given up"); err != nil {
			return err
		}
		w.givenUp = w.givenUp[1:]
	}
	return nil
}

// resend makes the failures that a request names due now.
func (w *worker) resend(ctx context.Context, request jetstream.KeyValueEntry) error {
	if request == nil { // the watch has caught up
		return nil
	}
	id, now := string(request.Value()), time.Now().UTC()
	named := func(f Failure) bool { return id == "" || id == f.ChangeID }
	for _, f := range w.givenUp {
		if named(f) {
			w.queueOf(f).add(delivery{Failure: f})
		}
	}
	w.givenUp = slices.DeleteFunc(w.givenUp, named)

	for _, q := range w.queues {
		// A change cannot go before those ahead of it, so they are due too.
		due := false
		for i := range slices.Backward(q.waiting) {
			d := &q.waiting[i]
			if due = due || named(d.Failure); due && (d.GivenUp() || d.NextAttempt.After(now)) {
				d.NextAttempt = &now
				if err := w.store.save(ctx, d.Failure); err != nil {
					return err
				}
			}
		}
	}
	return w.store.remove(ctx, request.Key())
}

// outlive returns a context that ends a grace period after ctx does.
func outlive(ctx context.Context, grace time.Duration) (context.Context, context.CancelFunc) {
	longer, cancel := context.WithCancel(context.WithoutCancel(ctx))
	stop := context.AfterFunc(ctx, func() { time.AfterFunc(grace, cancel) })
	return longer, func() { stop(); cancel() }
}

package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
	"golang.org/x/sync/errgroup"

	"github.com/paystate/paystate/changes"
	"github.com/paystate/paystate/internal/client"
	"github.com/paystate/paystate/internal/wire"
)

const (
	// askEvery is how few deliveries are asked after, lest asking become the load.
	askEvery = 5
	askers   = 32
)

// watcher follows deliveries beyond their 200: to the API, where GET /v1/log/{seq}
// answers once a record is projected, and to a subscriber with default settings.
type watcher struct {
	p      *paystate
	nc     *nats.Conn
	askers pool
	cancel context.CancelFunc

	unasked     chan timing
	stopAsking  func()
	asking      errgroup.Group
	unsubscribe chan error

	mu        sync.Mutex
	queryable series
	arrivals  []arrival
}

// arrival is a change reaching the subscriber.
type arrival struct {
	seq uint64
	at  time.Time
}

func (p *paystate) watch(ctx context.Context, deliveries int) (*watcher, error) {
	added, err := client.Call(ctx, p.api, wire.AddSubscriber, wire.With[wire.SubscriberRequest]{Body: wire.SubscriberRequest{Name: "bench"}})
	if err != nil {
		return nil, err
	}
	w := &watcher{p: p, unasked: make(chan timing, deliveries), unsubscribe: make(chan error, 1)}
	if w.nc, err = nats.Connect(added.URL, nats.UserInfo(added.User, added.Password)); err != nil {
		return nil, err
	}
	if w.askers, err = dialPool(ctx, p.queries, askers); err != nil {
		w.nc.Close()
		return nil, err
	}
	w.stopAsking = sync.OnceFunc(func() { close(w.unasked) })
	for _, c := range w.askers {
		w.asking.Go(func() error { return w.ask(c) })
	}
	ctx, w.cancel = context.WithCancel(ctx)
	go func() { w.unsubscribe <- changes.Subscribe(ctx, w.nc, added.Consumer, w.arrived) }()
	return w, nil
}

func (w *watcher) answered(i int, t timing) {
	if i >= steadyWarmUp && i%askEvery == 0 {
		w.unasked <- t
	}
}

func (w *watcher) ask(c *conn) error {
	for t := range w.unasked {
		if _, err := c.do(apiRequest(wire.GetRecord, wire.RecordQuery{Seq: t.seq})); err != nil {
			return err
		}
		took := time.Since(t.due)
		w.mu.Lock()
		w.queryable = append(w.queryable, took.Seconds())
		w.mu.Unlock()
	}
	return nil
}

func (w *watcher) arrived(_ context.Context, c changes.Change) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.arrivals = append(w.arrivals, arrival{c.Position.Seq, time.Now()})
	return nil
}

// finish waits for every change, and times each from the first delivery of its record.
func (w *watcher) finish(ctx context.Context, timings []timing) (queryable, subscribed series, err error) {
	w.stopAsking()
	if err := cmp.Or(w.asking.Wait(), w.p.settle(ctx), w.awaitChanges(ctx)); err != nil {
		return nil, nil, err
	}
	first := map[uint64]int{}
	for i := len(timings) - 1; i >= 0; i-- {
		first[timings[i].seq] = i
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, a := range w.arrivals {
		if i := first[a.seq]; i >= steadyWarmUp {
			subscribed = append(subscribed, a.at.Sub(timings[i].due).Seconds())
		}
	}
	if len(subscribed) == 0 {
		return nil, nil, errors.New("no change reached the subscriber")
	}
	return w.queryable, subscribed, nil
}

func (w *watcher) awaitChanges(ctx context.Context) error {
	want, err := w.p.countChanges(ctx)
	for deadline := time.Now().Add(stallTimeout); err == nil; err = sleep(ctx, settleEvery) {
		w.mu.Lock()
		got := len(w.arrivals)
		w.mu.Unlock()
		switch {
		case got >= want:
			return nil
		case len(w.unsubscribe) > 0:
			return fmt.Errorf("the subscriber stopped: %w", <-w.unsubscribe)
		case time.Now().After(deadline):
			return fmt.Errorf("the subscriber got %d changes of %d", got, want)
		}
	}
	return err
}

func (w *watcher) close() {
	w.stopAsking()
	w.cancel()
	w.askers.close()
	w.nc.Close()
}

func (p *paystate) countChanges(ctx context.Context) (n int, err error) {
	for page := (wire.ChangePage{More: true}); page.More; n += len(page.Items) {
		if page, err = client.Call(ctx, p.api, wire.Changes, wire.ChangesQuery{After: page.NextCursor, Limit: 1000}); err != nil {
			return 0, err
		}
	}
	return n, nil
}

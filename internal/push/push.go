// Package push posts changes to merchants' URLs, signed in the Standard
// Webhooks format.
//
// Each endpoint is a durable consumer of the feed and runs on its own, so a
// dead one delays nothing else. A change that cannot be delivered is set aside,
// by reference, together with the later changes of its resource, and is tried
// again while other resources go on. Delivery is at least once, and in order
// per resource until a change is given up.
package push

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net/http"
	"reflect"
	"sync"
	"time"

	"github.com/nats-io/nats.go/jetstream"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/rs/zerolog"

	"github.com/paystate/paystate/changes"
	"github.com/paystate/paystate/internal/broker"
	"github.com/paystate/paystate/internal/wait"
)

const (
	lease = "push"
	// restartDelay is the pause before starting over after losing NATS.
	restartDelay = time.Second
)

// schedule says when a failed change is tried again, and for how long.
type schedule struct {
	first, longest, giveUp time.Duration
}

// delay returns the pause after a number of failed attempts.
func (s schedule) delay(attempts int, retryAfter time.Duration) time.Duration {
	d := s.first
	for ; attempts > 1 && d < s.longest; attempts-- {
		d *= 2
	}
	d = min(max(d, retryAfter), s.longest)
	return d + rand.N(d/8) // so that what failed together is not retried together
}

var defaultSchedule = schedule{first: time.Second, longest: 10 * time.Minute, giveUp: 72 * time.Hour}

// Pusher delivers the feed to the configured endpoints.
type Pusher struct {
	conn        *broker.Conn
	store       store
	client      *http.Client
	schedule    schedule
	maxRetrying int
	metrics     metrics
	log         zerolog.Logger

	mu        sync.Mutex
	endpoints map[string]Endpoint
	changed   chan struct{}
}

// New returns a Pusher without endpoints.
func New(conn *broker.Conn, reg prometheus.Registerer, log zerolog.Logger) *Pusher {
	return &Pusher{
		conn:        conn,
		store:       store{conn.JS, conn.KV},
		client:      newClient(),
		schedule:    defaultSchedule,
		maxRetrying: maxRetrying,
		metrics:     newMetrics(reg),
		log:         log,
		changed:     make(chan struct{}, 1),
	}
}

// prepare checks the endpoints and gives each new one its place in the feed.
func (p *Pusher) prepare(ctx context.Context, endpoints map[string]Endpoint) error {
	for name, e := range endpoints {
		if _, err := e.signer(); err != nil {
			return fmt.Errorf("push.%s.secret %w", name, err)
		}
	}
	for name := range endpoints {
		if _, err := p.ensureConsumer(ctx, name); err != nil {
			return err
		}
	}
	return nil
}

func (p *Pusher) adopt(endpoints map[string]Endpoint) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.endpoints = endpoints
	select {
	case p.changed <- struct{}{}:
	default:
	}
}

func (p *Pusher) configured() map[string]Endpoint {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.endpoints
}

// ensureConsumer returns an endpoint's consumer, creating it on first use.
func (p *Pusher) ensureConsumer(ctx context.Context, name string) (jetstream.Consumer, error) {
	consumer, err := p.conn.JS.CreateOrUpdateConsumer(ctx, changes.Stream, jetstream.ConsumerConfig{
		Durable:       consumerName(name),
		Description:   "paystate push endpoint",
		DeliverPolicy: jetstream.DeliverNewPolicy,
		AckPolicy:     jetstream.AckAllPolicy,
	})
	if err != nil {
		return nil, fmt.Errorf("create the consumer of push.%s: %w", name, err)
	}
	return consumer, nil
}

// consumerName has an upper-case prefix, so no subscriber can have it.
func consumerName(endpoint string) string { return "PUSH_" + endpoint }

// Run delivers until ctx ends. Every projector may call it: one that has
// endpoints takes a lease, and the others stand by.
func (p *Pusher) Run(ctx context.Context) {
	for ctx.Err() == nil {
		if len(p.configured()) == 0 {
			p.awaitChange(ctx)
		} else if err := p.conn.Lease(ctx, lease, p.serveAll); err != nil && ctx.Err() == nil {
			p.log.Warn().Err(err).Msg("push is interrupted, and will go on from where it was")
			wait.For(ctx, restartDelay)
		}
	}
}

func (p *Pusher) awaitChange(ctx context.Context) {
	select {
	case <-p.changed:
	case <-ctx.Done():
	}
}

// serveAll keeps a worker running for each endpoint, until ctx ends or there are none.
func (p *Pusher) serveAll(ctx context.Context) error {
	type running struct {
		endpoint Endpoint
		cancel   context.CancelFunc
		done     chan struct{}
	}
	active := map[string]running{}
	for {
		wanted := p.configured()
		if ctx.Err() != nil {
			wanted = nil
		}
		for name, r := range active {
			if !reflect.DeepEqual(r.endpoint, wanted[name]) {
				r.cancel()
				<-r.done
				delete(active, name)
			}
		}
		if len(wanted) == 0 {
			return nil
		}
		for name, e := range wanted {
			if _, ok := active[name]; !ok {
				ctx, cancel := context.WithCancel(ctx)
				r := running{e, cancel, make(chan struct{})}
				active[name] = r
				go func() {
					defer close(r.done)
					p.serve(ctx, name, e)
				}()
			}
		}
		p.awaitChange(ctx)
	}
}

// serve runs one endpoint. All its state is in NATS, so after any failure there
// it simply starts over.
func (p *Pusher) serve(ctx context.Context, name string, e Endpoint) {
	log := p.log.With().Str("endpoint", name).Logger()
	p.metrics.begin(name)
	defer p.metrics.forget(name)
	for {
		w := worker{Pusher: p, name: name, endpoint: e, log: log}
		err := w.run(ctx)
		if ctx.Err() != nil {
			return
		}
		log.Warn().Err(err).Msg("push is interrupted, and will go on from where it was")
		wait.For(ctx, restartDelay)
	}
}

package app

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"runtime"
	"runtime/debug"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/paystate/paystate/internal/answers"
	"github.com/paystate/paystate/internal/api"
	"github.com/paystate/paystate/internal/config"
	"github.com/paystate/paystate/internal/console"
	"github.com/paystate/paystate/internal/datadir"
	"github.com/paystate/paystate/internal/feed"
	"github.com/paystate/paystate/internal/httpserve"
	"github.com/paystate/paystate/internal/projector"
	"github.com/paystate/paystate/internal/push"
	"github.com/paystate/paystate/internal/reconcile"
	"github.com/paystate/paystate/internal/subscriber"
	"github.com/paystate/paystate/projections"
)

var errStarting = errors.New("starting, or waiting for NATS; the projector's own log says which")

// projectorRole holds the parts of the role, which open fills in.
type projectorRole struct {
	api.Options
	// handler is set once the parts are.
	handler atomic.Pointer[http.Handler]
}

// checkProjector refuses what only this role can find wrong with a configuration.
func checkProjector(_ context.Context, cfg *config.Config) error {
	_, err := push.Endpoints(cfg)
	return errors.Join(err, reconcile.Check(cfg))
}

func (p *program) runProjector(ctx context.Context) error {
	settings := p.Config.Current().API.Listener
	listener, err := httpserve.Listen("api.listen", settings.Listen)
	if err != nil {
		return err
	}
	p.urls.API = urlOf(settings, listener)

	role := &projectorRole{Options: api.Options{Answers: &answers.Answers{Config: p.Config.Current}, Metrics: p.metrics, Log: p.Log}}
	// The work outlasts the listener, whose last requests may be waiting for it.
	working, stopWork := context.WithCancel(context.WithoutCancel(ctx))
	parts, running := errgroup.WithContext(ctx)
	parts.Go(func() error {
		defer stopWork()
		return httpserve.Serve(running, httpserve.Options{
			Name: "api", Config: p.Config, Settings: func(c *config.Config) config.Listener { return c.API.Listener },
			Listener: listener, Handler: role, Health: role.health, Log: p.Log,
		})
	})
	parts.Go(func() error {
		if err := role.open(running, p); err != nil {
			return err
		}
		parts.Go(func() error { return role.Projector.Run(working) })
		parts.Go(func() error { return role.Reconciler.Run(running) })
		parts.Go(func() error { role.Pusher.Run(running); return nil })
		p.Log.Info().Str("url", p.urls.API).Msg("serving the API")
		if role.awaitFresh(running) && p.Ready != nil {
			p.Ready(p.urls)
		}
		// Starting reads whole blocks of the streams. NATS pools their buffers,
		// so it takes two collections to give them back.
		runtime.GC()
		debug.FreeOSMemory()
		return nil
	})
	return errors.Join(parts.Wait(), role.close())
}

func (r *projectorRole) open(ctx context.Context, p *program) (err error) {
	cfg := p.Config.Current()
	if r.Conn, err = p.connect(ctx, datadir.Projector); err != nil {
		return err
	}
	if r.Store, err = projections.Open(cfg.DataDir); err != nil {
		return err
	}
	r.Pusher = push.New(r.Conn, p.metrics, p.Log)
	if err := r.Pusher.Follow(ctx, p.Config); err != nil {
		return err
	}
	if err := p.Config.BeforeChange(ctx, func(ctx context.Context, c *config.Config) error {
		return r.Conn.Log.SyncSettings(ctx, c.Settings())
	}); err != nil {
		return err
	}
	r.Feed = feed.New(r.Conn.JS, r.Conn.Log.ID())
	r.Projector = projector.New(projector.Options{Store: r.Store, Conn: r.Conn, Feed: r.Feed, Log: p.Log})
	r.Reconciler = reconcile.New(reconcile.Options{Config: p.Config, Store: r.Store, Conn: r.Conn, Wait: r.Projector.Wait, Log: p.Log})
	natsURL := cmp.Or(p.urls.NATS, cfg.NATS.URL, "nats://"+config.Dialable(cfg.NATS.Listen))
	r.Subscribers = subscriber.New(r.Conn.JS, subscriber.Server{URL: natsURL, External: !cfg.NATS.Embedded()})
	p.metrics.MustRegister(r.Projector.Collector(), r.Reconciler.Collector(), r.Collector())
	r.Console = console.New(r.Answers, p.Log)
	r.handler.Store(new(api.New(r.Options)))
	return nil
}

func (r *projectorRole) close() (err error) {
	if r.Store != nil {
		err = r.Store.Close()
	}
	if r.Conn != nil {
		r.Conn.Close()
	}
	return err
}

// ServeHTTP answers from the start, so that a wait for NATS shows as a 503.
func (r *projectorRole) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	if handler := r.handler.Load(); handler != nil {
		(*handler).ServeHTTP(w, request)
	} else {
		api.WriteProblem(w, answers.Fail(http.StatusServiceUnavailable, "%v", errStarting))
	}
}

func (r *projectorRole) health(context.Context) error {
	if r.handler.Load() == nil {
		return errStarting
	}
	return r.Projector.Fresh()
}

func (r *projectorRole) awaitFresh(ctx context.Context) bool {
	for ticks := time.Tick(5 * time.Millisecond); r.Projector.Fresh() != nil; {
		select {
		case <-ticks:
		case <-ctx.Done():
			return false
		}
	}
	return true
}

// Package ingest is the public listener: it verifies a webhook over its raw
// bytes, appends it to the log, and answers.
//
// 200 means that the log has the body on disk. 401 and 404 mean that a delivery
// that looked signed is on disk in package rejected. When neither can be said
// within three seconds, the answer is 503, which providers retry.
package ingest

import (
	"context"
	"errors"
	"net"
	"net/http"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"github.com/rs/zerolog"
	"golang.org/x/sync/errgroup"

	"github.com/paystate/paystate/internal/broker"
	"github.com/paystate/paystate/internal/config"
	"github.com/paystate/paystate/internal/httpserve"
	"github.com/paystate/paystate/internal/process"
)

// Options are what the role shares with the rest of its process.
type Options struct {
	Config *process.Reloader
	// Conn must stay open until Run returns.
	Conn *broker.Conn
	// Registry gets the role's metrics, and is served on ingest.metrics_listen.
	Registry *prometheus.Registry
	Log      zerolog.Logger
	// Listener is the socket of ingest.listen. Run closes it.
	Listener net.Listener
}

// Run takes webhooks until ctx ends, then drains and returns nil. It puts the
// sources' settings in the log first, and before each reload takes effect.
func Run(ctx context.Context, opts Options) error {
	return run(ctx, opts, func(context.Context) (*broker.Conn, error) { return opts.Conn, nil })
}

// RunAlone is [Run] for a process with no other role. It runs the embedded NATS
// server unless nats.url is set, and answers 503 until it has reached the log.
func RunAlone(ctx context.Context, settings *process.Reloader, log zerolog.Logger) (err error) {
	cfg, access := settings.Current(), broker.Options{Name: "paystate ingest", Log: log}
	if cfg.NATS.Embedded() {
		if access.Server, err = broker.Start(cfg, log); err != nil {
			return err
		}
		defer access.Server.Close()
	}
	opts := Options{Config: settings, Registry: process.Registry(), Log: log}
	if opts.Listener, err = httpserve.Listen("ingest.listen", cfg.Ingest.Listen); err != nil {
		return err
	}
	var conn *broker.Conn
	err = run(ctx, opts, func(ctx context.Context) (_ *broker.Conn, err error) {
		conn, err = broker.Connect(ctx, cfg, access)
		return conn, err
	})
	if conn != nil {
		conn.Close()
	}
	return err
}

func run(ctx context.Context, opts Options, connect func(context.Context) (*broker.Conn, error)) error {
	h := newHandler(opts)
	// The listeners come first, so that a reload checks its certificate before
	// it writes settings to the log.
	servers, err := listen(ctx, opts, h)
	if err != nil {
		return err
	}
	group, running := errgroup.WithContext(ctx)
	for _, server := range servers {
		group.Go(func() error { return server.Serve(running) })
	}
	group.Go(func() error {
		conn, err := connect(running)
		if err == nil {
			err = h.open(running, conn)
		}
		if ctx.Err() != nil {
			return nil
		}
		if err == nil {
			opts.Log.Info().Stringer("listen", opts.Listener.Addr()).Int("sources", len(opts.Config.Current().Sources)).
				Msg("taking webhooks at /webhooks/{source}")
			if len(opts.Config.Current().Sources) == 0 {
				opts.Log.Warn().Msg("there are no sources, so every webhook gets 404; add [sources.NAME] to the configuration")
			}
			h.tend(running)
		}
		return err
	})
	err = group.Wait()
	h.saveActivity(context.WithoutCancel(ctx), 0)
	return err
}

func listen(ctx context.Context, opts Options, h *handler) ([]*httpserve.Server, error) {
	public, err := httpserve.New(ctx, httpserve.Options{
		Name: "ingest", Config: opts.Config, Listener: opts.Listener, Handler: h, Health: h.healthy, Log: opts.Log,
		Settings: func(cfg *config.Config) config.Listener { return cfg.Ingest.Listener },
	})
	address := opts.Config.Current().Ingest.MetricsListen
	if err != nil || address == "" {
		return []*httpserve.Server{public}, err
	}
	socket, err := httpserve.Listen("ingest.metrics_listen", address)
	if err != nil {
		return nil, errors.Join(err, opts.Listener.Close())
	}
	mux := http.NewServeMux()
	mux.Handle("GET /metrics", promhttp.HandlerFor(opts.Registry, promhttp.HandlerOpts{}))
	private, err := httpserve.New(ctx, httpserve.Options{
		Name: "metrics", Config: opts.Config, Listener: socket, Handler: mux, Health: h.healthy, Log: opts.Log,
		Settings: func(cfg *config.Config) config.Listener { return config.Listener{DrainDelay: cfg.Ingest.DrainDelay} },
	})
	opts.Log.Info().Stringer("listen", socket.Addr()).Msg("serving metrics at /metrics")
	return []*httpserve.Server{public, private}, err
}

// Package app puts the parts together as the projector role, or as both roles
// in one process.
//
// When its context ends, a role stops from the outside in: /healthz fails,
// requests drain while the projector still serves them, the background work
// stops, and only then do the database and NATS close.
package app

import (
	"context"
	"errors"
	"net"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/rs/zerolog"
	"golang.org/x/sync/errgroup"

	"github.com/paystate/paystate/internal/broker"
	"github.com/paystate/paystate/internal/config"
	"github.com/paystate/paystate/internal/datadir"
	"github.com/paystate/paystate/internal/httpserve"
	"github.com/paystate/paystate/internal/ingest"
	"github.com/paystate/paystate/internal/process"
)

// Options say what to run.
type Options struct {
	// Config is followed as it is reloaded. The caller has it watch for SIGHUP.
	Config *process.Reloader
	Log    zerolog.Logger
	// Ready, if set, is called once the projector has caught up and answers.
	Ready func(URLs)
}

// URLs say where a process listens, which a port of 0 leaves to the system.
// Those of what it does not run are empty.
type URLs struct{ Ingest, API, NATS string }

// Projector runs the projector role until ctx ends. It waits for NATS, so it
// may start before ingest. It fails on what only an operator can mend, such as
// a damaged log.
func Projector(ctx context.Context, opts Options) error {
	p, unlock, err := begin(ctx, opts)
	if err != nil {
		return err
	}
	defer unlock()
	return unlessStopped(ctx, p.runProjector(ctx))
}

// Serve runs both roles until ctx ends, or either fails.
func Serve(ctx context.Context, opts Options) error {
	p, unlock, err := begin(ctx, opts)
	if err != nil {
		return err
	}
	defer unlock()
	cfg := opts.Config.Current()
	if cfg.NATS.Embedded() {
		if p.nats, err = broker.Start(cfg, opts.Log); err != nil {
			return err
		}
		defer p.nats.Close()
		p.urls.NATS = p.nats.URL()
	}
	listener, err := httpserve.Listen("ingest.listen", cfg.Ingest.Listen)
	if err != nil {
		return err
	}
	p.urls.Ingest = urlOf(cfg.Ingest.Listener, listener)

	roles, running := errgroup.WithContext(ctx)
	roles.Go(func() error { return p.runIngest(running, listener) })
	roles.Go(func() error { return p.runProjector(running) })
	return unlessStopped(ctx, roles.Wait())
}

// program is what the roles of one process share.
type program struct {
	Options
	// nats is nil unless this process runs the server.
	nats    *broker.Server
	metrics *prometheus.Registry
	urls    URLs
}

func begin(ctx context.Context, opts Options) (p *program, unlock func(), err error) {
	// This check comes before either role's, which write a file's settings to the log.
	if err := opts.Config.BeforeChange(ctx, checkProjector); err != nil {
		return nil, nil, err
	}
	unlock, err = datadir.Lock(opts.Config.Current().DataDir, datadir.Projector)
	return &program{Options: opts, metrics: process.Registry()}, unlock, err
}

// connect gives each role a connection of its own, so that no acknowledgement
// of a webhook queues behind the projector's reading.
func (p *program) connect(ctx context.Context, role datadir.Role) (*broker.Conn, error) {
	return broker.Connect(ctx, p.Config.Current(), broker.Options{Name: "paystate " + string(role), Server: p.nats, Log: p.Log})
}

func (p *program) runIngest(ctx context.Context, listener net.Listener) error {
	conn, err := p.connect(ctx, datadir.Ingest)
	if err != nil {
		return errors.Join(err, listener.Close())
	}
	defer conn.Close()
	return ingest.Run(ctx, ingest.Options{Config: p.Config, Conn: conn, Registry: p.metrics, Log: p.Log, Listener: listener})
}

func urlOf(settings config.Listener, listener net.Listener) string {
	settings.Listen = listener.Addr().String()
	return settings.LocalURL()
}

// unlessStopped drops the error of a start that was only interrupted.
func unlessStopped(ctx context.Context, err error) error {
	if ctx.Err() != nil && errors.Is(err, context.Canceled) {
		return nil
	}
	return err
}

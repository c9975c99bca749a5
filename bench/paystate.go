package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/paystate/paystate/internal/client"
	"github.com/paystate/paystate/internal/cluster"
	"github.com/paystate/paystate/internal/config"
	"github.com/paystate/paystate/internal/sample"
	"github.com/paystate/paystate/internal/wire"
)

const (
	token       = "only-for-the-benchmark-on-loopback"
	settleEvery = 10 * time.Millisecond
	rest        = 2 * time.Second
	// stallTimeout is how long projection may make no progress.
	stallTimeout = 2 * time.Minute
)

// paystate is `paystate serve`, or `ingest` alone, with default settings.
type paystate struct {
	b         *bench
	role, dir string
	disk      disk

	webhooks, queries, nats, profiler string
	api                               *client.Client
	// projector joins an ingest that was alone, once its state is to be checked.
	main, projector *cluster.Process
}

func (p *paystate) configPath() string { return filepath.Join(p.dir, "paystate.toml") }
func (p *paystate) dataDir() string    { return filepath.Join(p.dir, "data") }
func (p *paystate) address() string    { return p.webhooks }

func (p *paystate) start(ctx context.Context) error {
	free, err := cluster.FreeAddresses(4)
	if err != nil {
		return err
	}
	p.webhooks, p.queries, p.nats, p.profiler = free[0], free[1], free[2], free[3]
	if err := p.configure(source); err != nil {
		return err
	}
	cfg, err := config.LoadClient(p.configPath())
	if err != nil {
		return err
	}
	p.api = client.New(cfg)
	return p.launch(ctx)
}

// configure writes the settings for Stripe sources, for the next launch.
func (p *paystate) configure(sources ...string) error {
	toml := fmt.Appendf(nil, "data_dir = %q\ningest.listen = %q\napi.listen = %q\napi.admin_token = %q\nnats.listen = %q\n",
		p.dataDir(), p.webhooks, p.queries, token, p.nats)
	for _, name := range sources {
		toml = fmt.Appendf(toml, "[sources.%s]\nprovider = \"stripe\"\nsecrets = [%q]\nmode = \"live\"\nuser_key = %q\nreference_key = %q\n",
			name, secret, sample.UserKey, sample.ReferenceKey)
	}
	return os.WriteFile(p.configPath(), toml, 0o600)
}

// launch runs the process on the data that it has, until it is ready.
func (p *paystate) launch(ctx context.Context) (err error) {
	argv := []string{filepath.Join(p.b.bin, "ingest"), "--config", p.configPath()}
	ready := healthy(p.webhooks)
	if p.role == serveName {
		argv = []string{filepath.Join(p.b.bin, "paystate"), "serve", "--config", p.configPath()}
		ready = func(ctx context.Context) error {
			return errors.Join(healthy(p.webhooks)(ctx), healthy(p.queries)(ctx))
		}
	}
	if p.b.profiles != "" {
		argv = []string{os.Args[0], "as-profiled", p.role, p.configPath(), p.profiler, p.b.profiles}
	}
	p.main, err = launch(ctx, p.dir, p.role, p.disk, ready, argv...)
	return err
}

// restart ends the process in the way given, and returns how long the next takes to be ready.
func (p *paystate) restart(ctx context.Context, end func(*cluster.Process)) (time.Duration, error) {
	end(p.main)
	start := time.Now()
	err := p.launch(ctx)
	return time.Since(start), err
}

// take delivers bodies over so many connections, until they are queryable.
func (p *paystate) take(ctx context.Context, name string, bodies [][]byte, connections int) (usage, error) {
	requests := signed(source, bodies)
	senders, err := dialPool(ctx, p.webhooks, connections)
	if err != nil {
		return usage{}, err
	}
	defer senders.close()
	return p.measure(ctx, name, func() error {
		if _, err := senders.flood(ctx, requests, 0); err != nil {
			return err
		}
		return p.settle(ctx)
	})
}

// idleMemory is the resident memory after a rest.
func (p *paystate) idleMemory(ctx context.Context) (float64, error) {
	err := sleep(ctx, rest)
	return float64(memoryOf(p.main.PID()).VmRSS), err
}

// apiRequest prepares a GET of the API.
func apiRequest[In, Out any](route wire.Route[In, Out], in In) request {
	target, _ := route.Target(in)
	return request{head: fmt.Appendf(nil, "GET %s HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer %s\r\n\r\n", target, token)}
}

// stop does not drain, since the directory is about to go.
func (p *paystate) stop() {
	for _, process := range []*cluster.Process{p.projector, p.main} {
		if process != nil {
			process.Kill()
		}
	}
}

// settle waits for the feed as well as the state, so that no work is left
// over when a clock stops.
func (p *paystate) settle(ctx context.Context) error {
	if p.role == ingestName && p.projector == nil {
		return nil
	}
	for at, moved := uint64(0), time.Now(); ; {
		status, err := p.status(ctx)
		if err != nil {
			return err
		}
		if status.LagEvents == 0 {
			return p.drainFeed(ctx)
		}
		if status.ProjectedSeq != at {
			at, moved = status.ProjectedSeq, time.Now()
		} else if time.Since(moved) > stallTimeout {
			return fmt.Errorf("projection stalled at %d of %d\n%s", at, status.LogSeq, p.main.Tail())
		}
		// Asking costs the projector time, so it is seldom asked while far behind.
		if err := sleep(ctx, settleEvery+time.Duration(status.LagEvents)*time.Microsecond); err != nil {
			return err
		}
	}
}

// drainFeed asks until the feed's end stays put. Each call waits a while for
// the changes of what has been projected.
func (p *paystate) drainFeed(ctx context.Context) error {
	for last := ""; ; {
		page, err := client.Call(ctx, p.api, wire.Changes, wire.ChangesQuery{After: wire.AfterNow})
		if err != nil || page.NextCursor == last {
			return err
		}
		last = page.NextCursor
	}
}

func (p *paystate) status(ctx context.Context) (wire.Status, error) {
	return client.Call(ctx, p.api, wire.GetStatus, wire.None{})
}

func (p *paystate) check(ctx context.Context, h history, _ [][]byte) (err error) {
	if p.role == ingestName {
		p.projector, err = launch(ctx, p.dir, "projector", ownDisk, healthy(p.queries), filepath.Join(p.b.bin, "projector"), "--config", p.configPath())
		if err != nil {
			return err
		}
	}
	return p.checkTruth(ctx, truthOf(h))
}

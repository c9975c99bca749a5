package ingest

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/rs/zerolog"

	"github.com/paystate/paystate/eventlog"
	"github.com/paystate/paystate/internal/broker"
	"github.com/paystate/paystate/internal/config"
	"github.com/paystate/paystate/internal/provider"
	"github.com/paystate/paystate/internal/provider/registry"
	"github.com/paystate/paystate/internal/rejected"
)

const (
	openTimeout = 5 * time.Second
	openPause   = 250 * time.Millisecond
	// remindEvery is how often a fault that goes on is logged.
	remindEvery = 10 * time.Second
)

// sources are those of one configuration that take webhooks. A reload replaces
// them whole, so a request sees either the old ones or the new.
type sources struct{ byName map[string]*source }

type source struct {
	provider provider.Provider
	secrets  []string
	// uses go with secrets. They, last and repeats are handed on at a reload.
	uses     []*use
	last     *atomic.Int64 // the newest verified delivery, in Unix milliseconds
	repeats  *atomic.Int64 // answered from memory, and not yet saved
	counters [outcomes]prometheus.Counter
}

func (s *source) verified(secret int, at time.Time) {
	s.uses[secret].verified.Store(at.UnixMilli())
	s.last.Store(at.UnixMilli())
}

func newHandler(opts Options) *handler {
	rationed := func() zerolog.Logger { return opts.Log.Sample(&zerolog.BurstSampler{Burst: 1, Period: remindEvery}) }
	h := &handler{opts: opts, metrics: newMetrics(), opened: make(chan struct{}), refusals: rationed(), outages: rationed()}
	h.sources.Store(&sources{})
	h.adopt()
	opts.Registry.MustRegister(h.metrics.deliveries, h.metrics.duration, collector{h})
	return h
}

// adopt makes the sources those of the configuration in effect.
func (h *handler) adopt() {
	h.adopting.Lock()
	defer h.adopting.Unlock()
	old, next := h.sources.Load().byName, map[string]*source{}
	for name, settings := range h.opts.Config.Current().Sources {
		p, ok := registry.Get(settings.Provider)
		if !ok || settings.Retired {
			continue
		}
		s := &source{provider: p, secrets: settings.RevealSecrets(), last: new(atomic.Int64), repeats: new(atomic.Int64), counters: h.metrics.counters(name)}
		uses := map[string]*use{}
		if was := old[name]; was != nil {
			s.last, s.repeats = was.last, was.repeats
			for _, u := range was.uses {
				uses[u.key] = u
			}
		}
		for _, secret := range s.secrets {
			key := activityKey(name, secret)
			if uses[key] == nil {
				uses[key] = &use{key: key}
			}
			s.uses = append(s.uses, uses[key])
		}
		next[name] = s
	}
	h.sources.Store(&sources{byName: next})
}

// open lets deliveries through to the log. It outlasts a server that is away.
func (h *handler) open(ctx context.Context, conn *broker.Conn) error {
	h.conn, h.rejected = conn, rejected.New(conn).Keeper(h.opts.Config.Current)
	for {
		err := h.prepare(ctx)
		if err == nil {
			break
		}
		if errors.Is(err, eventlog.ErrProviderChanged) || errors.Is(err, eventlog.ErrFormat) || ctx.Err() != nil {
			return err
		}
		h.outages.Warn().Err(err).Msg("waiting for the log")
		time.Sleep(openPause)
	}
	h.opts.Config.OnChange(func(*config.Config) { h.adopt() })
	h.adopt()
	h.probe(ctx)
	close(h.opened)
	return nil
}

func (h *handler) prepare(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, openTimeout)
	defer cancel()
	if err := h.loadActivity(ctx); err != nil {
		return err
	}
	return h.opts.Config.BeforeChange(ctx, func(ctx context.Context, next *config.Config) error {
		return h.conn.Log.SyncSettings(ctx, next.Settings())
	})
}

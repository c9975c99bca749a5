package process

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/signal"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/rs/zerolog"

	"github.com/paystate/paystate/internal/config"
	"github.com/paystate/paystate/internal/provider/registry"
)

// reloadTimeout bounds the wait for a log that is away.
const reloadTimeout = 10 * time.Second

// Reloader holds the configuration in effect. A reload takes effect whole or
// not at all, and a Config that was handed out is never changed.
type Reloader struct {
	log     zerolog.Logger
	current atomic.Pointer[config.Config]

	mu     sync.Mutex // held through a reload
	before []func(context.Context, *config.Config) error
	after  []func(*config.Config)
}

// Load reads a server's configuration, and checks it against this release's providers.
func Load(path string, log zerolog.Logger) (*Reloader, error) {
	cfg, err := load(path)
	if err != nil {
		return nil, err
	}
	return NewReloader(cfg, log), nil
}

// NewReloader starts from a configuration that is already loaded.
func NewReloader(cfg *config.Config, log zerolog.Logger) *Reloader {
	r := &Reloader{log: log}
	r.current.Store(cfg)
	return r
}

func load(path string) (*config.Config, error) {
	cfg, err := config.Load(path)
	if err != nil {
		return nil, err
	}
	var errs []error
	for _, name := range slices.Sorted(maps.Keys(cfg.Sources)) {
		if _, ok := registry.Get(cfg.Sources[name].Provider); !ok {
			errs = append(errs, fmt.Errorf("sources.%s.provider: %q is not a provider; use one of: %s",
				name, cfg.Sources[name].Provider, strings.Join(registry.Names(), ", ")))
		}
	}
	if err := errors.Join(errs...); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return cfg, nil
}

// Current returns the configuration in effect.
func (r *Reloader) Current() *config.Config { return r.current.Load() }

// BeforeChange calls check with the current configuration, and then before each
// new one takes effect, which an error prevents. Checks run in the order given.
func (r *Reloader) BeforeChange(ctx context.Context, check func(context.Context, *config.Config) error) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if err := check(ctx, r.Current()); err != nil {
		return err
	}
	r.before = append(r.before, check)
	return nil
}

// OnChange calls fn each time a new configuration has taken effect. The next
// reload waits for it.
func (r *Reloader) OnChange(fn func(*config.Config)) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.after = append(r.after, fn)
}

// Reload reads the file again. It returns the keys that changed but keep their
// old values until a restart. After an error, nothing has changed.
func (r *Reloader) Reload(ctx context.Context) (needRestart []string, err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	next, err := load(r.Current().Path)
	if err != nil {
		return nil, err
	}
	if len(next.Sources) == 0 && len(r.Current().Sources) > 0 {
		// More likely a file that is empty or half written than a wish.
		return nil, fmt.Errorf("%s has no sources any more; put them back, or mark each with `retired = true`", next.Path)
	}
	needRestart = next.KeepFixed(r.Current())
	for _, check := range r.before {
		if err := check(ctx, next); err != nil {
			return nil, err
		}
	}
	r.current.Store(next)
	for _, fn := range r.after {
		fn(next)
	}
	return needRestart, nil
}

// Watch reloads on each SIGHUP, in the background, until ctx ends. The signal
// stays caught after that, so that it cannot cut a drain short.
func (r *Reloader) Watch(ctx context.Context) {
	hangups := make(chan os.Signal, 1)
	signal.Notify(hangups, syscall.SIGHUP)
	go func() {
		for {
			select {
			case <-ctx.Done():
				return
			case <-hangups:
				r.reloadAndReport(ctx)
			}
		}
	}()
}

func (r *Reloader) reloadAndReport(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, reloadTimeout)
	defer cancel()
	needRestart, err := r.Reload(ctx)
	if err != nil {
		r.log.Error().Err(err).Msg("kept the old configuration; mend the cause, then send SIGHUP again")
		return
	}
	r.log.Info().Int("sources", len(r.Current().Sources)).Msg("reloaded the configuration")
	if len(needRestart) > 0 {
		r.log.Warn().Strs("keys", needRestart).Msg("these keys keep their old values until a restart")
	}
}

package main

import (
	"context"
	"errors"
	"net/http"
	"os"
	"path/filepath"
	"runtime/pprof"

	"golang.org/x/sync/errgroup"

	"github.com/paystate/paystate/internal/app"
	"github.com/paystate/paystate/internal/ingest"
	"github.com/paystate/paystate/internal/process"
)

// serveProfiled is `paystate serve` or `ingest` with a profiler beside it, which
// the benchmark starts and stops around each timed load.
func serveProfiled(ctx context.Context, args []string) error {
	role, configPath, address, dir := args[0], args[1], args[2], args[3]
	log := process.Logger()
	cfg, err := process.Load(configPath, log)
	if err != nil {
		return err
	}
	var cpu *os.File
	routes := http.NewServeMux()
	handle := func(pattern string, do func(prefix string) error) {
		routes.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			if err := do(filepath.Join(dir, filepath.Base(r.PathValue("name")))); err != nil {
				log.Error().Err(err).Msg("cannot profile")
				w.WriteHeader(http.StatusInternalServerError)
			}
		})
	}
	handle("POST /start/{name}", func(prefix string) (err error) {
		if cpu, err = os.Create(prefix + ".cpu.prof"); err != nil {
			return err
		}
		return pprof.StartCPUProfile(cpu)
	})
	handle("POST /stop/{name}", func(prefix string) error {
		pprof.StopCPUProfile()
		heap, err := os.Create(prefix + ".heap.prof")
		if err != nil {
			return err
		}
		return errors.Join(pprof.WriteHeapProfile(heap), heap.Close(), cpu.Close())
	})

	profiler := &http.Server{Addr: address, Handler: routes}
	parts, ctx := errgroup.WithContext(ctx)
	parts.Go(func() error {
		if err := profiler.ListenAndServe(); !errors.Is(err, http.ErrServerClosed) {
			return err
		}
		return nil
	})
	parts.Go(func() (err error) {
		if role == ingestName {
			err = ingest.RunAlone(ctx, cfg, log)
		} else {
			err = app.Serve(ctx, app.Options{Config: cfg, Log: log})
		}
		return errors.Join(err, profiler.Close())
	})
	return parts.Wait()
}

// measure meters work, and with -profile keeps profiles of it under a name.
func (p *paystate) measure(ctx context.Context, name string, work func() error) (usage, error) {
	if p.b.profiles == "" {
		return meter(work, p.main.PID())
	}
	name = p.role + "-" + name
	if err := call(ctx, http.MethodPost, "http://"+p.profiler+"/start/"+name); err != nil {
		return usage{}, err
	}
	u, err := meter(work, p.main.PID())
	return u, errors.Join(err, call(ctx, http.MethodPost, "http://"+p.profiler+"/stop/"+name))
}

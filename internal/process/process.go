// Package process is what the three binaries share: signals and exit codes,
// the logger, the common flags, and the configuration that SIGHUP reloads.
package process

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"
	"time"

	"github.com/mattn/go-isatty"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/rs/zerolog"
)

// ErrTerminated is the cause of a context that SIGTERM ended. It tells a
// service manager's stop, which a load balancer must be given time to notice,
// from Ctrl-C.
var ErrTerminated = fmt.Errorf("terminated: %w", context.Canceled)

// Main calls run with the program's arguments and a context that SIGINT or
// SIGTERM ends; a second signal kills the process. If run fails, Main prints
// the error and exits with 1, or with 2 for [ErrUsage].
//
// A closed pipe fails the write and does not kill the process, so a server
// outlives the reader of its log, and a command cleans up after `| head`.
func Main(run func(ctx context.Context, args []string) error) {
	paceCollector()
	ctx, cancel := context.WithCancelCause(context.Background())
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
	signal.Ignore(syscall.SIGPIPE)
	go func() {
		cause := context.Canceled
		if <-signals == syscall.SIGTERM {
			cause = ErrTerminated
		}
		signal.Stop(signals)
		cancel(cause)
	}()

	err := run(ctx, os.Args[1:])
	if err == nil || errors.Is(err, flag.ErrHelp) {
		return
	}
	if write, ok := errors.AsType[*os.PathError](err); ok && errors.Is(write, syscall.EPIPE) {
		os.Exit(128 + int(syscall.SIGPIPE)) // silently, and as a shell reports that signal
	}
	fmt.Fprintf(os.Stderr, "%s: %v\n", filepath.Base(os.Args[0]), err)
	if errors.Is(err, ErrUsage) {
		os.Exit(2)
	}
	os.Exit(1)
}

// Logger writes to standard error: for people on a terminal, else JSON Lines.
func Logger() zerolog.Logger {
	log := zerolog.New(os.Stderr)
	if isatty.IsTerminal(os.Stderr.Fd()) {
		log = log.Output(zerolog.ConsoleWriter{Out: os.Stderr, TimeFormat: time.TimeOnly})
	}
	return log.Level(zerolog.InfoLevel).With().Timestamp().Logger()
}

// Registry returns a new registry with the metrics of the process itself.
func Registry() *prometheus.Registry {
	registry := prometheus.NewRegistry()
	registry.MustRegister(
		collectors.NewGoCollector(),
		collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}),
		prometheus.NewGaugeFunc(prometheus.GaugeOpts{
			Name: "paystate_build_info", Help: "Always 1, with the release in a label.",
			ConstLabels: prometheus.Labels{"version": Version},
		}, func() float64 { return 1 }),
	)
	return registry
}

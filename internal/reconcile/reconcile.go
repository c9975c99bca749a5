// Package reconcile compares the models with what the providers' APIs, or a
// merchant's hook, say of the same resources.
//
// It never writes a row. What differs is appended to the log as a snapshot,
// dated a little before its request began, so a replay needs no network and a
// webhook that arrives meanwhile still has the last word. A snapshot that would
// change nothing is not appended, and neither is a reply that cannot be used.
// A source with no key and no hook is never called.
package reconcile

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/rs/zerolog"

	"github.com/paystate/paystate/domain/fact"
	"github.com/paystate/paystate/internal/broker"
	"github.com/paystate/paystate/internal/config"
	"github.com/paystate/paystate/projections"
)

// Options are what a Reconciler works with.
type Options struct {
	// Config is asked anew for each run, so that reloads are followed.
	Config interface{ Current() *config.Config }
	Store  *projections.Store
	Conn   *broker.Conn
	// Wait returns once the store holds the log up to seq.
	Wait func(ctx context.Context, seq uint64) error
	Log  zerolog.Logger
}

// Reconciler is safe for concurrent use.
type Reconciler struct {
	opts    Options
	metrics *metrics
	// every is the least pause between a source's automatic rounds.
	every time.Duration

	mu sync.Mutex
	// sources are kept so that all runs for one share its rate limit.
	sources map[string]*source
}

// New returns a Reconciler. It calls nobody until it is run or asked.
func New(opts Options) *Reconciler {
	return &Reconciler{opts: opts, metrics: newMetrics(), every: 2 * time.Second, sources: map[string]*source{}}
}

// Collector returns the metrics of fetches and failures.
func (r *Reconciler) Collector() prometheus.Collector { return r.metrics }

// Validate returns the [*projections.InvalidError] that Reconcile would.
func (r *Reconciler) Validate(request Request) error {
	_, _, err := r.resolve(request)
	return err
}

// Reconcile carries out the request, and calls report with each result, from
// the caller's goroutine. When it returns, queries show what was appended.
//
// An error means that the run was cut short, and comes with the summary so far.
// A run that reached its end may still have had failures: see [Summary.Err].
func (r *Reconciler) Reconcile(ctx context.Context, request Request, report func(Result)) (Summary, error) {
	src, kind, err := r.resolve(request)
	if err != nil {
		return Summary{}, err
	}
	run, err := r.begin(ctx, src, request.DryRun, report)
	if err != nil {
		return Summary{}, err
	}
	switch {
	case request.All && request.DryRun:
		err = run.everything(ctx, nil)
	case request.All:
		err = run.resumably(ctx, request.Restart)
	case request.ID != "":
		err = run.named(ctx, fact.Key{Kind: kind, Source: src.name, ID: request.ID})
	default:
		err = run.suspects(ctx)
	}
	return run.summary, err
}

func (r *Reconciler) resolve(request Request) (src *source, kind fact.Kind, err error) {
	invalid := func(parameter, format string, args ...any) (*source, fact.Kind, error) {
		return nil, "", &projections.InvalidError{Parameter: parameter, Problem: fmt.Sprintf(format, args...)}
	}
	sources := r.opts.Config.Current().Sources
	settings, known := sources[request.Source]
	switch {
	case !known:
		return invalid("source", "unknown source %q; use one of %s", request.Source, strings.Join(slices.Sorted(maps.Keys(sources)), ", "))
	case (request.Kind == "") != (request.ID == ""):
		return invalid("id", "a kind and an id go together; give both, or neither")
	case request.All && request.ID != "":
		return invalid("all", "it covers every resource; leave it out to compare one")
	case request.Restart && !request.All:
		return invalid("restart", "only a run over everything is resumed; use it with all")
	case len(request.ID) > maxIDLength:
		return invalid("id", "it is over %d bytes long; check the id", maxIDLength)
	}
	if src, err = r.source(request.Source, settings); err != nil {
		return invalid("source", "%v", err)
	}
	if request.Kind == "" {
		return src, "", nil
	}
	if kind, err = fact.ParseKind(request.Kind); err != nil {
		return invalid("kind", "%v", err)
	}
	if !src.fetches(kind) {
		return invalid("kind", "no way is known to fetch %s from %s; use one of %s, or set hook_url", kind, settings.Provider, src.kinds())
	}
	return src, kind, nil
}

// maxIDLength is the longest id that a resource can have.
const maxIDLength = 255

// begin waits for the store to hold the whole log, since drift from a model
// that is behind is no drift.
func (r *Reconciler) begin(ctx context.Context, src *source, dryRun bool, report func(Result)) (*run, error) {
	if !r.opts.Store.Ready() {
		return nil, projections.ErrNotReady
	}
	last, err := r.opts.Conn.Log.LastSeq(ctx)
	if err == nil {
		err = r.opts.Wait(ctx, last)
	}
	if err != nil {
		return nil, fmt.Errorf("wait for the projector: %w", err)
	}
	shape, known := r.opts.Store.Meta().Settings[src.name]
	if !known {
		return nil, errNewSource
	}
	return &run{
		Options: r.opts, metrics: r.metrics, src: src, shape: shape, report: report,
		summary: Summary{DryRun: dryRun}, marks: map[uint64]mark{},
	}, nil
}

var errNewSource = errors.New("the source is not in the log yet; try again shortly")

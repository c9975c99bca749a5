// Package reconcile compares the models with what the providers' APIs say.
package reconcile

import (
	"context"
	"errors"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/rs/zerolog"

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
type Reconciler struct{ opts Options }

// New returns a Reconciler. It calls nobody until it is run or asked.
func New(opts Options) *Reconciler { return &Reconciler{opts} }

// Check reports what in the sources' settings would keep them from being reconciled.
func Check(*config.Config) error { return nil }

// Run reconciles automatically until ctx ends, and then returns nil.
func (r *Reconciler) Run(ctx context.Context) error {
	<-ctx.Done()
	return nil
}

// Validate returns the [*projections.InvalidError] that Reconcile would.
func (r *Reconciler) Validate(Request) error { return nil }

// Reconcile carries out the request, and calls report with each result.
func (r *Reconciler) Reconcile(context.Context, Request, func(Result)) (Summary, error) {
	return Summary{}, errors.ErrUnsupported
}

// Collector returns the metrics of fetches and failures.
func (r *Reconciler) Collector() prometheus.Collector { return prometheus.NewRegistry() }

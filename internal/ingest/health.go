package ingest

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/paystate/paystate/eventlog"
	"github.com/paystate/paystate/internal/datadir"
)

const (
	probeEvery   = time.Second
	probeTimeout = 2 * time.Second
	// probeKey is written to learn whether the servers take writes.
	probeKey = "ingest.probe"
	// failureHold is how long a failed append fails the health check if no other
	// follows. It has to end, since a balancer sends an unhealthy ingest nothing.
	failureHold = 3 * time.Second
	// minFree is the room for the largest body.
	minFree = 2 * MaxBody
)

var (
	errNotOpen     = errors.New("the log is not open yet")
	errNotWritable = errors.New("the log cannot be written")
)

// health is what the probes and the appends have shown of the log.
type health struct {
	fault    atomic.Pointer[error] // of the last probe
	damaged  atomic.Pointer[error] // until a probe finds the log whole
	failedAt atomic.Pointer[time.Time]
	logBytes atomic.Uint64
}

func (h *health) appended(err error) {
	if err == nil {
		h.failedAt.Store(nil)
	} else if errors.Is(err, eventlog.ErrOverloaded) {
		// Taking a busy ingest out of a balancer would overload the next.
		return
	} else {
		h.failedAt.Store(new(time.Now()))
	}
}

func (h *health) damage() error {
	if err := h.damaged.Load(); err != nil {
		return *err
	}
	return nil
}

// healthy costs no request to the log, since anyone may ask.
func (h *handler) healthy(context.Context) error {
	if !h.isOpen() {
		return errNotOpen
	}
	failedAt := h.health.failedAt.Load()
	if h.health.fault.Load() != nil || failedAt != nil && time.Since(*failedAt) < failureHold || !h.conn.NC.IsConnected() {
		return errNotWritable
	}
	return nil
}

// tend probes the log and saves the secrets' activity until ctx ends.
func (h *handler) tend(ctx context.Context) {
	tick := time.NewTicker(probeEvery)
	defer tick.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-tick.C:
			h.probe(ctx)
			h.saveActivity(ctx, saveEvery)
		}
	}
}

func (h *handler) probe(ctx context.Context) {
	err := h.tryLog(ctx)
	if ctx.Err() != nil {
		return
	}
	if err == nil {
		h.health.damaged.Store(nil)
		if h.health.fault.Swap(nil) != nil {
			h.opts.Log.Info().Msg("the log can be written again")
		}
		return
	}
	// The log that comes back may be a restored one, without the newest events.
	h.recent.forget()
	newDamage := errors.Is(err, eventlog.ErrDamaged) && h.health.damaged.Swap(&err) == nil
	if h.health.fault.Swap(&err) == nil || newDamage {
		h.opts.Log.Error().Err(err).Msg("the log cannot be written; /healthz fails until it can")
	}
}

func (h *handler) tryLog(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	state, err := h.conn.Log.State(ctx)
	if err != nil {
		return err
	}
	h.health.logBytes.Store(state.Bytes)
	if cfg := h.opts.Config.Current(); cfg.NATS.Embedded() {
		if free, _, err := datadir.Space(cfg.DataDir); err == nil && free < minFree {
			return fmt.Errorf("the disk of %s is full; free some space", cfg.DataDir)
		}
	}
	if _, err := h.conn.KV.Put(ctx, probeKey, nil); err != nil {
		return fmt.Errorf("write to NATS: %w", err)
	}
	return nil
}

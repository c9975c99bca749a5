package rejected

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/paystate/paystate/eventlog"
	"github.com/paystate/paystate/internal/config"
	"github.com/paystate/paystate/internal/provider/registry"
)

// The bounds of one append.
const (
	retryBatch      = 500
	retryBatchBytes = 2 << 20
)

// ErrRoute means that a [Route] leads into no source that takes webhooks.
var ErrRoute = errors.New("no such source")

// Route narrows a retry. The zero Route tries every delivery.
type Route struct {
	// From, if set, takes only the deliveries that were sent to this name.
	From string `json:"from,omitempty"`
	// Into, if set, recovers what this source's secrets signed, wherever it was sent.
	Into string `json:"into,omitempty"`
}

// Outcome is what a retry did.
type Outcome struct {
	Recovered int `json:"recovered"`
	// Remaining is how many were tried and still do not verify.
	Remaining int `json:"remaining"`
	// LastSeq is the log's sequence of the last one recovered, or zero.
	LastSeq uint64 `json:"last_seq"`
}

// Retry verifies deliveries with the secrets of cfg, judging freshness by when
// each arrived. It appends those that verify to the log, and then removes them.
// It is harmless to repeat, also after a crash, since the projector drops
// duplicates.
//
// A delivery to a name that is no source goes into the one source whose secret
// signed it. Any other change of source could be wrong, and cannot be undone,
// so it takes a Route.
func (s *Store) Retry(ctx context.Context, cfg *config.Config, route Route) (Outcome, error) {
	sources := newJudge(cfg)
	if source, ok := cfg.Sources[route.Into]; route.Into != "" && (!ok || source.Retired) {
		return Outcome{}, fmt.Errorf("%w: %q is unknown or retired; the sources are: %s", ErrRoute, route.Into, strings.Join(sources.names, ", "))
	}
	r := recovery{log: s.conn.Log, settings: cfg.Settings()}
	var recovered []stored
	leaving, seen := s.leaving.snapshot(), 0
	for d, err := range s.scan(ctx, allSubjects, 0) {
		if err != nil {
			return r.Outcome, err
		}
		seen++
		if _, gone := leaving[d.seq]; gone || route.From != "" && d.Source != route.From {
			continue
		}
		into, ok := sources.destination(d.Delivery, route)
		if !ok {
			r.Remaining++
			continue
		}
		if err := r.add(ctx, into, d.Delivery); err != nil {
			return r.Outcome, err
		}
		recovered = append(recovered, stored{seq: d.seq, lane: d.lane})
	}
	if err := r.flush(ctx); err != nil {
		return r.Outcome, err
	}
	if err := s.remove(ctx, recovered, len(recovered) == seen); err != nil {
		return r.Outcome, fmt.Errorf("remove the recovered deliveries: %w; they are in the log, and a second retry removes them", err)
	}
	return r.Outcome, nil
}

func (j judge) destination(d Delivery, route Route) (source string, ok bool) {
	if route.Into != "" {
		return route.Into, j.verify(route.Into, d) == nil
	}
	if v := j.examine(d); v.recoverable() {
		return v.signers[0], true
	}
	return "", false
}

// recovery appends deliveries in batches.
type recovery struct {
	Outcome
	log      *eventlog.Log
	settings eventlog.Settings
	batch    []eventlog.Record
	bytes    int
}

func (r *recovery) add(ctx context.Context, source string, d Delivery) error {
	p, _ := registry.Get(r.settings[source].Provider) // it has just verified d
	record := eventlog.Record{Source: source, Provider: p.Name(), Origin: eventlog.Recovered, ReceivedAt: d.ReceivedAt, Body: d.Body}
	record.EventID, record.Type = p.Envelope(d.Body)
	r.batch, r.bytes = append(r.batch, record), r.bytes+len(d.Body)
	if len(r.batch) < retryBatch && r.bytes < retryBatchBytes {
		return nil
	}
	return r.flush(ctx)
}

func (r *recovery) flush(ctx context.Context) error {
	if len(r.batch) == 0 {
		return nil
	}
	if err := r.introduce(ctx); err != nil {
		return err
	}
	last, err := r.log.Append(ctx, r.batch...)
	if err != nil {
		return err
	}
	r.Recovered, r.LastSeq = r.Recovered+len(r.batch), last
	r.batch, r.bytes = nil, 0
	return nil
}

// introduce puts a source's settings in the log before its first event, in case
// this process has reloaded and no ingest has yet.
func (r *recovery) introduce(ctx context.Context) error {
	known, _, err := r.log.Settings(ctx)
	if err != nil {
		return err
	}
	missing := eventlog.Settings{}
	for _, record := range r.batch {
		if known[record.Source].Provider != record.Provider {
			missing[record.Source] = r.settings[record.Source]
		}
	}
	return r.log.SyncSettings(ctx, missing)
}

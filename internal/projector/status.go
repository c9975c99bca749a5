package projector

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/paystate/paystate/internal/wait"
	"github.com/paystate/paystate/projections"
)

const (
	// staleAfter is how far the models may be behind and still answer with a no.
	staleAfter = 30 * time.Second
	// maxSightings bounds the memory of a projector that is stuck.
	maxSightings = 3600
)

// ErrStale means that the models may lack something that was acknowledged a while ago.
var ErrStale = errors.New("the projector is behind the log")

// Status says how far the projector has got.
type Status struct {
	LogID        string  `json:"log_id"`
	LogSeq       uint64  `json:"log_seq" doc:"The log's last sequence, read now."`
	ProjectedSeq uint64  `json:"projected_seq" doc:"Equal to log_seq when caught up."`
	LagSeconds   float64 `json:"lag_seconds"`
	Model        string  `json:"model" doc:"Names the translation version and the settings in effect."`
	// Rebuild is nil unless a model is being built.
	Rebuild *Progress `json:"rebuild"`
	Problem string    `json:"problem,omitempty" doc:"Why projection, publishing, a replay or an erasure is being tried again."`
}

// Status asks the log for its end. If it cannot, the rest is still filled in.
func (p *Projector) Status(ctx context.Context) (Status, error) {
	meta := p.store.Meta()
	s := Status{LogID: p.log.ID(), ProjectedSeq: meta.Checkpoint.Seq, Model: meta.Name(), Rebuild: p.building.Load()}
	if s.Rebuild == nil && meta.Outdated() {
		s.Rebuild = &Progress{Stage: Reading, Total: s.ProjectedSeq}
	}
	if problem := cmp.Or(p.stalled.get(), p.feed.Holdup(), p.buildFailed.get(), p.scrubFailed.get()); problem != nil {
		s.Problem = problem.Error()
	}
	s.LagSeconds = p.lag.at(s.ProjectedSeq).wait.Seconds()
	var err error
	s.LogSeq, err = p.log.LastSeq(ctx)
	return s, err
}

// Fresh fails with [ErrStale] or [projections.ErrNotReady] unless the models
// are known to hold everything that the log had half a minute ago.
func (p *Projector) Fresh() error {
	if !p.store.Ready() {
		return projections.ErrNotReady
	}
	switch current := p.lag.at(p.checkpoint()).current; {
	case current.IsZero():
		return fmt.Errorf("%w: it is catching up after a start; try again shortly", ErrStale)
	case time.Since(current) > staleAfter:
		return fmt.Errorf("%w: it was last known to be current %s ago; see `paystate status`", ErrStale, time.Since(current).Round(time.Second))
	}
	return nil
}

// watchLog notes where the log ends, time after time.
func (p *Projector) watchLog(ctx context.Context) {
	for alive := true; alive; alive = wait.For(ctx, checkEvery) {
		asked := time.Now()
		if last, err := p.log.LastSeq(ctx); err == nil {
			p.lag.see(sighting{asked, last})
		}
	}
}

// lag measures in this machine's time alone, because a record's own time of
// receipt may be long before it was appended.
type lag struct {
	mu      sync.Mutex
	last    uint64
	current time.Time  // of the newest sighting that the checkpoint has reached
	ahead   []sighting // those it has not, oldest first
}

// sighting is the log's last sequence at some time.
type sighting struct {
	at   time.Time
	last uint64
}

// distance is how far a checkpoint is behind.
type distance struct {
	records uint64
	wait    time.Duration
	current time.Time
}

func (l *lag) see(s sighting) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.last, l.ahead = s.last, append(l.ahead[:min(len(l.ahead), maxSightings-1)], s)
}

func (l *lag) at(checkpoint uint64) distance {
	l.mu.Lock()
	defer l.mu.Unlock()
	for len(l.ahead) > 0 && l.ahead[0].last <= checkpoint {
		l.current, l.ahead = l.ahead[0].at, l.ahead[1:]
	}
	if len(l.ahead) == 0 {
		return distance{current: l.current}
	}
	return distance{l.last - checkpoint, time.Since(l.ahead[0].at), l.current}
}

// Collector returns the projector's metrics.
func (p *Projector) Collector() prometheus.Collector {
	return prometheus.CollectorFunc(func(metrics chan<- prometheus.Metric) {
		gauge := func(name, help string, value float64) {
			metrics <- prometheus.MustNewConstMetric(prometheus.NewDesc("paystate_projector_"+name, help, nil, nil), prometheus.GaugeValue, value)
		}
		yes := map[bool]float64{true: 1}
		behind := p.lag.at(p.checkpoint())
		gauge("lag_events", "Records of the log that the models lack.", float64(behind.records))
		gauge("lag_seconds", "How long the oldest record that the models lack has waited.", behind.wait.Seconds())
		gauge("fresh", "1 if questions of access and payment are answered, 0 if they get 503.", yes[p.Fresh() == nil])
		gauge("publishing", "0 while changes cannot be published.", yes[p.feed.Holdup() == nil])
		gauge("rebuilding", "1 while a model is being built.", yes[p.building.Load() != nil])
	})
}

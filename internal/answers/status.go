package answers

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/paystate/paystate/domain/fact"
	"github.com/paystate/paystate/internal/config"
	"github.com/paystate/paystate/internal/datadir"
	"github.com/paystate/paystate/internal/ingest"
	"github.com/paystate/paystate/internal/process"
	"github.com/paystate/paystate/internal/projector"
	"github.com/paystate/paystate/internal/wire"
	"github.com/paystate/paystate/projections"
)

// rateWindow is the time over which the disk's rate of filling is taken.
const rateWindow = 7 * fact.Day

// Status says how the installation is doing, during a rebuild too. If the log
// does not answer, it fails, and still returns what the models know.
func (a *Answers) Status(ctx context.Context) (wire.Status, error) {
	ctx, cancel := context.WithTimeout(ctx, logTimeout)
	defer cancel()
	p, logErr := a.Projector.Status(ctx)
	s := wire.Status{
		LogSeq: p.LogSeq, ProjectedSeq: p.ProjectedSeq, LagEvents: max(p.LogSeq, p.ProjectedSeq) - p.ProjectedSeq,
		LagSeconds: p.LagSeconds, Problem: p.Problem, LogID: p.LogID, Model: p.Model,
		Version: process.Version, Resources: a.Store.Meta().Rows,
	}
	if err := a.Projector.Fresh(); err != nil {
		s.Unavailable = err.Error()
	}
	if p.Rebuild != nil {
		s.Rebuild = new(Progress(*p.Rebuild))
	}
	var err error
	if s.Sources, err = a.sources(context.WithoutCancel(ctx)); err != nil {
		return s, err
	}
	if logErr == nil {
		s.Rejected, logErr = a.Rejected().Summary(ctx)
	}
	if logErr == nil {
		logErr = a.addActivity(ctx, s.Sources)
	}
	if logErr != nil {
		return s, LogFailed(logErr)
	}
	s.Disk, err = a.Disk(ctx)
	return s, err
}

// Progress returns the progress of a rebuild as the API shows it.
func Progress(p projector.Progress) wire.Progress {
	return wire.Progress{Phase: string(p.Stage), Done: p.Done, Total: p.Total}
}

// sources lists those of the file and those that only the log still has.
func (a *Answers) sources(ctx context.Context) ([]wire.SourceStatus, error) {
	totals, err := a.Store.Totals(ctx)
	if err != nil && !errors.Is(err, projections.ErrNotReady) {
		return nil, err
	}
	cfg := a.Config()
	settings := cfg.Settings()
	for name, source := range a.Store.Meta().Settings {
		settings[name] = cmp.Or(settings[name], source)
	}
	all := []wire.SourceStatus{}
	for _, name := range slices.Sorted(maps.Keys(settings)) {
		configured, inFile := cfg.Sources[name]
		s := wire.SourceStatus{
			Name: name, Provider: settings[name].Provider, Mode: config.Live, Retired: configured.Retired || !inFile,
			Events: map[fact.Verdict]int64{}, Secrets: []wire.SecretStatus{},
		}
		if settings[name].Test {
			s.Mode = config.Test
		}
		for _, count := range totals {
			if count.Source == name {
				s.Events[count.Verdict], s.LastEventAt = count.N, new(max(count.LastAt, fact.Value(s.LastEventAt)))
			}
		}
		all = append(all, s)
	}
	return all, nil
}

// addActivity adds what only ingest knows.
func (a *Answers) addActivity(ctx context.Context, sources []wire.SourceStatus) error {
	uses, err := ingest.Activity(ctx, a.Conn.KV, a.Config())
	if err != nil {
		return err
	}
	for i := range sources {
		repeats, err := ingest.Repeats(ctx, a.Conn.KV, sources[i].Name)
		if err != nil {
			return err
		} else if repeats > 0 {
			sources[i].Events[fact.Duplicate] += repeats
		}
		for _, use := range uses {
			if use.Source == sources[i].Name {
				sources[i].Secrets = append(sources[i].Secrets, wire.SecretStatus{LastVerifiedAt: fact.OrNull(fact.TimeOf(fact.Value(use.LastVerified)))})
			}
		}
	}
	return nil
}

// Disk says how full the data directory's disk is, and how long it will last.
func (a *Answers) Disk(ctx context.Context) (disk wire.Disk, err error) {
	cfg := a.Config()
	if disk.FreeBytes, disk.SizeBytes, err = datadir.Space(cfg.DataDir); err != nil {
		return disk, err
	}
	log, err := a.Conn.Log.State(ctx)
	if err != nil {
		return disk, LogFailed(err)
	}
	disk.LogBytes = log.Bytes
	now := fact.TimeOf(time.Now())
	var recent []projections.Count
	if disk.StateBytes, _, err = a.Store.Size(ctx); err == nil {
		recent, err = a.Store.Counts(ctx, now.Add(-rateWindow))
	}
	if err != nil && a.Store.Ready() {
		return disk, err
	}
	// The feed is left out: it stops growing at its limit.
	stored := disk.StateBytes
	if cfg.NATS.Embedded() {
		stored += log.Bytes
	}
	disk.DaysLeft = daysLeft(disk.FreeBytes, float64(stored)/float64(max(log.Msgs, 1)), recent, now)
	return disk, nil
}

// daysLeft takes the first day with records as a whole one, so that a burst on
// a new installation does not look like a flood.
func daysLeft(free uint64, bytesPerRecord float64, recent []projections.Count, now fact.Time) *float64 {
	records, first := int64(0), now
	for _, count := range recent {
		records, first = records+count.N, min(first, count.Day)
	}
	if records == 0 || bytesPerRecord == 0 {
		return nil
	}
	days := max(float64(now.Std().Sub(first.Std()))/float64(fact.Day), 1)
	return new(float64(int64(float64(free)/(bytesPerRecord*float64(records)/days)*10)) / 10)
}

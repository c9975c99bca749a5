package main

import (
	"context"
	"fmt"
	"slices"
	"time"
)

const (
	// steadyRate is in deliveries a second.
	steadyRate = 1000
	// steadyWarmUp deliveries come before the timed ones.
	steadyWarmUp = steadyRate
)

// The stages that a delivery is timed to.
const (
	toAcknowledge = "to acknowledge"
	toQuery       = "to be queryable"
	toSubscriber  = "to reach a subscriber"
)

// stage is a row of the table of latencies.
type stage struct{ system, until string }

// steadyHistory lasts for the warm-up and about d more.
func (b *bench) steadyHistory(d time.Duration) history {
	return b.newHistory(int((steadyWarmUp+steadyRate*d.Seconds())/(1+repeatShare))+steadyRate/10, smallBodies)
}

func (b *bench) latency(ctx context.Context) error {
	h := b.steadyHistory(b.span)
	bodies := h.bodies()
	systems := slices.DeleteFunc(slices.Clone(b.systems), func(name string) bool { return name == ingestName })
	runs := map[stage][]series{}
	for range b.repeats {
		for _, name := range systems {
			if err := b.withSystem(ctx, name, ownDisk, func(s system) error {
				took, err := steady(ctx, s, bodies)
				if err != nil {
					return err
				}
				for until, sample := range took {
					runs[stage{name, until}] = append(runs[stage{name, until}], sample)
				}
				return s.check(ctx, h, bodies)
			}); err != nil {
				return fmt.Errorf("%s: %w", titles[name], err)
			}
		}
	}

	heading("Latency")
	paragraph("At a fixed %s deliveries a second, from the time each was due to be sent. The baseline and the peer are queryable once they acknowledge.", count(steadyRate))
	rows := [][]string{{"System", "Time", "p50", "p99"}}
	for _, name := range systems {
		for _, until := range []string{toAcknowledge, toQuery, toSubscriber} {
			if r := runs[stage{name, until}]; r != nil {
				rows = append(rows, []string{titles[name], until, seriesOf(r, series.median).spread(millis), seriesOf(r, series.p99).spread(millis)})
			}
		}
	}
	table(rows)
	judge := func(until string, goal float64) {
		b.under(fmt.Sprintf("At %s a second, p99 %s", count(steadyRate), until), seriesOf(runs[stage{serveName, until}], series.p99).median(), goal, millis)
	}
	judge(toAcknowledge, 0.005)
	judge(toQuery, 0.050)
	judge(toSubscriber, 0.050)
	return nil
}

// steady delivers bodies at the steady rate, and returns the times to each stage.
func steady(ctx context.Context, s system, bodies [][]byte) (map[string]series, error) {
	var w *watcher
	var answered func(int, timing)
	if p, ok := s.(*paystate); ok {
		var err error
		if w, err = p.watch(ctx, len(bodies)); err != nil {
			return nil, err
		}
		defer w.close()
		answered = w.answered
	}
	requests := signed(source, bodies)
	var timings []timing
	if _, err := s.measure(ctx, "latency", func() (err error) {
		timings, err = pace(ctx, s.address(), requests, steadyRate, answered)
		return err
	}); err != nil {
		return nil, err
	}
	took := map[string]series{toAcknowledge: latencies(timings[steadyWarmUp:])}
	if w == nil {
		return took, nil
	}
	var err error
	took[toQuery], took[toSubscriber], err = w.finish(ctx, timings)
	return took, err
}

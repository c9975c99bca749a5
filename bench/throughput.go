package main

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"time"
)

// warmUp bounds the untimed start of a run, which is at most a tenth of its events.
const warmUp = 2 * time.Second

// lap is one run of one system under as much load as it takes.
type lap struct {
	usage
	// timed deliveries were acknowledged in acknowledging, and queryable in elapsed.
	timed         int
	acknowledging time.Duration
	// delivered includes the warm-up, and so does the peer's unhandled.
	delivered int
	unhandled map[string]int
}

func (l lap) acknowledged() float64 { return float64(l.timed) / l.acknowledging.Seconds() }
func (l lap) queryable() float64    { return l.rate(l.timed) }
func (l lap) cpuEach() float64      { return l.cpu / float64(l.timed) }

// race holds the laps of each system, on one history.
type race map[string][]lap

func (r race) median(name string, figure func(lap) float64) float64 {
	return seriesOf(r[name], figure).median()
}

func (b *bench) throughput(ctx context.Context) error {
	heading("Throughput")
	paragraph("Deliveries a second over %d connections. %s of the events come twice, and all are shuffled within %s.",
		connections, percent(repeatShare), count(disorderWindow))
	for _, bodies := range b.bodies {
		r, err := b.race(ctx, bodies+" bodies", b.newHistory(b.events, bodies), ownDisk, b.systems)
		if err != nil {
			return err
		}
		base, serve := r.median(baselineName, lap.queryable), r.median(serveName, lap.queryable)
		b.atLeast("Acknowledged and queryable, "+bodies+" bodies, to the peer", serve/r.median(peerName, lap.queryable), 5, times)
		b.atLeast("Acknowledged and queryable, "+bodies+" bodies, to the baseline", serve/base, 2, times)
		b.atLeast("Acknowledged by `ingest` alone, "+bodies+" bodies, to the baseline", r.median(ingestName, lap.acknowledged)/base, 4, times)
		if bodies == smallBodies && b.runs(baselineName) {
			b.baselineRate = base
		}
	}
	return nil
}

func (b *bench) slowDisk(ctx context.Context) error {
	heading("Slow disk")
	paragraph("Deliveries a second, with %d ms added to every `fsync` and `fdatasync`.", syncDelay.Milliseconds())
	r, err := b.race(ctx, "slow disk", b.newHistory((b.events+1)/2, smallBodies), slowDisk, b.systems)
	if err != nil {
		return err
	}
	b.atLeast("Acknowledged by `serve`, slow disk, to the baseline", r.median(serveName, lap.acknowledged)/r.median(baselineName, lap.acknowledged), 15, times)
	return nil
}

// toBaseline returns a rate as a multiple of the baseline's, which it measures
// if the section throughput has not. Without the baseline that is NaN.
func (b *bench) toBaseline(ctx context.Context, rate float64) (float64, error) {
	if !b.runs(baselineName) {
		return math.NaN(), nil
	}
	if b.baselineRate == 0 {
		r, err := b.race(ctx, "for reference", b.newHistory(b.events, smallBodies), ownDisk, []string{baselineName})
		if err != nil {
			return 0, err
		}
		b.baselineRate = r.median(baselineName, lap.queryable)
	}
	return rate / b.baselineRate, nil
}

// race has the systems take turns, so that a drift in the machine's speed falls
// on all alike, and prints their table.
func (b *bench) race(ctx context.Context, title string, h history, d disk, systems []string) (race, error) {
	bodies, r := h.bodies(), race{}
	for range b.repeats {
		for _, name := range systems {
			err := b.withSystem(ctx, name, d, func(s system) error {
				l, err := b.lap(ctx, name, title, s, h, bodies)
				r[name] = append(r[name], l)
				return err
			})
			if err != nil {
				return nil, fmt.Errorf("%s, %s: %w", titles[name], title, err)
			}
		}
	}
	title = fmt.Sprintf("%s%s, %s bytes a body", strings.ToUpper(title[:1]), title[1:], count(meanSize(bodies)))
	r.print(title, systems)
	if len(systems) > 1 {
		b.panels = append(b.panels, r.panel(title, systems))
	}
	return r, nil
}

// lap gives paystate the whole history, without which its truth is not known.
// A rival gets as much of it as it takes within the limit.
func (b *bench) lap(ctx context.Context, name, title string, s system, h history, bodies [][]byte) (l lap, err error) {
	requests := signed(source, bodies)
	senders, err := dialPool(ctx, s.address(), connections)
	if err != nil {
		return l, err
	}
	defer senders.close()
	warm, err := senders.flood(ctx, requests[:len(requests)/10], warmUp)
	if err = errors.Join(err, s.settle(ctx)); err != nil {
		return l, err
	}
	var limit time.Duration
	if isRival(name) {
		limit = b.limit
	}
	l.usage, err = s.measure(ctx, strings.ReplaceAll(title, " ", "-"), func() (err error) {
		start := time.Now()
		if l.timed, err = senders.flood(ctx, requests[warm:], limit); err != nil {
			return err
		}
		l.acknowledging = time.Since(start)
		return s.settle(ctx)
	})
	if err != nil {
		return l, err
	}
	progress("  %s, %s: %s/s acknowledged, %s/s done, %s of CPU each", name, title, whole(l.acknowledged()), whole(l.queryable()), micros(l.cpuEach()))
	l.delivered = warm + l.timed
	err = s.check(ctx, h, bodies[:l.delivered])
	if p, ok := s.(*peer); ok {
		l.unhandled = p.unhandled
	}
	return l, err
}

func (r race) print(title string, systems []string) {
	rows := [][]string{{title, "Acknowledged", "And queryable", "Timed deliveries", "CPU for each", "The load's CPU for each"}}
	for _, name := range systems {
		queryable := seriesOf(r[name], lap.queryable).spread(whole)
		if name == ingestName {
			queryable = ""
		}
		rows = append(rows, []string{
			titles[name], seriesOf(r[name], lap.acknowledged).spread(whole), queryable,
			whole(r.median(name, func(l lap) float64 { return float64(l.timed) })),
			micros(r.median(name, lap.cpuEach)),
			micros(r.median(name, func(l lap) float64 { return l.loadCPU / float64(l.timed) })),
		})
	}
	table(rows)
	if laps := r[peerName]; laps != nil && len(laps[0].unhandled) > 0 {
		var types []string
		for _, name := range slices.Sorted(maps.Keys(laps[0].unhandled)) {
			types = append(types, fmt.Sprintf("`%s` (%s)", name, count(laps[0].unhandled[name])))
		}
		paragraph("Of the %s deliveries in its first run, the peer does not handle %s. They count as done.", count(laps[0].delivered), strings.Join(types, ", "))
	}
}

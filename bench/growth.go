package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"time"

	"github.com/paystate/paystate/internal/client"
	"github.com/paystate/paystate/internal/cluster"
	"github.com/paystate/paystate/internal/wire"
	"github.com/paystate/paystate/projections"
)

// judgedEvents is the size that the targets of replay, memory and start are for.
const judgedEvents = 1_000_000

// milestone is how paystate does with so many events stored.
type milestone struct {
	events, resources int
	// load took the deliveries since the milestone before.
	load       usage
	deliveries int
	replay     usage
	// peak is the kernel's high-water mark, through the load and the replay.
	peak, idle, disk      float64
	parts                 wire.Disk
	start, startAfterKill time.Duration
}

func (m milestone) each(bytes float64) string { return whole(bytes/float64(m.events)) + " bytes" }

func (b *bench) grow(ctx context.Context) error {
	d, err := b.largeSet(ctx)
	if err != nil {
		return err
	}
	empty, err := d.idleMemory(ctx)
	if err != nil {
		return err
	}
	var all []milestone
	for _, events := range b.growth {
		m, err := d.reach(ctx, events)
		if err != nil {
			return fmt.Errorf("at %s events: %w", count(events), err)
		}
		all = append(all, m)
	}
	heading("Growth")
	paragraph("One `paystate serve` takes small bodies as webhooks up to each size, replays its log, and is restarted. Empty and idle, it has %s resident.", megabytes(empty))
	printMilestones(all)

	judged := all[0]
	for _, m := range all {
		if m.events <= judgedEvents {
			judged = m
		}
	}
	at := count(judged.events) + " events"
	replay, err := b.toBaseline(ctx, judged.replay.rate(judged.events))
	b.atLeast("Replay of "+at+", to the baseline", replay, 15, times)
	b.under("Memory, idle and empty", empty, 100e6, megabytes)
	b.under("Memory, idle with "+at, judged.idle, 100e6, megabytes)
	b.under("Memory through load and replay at "+at, judged.peak, 400e6, megabytes)
	if last := all[len(all)-1]; last.events > judged.events {
		b.under(fmt.Sprintf("The same at %s events, to that", count(last.events)), last.peak/judged.peak, 2, times)
	}
	b.under("Start with "+at, judged.start.Seconds(), 2, seconds)
	return err
}

func (d *dataSet) reach(ctx context.Context, events int) (m milestone, err error) {
	if m.load, m.deliveries, err = d.deliver(ctx, events-d.events); err != nil {
		return m, err
	}
	m.events, m.resources = events, d.want.size()
	if m.disk, err = diskUse(d.dataDir()); err != nil {
		return m, err
	}
	status, err := d.status(ctx)
	if err != nil {
		return m, err
	}
	m.parts = status.Disk
	m.replay, err = d.measure(ctx, fmt.Sprint("replay-", events), func() error {
		result, err := client.Run(ctx, d.api, wire.Replay, wire.ReplayQuery{}, nil, client.Watcher[projections.Difference]{})
		if err == nil && result.Differences > 0 {
			err = fmt.Errorf("the replay changed %d resources", result.Differences)
		}
		return err
	})
	if err != nil {
		return m, err
	}
	progress("  replayed in %s", seconds(m.replay.elapsed.Seconds()))
	m.peak = float64(memoryOf(d.main.PID()).VmHWM)
	if m.startAfterKill, err = d.restart(ctx, (*cluster.Process).Kill); err != nil {
		return m, err
	}
	if m.start, err = d.restart(ctx, halt); err != nil {
		return m, err
	}
	m.idle, err = d.idleMemory(ctx)
	return m, cmp.Or(err, d.checkTruth(ctx, d.want))
}

func diskUse(dir string) (bytes float64, err error) {
	err = filepath.WalkDir(dir, func(_ string, entry fs.DirEntry, err error) error {
		var info fs.FileInfo
		if err == nil {
			info, err = entry.Info()
		}
		if err == nil {
			bytes += float64(info.Size())
		} else if !errors.Is(err, fs.ErrNotExist) { // paystate is running, and may remove a file
			return err
		}
		return nil
	})
	return bytes, err
}

func printMilestones(all []milestone) {
	var rows [][]string
	add := func(title string, cell func(milestone) string) {
		cells := []string{title}
		for _, m := range all {
			cells = append(cells, cell(m))
		}
		rows = append(rows, cells)
	}
	add("Events stored", func(m milestone) string { return count(m.events) })
	add("Resources", func(m milestone) string { return count(m.resources) })
	add("Acknowledged and queryable, a second, on the way there", func(m milestone) string { return whole(m.load.rate(m.deliveries)) })
	add("CPU for each", func(m milestone) string { return micros(m.load.cpu / float64(m.deliveries)) })
	add("Peak memory under that load", func(m milestone) string { return megabytes(m.load.peak) })
	add("Disk, with the feed", func(m milestone) string { return megabytes(m.disk) })
	add("Disk for each event", func(m milestone) string { return m.each(m.disk) })
	add("Of that, the log", func(m milestone) string { return m.each(float64(m.parts.LogBytes)) })
	add("Of that, the state", func(m milestone) string { return m.each(float64(m.parts.StateBytes)) })
	add("Replay", func(m milestone) string { return seconds(m.replay.elapsed.Seconds()) })
	add("Replayed events a second", func(m milestone) string { return whole(m.replay.rate(m.events)) })
	add("Peak memory in the replay", func(m milestone) string { return megabytes(m.replay.peak) })
	add("Start until ready", func(m milestone) string { return seconds(m.start.Seconds()) })
	add("The same after `kill -9`", func(m milestone) string { return seconds(m.startAfterKill.Seconds()) })
	add("Memory, idle after the start", func(m milestone) string { return megabytes(m.idle) })
	table(rows)
}

package main

import (
	"bytes"
	"context"
	"fmt"

	"github.com/paystate/paystate/domain/fact"
	"github.com/paystate/paystate/internal/client"
	"github.com/paystate/paystate/internal/wire"
)

// constantMemory is how much more memory a job several times the size may take.
const constantMemory = 1.5

// job is an import or an export.
type job struct {
	title string
	lines int
	usage
}

// transfer runs a small and a large job of each kind, the large ones at the
// size that the section queries needs.
func (b *bench) transfer(ctx context.Context) error {
	d, err := b.largeSet(ctx)
	if err != nil {
		return err
	}
	events := max(b.eventsFor(b.resources-d.want.size()), b.events)
	var jobs []job
	run := func(title string, do func() (usage, int, error)) job {
		j := job{title: title}
		if err == nil {
			// A new process, whose memory is the job's alone.
			_, err = d.restart(ctx, halt)
		}
		if err == nil {
			j.usage, j.lines, err = do()
		}
		jobs = append(jobs, j)
		return j
	}
	importOf := func(events int) job {
		return run("Import of webhook bodies", func() (usage, int, error) { return d.importEvents(ctx, events) })
	}
	exportOf := func(what, format string, kinds ...fact.Kind) job {
		return run("Export of "+what, func() (usage, int, error) { return d.export(ctx, format, kinds) })
	}
	smallImport, largeImport := importOf(events/10), importOf(events-events/10)
	smallExport := exportOf("subscriptions as CSV", wire.CSV, fact.Subscriptions)
	largeExport := exportOf("everything as CSV", wire.CSV, fact.Kinds[:]...)
	jsonExport := exportOf("everything as JSON Lines", wire.JSONLines, fact.Kinds[:]...)
	if err != nil {
		return err
	}
	if err := d.checkTruth(ctx, d.want); err != nil {
		return err
	}

	heading("Import and export")
	paragraph("Each job runs in a newly started `paystate serve`, which ends with %s events and %s resources. An import is timed until it is queryable and announced.",
		count(d.events), count(d.want.size()))
	rows := [][]string{{"Job", "Lines", "Time", "Lines a second", "Peak memory"}}
	for _, j := range jobs {
		rows = append(rows, []string{j.title, count(j.lines), seconds(j.elapsed.Seconds()), whole(j.rate(j.lines)), megabytes(j.peak)})
	}
	table(rows)
	for _, t := range []struct {
		job
		goal float64
	}{{largeImport, 5}, {largeExport, 20}, {jsonExport, 20}} {
		ratio, err := b.toBaseline(ctx, t.rate(t.lines))
		if err != nil {
			return err
		}
		b.atLeast(t.title+", to the baseline", ratio, t.goal, times)
	}
	b.under("Import's memory, large job to small", largeImport.peak/smallImport.peak, constantMemory, times)
	b.under("Export's memory, large job to small", largeExport.peak/smallExport.peak, constantMemory, times)
	return nil
}

// export downloads every resource of some kinds, and only counts them.
func (d *dataSet) export(ctx context.Context, format string, kinds []fact.Kind) (u usage, rows int, err error) {
	u, err = d.measure(ctx, "export-"+format, func() error {
		for _, kind := range kinds {
			var lines lineCounter
			if _, err := client.Download(ctx, d.api, wire.Export(kind), wire.ExportQuery{Format: format}, &lines); err != nil {
				return err
			}
			if format == wire.CSV {
				lines-- // the header
			}
			if int(lines) != len(d.want[kind]) {
				return fmt.Errorf("the export of %s has %d rows, want %d", kind, lines, len(d.want[kind]))
			}
			rows += int(lines)
		}
		return nil
	})
	return u, rows, err
}

type lineCounter int

func (n *lineCounter) Write(p []byte) (int, error) {
	*n += lineCounter(bytes.Count(p, []byte("\n")))
	return len(p), nil
}

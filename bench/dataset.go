package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"

	"github.com/paystate/paystate/internal/client"
	"github.com/paystate/paystate/internal/datadir"
	"github.com/paystate/paystate/internal/wire"
)

const (
	// stretch bounds the events whose requests are held in memory at once.
	stretch = 300_000
	// roomPerEvent covers the log, the feed, the state, a replay's copy of the
	// state and a file to import.
	roomPerEvent = 4000
)

// dataSet is a `paystate serve` that history is added to, and its truth.
type dataSet struct {
	*paystate
	want   truth
	events int
}

// largeSet returns the data set that sections share, which starts empty.
func (b *bench) largeSet(ctx context.Context) (*dataSet, error) {
	if b.large != nil {
		return b.large, nil
	}
	dir, err := os.MkdirTemp(b.dir, "large-")
	if err != nil {
		return nil, err
	}
	b.large = &dataSet{paystate: &paystate{b: b, role: serveName, dir: dir}, want: truth{}}
	return b.large, b.large.start(ctx)
}

func (b *bench) dropLarge() {
	if b.large != nil {
		b.large.stop()
		remove(b.large.dir)
		b.large = nil
	}
}

// expect notes that a history is about to be added.
func (d *dataSet) expect(h history) {
	d.want.add(h)
	d.events += h.Events
}

func (d *dataSet) checkRoom(events int) error {
	free, _, err := datadir.Space(d.dir)
	if need := float64(events) * roomPerEvent; err == nil && float64(free) < need {
		err = fmt.Errorf("%s more events need %s of disk, and %s are free; point TMPDIR at a larger disk", count(events), megabytes(need), megabytes(float64(free)))
	}
	return err
}

// deliver adds events as webhooks. The clock stops while requests are being built.
func (d *dataSet) deliver(ctx context.Context, events int) (total usage, deliveries int, err error) {
	if err := d.checkRoom(events); err != nil {
		return total, 0, err
	}
	for goal := d.events + events; d.events < goal; {
		h := d.b.newHistory(min(stretch, goal-d.events), smallBodies)
		d.expect(h)
		bodies := h.bodies()
		u, err := d.take(ctx, fmt.Sprint("load-", goal), bodies, connections)
		if err != nil {
			return total, 0, err
		}
		progress("  %s events: %s/s", count(d.events), whole(u.rate(len(bodies))))
		total, deliveries = total.plus(u), deliveries+len(bodies)
	}
	return total, deliveries, nil
}

// importEvents adds events from a file of JSON Lines.
func (d *dataSet) importEvents(ctx context.Context, events int) (u usage, lines int, err error) {
	if err := d.checkRoom(events); err != nil {
		return u, 0, err
	}
	h := d.b.newHistory(events, smallBodies)
	d.expect(h)
	file, err := os.Create(filepath.Join(d.dir, "import.jsonl"))
	if err != nil {
		return u, 0, err
	}
	defer func() { err = errors.Join(err, file.Close(), os.Remove(file.Name())) }()
	buffered := bufio.NewWriter(file)
	for body := range h.deliveries() {
		if _, err := buffered.Write(append(body, '\n')); err != nil || ctx.Err() != nil {
			return u, 0, errors.Join(err, ctx.Err())
		}
		lines++
	}
	// Synced, so that writing it back does not slow paystate's own syncs.
	if err := errors.Join(buffered.Flush(), file.Sync()); err != nil {
		return u, 0, err
	}
	u, err = d.measure(ctx, "import", func() error {
		upload := io.NewSectionReader(file, 0, math.MaxInt64)
		result, err := client.Run(ctx, d.api, wire.Import, wire.ImportQuery{Source: source}, upload, client.Watcher[wire.BadLine]{})
		if err == nil && result.Bad > 0 {
			err = fmt.Errorf("the import left out %d lines", result.Bad)
		}
		return errors.Join(err, d.settle(ctx))
	})
	progress("  %s events: %s/s imported", count(d.events), whole(u.rate(lines)))
	return u, lines, err
}

// fill imports what it lacks of so many resources.
func (d *dataSet) fill(ctx context.Context, resources int) (err error) {
	for err == nil && d.want.size() < resources {
		_, _, err = d.importEvents(ctx, d.b.eventsFor(resources-d.want.size()))
	}
	return err
}

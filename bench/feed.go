package main

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"path/filepath"

	"github.com/paystate/paystate/projections"
)

// dropChanges stands in for the switch that paystate does not have.
const dropChanges = `CREATE TRIGGER bench_drops_changes BEFORE INSERT ON outbox BEGIN SELECT RAISE(IGNORE); END`

func (b *bench) feedCost(ctx context.Context) error {
	h := b.newHistory(b.events, smallBodies)
	bodies := h.bodies()
	var with, without []lap
	var costs series
	for i := range b.repeats {
		err := b.withServe(ctx, func(p *paystate) error {
			l, err := b.lap(ctx, serveName, "with the feed", p, h, bodies)
			with = append(with, l)
			return err
		})
		if err != nil {
			return err
		}
		err = b.withServe(ctx, func(p *paystate) error {
			if err := p.silenceFeed(ctx); err != nil {
				return err
			}
			l, err := b.lap(ctx, serveName, "without the feed", p, h, bodies)
			if err != nil {
				return err
			}
			without = append(without, l)
			n, err := p.countChanges(ctx)
			if n > 0 {
				return fmt.Errorf("%d changes reached a feed that should be silent", n)
			}
			return err
		})
		if err != nil {
			return err
		}
		costs = append(costs, 1-with[i].queryable()/without[i].queryable())
	}

	heading("The feed's cost")
	paragraph("The same program takes the same events twice. The second time, a trigger in its database drops every change on its way into the outbox, " +
		"so that none is stored, read back or published. The changes are still encoded, and that part of the cost is not counted.")
	row := func(title string, laps []lap) []string {
		return []string{title, seriesOf(laps, lap.queryable).spread(whole), micros(seriesOf(laps, lap.cpuEach).median())}
	}
	table([][]string{
		{"Small bodies", "Acknowledged and queryable, a second", "CPU for each"},
		row("With the feed", with), row("Without", without), {"Throughput lost", costs.spread(percent), ""},
	})
	b.under("The feed's share of throughput", costs.median(), 0.25, percent)
	return nil
}

func (p *paystate) silenceFeed(ctx context.Context) error {
	db, err := sql.Open("sqlite3", filepath.Join(p.dataDir(), projections.FileName))
	if err != nil {
		return err
	}
	_, err = db.ExecContext(ctx, dropChanges)
	return errors.Join(err, db.Close())
}

package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/paystate/paystate/domain/fact"
	"github.com/paystate/paystate/internal/cli/term"
	"github.com/paystate/paystate/internal/wire"
	"github.com/paystate/paystate/projections"
)

// replayed is what --json prints of a replay.
type replayed struct {
	wire.Replayed
	Items []projections.Difference `json:"items"`
}

func (e *env) replay() *cobra.Command {
	var q wire.ReplayQuery
	c := e.command("replay", "Rebuild the models from the log, while webhooks and queries go on", func([]string) (err error) {
		result := replayed{Items: []projections.Difference{}}
		result.Replayed, err = work(e, wire.Replay, q, nil, func(d projections.Difference, _ *term.Meter) { result.Items = append(result.Items, d) })
		if err != nil {
			return err
		}
		answer(e, result, func(replayed) {
			if q.DryRun {
				e.showDryRun(result)
			} else {
				e.out.Linef("Rebuilt %s from the log in %s s.", term.Count(result.Resources, "resource"), fmt.Sprintf("%.1f", result.Seconds))
				if result.Differences > 0 {
					e.out.Linef("That corrected %s; `paystate tail --cause replay --follow=false` lists them.", term.Count(result.Differences, "resource"))
				}
			}
		})
		return nil
	})
	c.Flags().BoolVar(&q.DryRun, "dry-run", false, "show field by field what would change, and change nothing")
	return c
}

func (e *env) showDryRun(r replayed) {
	if r.Differences == 0 {
		e.out.Linef("A replay would change nothing: all %s would be as they are.", term.Count(r.Resources, "resource"))
		return
	}
	table := term.NewTable("resource", "field", "now", "after a replay")
	for _, d := range r.Items {
		switch {
		case d.Removed:
			table.Row(name(d.Key), "(removed)", "", "")
			continue
		case d.Added:
			table.Row(name(d.Key), "(added)", "", "")
		}
		fieldRows(table, d.Key, d.Fields)
	}
	e.out.Table(table)
	e.out.Linef("\nA replay would change %s, of which %s are shown. Nothing was changed; `paystate replay` does it.",
		term.Count(r.Differences, "resource"), len(r.Items))
}

func fieldRows(table *term.Table, key fact.Key, fields []projections.FieldChange) {
	for _, f := range fields {
		table.Row(name(key), f.Field, f.From, f.To)
	}
}

package cli

import (
	"strings"

	"github.com/spf13/cobra"

	"github.com/paystate/paystate/internal/cli/term"
	"github.com/paystate/paystate/internal/reconcile"
	"github.com/paystate/paystate/internal/wire"
)

// reconciled is what --json prints of a reconciliation.
type reconciled struct {
	reconcile.Summary
	Items []reconcile.Result `json:"items"`
}

func (e *env) reconcile() *cobra.Command {
	var r reconcile.Request
	c := e.command("reconcile SOURCE [KIND ID]", "Compare with the provider: what is flagged, one resource, or everything", func(args []string) (err error) {
		if r.Source = args[0]; len(args) > 1 {
			r.Kind, r.ID = args[1], args[2]
		}
		result, omitted := reconciled{Items: []reconcile.Result{}}, 0
		result.Summary, err = work(e, wire.Reconcile, wire.With[reconcile.Request]{Body: r}, nil, func(item reconcile.Result, meter *term.Meter) {
			if item.Detail != "" {
				meter.Linef("%s: %s: %s", item.Outcome, strings.TrimSpace(string(item.Kind)+" "+item.ID), item.Detail)
			}
			if e.json || len(result.Items) < maxShown {
				result.Items = append(result.Items, item)
			} else {
				omitted++
			}
		})
		if err != nil {
			return err
		}
		answer(e, result, func(reconciled) { e.showDrift(result, omitted) })
		return result.Err()
	})
	c.Example = "  paystate reconcile shop payment pay_123 --dry-run\n  paystate reconcile shop --all"
	c.Flags().BoolVar(&r.All, "all", false, "compare everything that either side knows; an interrupted run is resumed")
	c.Flags().BoolVar(&r.Restart, "restart", false, "with --all, start over rather than resume")
	c.Flags().BoolVar(&r.DryRun, "dry-run", false, "show the drift and append nothing")
	return c
}

func (e *env) showDrift(r reconciled, omitted int) {
	table := term.NewTable("resource", "field", "ours", "provider's")
	for _, item := range r.Items {
		if item.Outcome == reconcile.Added {
			table.Row(name(item.Key), "(new to us)", "", "")
		}
		fieldRows(table, item.Key, item.Fields)
	}
	if e.out.Table(table); table.Len() > 0 {
		e.out.Blank()
	}
	if omitted > 0 {
		e.out.Linef("%s more are not shown; --json lists all.", omitted)
	}
	e.out.Linef("%s", r.String())
}

package cli

import (
	"github.com/spf13/cobra"

	"github.com/paystate/paystate/domain/fact"
	"github.com/paystate/paystate/internal/cli/term"
	"github.com/paystate/paystate/internal/wire"
	"github.com/paystate/paystate/projections"
)

// proseWidth is where a table's sentences wrap.
const proseWidth = 60

func (e *env) attention() *cobra.Command {
	var q wire.AttentionQuery
	c := e.command("attention", "List what needs a person, most urgent first", func([]string) error {
		return ask(e, wire.Attention, q, func(page wire.Page[projections.Item]) {
			switch {
			case len(page.Items) > 0:
				e.showItems(page.Items)
				e.more(page.NextCursor)
			case q.Dismissed:
				e.out.Linef("Nothing is dismissed.")
			default:
				e.out.Linef("Nothing needs attention.")
			}
		})
	})
	e.sourceFlag(c, &q.Source)
	pagingFlags(c, &q.Paging)
	c.Flags().StringVar(&q.Reason, "reason", "", "only this `REASON`")
	c.Flags().BoolVar(&q.Dismissed, "dismissed", false, "list what was dismissed instead")
	return c
}

func (e *env) showItems(items []projections.Item) {
	table := term.NewTable("reason", "due or since", "what, and what to do")
	for _, item := range items {
		what := term.Lines{name(item.Key), "  " + item.Detail, "  " + item.Action}
		if item.Note != "" {
			what = append(what, "  Dismissed: "+item.Note)
		}
		table.Row(item.Reason, item.At, what)
	}
	e.out.Table(table)
}

func (e *env) dismiss() *cobra.Command {
	var r wire.DismissRequest
	c := e.command("dismiss KIND SOURCE ID", "Take an item off the attention list until there is new evidence", func(args []string) error {
		if r.Note == "" {
			return usage("say why with --note")
		}
		r.Kind, r.Source, r.ID = fact.Kind(args[0]), args[1], args[2]
		return ask(e, wire.Dismiss, wire.With[wire.DismissRequest]{Body: r}, func(dismissed wire.Items[projections.Item]) {
			for _, item := range dismissed.Items {
				e.out.Linef("Dismissed %s for %s. New evidence brings it back.", item.Reason, name(item.Key))
			}
		})
	})
	c.Example = `  paystate dismiss payment shop pay_123 --note "refunded by bank transfer"`
	c.Flags().StringVar(&r.Note, "note", "", "why, as `TEXT` that is kept in the log")
	c.Flags().StringVar(&r.Reason, "reason", "", "only for this `REASON`, rather than all that it is listed for")
	return c
}

package cli

import (
	"slices"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/paystate/paystate/internal/cli/term"
	"github.com/paystate/paystate/internal/rejected"
	"github.com/paystate/paystate/internal/wire"
)

func (e *env) rejected() *cobra.Command {
	return group("rejected", "See and recover the deliveries that failed verification", e.listRejected(), e.retryRejected())
}

func (e *env) listRejected() *cobra.Command {
	var q wire.RejectedQuery
	c := e.command("list", "List rejected deliveries, oldest first, with the likely cause", func([]string) error {
		return ask(e, wire.ListRejected, q, e.showRejected)
	})
	e.sourceFlag(c, &q.Source)
	c.Flags().IntVar(&q.Limit, "limit", rejected.DefaultLimit, "the most to show, up to 1000")
	c.Flags().Uint64Var(&q.Cursor, "cursor", 0, "go on from the page that ended with this `CURSOR`")
	return c
}

func (e *env) showRejected(list wire.RejectedList) {
	table := term.NewTable("received", "sent to", "event", "type", "cause")
	var remedies []string
	for _, item := range list.Items {
		table.Row(item.ReceivedAt, item.Source, item.EventID, item.Type, item.Cause)
		if remedy := string(item.Cause) + ": " + item.Remedy; !slices.Contains(remedies, remedy) {
			remedies = append(remedies, remedy)
		}
	}
	if e.out.Table(table); table.Len() == 0 {
		e.showNoneRejected(list.Sources)
	}
	for _, remedy := range remedies {
		e.out.Linef("\n%s", remedy)
	}
	for _, count := range list.Sources {
		if count.Evicted > 0 {
			e.out.Linef("\n%s: %s dropped for lack of room. `paystate reconcile` finds what genuine ones said.", count.Source, count.Evicted)
		}
	}
	if list.NextCursor != 0 {
		e.more(new(strconv.FormatUint(list.NextCursor, 10)))
	}
}

func (e *env) showNoneRejected(counts []rejected.Count) {
	var names []string
	for _, count := range counts {
		if count.Kept > 0 {
			names = append(names, count.Source)
		}
	}
	if names == nil {
		e.out.Linef("No rejected deliveries are kept.")
	} else {
		e.out.Linef("None match. Rejected deliveries are kept under: %s.", names)
	}
}

func (e *env) retryRejected() *cobra.Command {
	var q wire.RetryQuery
	c := e.command("retry", "Verify rejected deliveries again with today's secrets, and apply the genuine ones", func([]string) error {
		return ask(e, wire.RetryRejected, q, func(o rejected.Outcome) {
			e.out.Linef("Recovered %s.", term.Count(o.Recovered, "delivery"))
			if q.From != "" && o.Recovered+o.Remaining == 0 {
				e.out.Linef("None was sent to %s. `paystate rejected list` shows the names, under SENT TO.", q.From)
			}
			if o.Remaining > 0 {
				e.out.Linef("Still rejected: %s. `paystate rejected list` says why. If you have changed a secret, send the server SIGHUP first.", o.Remaining)
			}
		})
	})
	c.Flags().StringVar(&q.From, "from", "", "try only those that were sent to this `NAME`")
	c.Flags().StringVar(&q.Into, "into", "", "recover what this `SOURCE`'s secrets signed, wherever it was sent")
	return c
}

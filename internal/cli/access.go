package cli

import (
	"strings"

	"github.com/spf13/cobra"

	"github.com/paystate/paystate/domain/access"
	"github.com/paystate/paystate/internal/cli/term"
	"github.com/paystate/paystate/internal/wire"
)

func (e *env) access() *cobra.Command {
	var q wire.AccessQuery
	c := e.command("access [CUSTOMER]", "Say whether someone has access, until when and why", func(args []string) error {
		if q.Customer = optional(args); (q.Customer == "") == (q.User == "") {
			return usage("name the person by a customer id or email, or else by --user")
		}
		return ask(e, wire.Access, q, func(a access.Answer) {
			if e.showAccess(a); len(a.Grants)+len(a.Denials) == 0 && q.Customer != "" && !strings.Contains(q.Customer, "@") {
				e.note.Linef("If that is your own user id: %s", term.Command("paystate", "access", "--user", q.Customer))
			}
		})
	})
	c.Example = "  paystate access ada@example.com\n  paystate access --user 1042 --product prod_pro"
	e.sourceFlag(c, &q.Source)
	c.Flags().StringVar(&q.User, "user", "", "your own user `ID`, in place of CUSTOMER")
	c.Flags().StringVar(&q.Product, "product", "", "only the product with this `ID`")
	c.Flags().StringVar(&q.At, "at", "", "at this `TIME`: RFC 3339, or a date in UTC")
	return c
}

func (e *env) showAccess(a access.Answer) {
	switch {
	case a.Granted && a.Until == nil:
		e.out.Linef("Access is granted, without end.")
	case a.Granted:
		e.out.Linef("Access is granted until %s.", a.Until)
	case len(a.Denials) > 0:
		e.out.Linef("Access is not granted.")
	default:
		e.out.Linef("Access is not granted: no payment or subscription matches. A test source counts only when --source names it.")
		return
	}
	table := term.NewTable("grants", "resource", "products", "until", "reason")
	for _, g := range a.Grants {
		table.Row("yes", name(g.Key), g.ProductIDs, g.Until, g.Reason)
	}
	for _, g := range a.Denials {
		table.Row("no", name(g.Key), g.ProductIDs, g.Until, g.Reason)
	}
	e.out.Blank()
	e.out.Table(table)
}

func (e *env) paid() *cobra.Command {
	var q wire.PaidQuery
	c := e.command("paid REFERENCE", "Say whether the order with your own number is paid", func(args []string) error {
		q.Reference = args[0]
		return ask(e, wire.Paid, q, func(s access.Settlement) {
			switch {
			case s.State == access.Unknown:
				e.out.Linef("unknown: no payment, checkout or pay-in has that reference. A test source counts only when --source names it.")
			case s.Amount == nil:
				e.out.Linef("%s", s.State)
			default:
				e.out.Linef("%s: %s", s.State, moneyText(s.Amount, s.Currency))
			}
		})
	})
	e.sourceFlag(c, &q.Source)
	c.Flags().StringVar(&q.Wait, "wait", "", "wait this `LONG` for it to be paid, such as 5s")
	return c
}

func (e *env) link() *cobra.Command {
	var remove bool
	c := e.command("link SOURCE CUSTOMER_ID USER_ID", "Say that a provider's customer is one of your users", func(args []string) error {
		r := wire.LinkRequest{Source: args[0], Customer: args[1], User: args[2], Remove: remove}
		return ask(e, wire.Link, wire.With[wire.LinkRequest]{Body: r}, func(wire.Written) {
			if remove {
				e.out.Linef("Removed the link of customer %s at %s to user %s. A user id in a payment's metadata still links them.", r.Customer, r.Source, r.User)
			} else {
				e.out.Linef("Linked customer %s at %s to user %s. Check it: %s", r.Customer, r.Source, r.User, term.Command("paystate", "access", "--user", r.User))
			}
		})
	})
	c.Flags().BoolVar(&remove, "remove", false, "undo a link that was made this way")
	return c
}

package cli

import (
	"encoding/json"
	"strings"

	"github.com/spf13/cobra"

	"github.com/paystate/paystate/domain/fact"
	"github.com/paystate/paystate/internal/cli/term"
	"github.com/paystate/paystate/internal/wire"
)

func (e *env) search() *cobra.Command {
	return e.command("search TEXT", "Find an id, event id, order reference, user id or email", func(args []string) error {
		return ask(e, wire.Search, wire.SearchQuery{Text: args[0]}, func(found wire.Found) {
			table := term.NewTable("kind", "source", "id", "matched", "status", "amount", "when").Right("amount")
			for _, hit := range found.Items {
				state := fieldsOf(hit.Resource)
				table.Row(hit.Kind.Singular(), hit.Source, hit.ID, hit.Matched, state["status"], state.money(), state.brief("updated_at"))
			}
			for _, event := range found.Events {
				table.Row("event", event.Source, event.EventID, event.Type, event.Outcome, "", event.OccurredAt)
			}
			if e.out.Table(table); table.Len() == 0 {
				e.out.Linef("Nothing has %s as its id, event id, reference, user id or email. Only whole values match.", term.Command(args[0]))
			}
		})
	})
}

func (e *env) event() *cobra.Command {
	return e.command("event SOURCE ID", "Show one event, what became of it, and its body", func(args []string) error {
		return ask(e, wire.GetEvent, wire.Ref{Source: args[0], ID: args[1]}, func(event wire.Event) {
			e.showOutcome(event)
			e.out.Blank()
			e.out.Table(term.NewTable().Row("happened", event.OccurredAt).Row("received", event.ReceivedAt).
				Row("origin", event.Origin).Row("log records", event.Deliveries))
			e.out.Blank()
			e.out.JSON(event.Body)
		})
	})
}

var outcomes = map[fact.Verdict]string{
	fact.Applied:    "was applied",
	fact.Duplicate:  "is a duplicate, and changed nothing",
	fact.Ignored:    "is kept, and changes no state",
	fact.Unreadable: "is kept, but is unreadable",
	fact.WrongMode:  "is kept but not applied, as it is of the other mode",
	fact.FutureTime: "is kept but not applied, as it is dated in the future",
}

func (e *env) showOutcome(event wire.Event) {
	what := strings.TrimSpace("Event " + event.EventID)
	if event.Type != "" {
		what += " (" + event.Type + ")"
	}
	if event.Detail == "" {
		e.out.Linef("%s %s.", what, outcomes[event.Outcome])
	} else {
		e.out.Linef("%s %s: %s.", what, outcomes[event.Outcome], strings.TrimSuffix(event.Detail, "."))
	}
	for _, effect := range event.Effects {
		if effect.Status == nil {
			e.out.Linef("\n%s", name(effect.Key))
		} else {
			e.out.Linef("\n%s, now %s", name(effect.Key), effect.Status)
		}
		if event.Outcome == fact.Applied {
			for _, line := range changeLines(effect.Changes, effect.Note) {
				e.out.Linef("  %s", line)
			}
		}
	}
}

func (e *env) customer() *cobra.Command {
	return e.command("customer SOURCE ID", "Gather a customer's access, subscriptions, payments and methods", func(args []string) error {
		return ask(e, wire.GetCustomer, wire.Ref{Source: args[0], ID: args[1]}, func(c wire.Overview) {
			e.out.Table(term.NewTable().Row("customer", c.ID).Row("source", c.Source).
				Row("email", fieldsOf(c.Customer)["email"]).Row("users", c.Users))
			e.out.Blank()
			e.showAccess(c.Access)
			section := func(kind fact.Kind, page wire.Page[json.RawMessage]) {
				if len(page.Items) > 0 {
					e.out.Linef("\n%s:", kind)
					e.out.Table(resourceTable(kind, page.Items, "source", "customer_id"))
				}
				if page.NextCursor != nil {
					e.out.Linef("There are more: %s", term.Command("paystate", "list", string(kind), "--source", c.Source, "--customer", c.ID))
				}
			}
			section(fact.Subscriptions, c.Subscriptions)
			section(fact.Payments, c.Payments)
			section(fact.Invoices, c.Invoices)
			section(fact.PaymentMethods, c.PaymentMethods)
		})
	})
}

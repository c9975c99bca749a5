package cli

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/paystate/paystate/domain/fact"
	"github.com/paystate/paystate/domain/resource"
	"github.com/paystate/paystate/eventlog"
	"github.com/paystate/paystate/internal/cli/term"
	"github.com/paystate/paystate/internal/wire"
	"github.com/paystate/paystate/projections"
)

func (e *env) get() *cobra.Command {
	var q wire.GetQuery
	c := e.kindCommand("get KIND SOURCE ID", "Show one payment, subscription or other resource", func(kind fact.Kind, args []string) error {
		q.Ref = wire.Ref{Source: args[0], ID: args[1]}
		return ask(e, wire.Get(kind), q, func(raw json.RawMessage) {
			table, state := term.NewTable(), fieldsOf(raw)
			for _, name := range resource.Fields(kind) {
				table.Row(name, state[name])
			}
			e.out.Table(table)
		})
	})
	c.Example = "  paystate get payment shop pay_123\n  paystate get subscription shop sub_123 --at 2026-03-01"
	c.Flags().StringVar(&q.At, "at", "", "as it was at this `TIME`: RFC 3339, or a date in UTC")
	return c
}

func (e *env) list() *cobra.Command {
	var q wire.ListQuery
	c := e.kindCommand("list KIND", "List resources, the most recently updated first", func(kind fact.Kind, _ []string) error {
		return ask(e, wire.List(kind), q, func(page wire.Page[json.RawMessage]) {
			switch {
			case len(page.Items) > 0:
				e.out.Table(resourceTable(kind, page.Items))
				e.more(page.NextCursor)
			case q.Filter != wire.Filter{} || q.Cursor != "":
				e.out.Linef("No %s match.", kind)
			default:
				e.out.Linef("No %s yet. `paystate status` shows what each source has delivered.", kind)
			}
		})
	})
	c.Example = "  paystate list payments --status failed --since 2026-03-01"
	e.filterFlags(c, &q.Filter)
	pagingFlags(c, &q.Paging)
	c.Flags().StringVar(&q.Order, "order", "", "newest or oldest first")
	return c
}

func (e *env) history() *cobra.Command {
	return e.kindCommand("history KIND SOURCE ID", "Show a resource's events, and what each changed", func(kind fact.Kind, args []string) error {
		return ask(e, wire.History(kind), wire.Ref{Source: args[0], ID: args[1]}, func(history wire.Items[projections.HistoryItem]) {
			table := term.NewTable("happened", "arrived", "event", "what it changed").Right("arrived")
			for _, item := range history.Items {
				event := term.Lines{item.Type, item.EventID}
				if item.Origin != string(eventlog.Webhook) {
					event = append(event, "from "+item.Origin)
				}
				table.Row(item.OccurredAt, humanize.Ordinal(item.Arrived), event, changeLines(item.Changes, item.Note))
			}
			e.out.Table(table)
		})
	})
}

// fields is a resource by the names of its fields.
type fields map[string]json.RawMessage

func fieldsOf(raw json.RawMessage) (f fields) {
	_ = json.Unmarshal(raw, &f) // it was decoded once already; null has no fields
	return f
}

func (f fields) has(name string) bool { return term.Text(f[name]) != term.Unknown }

// brief returns a field for a list, where a time's fraction would be noise.
func (f fields) brief(name string) string {
	var at *fact.Time
	if (strings.HasSuffix(name, "_at") || name == "period_end") && json.Unmarshal(f[name], &at) == nil {
		return term.Text(at)
	}
	return term.Text(f[name])
}

// money returns "12.50 USD", or nothing if the amount is unknown.
func (f fields) money() string {
	if !f.has("amount") {
		return ""
	}
	return moneyText(f["amount"], f["currency"])
}

func moneyText(amount, currency any) string {
	return strings.TrimSuffix(term.Text(amount)+" "+term.Text(currency), " "+term.Unknown)
}

// listed holds the columns of each kind's list, between its id and its time.
var listed = map[fact.Kind][]string{
	fact.Payments:       {"status", "amount", "currency", "customer_id", "reference"},
	fact.Subscriptions:  {"status", "customer_id", "product_ids", "period_end"},
	fact.Payouts:        {"status", "amount", "currency", "reference", "action_due_at"},
	fact.Orders:         {"status", "amount", "currency", "reference"},
	fact.Invoices:       {"status", "amount", "currency", "customer_id", "subscription_id"},
	fact.Checkouts:      {"status", "amount", "currency", "customer_id", "reference"},
	fact.Customers:      {"email", "user_id", "deleted"},
	fact.PaymentMethods: {"status", "customer_id"},
}

// resourceTable leaves out the columns that are named, and those with no values.
func resourceTable(kind fact.Kind, items []json.RawMessage, without ...string) *term.Table {
	rows := make([]fields, len(items))
	for i, item := range items {
		rows[i] = fieldsOf(item)
	}
	columns := slices.DeleteFunc(slices.Concat([]string{"source", "id"}, listed[kind], []string{"updated_at", "flags"}), func(name string) bool {
		return slices.Contains(without, name) || !slices.ContainsFunc(rows, func(f fields) bool { return f.has(name) })
	})
	table := term.NewTable(columns...).Right("amount")
	for _, row := range rows {
		cells := make([]any, len(columns))
		for i, name := range columns {
			cells[i] = row.brief(name)
		}
		table.Row(cells...)
	}
	return table
}

// changeLines says what changed, a field a line, and then the note.
func changeLines(changes []projections.FieldChange, note string) (lines term.Lines) {
	for _, c := range changes {
		if from := term.Text(c.From); from == term.Unknown {
			lines = append(lines, c.Field+": "+term.Text(c.To))
		} else {
			lines = append(lines, c.Field+": "+from+" → "+term.Text(c.To))
		}
	}
	if note != "" || lines == nil {
		lines = append(lines, "("+cmp.Or(note, "nothing")+")")
	}
	return lines
}

// name writes a resource as commands take it.
func name(key fact.Key) string { return term.Command(key.Kind.Singular(), key.Source, key.ID) }

package console

import (
	"cmp"
	"encoding/json"
	"slices"

	"github.com/paystate/paystate/domain/fact"
)

// table is resources of one kind, a row each.
type table struct {
	Kind    fact.Kind
	Columns []string
	Rows    [][]field
	// More leads to the rows that are left out.
	More string
}

var columns = map[fact.Kind][]string{
	fact.Payments:       {"id", "status", "amount", "customer_id", "reference", "source", "updated_at"},
	fact.Subscriptions:  {"id", "status", "product_ids", "customer_id", "period_end", "source", "updated_at"},
	fact.Payouts:        {"id", "status", "amount", "reference", "source", "updated_at"},
	fact.Orders:         {"id", "status", "amount", "reference", "source", "updated_at"},
	fact.Invoices:       {"id", "status", "amount", "customer_id", "subscription_id", "source", "updated_at"},
	fact.Checkouts:      {"id", "status", "amount", "customer_id", "reference", "source", "updated_at"},
	fact.Customers:      {"id", "email", "user_id", "source", "updated_at"},
	fact.PaymentMethods: {"id", "status", "customer_id", "source", "updated_at"},
}

// tableOf leaves out the columns that the page has said already.
func tableOf(kind fact.Kind, items []json.RawMessage, without ...string) (table, error) {
	t := table{Kind: kind, Columns: slices.DeleteFunc(slices.Clone(columns[kind]), func(name string) bool { return slices.Contains(without, name) })}
	for _, item := range items {
		d, err := decode(kind, item)
		if err != nil {
			return t, err
		}
		var row []field
		for _, name := range t.Columns {
			row = append(row, field{name, d.cell(name)})
		}
		t.Rows = append(t.Rows, row)
	}
	return t, nil
}

func (d document) cell(name string) value {
	v := d.Get(name)
	switch name {
	case "id":
		v.Class, v.Href = "id", keyLink(d.Key)
	case "status":
		v = value{Parts: append([]field{{Value: v}}, d.Get("flags").Parts...)}
	case "customer_id": // people know a customer by email
		if email := d.Get("email").Text; email != "" {
			v = value{Text: email, Href: cmp.Or(v.Href, d.Get("email").Href)}
		}
	case "reference", "user_id", "email":
		v.Href = ""
	}
	v.Text = clip(v.Text)
	for i, part := range v.Parts {
		v.Parts[i].Value.Text = clip(part.Value.Text)
	}
	return v
}

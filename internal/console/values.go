package console

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/paystate/paystate/domain/fact"
	"github.com/paystate/paystate/domain/resource"
	"github.com/paystate/paystate/projections"
)

// value is a field as a page shows it. The zero value is unknown.
type value struct {
	Text, Class, Href string
	Time              fact.Time
	// Parts are the items of a list or an object.
	Parts []field
}

// Known reports whether there is anything to show.
func (v value) Known() bool { return v.Text != "" || v.Time != 0 || len(v.Parts) > 0 }

type field struct {
	Name  string
	Value value
}

// linked gives the kind of resource that a field holds the id of.
var linked = map[string]fact.Kind{"customer_id": fact.Customers, "subscription_id": fact.Subscriptions, "payment_id": fact.Payments}

// valueOf shows the JSON of a resource's field.
func valueOf(source, name string, raw json.RawMessage) value {
	v := plain(raw)
	switch {
	case name == "flags":
		for i, part := range v.Parts {
			v.Parts[i].Value = badge(part.Value.Text)
		}
	case v.Text == "":
	case name == "status":
		return badge(v.Text)
	case linked[name] != "":
		v.Class, v.Href = "id", keyLink(fact.Key{Kind: linked[name], Source: source, ID: v.Text})
	case name == "reference" || name == "user_id" || name == "email":
		v.Href = searchLink(v.Text)
	case strings.HasSuffix(name, "amount"):
		v.Text, v.Class = grouped(v.Text), "figure"
	case strings.HasSuffix(name, "_at") || name == "period_end":
		if v.Time.UnmarshalText([]byte(v.Text)) == nil {
			v.Text = ""
		}
	}
	return v
}

// plain shows JSON without its punctuation.
func plain(raw json.RawMessage) (v value) {
	var list []json.RawMessage
	var object map[string]json.RawMessage
	switch {
	case json.Unmarshal(raw, &v.Text) == nil:
	case json.Unmarshal(raw, &list) == nil:
		for _, item := range list {
			v.Parts = append(v.Parts, field{Value: plain(item)})
		}
	case json.Unmarshal(raw, &object) == nil:
		for _, name := range slices.Sorted(maps.Keys(object)) {
			if part := plain(object[name]); part.Known() {
				v.Parts = append(v.Parts, field{name, part})
			}
		}
	case string(raw) == "true":
		v.Text = "yes"
	case string(raw) == "false":
		v.Text = "no"
	default:
		v.Text = string(raw)
	}
	return v
}

// document is a resource of any kind.
type document struct {
	fact.Key
	fields map[string]json.RawMessage
}

func decode(kind fact.Kind, raw json.RawMessage) (document, error) {
	var d document
	err := json.Unmarshal(raw, &d.fields)
	d.Key = fact.Key{Kind: kind, Source: plain(d.fields["source"]).Text, ID: plain(d.fields["id"]).Text}
	return d, err
}

// Get returns a field. An amount comes with its currency.
func (d document) Get(name string) value {
	v := valueOf(d.Source, name, d.fields[name])
	if unit := map[string]string{"amount": "currency", "refunded_amount": "currency", "asset_amount": "asset"}[name]; unit != "" && v.Known() {
		v.Text = strings.TrimSpace(v.Text + " " + plain(d.fields[unit]).Text)
	}
	return v
}

// headed names the fields that a page has in its heading.
var headed = []string{"id", "source", "status", "flags", "version"}

// standing moves the amount before the other fields, and the bookkeeping after.
var standing = map[string]int{"amount": -2, "refunded_amount": -1, "provider": 1, "provider_status": 1, "updated_at": 1, "metadata": 2}

// Fields returns the fields that are known.
func (d document) Fields() (known []field) {
	names := slices.SortedStableFunc(slices.Values(resource.Fields(d.Kind)), func(a, b string) int { return standing[a] - standing[b] })
	for _, name := range names {
		withAmount := name == "currency" && d.Get("amount").Known()
		if v := d.Get(name); v.Known() && !withAmount && !slices.Contains(headed, name) {
			known = append(known, field{label(name), v})
		}
	}
	return known
}

// change is a field before and after an event.
type change struct {
	Name     string
	From, To value
}

func changesOf(source string, changes []projections.FieldChange) (all []change) {
	for _, c := range changes {
		shown := change{label(c.Field), valueOf(source, c.Field, c.From), valueOf(source, c.Field, c.To)}
		shown.From.Href = ""
		if shown.From.Known() || shown.To.Known() {
			all = append(all, shown)
		}
	}
	return all
}

package console

import (
	"encoding/json"
	"net/http"
	"slices"
	"strings"

	"github.com/paystate/paystate/domain/fact"
	"github.com/paystate/paystate/domain/resource"
	"github.com/paystate/paystate/internal/answers"
	"github.com/paystate/paystate/internal/wire"
	"github.com/paystate/paystate/projections"
)

type listView struct {
	Filters *filters
	Table   table
	Pager   pager
}

func (c *console) list(kind fact.Kind) builder {
	return func(r *http.Request) (page, error) {
		controls := []control{c.sourceChoice("All")}
		if statuses := resource.Statuses(kind); len(statuses) > 0 {
			controls = append(controls, choice("status", "All", statuses, func(s fact.Status) string { return label(s) }))
		}
		f, err := readFilters(r, append(controls,
			control{Name: "customer_id", Label: "Customer ID", Type: "text"},
			control{Name: "reference", Label: "Reference", Type: "text"},
			control{Name: "since", Label: "Updated since", Type: "date"},
			control{Name: "until", Label: "Updated before", Type: "date"},
			choice("order", "Newest", []string{"oldest"}, capital),
		)...)
		v := &listView{Filters: f, Table: table{Kind: kind}}
		p := page{Template: "list", Title: label(kind), Section: "/" + string(kind), View: v}
		if order := f.get("order"); err == nil && !slices.Contains([]string{"", "newest", "oldest"}, order) {
			err = answers.Invalid("order", "unknown order %q; use newest or oldest", order)
		}
		if err != nil {
			return f.explain(p, err)
		}
		found, err := c.List(r.Context(), kind, wire.ListQuery{
			Filter: wire.Filter{
				Source: f.get("source"), Status: f.get("status"), CustomerID: f.get("customer_id"),
				Reference: f.get("reference"), Since: f.get("since"), Until: f.get("until"),
			},
			Paging: paging(r), Order: f.get("order"),
		})
		if err == nil {
			v.Pager = pagerOf(r, found.NextCursor)
			v.Table, err = tableOf(kind, found.Items)
		}
		return f.explain(p, err)
	}
}

func paging(r *http.Request) wire.Paging {
	return wire.Paging{Limit: pageSize, Cursor: r.URL.Query().Get("cursor")}
}

type attentionView struct {
	Filters   *filters
	Dismissed bool
	Items     []item
	Pager     pager
}

// item is one of the attention list. Rejected deliveries have no page to link to.
type item struct {
	projections.Item
	Href string
}

func (c *console) attention(r *http.Request) (page, error) {
	f, err := readFilters(r, c.sourceChoice("All"),
		choice("reason", "All", answers.Reasons(), func(reason string) string { return label(reason) }),
		choice("show", "Open", []string{"dismissed"}, capital))
	v := &attentionView{Filters: f, Dismissed: f.get("show") != ""}
	p := page{Template: "attention", Title: "Attention", Section: "/attention", View: v}
	if show := f.get("show"); err == nil && v.Dismissed && show != "dismissed" {
		err = answers.Invalid("show", "unknown value %q; use dismissed, or leave it out", show)
	}
	if err != nil {
		return f.explain(p, err)
	}
	found, err := c.Attention(r.Context(), wire.AttentionQuery{Source: f.get("source"), Reason: f.get("reason"), Dismissed: v.Dismissed, Paging: paging(r)})
	v.Pager = pagerOf(r, found.NextCursor)
	for _, listed := range found.Items {
		shown := item{Item: listed}
		switch listed.Kind {
		case wire.Rejections:
		case projections.Events:
			shown.Href = eventLink(listed.Source, listed.ID, listed.Seq)
		default:
			shown.Href = keyLink(listed.Key)
		}
		v.Items = append(v.Items, shown)
	}
	return f.explain(p, err)
}

type searchView struct {
	Text   string
	Tables []table
	Events []wire.Event
	// Limit is set when the search may have stopped at it.
	Limit int
}

func (c *console) search(r *http.Request) (page, error) {
	v := &searchView{Text: strings.TrimSpace(r.URL.Query().Get("q"))}
	p := page{Template: "search", Title: "Search", Search: v.Text, View: v}
	if v.Text == "" {
		return p, nil
	}
	found, err := c.Search(r.Context(), wire.SearchQuery{Text: v.Text})
	if err != nil {
		return p, err
	}
	v.Events = found.Events
	if len(found.Items) >= projections.MaxHits {
		v.Limit = projections.MaxHits
	}
	byKind := map[fact.Kind][]json.RawMessage{}
	for _, hit := range found.Items {
		byKind[hit.Kind] = append(byKind[hit.Kind], hit.Resource)
	}
	// The customer leads, since their page has all the rest.
	for _, kind := range append([]fact.Kind{fact.Customers}, fact.Kinds...) {
		if items := byKind[kind]; len(items) > 0 {
			t, err := tableOf(kind, items)
			if err != nil {
				return p, err
			}
			v.Tables = append(v.Tables, t)
			delete(byKind, kind)
		}
	}
	return p, nil
}

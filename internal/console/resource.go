package console

import (
	"encoding/json"
	"net/http"
	"net/url"

	"github.com/paystate/paystate/domain/access"
	"github.com/paystate/paystate/domain/fact"
	"github.com/paystate/paystate/internal/answers"
	"github.com/paystate/paystate/internal/wire"
	"github.com/paystate/paystate/projections"
)

type resourceView struct {
	document
	Test      bool
	Attention []projections.Item
	Timeline  timeline
}

func (c *console) resource(kind fact.Kind) builder {
	return func(r *http.Request) (page, error) {
		ref := refOf(r)
		raw, err := c.Get(r.Context(), kind, wire.GetQuery{Ref: ref})
		if err != nil {
			return page{}, err
		}
		v, err := c.describe(r, kind, raw)
		return page{Template: "resource", Title: label(noun(kind)) + " " + clip(ref.ID), Section: "/" + string(kind), View: v}, err
	}
}

func (c *console) describe(r *http.Request, kind fact.Kind, raw json.RawMessage) (v resourceView, err error) {
	if v.document, err = decode(kind, raw); err != nil {
		return v, err
	}
	v.Test = c.Store.Meta().Settings[v.Source].Test
	v.Attention, err = c.Listed(r.Context(), wire.DismissRequest{Kind: kind, Source: v.Source, ID: v.ID})
	if err != nil && !notFound(err) {
		return v, err
	}
	history, err := c.History(r.Context(), kind, wire.Ref{Source: v.Source, ID: v.ID})
	if err != nil {
		return v, err
	}
	v.Timeline, err = timelineOf(r, v.Source, history.Items)
	return v, err
}

func notFound(err error) bool { return answers.Problem(err).Status == http.StatusNotFound }

type customerView struct {
	// resourceView has only its key when no event is about the customer itself.
	resourceView
	Email  string
	Users  []value
	Access access.Answer
	Tables []table
}

func (c *console) customer(r *http.Request) (page, error) {
	ref := refOf(r)
	known, err := c.Overview(r.Context(), ref)
	if err != nil {
		return page{}, err
	}
	v := customerView{Access: known.Access}
	v.Key, v.Test = fact.Key{Kind: fact.Customers, Source: ref.Source, ID: ref.ID}, c.Store.Meta().Settings[ref.Source].Test
	if known.Customer != nil {
		if v.resourceView, err = c.describe(r, fact.Customers, known.Customer); err != nil {
			return page{}, err
		}
	}
	v.Email = v.Get("email").Text
	for _, user := range known.Users {
		v.Users = append(v.Users, value{Text: clip(user), Href: searchLink(user)})
	}
	for _, held := range []struct {
		kind fact.Kind
		wire.Page[json.RawMessage]
	}{
		{fact.Subscriptions, known.Subscriptions}, {fact.Payments, known.Payments},
		{fact.Invoices, known.Invoices}, {fact.PaymentMethods, known.PaymentMethods},
	} {
		t, err := tableOf(held.kind, held.Items, "source", "customer_id")
		if err != nil {
			return page{}, err
		}
		if held.NextCursor != nil {
			t.More = link("/"+string(held.kind), url.Values{"source": {ref.Source}, "customer_id": {ref.ID}, "cursor": {*held.NextCursor}})
		}
		v.Tables = append(v.Tables, t)
	}
	return page{Template: "customer", Title: "Customer " + clip(ref.ID), Section: "/" + string(fact.Customers), View: v}, nil
}

package suby

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"net/url"
	"strings"

	"github.com/paystate/paystate/domain/fact"
	"github.com/paystate/paystate/internal/provider"
	"github.com/paystate/paystate/internal/provider/readapi"
)

// collection is one of the API's lists, below which each object has its id.
type collection struct {
	readapi.Class
	path string
}

var collections = map[fact.Kind]collection{
	fact.Payments:      {readapi.Class{Type: PaymentObject, Kind: fact.Payments}, "/v3/payments"},
	fact.Subscriptions: {readapi.Class{Type: SubscriptionObject, Kind: fact.Subscriptions}, "/v3/subscriptions"},
	fact.Checkouts:     {readapi.Class{Type: CheckoutObject, Kind: fact.Checkouts}, "/v3/checkout/sessions"},
	fact.Customers:     {readapi.Class{Type: CustomerObject, Kind: fact.Customers}, "/v3/customers"},
}

type api struct {
	caller    *readapi.Caller
	pageParam string
}

// Reader implements [readapi.Provider]. Suby does not say how its lists are
// paged, so the parameter is a guess.
func (Provider) Reader(account readapi.Account) (readapi.Reader, error) {
	// At Suby's own address the key picks the mode, and no object says which it is of.
	otherMode := "sk_sandbox_"
	if account.Test {
		otherMode = "sk_live_"
	}
	if account.URL == "" && strings.HasPrefix(account.Key, otherMode) {
		return nil, errors.New("api_key: it is a key of the other mode; use a live key for a live source, and a sandbox key for a test one")
	}
	caller, err := readapi.NewCaller(account, readapi.Endpoint{
		DefaultURL: "https://api.beta.suby.fi",
		Authorize: func(header http.Header, _ []byte) error {
			header.Set("X-Suby-Api-Key", account.Key)
			return nil
		},
	})
	return api{caller, cmp.Or(account.PageParam, "offset")}, err
}

func (api) Kinds() []fact.Kind { return []fact.Kind{fact.Payments, fact.Subscriptions, fact.Checkouts} }

func (a api) Fetch(ctx context.Context, kind fact.Kind, id string, _ fact.View) ([]readapi.Object, error) {
	c, query, inner := collections[kind], url.Values{}, []string{}
	if kind == fact.Subscriptions {
		query, inner = url.Values{"expand": {"customer"}}, []string{"subscription"}
	}
	reply, err := a.caller.Get(ctx, query, c.path+"/%s", id)
	if err != nil {
		return nil, err
	}
	return reply.One(c.Class, "id", id, func(root provider.Value) provider.Value { return dataOf(root).Get(inner...) })
}

// dataOf unwraps a reply. One that does not claim success holds nothing.
func dataOf(root provider.Value) provider.Value {
	if !fact.Value(root.Get("success").Bool()) {
		return provider.Value{}
	}
	return root.Get("data")
}

// isList takes missing items for none, unless there is a list by another name.
func isList(data provider.Value) bool {
	for _, field := range data.Fields() {
		if field.IsArray() {
			return data.Get("items").IsArray()
		}
	}
	return data.IsObject()
}

func (a api) list(kind fact.Kind) readapi.Listing {
	c := collections[kind]
	pager := readapi.Pager{Param: a.pageParam, Guessed: true, Get: func(ctx context.Context, query url.Values) (batch readapi.Batch, err error) {
		reply, err := a.caller.Get(ctx, query, c.path)
		if err != nil {
			return batch, err
		}
		err = reply.Read(func(root provider.Value) error {
			data := dataOf(root)
			if !isList(data) {
				return reply.Malformed("it is not a list")
			}
			batch = reply.Batch(c.Class, "id", data.Get("items"), data.Lenient().Either("hasMore", "has_more"))
			return nil
		})
		return batch, err
	}}
	return readapi.Listing{Name: string(kind), Kind: kind, Pages: pager.Pages}
}

// Listings finds subscriptions through their payments too, since Suby may have
// no list of them.
func (a api) Listings() []readapi.Listing {
	had := map[string]bool{"": true}
	note := func(_ context.Context, page *readapi.Page) error {
		for _, s := range page.Objects {
			had[s.ID] = true
		}
		return nil
	}
	addSubscriptions := func(ctx context.Context, page *readapi.Page) error {
		for _, p := range page.Objects {
			if id := p.Text("subscriptionId"); !had[id] {
				had[id] = true
				objects, err := a.Fetch(ctx, fact.Subscriptions, id, nil)
				if err := page.Add(fact.Subscriptions, id, objects, err); err != nil {
					return err
				}
			}
		}
		return nil
	}
	return []readapi.Listing{
		a.list(fact.Customers).Tentative(),
		a.list(fact.Subscriptions).Tentative().Following(note),
		a.list(fact.Payments).Following(addSubscriptions),
	}
}

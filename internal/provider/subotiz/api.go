package subotiz

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"net/http"
	"net/url"

	"github.com/paystate/paystate/domain/fact"
	"github.com/paystate/paystate/internal/provider"
	"github.com/paystate/paystate/internal/provider/readapi"
)

// collection is one of the API's lists, below which each object has its id.
type collection struct {
	readapi.Class
	path, idKey string
}

var (
	collections = map[fact.Kind]collection{
		fact.Payments:      {readapi.Class{Type: TradeObject, Kind: fact.Payments}, "/api/v1/trades", "trade_id"},
		fact.Subscriptions: {readapi.Class{Type: SubscriptionObject, Kind: fact.Subscriptions}, "/api/v1/subscription", "id"},
		fact.Invoices:      {readapi.Class{Type: InvoiceObject, Kind: fact.Invoices}, "/api/v1/invoices", "id"},
	}
	refunds = collection{readapi.Class{Type: RefundObject, Kind: fact.Payments, Part: true}, "/api/v1/trades/%s/refunds", "refund_id"}
)

type api struct {
	caller    *readapi.Caller
	pageParam string
}

// Reader implements [readapi.Provider]. Subotiz does not say how its lists are
// paged, so the parameter is a guess.
func (Provider) Reader(account readapi.Account) (readapi.Reader, error) {
	address := "https://api.subotiz.com"
	if account.Test {
		address = "https://api.sandbox.subotiz.com"
	}
	caller, err := readapi.NewCaller(account, readapi.Endpoint{
		DefaultURL: address,
		Authorize: func(header http.Header, _ []byte) error {
			header.Set("Authorization", "Bearer "+account.Key)
			header.Set("Request-Id", newUUID())
			return nil
		},
	})
	return api{caller, cmp.Or(account.PageParam, "starting_after")}, err
}

func newUUID() string {
	var b [16]byte
	_, _ = rand.Read(b[:]) // it never fails
	b[6], b[8] = b[6]&0x0f|0x40, b[8]&0x3f|0x80
	return fmt.Sprintf("%x-%x-%x-%x-%x", b[:4], b[4:6], b[6:8], b[8:10], b[10:])
}

func (api) Kinds() []fact.Kind { return []fact.Kind{fact.Payments, fact.Subscriptions, fact.Invoices} }

// Fetch goes by the object, since the wrapper's code for success is not known.
func (a api) Fetch(ctx context.Context, kind fact.Kind, id string, _ fact.View) ([]readapi.Object, error) {
	c := collections[kind]
	reply, err := a.caller.Get(ctx, nil, c.path+"/%s", id)
	if err != nil {
		return nil, err
	}
	objects, err := reply.One(c.Class, c.idKey, id, func(root provider.Value) provider.Value { return root.Get("data") })
	if err != nil || kind != fact.Payments {
		return objects, err
	}
	parts, err := a.refundsOf(ctx, objects[0])
	return append(objects, parts...), err
}

// refundsOf returns a trade's refunds, which date what its total already says.
// A list that is not there, or may go on, therefore loses no money.
func (a api) refundsOf(ctx context.Context, trade readapi.Object) ([]readapi.Object, error) {
	var refunded bool
	trade.Peek(func(o provider.Value) { refunded = fact.Value(o.Get("total_refunded_amount").Magnitude()).Positive() })
	if !refunded {
		return nil, nil
	}
	objects, err := a.pager(refunds, trade.ID).All(ctx)
	if reason := readapi.ReasonOf(err); reason == readapi.NotFound || reason == readapi.Unconfirmed {
		err = nil
	}
	return objects, err
}

func (a api) pager(c collection, ids ...string) readapi.Pager {
	return readapi.Pager{Param: a.pageParam, Guessed: true, Get: func(ctx context.Context, query url.Values) (batch readapi.Batch, err error) {
		reply, err := a.caller.Get(ctx, query, c.path, ids...)
		if err != nil {
			return batch, err
		}
		err = reply.Read(func(root provider.Value) error {
			list := root.Get("data", "list")
			if batch = reply.Batch(c.Class, c.idKey, list, root.Get("data", "has_more")); !list.Exists() && batch.More == nil {
				return reply.Malformed("it is not a list")
			}
			return nil
		})
		return batch, err
	}}
}

func (a api) Listings() []readapi.Listing {
	list := func(name string, kind fact.Kind) readapi.Listing {
		return readapi.Listing{Name: name, Kind: kind, Pages: a.pager(collections[kind]).Pages}
	}
	return []readapi.Listing{
		list("subscriptions", fact.Subscriptions),
		list("trades", fact.Payments).Following(a.addRefunds),
		list("invoices", fact.Invoices),
	}
}

func (a api) addRefunds(ctx context.Context, page *readapi.Page) error {
	for _, trade := range page.Objects {
		parts, err := a.refundsOf(ctx, trade)
		if err := page.Add(fact.Payments, trade.ID, parts, err); err != nil {
			return err
		}
	}
	return nil
}

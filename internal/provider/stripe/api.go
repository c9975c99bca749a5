package stripe

import (
	"context"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/paystate/paystate/domain/fact"
	"github.com/paystate/paystate/domain/invoice"
	"github.com/paystate/paystate/domain/payment"
	"github.com/paystate/paystate/internal/provider"
	"github.com/paystate/paystate/internal/provider/readapi"
)

// apiVersion fixes the shape of replies, whatever the account's default is.
const apiVersion = "2026-07-29.dahlia"

// collection is one of the API's lists, below which each object has its id.
type collection struct {
	readapi.Class
	name, path string
	// expand names the link that is asked for whole.
	expand string
}

var (
	intents       = collection{readapi.Class{Type: "payment_intent", Kind: fact.Payments}, "payment intents", "/v1/payment_intents", "latest_charge"}
	charges       = collection{readapi.Class{Type: "charge", Kind: fact.Payments}, "charges", "/v1/charges", ""}
	refunds       = collection{readapi.Class{Type: "refund", Kind: fact.Payments, Part: true}, "refunds", "/v1/refunds", ""}
	disputes      = collection{readapi.Class{Type: "dispute", Kind: fact.Payments, Part: true}, "disputes", "/v1/disputes", ""}
	subscriptions = collection{readapi.Class{Type: "subscription", Kind: fact.Subscriptions}, "subscriptions", "/v1/subscriptions", ""}
	payouts       = collection{readapi.Class{Type: "payout", Kind: fact.Payouts}, "payouts", "/v1/payouts", ""}
	invoices      = collection{readapi.Class{Type: "invoice", Kind: fact.Invoices}, "invoices", "/v1/invoices", "payments"}
	sessions      = collection{readapi.Class{Type: "checkout.session", Kind: fact.Checkouts}, "checkouts", "/v1/checkout/sessions", ""}
	customers     = collection{readapi.Class{Type: "customer", Kind: fact.Customers}, "customers", "/v1/customers", ""}
	methods       = collection{readapi.Class{Type: "payment_method", Kind: fact.PaymentMethods}, "payment methods", "/v1/payment_methods", ""}

	fetchable = []collection{intents, subscriptions, payouts, invoices, sessions, customers, methods}
)

type api struct{ caller *readapi.Caller }

// Reader implements [readapi.Provider]. The key picks live or sandbox.
func (Provider) Reader(account readapi.Account) (readapi.Reader, error) {
	caller, err := readapi.NewCaller(account, readapi.Endpoint{
		DefaultURL: "https://api.stripe.com", RetryHeader: "Stripe-Should-Retry",
		Authorize: func(header http.Header, _ []byte) error {
			header.Set("Authorization", "Bearer "+account.Key)
			header.Set("Stripe-Version", apiVersion)
			return nil
		},
	})
	return api{caller}, err
}

func (api) Kinds() (kinds []fact.Kind) {
	for _, c := range fetchable {
		kinds = append(kinds, c.Kind)
	}
	return kinds
}

func (a api) Fetch(ctx context.Context, kind fact.Kind, id string, known fact.View) ([]readapi.Object, error) {
	if kind == fact.Payments {
		return a.payment(ctx, id, known)
	}
	objects, err := a.get(ctx, fetchable[slices.Index(a.Kinds(), kind)], id)
	if readapi.ReasonOf(err) == readapi.NotFound && deletedDraft(known) {
		return nil, nil // gone, as its last event said
	}
	return objects, err
}

func deletedDraft(known fact.View) bool {
	bill, ok := known.(*invoice.Invoice)
	return ok && fact.Value(bill.Status) == invoice.Void && slices.Contains([]string{"draft", "deleted"}, fact.Value(bill.ProviderStatus))
}

// payment asks for refunds and disputes only where either side knows of any,
// since Stripe caps an account's reads.
func (a api) payment(ctx context.Context, id string, known fact.View) ([]readapi.Object, error) {
	own := charges
	if strings.HasPrefix(id, "pi_") {
		own = intents
	}
	objects, err := a.get(ctx, own, id)
	if err != nil {
		return nil, err
	}
	charge, err := a.chargeOf(ctx, objects[0])
	if objects = append(objects, charge...); err != nil {
		return objects, err
	}
	var refunded, disputed bool
	if p, ok := known.(*payment.Payment); ok {
		refunded, disputed = fact.Value(p.RefundedAmount).Positive(), p.Dispute != nil
	}
	objects[len(objects)-1].Peek(func(o provider.Value) {
		if o.Get("latest_charge").IsObject() {
			o = o.Get("latest_charge")
		}
		refunded, disputed = refunded || fact.Value(o.Get("amount_refunded").Amount()).Positive(), disputed || isSet(o.Get("disputed"))
	})
	for _, part := range []struct {
		collection
		wanted bool
	}{{refunds, refunded}, {disputes, disputed}} {
		if part.wanted {
			parts, err := a.pager(part.collection, url.Values{own.Type: {id}}).All(ctx)
			if objects = append(objects, parts...); err != nil {
				return objects, err
			}
		}
	}
	return objects, nil
}

// chargeOf returns the charge that paid an intent, if the intent holds only its id.
func (a api) chargeOf(ctx context.Context, intent readapi.Object) ([]readapi.Object, error) {
	var link string
	intent.Peek(func(o provider.Value) {
		if o.Get("status").Text() == "succeeded" {
			link = o.Get("latest_charge").Text()
		}
	})
	if link == "" {
		return nil, nil
	}
	return a.get(ctx, charges, link)
}

func (a api) get(ctx context.Context, c collection, id string) ([]readapi.Object, error) {
	query := url.Values{}
	if c.expand != "" {
		query.Set("expand[]", c.expand)
	}
	reply, err := a.caller.Get(ctx, query, c.path+"/%s", id)
	if err != nil {
		return nil, err
	}
	return reply.One(c.Class, "id", id, readapi.Bare)
}

func (a api) pager(c collection, filter url.Values) readapi.Pager {
	return readapi.Pager{Param: "starting_after", Get: func(ctx context.Context, query url.Values) (batch readapi.Batch, err error) {
		if maps.Copy(query, filter); c.expand != "" {
			query.Set("expand[]", "data."+c.expand)
		}
		reply, err := a.caller.Get(ctx, query, c.path)
		if err != nil {
			return batch, err
		}
		err = reply.Read(func(list provider.Value) error {
			if batch = reply.Batch(c.Class, "id", list.Get("data"), list.Get("has_more")); !list.Get("data").IsArray() || batch.More == nil {
				return reply.Malformed("it is not a list")
			}
			return nil
		})
		return batch, err
	}}
}

// Listings has no payment methods, which Stripe lists only by customer.
func (a api) Listings() []readapi.Listing {
	list := func(c collection, filter url.Values) readapi.Listing {
		return readapi.Listing{Name: c.name, Kind: c.Kind, Pages: a.pager(c, filter).Pages}
	}
	return []readapi.Listing{
		list(customers, nil).Tentative(),
		list(subscriptions, url.Values{"status": {"all"}}),
		list(intents, nil).Following(a.addCharges),
		list(charges, nil).Following(dropAttempts),
		list(refunds, nil),
		list(disputes, nil),
		list(invoices, nil),
		list(sessions, nil),
		list(payouts, nil),
	}
}

func (a api) addCharges(ctx context.Context, page *readapi.Page) error {
	for _, intent := range page.Objects {
		charge, err := a.chargeOf(ctx, intent)
		if err := page.Add(fact.Payments, intent.ID, charge, err); err != nil {
			return err
		}
	}
	return nil
}

// dropAttempts keeps the charges that are payments by themselves. The others
// came with their intents, whose later metadata they would undo.
func dropAttempts(_ context.Context, page *readapi.Page) error {
	page.Objects = slices.DeleteFunc(page.Objects, func(charge readapi.Object) bool { return charge.Text("payment_intent") != "" })
	return nil
}

package stripe

import (
	"github.com/paystate/paystate/domain/checkout"
	"github.com/paystate/paystate/domain/fact"
	"github.com/paystate/paystate/domain/invoice"
	"github.com/paystate/paystate/domain/payment"
	"github.com/paystate/paystate/internal/provider"
)

var (
	checkoutStatuses = provider.Statuses{"open": checkout.Open, "expired": checkout.Expired, "complete": checkout.Complete}
	checkoutActions  = map[string]fact.Status{
		"expired": checkout.Expired, "completed": checkout.Complete, "async_payment_succeeded": checkout.Complete, "async_payment_failed": checkout.Complete,
	}
	checkoutModes = map[string]payment.Purpose{"payment": payment.OneTime, "subscription": payment.Recurring}
)

func (r reading) checkout(o provider.Value) {
	f := &checkout.Fact{
		Head:         r.head(o, o.Get("customer_details", "email").Or(o.Get("customer_email"))),
		Price:        priceOf(o, "amount_total"),
		Subscription: o.Get("subscription").Ref(),
		Payment:      o.Get("payment_intent").Ref(),
		Purpose:      checkoutModes[o.Get("mode").Text()],
		Products:     productsOf(o.Get("line_items")),
		CreatedAt:    when(o.Get("created")),
	}
	f.Reference = o.Get("client_reference_id").Str()
	checkoutStatuses.Set(&f.Head, o.Get("status").Text(), checkoutActions[r.action])

	switch paid := o.Get("payment_status").Text(); {
	case r.action == "async_payment_failed":
		f.Outcome = payment.Failed
	case paid == "paid" || r.action == "async_payment_succeeded":
		f.Outcome = payment.Succeeded
	case paid == "no_payment_required" && f.Status == checkout.Complete && f.Purpose != "" && fact.Value(f.Payment) == "":
		f.Outcome = payment.Succeeded // a free order or a trial; saving a card buys nothing
	}
	r.Add(f)

	// A subscription's checkout names only its first invoice, through which the
	// merchant's own ids reach the payment.
	if bill := id(o.Get("invoice")); bill != "" && fact.Value(f.Payment) == "" {
		ids := fact.Personal{User: f.Personal.User, Reference: f.Personal.Reference, Product: f.Personal.Product}
		r.Add(&invoice.Fact{
			Head:         fact.Head{ID: bill, Customer: fact.First(f.Customer), Reference: fact.First(f.Reference), Personal: ids},
			Subscription: fact.First(f.Subscription),
		})
	}
}

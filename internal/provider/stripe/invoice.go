package stripe

import (
	"cmp"

	"github.com/paystate/paystate/domain/fact"
	"github.com/paystate/paystate/domain/invoice"
	"github.com/paystate/paystate/internal/provider"
)

var (
	invoiceStatuses = provider.Statuses{
		"draft": invoice.Draft, "open": invoice.Open, "uncollectible": invoice.Uncollectible, "void": invoice.Void, "paid": invoice.Paid,
		"deleted": invoice.Void, // in old versions
	}
	invoiceActions = map[string]fact.Status{
		"created": invoice.Draft, "finalized": invoice.Open, "payment_failed": invoice.Open, "marked_uncollectible": invoice.Uncollectible,
		"voided": invoice.Void, "paid": invoice.Paid, "payment_succeeded": invoice.Paid,
	}
)

func (r reading) invoice(o provider.Value) {
	reason := o.Get("billing_reason").Text()
	f := &invoice.Fact{
		Head:         r.head(o, o.Get("customer_email")),
		Price:        priceOf(o, "total", "amount_due"),
		Subscription: subscriptionOf(o).Ref(),
		PaidAt:       when(o.Get("status_transitions", "paid_at")),
		Renewal:      reason == "subscription_cycle",
	}
	invoiceStatuses.Set(&f.Head, o.Get("status").Text(), invoiceActions[r.action])
	if r.action == "deleted" { // only a draft can be, and it still says so
		f.Status = invoice.Void
	}
	if f.Status == invoice.Draft { // its total cannot change afterwards
		f.Marks = r.marksOf(o, "total", "amount_due")
	}

	// Merchants put their ids on the subscription, and Stripe copies those here
	// but not to the payment. The order that began it is not a renewal's.
	details := o.Get("parent", "subscription_details").Or(o.Get("subscription_details"))
	own, inherited := &f.Personal, r.Personal(provider.Value{}, details.Get("metadata"))
	own.User, own.Product = cmp.Or(own.User, inherited.User), cmp.Or(own.Product, inherited.Product)
	if reason == "subscription_create" {
		own.Reference = cmp.Or(own.Reference, inherited.Reference)
	}

	if f.Payment = o.Either("payment_intent", "charge").Ref(); f.Status == invoice.Paid && fact.Value(f.Payment) != "" && !isSet(o.Get("paid_out_of_band")) {
		f.Collected = fact.Value(priceOf(o, "amount_paid").Amount)
	}
	for _, link := range o.Get("payments", "data").Items() {
		if f.Collected == "" {
			takePayment(f, link, "")
		}
	}
	r.Add(f)
}

// subscriptionOf finds an invoice's link to its subscription, in either place.
func subscriptionOf(invoice provider.Value) provider.Value {
	return invoice.Get("parent", "subscription_details", "subscription").Or(invoice.Get("subscription"))
}

// invoicePayment reads the object that ties an invoice to a payment since
// version 2025-03-31. It may pay only a part, so it states no status.
func (r reading) invoicePayment(o provider.Value) {
	f := &invoice.Fact{Head: fact.Head{ID: id(o.Get("invoice"))}, Subscription: subscriptionOf(o.Get("invoice")).NotNull().Ref()}
	f.Currency, _ = currencyOf(o)
	if takePayment(f, o, r.action); f.Payment != nil || f.ID == "" {
		r.Add(f)
	}
}

// takePayment gives f the payment that an invoice_payment names, unless it was
// canceled or made outside Stripe.
func takePayment(f *invoice.Fact, link provider.Value, action string) {
	status, named := cmp.Or(link.Get("status").Text(), action), id(link.Get("payment").Either("payment_intent", "charge"))
	if named == "" || status == "canceled" {
		return
	}
	f.Payment = &named
	if status == "paid" {
		f.Collected = fact.Value(priceOf(link, "amount_paid").Amount)
		f.PaidAt = cmp.Or(f.PaidAt, when(link.Get("status_transitions", "paid_at")))
	}
}

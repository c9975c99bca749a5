package suby

import (
	"cmp"
	"strings"

	"github.com/paystate/paystate/domain/checkout"
	"github.com/paystate/paystate/domain/fact"
	"github.com/paystate/paystate/domain/money"
	"github.com/paystate/paystate/domain/payment"
	"github.com/paystate/paystate/domain/payout"
	"github.com/paystate/paystate/internal/provider"
)

// settled is what a status or a type can say of a payment besides its own statuses.
const settled fact.Status = "settled"

// Suby does not say which status follows a void, a settlement or a chargeback,
// so the names of those events count as known statuses.
var paymentStatuses = provider.Statuses{
	"pending":            payment.Pending,
	"received":           payment.Pending,
	"bridging":           payment.Pending,
	"authorized":         payment.Authorized,
	"succeeded":          payment.Succeeded,
	"completed":          payment.Succeeded,
	"failed":             payment.Failed,
	"declined":           payment.Failed,
	"canceled":           payment.Canceled,
	"cancelled":          payment.Canceled,
	"settled":            settled,
	"partially_refunded": payment.PartiallyRefunded,
	"refunded":           payment.Refunded,
	"chargeback":         payment.Disputed,
}

var failures = map[string]payment.Failure{"declined": payment.Declined, "failed": payment.Technical}

func readPayment(t *provider.Translation, object provider.Value, implied fact.Status) {
	f := paymentOf(t, object, implied)
	if implied == payment.Succeeded && f.Status == payment.Succeeded {
		f.PaidAt = cmp.Or(f.PaidAt, t.At)
	}
	t.Add(f)
}

func paymentOf(t *provider.Translation, object provider.Value, implied fact.Status) *payment.Fact {
	guess := object.Lenient()
	f := &payment.Fact{Head: head(t, object), Price: price(guess), Subscription: subscriptionOf(guess), Products: products(guess)}
	f.CreatedAt = fact.Value(guess.Either("created_at", "createdAt").Time())
	f.RefundedTotal = fact.Value(cents(guess.Either("refunded_amount_cents", "refundedAmountCents"), f.Currency))

	stated := object.Get("status").Text()
	// Only a card can be held, and only crypto is received or bridged.
	onChain := strings.EqualFold(stated, "received") || strings.EqualFold(stated, "bridging")
	if onChain && implied == payment.Authorized {
		implied = payment.Pending
	}
	f.NoHold = railOf(guess) == "crypto"
	paymentStatuses.Outcome(&f.Head, stated, implied)
	// The status and the type may each tell of something that followed the success.
	for _, said := range [...]fact.Status{f.Status, implied} {
		switch said {
		case settled:
			f.Settled = true
		case payment.PartiallyRefunded:
			f.RefundExtent = max(f.RefundExtent, payment.Partly)
		case payment.Refunded:
			f.RefundExtent = payment.Fully
		case payment.Disputed:
			f.Disputes = []payment.Dispute{{Status: payment.Open}}
		default:
			continue
		}
		f.Status = payment.Succeeded
	}
	if implied == payment.PartiallyRefunded || implied == payment.Refunded {
		f.RefundedAt = t.At
	}
	switch f.Status {
	case payment.Failed:
		f.Failure = failures[strings.ToLower(f.ProviderStatus)]
	case payment.Succeeded:
		f.PaidAt = fact.Value(guess.Either("payment_confirmed_at", "paymentConfirmedAt").Time())
		f.PaidAbout = f.CreatedAt
	}
	return f
}

// readDispute gives a fact about the disputed payment.
func readDispute(t *provider.Translation, object provider.Value, implied fact.Status) {
	id, disputed := object.Get("id").Text(), fact.Value(paymentID(object))
	if isPayment(object) {
		id, disputed = "", id
	}
	t.Add(&payment.Fact{
		Head:     fact.Head{ID: disputed},
		Disputes: []payment.Dispute{{ID: id, Status: payment.DisputeStatus(implied)}},
	})
}

var checkoutStatuses = provider.Statuses{
	"open":      checkout.Open,
	"pending":   checkout.Open,
	"expired":   checkout.Expired,
	"completed": checkout.Complete,
	"complete":  checkout.Complete,
	"succeeded": checkout.Complete,
}

var purposes = map[string]payment.Purpose{"subscription": payment.Recurring, "payment": payment.OneTime, "one_time": payment.OneTime}

// readCheckout reads a checkout or its payment: Suby does not say which of the
// two checkout.succeeded carries.
func readCheckout(t *provider.Translation, object provider.Value, implied fact.Status) {
	guess := object.Lenient()
	// A finished checkout proves a hold on a card, and nothing yet of crypto.
	// Its snapshot proves nothing: the hold may have failed since.
	var outcome fact.Status
	if !t.Snapshot && (byCard(guess) || byCard(guess.Get("payment"))) {
		outcome = payment.Authorized
	}
	if isPayment(object) {
		f := paymentOf(t, object, cmp.Or(outcome, payment.Pending))
		f.Attempt = f.Status == payment.Pending
		if f.Status == payment.Succeeded {
			f.PaidAbout = t.News()
		}
		t.Add(f)
		return
	}
	f := &checkout.Fact{
		Head: head(t, object), Price: price(guess), Subscription: subscriptionOf(guess), Payment: paymentID(guess),
		Purpose: purposes[strings.ToLower(guess.Get("mode").Text())], Products: products(guess), Outcome: outcome,
		CreatedAt: fact.Value(guess.Either("created_at", "createdAt").Time()),
	}
	checkoutStatuses.Set(&f.Head, object.Get("status").Text(), implied)
	if f.Status == checkout.Open {
		f.Status = cmp.Or(implied, f.Status)
	}
	t.Add(f)
}

func railOf(object provider.Value) string {
	rail := object.Either("rail", "payment_method", "paymentMethod")
	return strings.ToLower(rail.Get("type").Or(rail).Text())
}

func byCard(object provider.Value) bool {
	switch railOf(object) {
	case "card", "apple_pay", "google_pay":
		return true
	}
	return false
}

func isPayment(object provider.Value) bool {
	name := object.Get("object").Text()
	return name == PaymentObject || name == "" && strings.HasPrefix(object.Get("id").Text(), "pay_")
}

var payoutStatuses = provider.Statuses{"pending": payout.Pending, "completed": payout.Completed, "failed": payout.Failed}

func readPayout(t *provider.Translation, object provider.Value, implied fact.Status) {
	guess := object.Lenient()
	f := &payout.Fact{Head: head(t, object)}
	f.Price, f.Reason = price(guess), guess.Either("failure_reason", "failureReason").Str()
	payoutStatuses.Set(&f.Head, object.Get("status").Text(), implied)
	if f.Status == payout.Pending {
		f.Status = implied
	}
	t.Add(f)
}

// price reads only amounts whose names give their unit. A null is an amount
// that Suby has not worked out, which must not erase one that it has told.
func price(object provider.Value) fact.Price {
	currency := object.Get("currency").NotNull().Currency()
	amount := object.Either("gross_amount_cents", "grossAmountCents", "amount_cents", "amountCents", "price_cents", "priceCents")
	return fact.Price{Amount: cents(amount, currency), Currency: currency}
}

func cents(amount provider.Value, currency *string) *money.Amount {
	return amount.NotNull().Minor(money.Places(fact.Value(currency)))
}

func paymentID(object provider.Value) *string {
	return object.Either("payment_id", "paymentId", "payment").Ref()
}

func subscriptionOf(object provider.Value) *string {
	return object.Either("subscription_id", "subscriptionId", "subscription").Ref()
}

func products(object provider.Value) []string {
	return provider.Products(object.Either("product", "product_id", "productId").Ref())
}

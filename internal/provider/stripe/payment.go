package stripe

import (
	"cmp"

	"github.com/paystate/paystate/domain/fact"
	"github.com/paystate/paystate/domain/money"
	"github.com/paystate/paystate/domain/payment"
	"github.com/paystate/paystate/internal/provider"
)

var (
	intentStatuses = provider.Statuses{
		"requires_payment_method": payment.Pending, "requires_confirmation": payment.Pending, "requires_action": payment.Pending,
		"requires_source": payment.Pending, "requires_source_action": payment.Pending, // before version 2019-02-11
		"processing": payment.Pending, "requires_capture": payment.Authorized, "succeeded": payment.Succeeded, "canceled": payment.Canceled,
	}
	intentActions = map[string]fact.Status{
		"created": payment.Pending, "requires_action": payment.Pending, "processing": payment.Pending, "partially_funded": payment.Pending,
		"amount_capturable_updated": payment.Authorized, "succeeded": payment.Succeeded, "payment_failed": payment.Failed, "canceled": payment.Canceled,
	}
	chargeStatuses = provider.Statuses{"pending": payment.Pending, "succeeded": payment.Succeeded, "failed": payment.Failed}
	chargeActions  = map[string]fact.Status{
		"pending": payment.Pending, "succeeded": payment.Succeeded, "captured": payment.Succeeded, "refunded": payment.Succeeded, "failed": payment.Failed,
	}
)

func (r reading) intent(o provider.Value) {
	f := &payment.Fact{Head: r.head(o, o.Get("receipt_email")), Price: priceOf(o, "amount"), CreatedAt: when(o.Get("created"))}
	f.Subscription = subscriptionOf(o.Get("invoice")).NotNull().Ref()
	intentStatuses.Set(&f.Head, o.Get("status").Text(), intentActions[r.action])

	// A failed attempt only puts the intent back where it began.
	fault := o.Get("last_payment_error")
	if f.Status == payment.Pending && (r.action == "payment_failed" || f.ProviderStatus == "requires_payment_method" && fault.IsObject()) {
		f.Status, f.Failure = payment.Failed, failureOf(fault.Lenient().Get("type").Text(), fault.Lenient().Get("code").Text())
	}
	if f.Status == payment.Succeeded {
		if received := priceOf(o, "amount_received").Amount; fact.Value(received).Positive() {
			f.Amount = received
		}
		f.PaidAbout = f.CreatedAt
		if r.action == "succeeded" {
			f.PaidAt = r.News()
		}
		// Before version 2022-11-15 an intent lists its charges.
		for _, c := range append(o.Get("charges", "data").Items(), o.Get("latest_charge")) {
			if isSet(c.Get("captured")) {
				r.captured(f, c)
				f.Personal.Email = fact.First(emailOf(c).Lenient().Str(), f.Personal.Email)
			}
		}
	}
	r.Add(f)
}

// failureOf tells a refusal from a fault, by the type and code of an error.
func failureOf(errorType, code string) payment.Failure {
	switch {
	case errorType == "api_error" || code == "processing_error":
		return payment.Technical
	case errorType == "card_error" || code != "":
		return payment.Declined
	}
	return ""
}

func emailOf(charge provider.Value) provider.Value {
	return charge.Get("receipt_email").NotNull().Or(charge.Get("billing_details", "email"))
}

func (r reading) charge(o provider.Value) {
	f := &payment.Fact{Head: r.head(o, emailOf(o)), Price: priceOf(o, "amount"), CreatedAt: when(o.Get("created"))}
	f.Subscription = subscriptionOf(o.Get("invoice")).NotNull().Ref()
	intent := id(o.Get("payment_intent"))
	if intent != "" {
		// What a charge lacks, its intent may have.
		f.ID, f.Customer = intent, fact.First(f.Customer)
		if len(f.Personal.Metadata) == 0 {
			f.Personal.Metadata = nil
		}
	}
	chargeStatuses.Set(&f.Head, o.Get("status").Text(), chargeActions[r.action])

	captured := o.Get("captured").NotNull().Bool()
	hold := (f.Status != payment.Failed || r.action == "expired") && captured != nil && !*captured
	switch {
	case hold && (r.action == "expired" || r.action == "refunded" || isSet(o.Get("refunded"))):
		f.Status, f.Attempt = payment.Canceled, true
	case hold && f.Status == payment.Succeeded:
		f.Status, f.Attempt = payment.Authorized, true
	case f.Status == payment.Succeeded:
		r.captured(f, o)
		if r.action == "succeeded" || r.action == "captured" {
			f.PaidAt = r.News()
		}
	case f.Status == payment.Failed:
		f.Attempt, f.Failure = true, failureOf("", o.Get("failure_code").Text())
	default:
		f.Attempt = true
	}
	if r.Snapshot && f.Attempt && intent != "" {
		// The attempt may be long past: only the intent knows how things stand.
		f = &payment.Fact{Head: fact.Head{ID: intent, Customer: f.Customer}}
	}
	r.Add(f)
}

// captured gives f what a captured charge says of the money.
func (r reading) captured(f *payment.Fact, charge provider.Value) {
	_, places := currencyOf(charge)
	amount := func(key string) money.Amount { return fact.Value(charge.Get(key).Minor(places)) }
	held, taken, refunded := amount("amount"), amount("amount_captured"), amount("amount_refunded")
	if taken.Positive() {
		f.Amount = &taken
		if rest := held.Sub(taken); rest.Positive() && r.countsRelease(charge, taken, rest, refunded) {
			f.Uncaptured, refunded = rest, refunded.Sub(rest)
		}
	}
	f.RefundedTotal = refunded
	if isSet(charge.Get("refunded")) {
		f.RefundedTotal, f.RefundExtent = cmp.Or(fact.Value(f.Amount), refunded), payment.Fully
	}
	if r.action == "refunded" {
		f.RefundedAt = r.News()
	}
	for _, refund := range charge.Get("refunds", "data").Items() {
		f.Refunds = append(f.Refunds, refundOf(refund, places))
	}
	f.PaidAbout = cmp.Or(when(charge.Get("created")), f.PaidAbout)
}

// Until this API version, Stripe counted what a partial capture released as refunded.
const (
	basil   = "2025-03-31"
	basilAt = fact.Time(1743379200000)
)

// countsRelease reports whether a partly captured charge's refunded total
// includes the rest of the hold. A snapshot does not tell which version made
// the capture, so there a total of exactly the rest is taken for it.
func (r reading) countsRelease(charge provider.Value, taken, rest, refunded money.Amount) bool {
	switch {
	case refunded.Compare(rest) < 0:
		return false
	case refunded.Compare(taken) > 0:
		return true
	case isSet(charge.Get("refunded")):
		return false
	case r.Snapshot:
		return refunded == rest || when(charge.Get("created")) < basilAt
	}
	return r.version < basil
}

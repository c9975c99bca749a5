package stripe

import (
	"cmp"
	"time"

	"github.com/paystate/paystate/domain/fact"
	"github.com/paystate/paystate/domain/payment"
	"github.com/paystate/paystate/internal/provider"
)

var (
	refundStatuses = provider.Statuses{
		"pending": payment.Pending, "requires_action": payment.Pending, "succeeded": payment.Succeeded, "failed": payment.Failed, "canceled": payment.Failed,
	}
	// An inquiry is an open dispute, and one that came to nothing is won.
	disputeStatuses = map[string]payment.DisputeStatus{
		"needs_response": payment.Open, "under_review": payment.Open, "warning_needs_response": payment.Open, "warning_under_review": payment.Open,
		"won": payment.Won, "warning_closed": payment.Won, "prevented": payment.Won, "charge_refunded": payment.Won, "lost": payment.Lost,
	}
)

// maxLag is how long after a refund's own date its refund.created may be dated.
// Past that, or with no date of its own, the event dates it.
const maxLag = 30 * time.Second

// aboutPayment begins the fact of a refund or a dispute, whose status and
// metadata are not the payment's. It shows the status only if it is unknown.
func aboutPayment(o provider.Value, known bool) (f *payment.Fact, places uint8) {
	charge := o.Get("charge")
	f = &payment.Fact{Head: fact.Head{ID: cmp.Or(id(o.Get("payment_intent")), id(charge.Get("payment_intent")), id(charge))}}
	f.Currency, places = currencyOf(o)
	if stated := o.Get("status").Text(); stated != "" && !known {
		f.ProviderStatus, f.UnknownStatus = stated, true
	}
	return f, places
}

func (r reading) refund(o provider.Value) {
	f, places := aboutPayment(o, refundStatuses[o.Get("status").Text()] != "")
	switch {
	case f.ID == "" && o.Get("charge").Exists():
		return // it returns a customer's balance, and no payment
	case o.Get("reason").Text() == "expired_uncaptured_charge":
		f.Status, f.Attempt = payment.Canceled, true
	default:
		refund := refundOf(o, places)
		if refund.Status == "" && r.action == "failed" {
			refund.Status = payment.Failed
		}
		if r.action == "created" && r.At > refund.At.Add(maxLag) {
			refund.At = r.At
		}
		f.Refunds = []payment.Refund{refund}
	}
	r.Add(f)
}

func refundOf(o provider.Value, places uint8) payment.Refund {
	refund := payment.Refund{
		ID:     o.Get("id").Text(),
		Status: refundStatuses[o.Get("status").Text()],
		Amount: fact.Value(o.Get("amount").Minor(places)),
		At:     when(o.Get("created")),
	}
	if refund.ID == "" {
		o.Get("id").Refuse("a refund's id")
	}
	return refund
}

func (r reading) dispute(o provider.Value) {
	status, known := disputeStatuses[o.Get("status").Text()]
	f, places := aboutPayment(o, known)
	f.Disputes = []payment.Dispute{{
		ID:       o.Get("id").Text(),
		Status:   status,
		Amount:   fact.Value(o.Get("amount").Minor(places)),
		OpenedAt: when(o.Get("created")),
	}}
	f.Marks = r.marksOf(o, "status")
	f.Marks[0].Field = f.Disputes[0].ID // a payment can have several
	r.Add(f)
}

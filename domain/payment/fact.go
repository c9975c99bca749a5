// Package payment folds a payment's facts into its state.
//
// Outcome, refunds, disputes and settlement are kept apart, so that news of
// one never erases another. The package reads no clock and does no I/O.
package payment

import (
	"github.com/paystate/paystate/domain/fact"
	"github.com/paystate/paystate/domain/money"
)

// The outcomes, which are all that a fact may state as its status.
const (
	Pending    fact.Status = "pending"
	Failed     fact.Status = "failed"
	Authorized fact.Status = "authorized"
	Canceled   fact.Status = "canceled"
	Succeeded  fact.Status = "succeeded"
)

// The statuses that follow from refunds and disputes.
const (
	PartiallyRefunded fact.Status = "partially_refunded"
	Refunded          fact.Status = "refunded"
	Disputed          fact.Status = "disputed"
	ChargedBack       fact.Status = "charged_back"
)

// Statuses lists every status, outcomes first and in lifecycle order.
var Statuses = []fact.Status{Pending, Failed, Authorized, Canceled, Succeeded, PartiallyRefunded, Refunded, Disputed, ChargedBack}

// Failure says why a payment failed.
type Failure string

// The kinds of failure.
const (
	Declined  Failure = "declined"
	Technical Failure = "technical"
)

// Purpose says what a payment is for, where the provider tells.
type Purpose string

// The purposes.
const (
	OneTime   Purpose = "one_time"
	Recurring Purpose = "recurring"
	// Renewal is a recurring payment that is known not to be the first.
	Renewal Purpose = "renewal"
)

// Extent says how much was refunded, where the provider names no amount.
type Extent int

// The extents. Zero says nothing.
const (
	Partly Extent = iota + 1
	Fully
)

// Fact is what one event says of a payment.
type Fact struct {
	fact.Head
	fact.Price

	// Attempt marks the outcome of one try among possibly several, such as a
	// charge that is pending, held, released or failed. It contradicts nothing.
	Attempt bool    `cbor:"30,keyasint,omitempty"`
	Failure Failure `cbor:"31,keyasint,omitempty"`
	Settled bool    `cbor:"32,keyasint,omitempty"`

	// PaidAt is the time of payment that the object states, or else the time of
	// an event that is the news of the payment. Any other event leaves it zero.
	PaidAt fact.Time `cbor:"33,keyasint,omitempty"`
	// PaidAbout dates the payment only while no fact has a PaidAt.
	PaidAbout fact.Time `cbor:"34,keyasint,omitempty"`
	// CreatedAt is when the payment was begun. It matters in a snapshot, whose
	// own time says nothing of that.
	CreatedAt fact.Time `cbor:"35,keyasint,omitempty"`

	Subscription *string  `cbor:"36,keyasint,omitempty"`
	Purpose      Purpose  `cbor:"37,keyasint,omitempty"`
	Products     []string `cbor:"38,keyasint,omitempty"`

	// RefundedTotal is the provider's running total, if it states one.
	RefundedTotal money.Amount `cbor:"39,keyasint,omitempty"`
	RefundExtent  Extent       `cbor:"40,keyasint,omitempty"`
	// RefundedAt dates a rise of the total or the extent. It is set only by an
	// event that is the news of a refund.
	RefundedAt fact.Time `cbor:"41,keyasint,omitempty"`
	// Uncaptured is the part of a hold that a partial capture released, where
	// the provider reports that part as a refund of its own.
	Uncaptured money.Amount `cbor:"42,keyasint,omitempty"`
	Refunds    []Refund     `cbor:"43,keyasint,omitempty"`
	Disputes   []Dispute    `cbor:"44,keyasint,omitempty"`

	// AmountOptional says that the provider's webhooks often carry no amount,
	// so that the lack of one needs nobody's attention.
	AmountOptional bool `cbor:"45,keyasint,omitempty"`
	// DisputeRevokes says that the provider never reports a lost dispute, so
	// that an open one must end access.
	DisputeRevokes bool `cbor:"46,keyasint,omitempty"`
	// SuccessHolds says that the success which this fact implies is final.
	SuccessHolds bool `cbor:"47,keyasint,omitempty"`
	// NoHold says that an authorization secures no money, as with crypto.
	NoHold bool `cbor:"48,keyasint,omitempty"`
}

// Kind implements [fact.Fact].
func (*Fact) Kind() fact.Kind { return fact.Payments }

// Rank implements [fact.Fact]. Within an outcome, news of refunds and disputes
// follows their own lifecycles.
func (f *Fact) Rank() fact.Rank {
	const within = 4 // more than the stages of a refund or a dispute
	outcome, part := f.Status, 0
	if outcome == "" && f.impliesSuccess() {
		outcome = Succeeded
	}
	for _, r := range f.Refunds {
		part = max(part, fact.Stage(refundLifecycle, r.Status))
	}
	for _, d := range f.Disputes {
		part = max(part, fact.Stage(disputeLifecycle, d.Status))
	}
	return fact.Rank{Stage: fact.Stage(Statuses, outcome)*within + part, Refunded: f.RefundedTotal}
}

// impliesSuccess reports whether f tells of something that only happens to a
// payment that has succeeded.
func (f *Fact) impliesSuccess() bool {
	return f.Settled || len(f.Refunds) > 0 || len(f.Disputes) > 0 || f.RefundExtent != 0 || f.RefundedTotal.Positive()
}

// voids reports whether f shows that no money was taken, so that any "refund"
// only released a hold.
func (f *Fact) voids() bool { return f.Status == Canceled && (f.Final || f.Attempt) }

// Loan returns the fact that an invoice or a checkout lends to the payment
// with the given id: whose it is and what it is for. Nulls lend nothing.
func Loan(lender *fact.Head, id string, subscription *string) *Fact {
	personal := lender.Personal
	personal.Email = fact.First(personal.Email)
	if len(personal.Metadata) == 0 {
		personal.Metadata = nil
	}
	return &Fact{
		Head: fact.Head{
			ID: id, EventID: lender.EventID, Type: lender.Type, At: lender.At, Snapshot: lender.Snapshot,
			Customer: fact.First(lender.Customer), Reference: fact.First(lender.Reference),
			Lent: true, Personal: personal, Arrival: lender.Arrival,
		},
		Subscription: fact.First(subscription),
	}
}

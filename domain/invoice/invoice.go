// Package invoice folds an invoice's facts into its state. An invoice is never
// counted as money: it lends what it knows to its payment.
package invoice

import (
	"cmp"
	"slices"

	"github.com/paystate/paystate/domain/fact"
	"github.com/paystate/paystate/domain/money"
	"github.com/paystate/paystate/domain/payment"
)

// The statuses of an invoice.
const (
	Draft             fact.Status = "draft"
	Open              fact.Status = "open"
	Failed            fact.Status = "failed"
	Uncollectible     fact.Status = "uncollectible"
	Void              fact.Status = "void"
	Paid              fact.Status = "paid"
	PartiallyRefunded fact.Status = "partially_refunded"
	Refunded          fact.Status = "refunded"
)

// Statuses lists every status in lifecycle order.
var Statuses = []fact.Status{Draft, Open, Failed, Uncollectible, Void, Paid, PartiallyRefunded, Refunded}

// Fact is what one event says of an invoice.
type Fact struct {
	fact.Head
	fact.Price
	Subscription *string `cbor:"30,keyasint,omitempty"`
	// Payment is nil only where the provider tells of the link in an event of
	// its own. Such a fact lends to the payments that other facts name.
	Payment *string `cbor:"31,keyasint,omitempty"`
	// Collected is what Payment paid, if this event proves that it succeeded.
	Collected money.Amount `cbor:"32,keyasint,omitempty"`
	// PaidAt is the time of payment that the object states.
	PaidAt fact.Time `cbor:"33,keyasint,omitempty"`
	// Renewal says that the invoice bills a cycle after the first.
	Renewal bool `cbor:"34,keyasint,omitempty"`
	// Credit is set where Status is Refunded on the word of another document,
	// which knows how much went back but not whether that was all.
	Credit Credit `cbor:"35,keyasint,omitzero"`
	// Refund, or else RefundExtent, is what the event tells of a refund of Payment.
	Refund       payment.Refund `cbor:"36,keyasint,omitzero"`
	RefundExtent payment.Extent `cbor:"37,keyasint,omitempty"`
}

// Credit is one refund of an invoice.
type Credit struct {
	ID     string       `cbor:"1,keyasint,omitempty"`
	Amount money.Amount `cbor:"2,keyasint,omitempty"`
}

// Kind implements [fact.Fact].
func (*Fact) Kind() fact.Kind { return fact.Invoices }

// Rank implements [fact.Fact].
func (f *Fact) Rank() fact.Rank { return fact.Rank{Stage: fact.Stage(Statuses, f.Status)} }

// Loans returns the facts that payments borrow now that f has joined all, the
// invoice's facts. Over any order of arrival they add up to the same set.
func (f *Fact) Loans(all []fact.Fact) []*payment.Fact {
	var loans []*payment.Fact
	named := fact.Value(f.Payment)
	if named != "" {
		loan := payment.Loan(&f.Head, named, f.Subscription)
		switch {
		case f.Collected.Positive():
			loan.Status, loan.PaidAbout = payment.Succeeded, f.PaidAt
			if f.RefundExtent == 0 { // news of a refund does not date the payment
				loan.PaidAbout = f.Dated(f.PaidAt)
			}
			loan.Price = fact.Price{Amount: &f.Collected, Currency: fact.First(f.Currency)}
		case f.Status == Failed:
			loan.Status, loan.Price = payment.Failed, fact.Price{}.Or(f.Price)
		case fact.Value(f.Amount) == money.Zero:
			loan.Price = fact.Price{}.Or(f.Price)
		}
		if f.Refund.ID != "" {
			loan.Refunds = []payment.Refund{f.Refund}
		}
		if loan.Refunds != nil || f.RefundExtent != 0 {
			loan.RefundExtent, loan.RefundedAt, loan.Currency = f.RefundExtent, f.Dated(0), fact.First(f.Currency)
		}
		loans = append(loans, loan)
	}
	var lentTo []string
	for _, other := range all {
		g := other.(*Fact)
		if id := fact.Value(g.Payment); f.lendsBlind() && id != "" && !slices.Contains(lentTo, id) {
			loans, lentTo = append(loans, payment.Loan(&f.Head, id, f.Subscription)), append(lentTo, id)
		} else if g.lendsBlind() && named != "" {
			loans = append(loans, payment.Loan(&g.Head, named, g.Subscription))
		}
	}
	return loans
}

// lendsBlind reports whether f lends to the payments that other facts name. A
// credit does not: the document that it comes from lends for itself.
func (f *Fact) lendsBlind() bool { return f.Payment == nil && f.Credit.ID == "" }

// State is the fold of an invoice's facts. The zero State is an unseen invoice.
type State struct {
	fact.Core
	price                 fact.Price
	subscription, payment *string
	renewal               bool
	paidAt                fact.Time
	// credits holds each credit once, until the invoice itself says that it is refunded.
	credits []Credit
}

// Next implements [fact.State].
func (s State) Next(f fact.Fact) fact.State { return Evolve(s, f.(*Fact)) }

// Evolve returns the state after f, which follows every fact already in s.
func Evolve(s State, f *Fact) State {
	s.Core = s.Absorb(&f.Head).Move(&f.Head)
	s.price = s.price.Take(f.Price)
	fact.Set(&s.subscription, f.Subscription)
	fact.Set(&s.payment, f.Payment)
	s.renewal = s.renewal || f.Renewal
	if f.Status == Paid {
		s.paidAt = fact.Earliest(s.paidAt, f.Dated(f.PaidAt))
	}
	s.paidAt = cmp.Or(s.paidAt, f.PaidAt)
	switch {
	case f.Credit.ID == "" && f.Status == Refunded:
		s.credits = nil
	case f.Credit.ID != "" && !slices.ContainsFunc(s.credits, func(c Credit) bool { return c.ID == f.Credit.ID }):
		s.credits = append(slices.Clip(s.credits), f.Credit)
	}
	return s
}

// Invoice is an invoice as users see it.
type Invoice struct {
	fact.Row
	SubscriptionID *string       `json:"subscription_id"`
	PaymentID      *string       `json:"payment_id"`
	Amount         *money.Amount `json:"amount"`
	Currency       *string       `json:"currency"`
}

// View implements [fact.State].
func (s State) View() fact.View {
	if s.Status == Refunded && s.partlyCredited() {
		s.Status = PartiallyRefunded
	}
	v := &Invoice{Row: s.Row(), SubscriptionID: s.subscription, PaymentID: s.payment, Amount: s.price.Show(), Currency: s.price.Currency}
	if s.renewal && fact.Stage(Statuses, s.Status) >= fact.Stage(Statuses, Paid) {
		v.Lines = []fact.Line{{Measure: fact.Renewed, At: s.paidAt}}
	}
	return v
}

// partlyCredited reports whether the credits are known to add up to less than the invoice.
func (s State) partlyCredited() bool {
	var sum money.Amount
	for _, c := range s.credits {
		if c.Amount == "" {
			return false
		}
		sum = sum.Add(c.Amount)
	}
	return sum != "" && sum.Compare(fact.Value(s.price.Amount)) < 0
}

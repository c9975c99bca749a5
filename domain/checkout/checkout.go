// Package checkout folds a hosted checkout's facts into its state. A checkout
// is never counted as money: it lends what it knows to its payment.
package checkout

import (
	"cmp"

	"github.com/paystate/paystate/domain/fact"
	"github.com/paystate/paystate/domain/money"
	"github.com/paystate/paystate/domain/payment"
)

// The statuses of a checkout.
const (
	Open     fact.Status = "open"
	Expired  fact.Status = "expired"
	Complete fact.Status = "complete"
)

// Statuses lists every status in lifecycle order.
var Statuses = []fact.Status{Open, Expired, Complete}

// Fact is what one event says of a checkout.
type Fact struct {
	fact.Head
	fact.Price
	Subscription *string         `cbor:"30,keyasint,omitempty"`
	Payment      *string         `cbor:"31,keyasint,omitempty"`
	Purpose      payment.Purpose `cbor:"32,keyasint,omitempty"`
	Products     []string        `cbor:"33,keyasint,omitempty"`
	// Outcome is what the event proves of the payment: payment.Succeeded,
	// payment.Authorized, payment.Failed, or nothing.
	Outcome fact.Status `cbor:"34,keyasint,omitempty"`
	// CreatedAt dates the checkout in a snapshot.
	CreatedAt fact.Time `cbor:"35,keyasint,omitempty"`
	// AmountOptional is lent to the payment: see [payment.Fact].
	AmountOptional bool `cbor:"36,keyasint,omitempty"`
}

// Kind implements [fact.Fact].
func (*Fact) Kind() fact.Kind { return fact.Checkouts }

// Rank implements [fact.Fact].
func (f *Fact) Rank() fact.Rank {
	return fact.Rank{Stage: fact.Stage(Statuses, f.Status)*len(payment.Statuses) + fact.Stage(payment.Statuses, f.Outcome)}
}

// Loans returns the fact that the checkout's payment borrows, if it names one.
func (f *Fact) Loans([]fact.Fact) []*payment.Fact {
	if fact.Value(f.Payment) == "" {
		return nil
	}
	return []*payment.Fact{f.loan(*f.Payment)}
}

func (f *Fact) loan(id string) *payment.Fact {
	loan := payment.Loan(&f.Head, id, f.Subscription)
	loan.Status, loan.Purpose, loan.Products, loan.AmountOptional = f.Outcome, f.Purpose, f.Products, f.AmountOptional
	loan.Price, loan.CreatedAt = fact.Price{}.Or(f.Price), f.CreatedAt
	if f.Outcome == payment.Succeeded {
		loan.PaidAbout = f.Dated(0)
	}
	return loan
}

// State is the fold of a checkout's facts. The zero State is an unseen checkout.
type State struct {
	fact.Core
	price                 fact.Price
	subscription, payment *string
	// standIn is the payment as far as the checkout alone tells of it.
	standIn payment.State
}

// Next implements [fact.State].
func (s State) Next(f fact.Fact) fact.State { return Evolve(s, f.(*Fact)) }

// Evolve returns the state after f, which follows every fact already in s.
func Evolve(s State, f *Fact) State {
	s.Core = s.Absorb(&f.Head).Move(&f.Head)
	s.price = s.price.Take(f.Price)
	fact.Set(&s.subscription, f.Subscription)
	fact.Set(&s.payment, f.Payment)
	s.standIn = payment.Evolve(s.standIn, f.loan(f.ID))
	return s
}

// Checkout is a checkout as users see it.
type Checkout struct {
	fact.Row
	SubscriptionID *string       `json:"subscription_id"`
	PaymentID      *string       `json:"payment_id"`
	Amount         *money.Amount `json:"amount"`
	Currency       *string       `json:"currency"`

	standIn payment.State
}

// View implements [fact.State].
func (s State) View() fact.View {
	return &Checkout{
		Row: s.Row(), SubscriptionID: s.subscription, PaymentID: s.payment,
		Amount: s.price.Show(), Currency: s.price.Currency, standIn: s.standIn,
	}
}

// StandIn returns what a checkout that names no payment says of one, for
// questions of access and of whether an order is paid. Otherwise it is nil.
func (c *Checkout) StandIn() *payment.Payment {
	if c.PaymentID != nil {
		return nil
	}
	p := c.standIn.Payment()
	p.Source, p.Provider, p.ID = c.Source, c.Provider, c.ID
	unproven := payment.Pending
	if fact.Value(c.Status) == Expired {
		unproven = payment.Canceled
	}
	p.Status = cmp.Or(p.Status, &unproven)
	return p
}

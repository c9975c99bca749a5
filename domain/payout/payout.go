// Package payout folds the facts of a payout (money out) or of a pay-in order
// into its state. It reads no clock and does no I/O.
package payout

import (
	"cmp"

	"github.com/paystate/paystate/domain/fact"
	"github.com/paystate/paystate/domain/money"
)

// The statuses of payouts and orders.
const (
	Pending        fact.Status = "pending"
	ProofSubmitted fact.Status = "proof_submitted"
	Disputed       fact.Status = "disputed"
	Canceled       fact.Status = "canceled"
	Completed      fact.Status = "completed"
	Failed         fact.Status = "failed"
)

// Statuses lists every status in lifecycle order.
var Statuses = []fact.Status{Pending, ProofSubmitted, Disputed, Canceled, Completed, Failed}

// Fact is what one event says of a payout or an order.
type Fact struct {
	fact.Head
	Terms
	// PayIn makes it a fact about an order.
	PayIn bool `cbor:"40,keyasint,omitempty"`
}

// Terms are the fields in which the later fact simply wins.
type Terms struct {
	fact.Price
	AssetAmount  *money.Amount `cbor:"30,keyasint,omitempty"`
	Asset        *string       `cbor:"31,keyasint,omitempty"`
	FXRate       *money.Amount `cbor:"32,keyasint,omitempty"`
	OrderNo      *string       `cbor:"33,keyasint,omitempty"`
	ActionDueAt  *fact.Time    `cbor:"34,keyasint,omitempty"`
	PaymentDueAt *fact.Time    `cbor:"35,keyasint,omitempty"`
	CompletedAt  *fact.Time    `cbor:"36,keyasint,omitempty"`
	Reason       *string       `cbor:"37,keyasint,omitempty"`
	// ArrivesBy is when a bank payout should have arrived.
	ArrivesBy *fact.Time `cbor:"38,keyasint,omitempty"`
}

// Kind implements [fact.Fact].
func (f *Fact) Kind() fact.Kind {
	if f.PayIn {
		return fact.Orders
	}
	return fact.Payouts
}

// Rank implements [fact.Fact].
func (f *Fact) Rank() fact.Rank { return fact.Rank{Stage: fact.Stage(Statuses, f.Status)} }

// State is the fold of the facts. The zero State is an unseen payout or order.
type State struct {
	fact.Core
	terms Terms
	payIn bool
	// since is when the status last changed, if a webhook told of that.
	since fact.Time
}

// Next implements [fact.State].
func (s State) Next(f fact.Fact) fact.State { return Evolve(s, f.(*Fact)) }

// Evolve returns the state after f, which follows every fact already in s.
func Evolve(s State, f *Fact) State {
	was := s.Core
	s.Core, s.payIn = s.Absorb(&f.Head).Move(&f.Head), f.PayIn
	if s.Status != was.Status {
		s.since = f.Dated(0)
		// A bank can return a paid payout.
		undone := s.Status == Failed || s.Status == Canceled
		s.Doubts.Reversal = undone && (s.Doubts.Reversal || was.Status == Completed && !was.Final)
	}

	t := &s.terms
	t.Price = t.Take(f.Price)
	fact.Set(&t.AssetAmount, f.AssetAmount)
	fact.Set(&t.Asset, f.Asset)
	fact.Set(&t.FXRate, f.FXRate)
	fact.Set(&t.OrderNo, f.OrderNo)
	if f.Status != "" && f.Status != s.Status {
		return s // its dates and its reason belong to a status that did not hold
	}
	fact.Set(&t.ActionDueAt, f.ActionDueAt)
	fact.Set(&t.PaymentDueAt, f.PaymentDueAt)
	fact.Set(&t.CompletedAt, f.CompletedAt)
	fact.Set(&t.Reason, f.Reason)
	fact.Set(&t.ArrivesBy, f.ArrivesBy)
	return s
}

// Payout is a payout or an order as users see it.
type Payout struct {
	fact.Row
	Amount       *money.Amount `json:"amount"`
	Currency     *string       `json:"currency"`
	AssetAmount  *money.Amount `json:"asset_amount"`
	Asset        *string       `json:"asset"`
	FXRate       *money.Amount `json:"fx_rate"`
	OrderNo      *string       `json:"order_no"`
	ActionDueAt  *fact.Time    `json:"action_due_at"`
	PaymentDueAt *fact.Time    `json:"payment_due_at"`
	CompletedAt  *fact.Time    `json:"completed_at"`
	Reason       *string       `json:"reason"`
}

// View implements [fact.State].
func (s State) View() fact.View { return s.Payout() }

// Payout returns the payout or order that s describes.
func (s State) Payout() *Payout {
	t := s.terms
	p := &Payout{
		Row: s.Row(), Amount: t.Show(), Currency: t.Currency,
		AssetAmount: t.AssetAmount, Asset: t.Asset, FXRate: t.FXRate, OrderNo: t.OrderNo,
		ActionDueAt: t.ActionDueAt, PaymentDueAt: t.PaymentDueAt, CompletedAt: t.CompletedAt, Reason: t.Reason,
	}
	concern := func(trouble fact.Trouble, at *fact.Time) {
		if at != nil {
			p.Concerns = append(p.Concerns, fact.Concern{Trouble: trouble, At: *at})
		}
	}
	switch {
	case s.Status == Completed:
		line := fact.Line{
			Measure: fact.PaidOut, At: cmp.Or(fact.Value(t.CompletedAt), s.since),
			Amount: fact.Value(t.Amount), Currency: fact.Value(t.Currency),
		}
		if s.payIn {
			line.Measure = fact.PaidIn
		}
		p.Lines = []fact.Line{line}
	case s.Status == Disputed:
		concern(fact.OpenDispute, new(cmp.Or(s.since, s.UpdatedAt)))
		concern(fact.OverduePayout, t.ActionDueAt)
	case s.payIn:
	case s.Status == ProofSubmitted:
		concern(fact.AwaitingMerchant, cmp.Or(t.ActionDueAt, new(fact.EndOfTime)))
		concern(fact.OverduePayout, t.ActionDueAt)
	case s.Status == Pending:
		concern(fact.OverduePayout, cmp.Or(t.PaymentDueAt, t.ArrivesBy))
	}
	return p
}

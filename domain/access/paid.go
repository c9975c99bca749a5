package access

import (
	"slices"

	"github.com/paystate/paystate/domain/checkout"
	"github.com/paystate/paystate/domain/fact"
	"github.com/paystate/paystate/domain/money"
	"github.com/paystate/paystate/domain/payment"
	"github.com/paystate/paystate/domain/payout"
)

// PaidState says how the payment of a merchant's order stands.
type PaidState string

// The states of an order. Over several attempts the last in this list wins.
const (
	Unknown  PaidState = "unknown"
	Failed   PaidState = "failed"
	Pending  PaidState = "pending"
	Refunded PaidState = "refunded"
	Paid     PaidState = "paid"
)

var precedence = []PaidState{Unknown, Failed, Pending, Refunded, Paid}

// Settlement answers whether an order is paid.
type Settlement struct {
	State    PaidState     `json:"state" enum:"paid,refunded,pending,failed,unknown"`
	Amount   *money.Amount `json:"amount" doc:"When paid, the sum of the attempts that paid; null if one has no amount or currencies differ. Otherwise the latest attempt's."`
	Currency *string       `json:"currency"`
}

// Settle looks at the payments, checkouts and pay-in orders that carry one
// reference, oldest first. An authorization is only a hold, so it is pending.
func Settle(resources []fact.View) Settlement {
	all := Settlement{State: Unknown}
	for _, a := range attempts(resources) {
		state := paymentState(fact.Value(a.Status))
		if state == Pending && abandoned(a.ID, resources) {
			state = Failed
		}
		all = all.with(Settlement{state, a.Amount, a.Currency})
	}
	for _, v := range resources {
		if order, ok := v.(*payout.Payout); ok {
			all = all.with(Settlement{orderState(fact.Value(order.Status)), order.Amount, order.Currency})
		}
	}
	return all
}

// abandoned reports whether the payment's checkout has expired.
func abandoned(id string, resources []fact.View) bool {
	return slices.ContainsFunc(resources, func(v fact.View) bool {
		c, ok := v.(*checkout.Checkout)
		return ok && fact.Value(c.PaymentID) == id && fact.Value(c.Status) == checkout.Expired
	})
}

func (s Settlement) with(next Settlement) Settlement {
	switch {
	case fact.Stage(precedence, next.State) < fact.Stage(precedence, s.State):
		return s
	case s.State != Paid:
		return next
	case s.Amount == nil || next.Amount == nil || fact.Value(s.Currency) != fact.Value(next.Currency):
		return Settlement{State: Paid}
	}
	s.Amount = s.Amount.Add(*next.Amount).Show(fact.Value(s.Currency))
	return s
}

func paymentState(s fact.Status) PaidState {
	switch s {
	case payment.Succeeded, payment.PartiallyRefunded, payment.Disputed:
		return Paid
	case payment.Refunded, payment.ChargedBack:
		return Refunded
	case payment.Failed, payment.Canceled:
		return Failed
	}
	return Pending
}

func orderState(s fact.Status) PaidState {
	switch s {
	case payout.Completed:
		return Paid
	case payout.Canceled, payout.Failed:
		return Failed
	}
	return Pending
}

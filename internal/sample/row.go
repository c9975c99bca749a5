package sample

import (
	"time"

	"github.com/paystate/paystate/domain/fact"
	"github.com/paystate/paystate/domain/money"
)

// Row is the part of a resource's JSON that the truth speaks of. The product
// is right when its row, made [Row.Plain], equals [Resource.Row].
type Row struct {
	Provider          string       `json:"provider"`
	ID                string       `json:"id"`
	Status            fact.Status  `json:"status"`
	Customer          string       `json:"customer_id"`
	User              string       `json:"user_id"`
	Reference         string       `json:"reference"`
	Subscription      string       `json:"subscription_id"`
	Amount            money.Amount `json:"amount"`
	Currency          string       `json:"currency"`
	Refunded          money.Amount `json:"refunded_amount"`
	PeriodEnd         fact.Time    `json:"period_end"`
	CancelAtPeriodEnd bool         `json:"cancel_at_period_end"`
	Deleted           bool         `json:"deleted"`
}

// Row returns what the product should say of r.
func (r Resource) Row() Row {
	return Row{
		r.Provider, r.ID, r.Status, r.Customer, r.User, r.Reference, r.Subscription,
		money.Amount(r.Amount.String()), r.Amount.Currency, money.Amount(r.Refunded.String()),
		fact.TimeOf(r.PeriodEnd.Truncate(time.Second)), r.CancelAtPeriodEnd, r.Deleted,
	}.Plain()
}

// Plain takes a refund of nothing for no refund.
func (r Row) Plain() Row {
	if !r.Refunded.Positive() {
		r.Refunded = ""
	}
	return r
}

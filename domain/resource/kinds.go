package resource

import (
	"reflect"
	"strings"

	"github.com/paystate/paystate/domain/checkout"
	"github.com/paystate/paystate/domain/customer"
	"github.com/paystate/paystate/domain/fact"
	"github.com/paystate/paystate/domain/invoice"
	"github.com/paystate/paystate/domain/payment"
	"github.com/paystate/paystate/domain/payout"
	"github.com/paystate/paystate/domain/subscription"
)

// kind ties a kind's name to its types.
type kind struct {
	unseen   fact.State
	newFact  func() fact.Fact
	statuses []fact.Status
}

var kinds = map[fact.Kind]kind{
	fact.Payments:       {payment.State{}, func() fact.Fact { return new(payment.Fact) }, payment.Statuses},
	fact.Subscriptions:  {subscription.State{}, func() fact.Fact { return new(subscription.Fact) }, subscription.Statuses},
	fact.Payouts:        {payout.State{}, func() fact.Fact { return new(payout.Fact) }, payout.Statuses},
	fact.Orders:         {payout.State{}, func() fact.Fact { return new(payout.Fact) }, payout.Statuses},
	fact.Invoices:       {invoice.State{}, func() fact.Fact { return new(invoice.Fact) }, invoice.Statuses},
	fact.Checkouts:      {checkout.State{}, func() fact.Fact { return new(checkout.Fact) }, checkout.Statuses},
	fact.Customers:      {customer.State{}, func() fact.Fact { return new(customer.Fact) }, nil},
	fact.PaymentMethods: {customer.MethodState{}, func() fact.Fact { return new(customer.MethodFact) }, customer.MethodStatuses},
}

// Statuses lists the statuses that a resource of the kind can have.
func Statuses(k fact.Kind) []fact.Status { return kinds[k].statuses }

// NewView returns an empty view of the kind, to decode a resource into.
func NewView(k fact.Kind) fact.View { return kinds[k].unseen.View() }

// Fields lists the names of a kind's fields, in the order of its JSON.
func Fields(k fact.Kind) []string { return FieldsOf(reflect.TypeOf(NewView(k)).Elem()) }

// FieldsOf lists the names that a struct's fields have in JSON.
func FieldsOf(t reflect.Type) []string {
	var names []string
	for _, field := range reflect.VisibleFields(t) {
		if name, _, _ := strings.Cut(field.Tag.Get("json"), ","); name != "" && name != "-" {
			names = append(names, name)
		}
	}
	return names
}

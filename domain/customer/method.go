package customer

import "github.com/paystate/paystate/domain/fact"

// The statuses of a payment method.
const (
	Attached fact.Status = "attached"
	Detached fact.Status = "detached"
)

// MethodStatuses lists every status of a payment method in lifecycle order.
var MethodStatuses = []fact.Status{Attached, Detached}

// MethodFact is what one event says of a saved payment method.
type MethodFact struct{ fact.Head }

// Kind implements [fact.Fact].
func (*MethodFact) Kind() fact.Kind { return fact.PaymentMethods }

// Rank implements [fact.Fact].
func (f *MethodFact) Rank() fact.Rank {
	return fact.Rank{Stage: fact.Stage(MethodStatuses, f.Status)}
}

// MethodState is the fold of a payment method's facts.
type MethodState struct{ fact.Core }

// Next implements [fact.State].
func (s MethodState) Next(f fact.Fact) fact.State {
	return MethodState{s.Absorb(f.Common()).Move(f.Common())}
}

// PaymentMethod is a saved payment method as users see it.
type PaymentMethod struct{ fact.Row }

// View implements [fact.State].
func (s MethodState) View() fact.View { return &PaymentMethod{s.Row()} }

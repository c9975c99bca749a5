// Package customer folds the facts of customers and of their saved payment methods.
package customer

import "github.com/paystate/paystate/domain/fact"

// Fact is what one event says of a customer. The email is in Head.Personal.
type Fact struct {
	fact.Head
	Deleted bool `cbor:"30,keyasint,omitempty"`
}

// Kind implements [fact.Fact].
func (*Fact) Kind() fact.Kind { return fact.Customers }

// Rank implements [fact.Fact].
func (*Fact) Rank() fact.Rank { return fact.Rank{} }

// State is the fold of a customer's facts. The zero State is an unseen customer.
type State struct {
	fact.Core
	deleted      bool
	formerEmails *fact.List[fact.Concern]
}

// Next implements [fact.State].
func (s State) Next(f fact.Fact) fact.State { return Evolve(s, f.(*Fact)) }

// Evolve returns the state after f. A deleted customer stays deleted.
func Evolve(s State, f *Fact) State {
	if was, now := s.Party.Personal.Email, f.Personal.Email; was != nil && now != nil && *was != *now {
		s.formerEmails = s.formerEmails.With(fact.Concern{Trouble: fact.FormerEmail(*was), At: f.At})
	}
	s.Core = s.Absorb(&f.Head)
	s.Party.Customer = &f.ID
	s.deleted = s.deleted || f.Deleted
	return s
}

// Customer is a customer as users see it.
type Customer struct {
	fact.Row
	Deleted bool `json:"deleted"`
}

// View implements [fact.State].
func (s State) View() fact.View {
	c := &Customer{Row: s.Row(), Deleted: s.deleted}
	c.Concerns = append(c.Concerns, s.formerEmails.Items()...)
	return c
}

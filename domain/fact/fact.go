// Package fact holds what the facts about every kind of resource share: their
// common fields, their order, and the row that each fold starts from.
//
// A fact is about one resource, has the provider's time, and states some
// fields. An optional field is a pointer: nil says nothing, and a pointer to
// the zero value is an explicit null, which clears the field.
//
// Facts are stored as CBOR with numbered fields. A number is never reused.
package fact

import (
	"fmt"
	"maps"
	"slices"

	"github.com/paystate/paystate/domain/money"
)

// Status is a state in paystate's own vocabulary. Each kind has its own set.
type Status string

// Fact is implemented by a pointer to each kind's Fact type.
type Fact interface {
	Common() *Head
	Kind() Kind
	Rank() Rank
}

// Head holds the fields that every fact has.
type Head struct {
	// ID is the provider's id of the resource.
	ID string `cbor:"-"`

	// These four are the same for all facts of an event: see [Event.Stamp].
	EventID  string `cbor:"1,keyasint,omitempty"`
	Type     string `cbor:"2,keyasint,omitempty"`
	At       Time   `cbor:"3,keyasint,omitempty"`
	Snapshot bool   `cbor:"4,keyasint,omitempty"`

	// Status is the known status that the object states or the type implies.
	// For a payment it is the outcome alone.
	Status Status `cbor:"5,keyasint,omitempty"`
	// ProviderStatus is the object's own status, as the provider wrote it.
	ProviderStatus string `cbor:"6,keyasint,omitempty"`
	// UnknownStatus says that the adapter has never seen ProviderStatus.
	UnknownStatus bool `cbor:"7,keyasint,omitempty"`
	// Final says that the provider never leaves Status.
	Final bool `cbor:"8,keyasint,omitempty"`

	Customer  *string `cbor:"9,keyasint,omitempty"`
	Reference *string `cbor:"10,keyasint,omitempty"`

	// Marks are the values by which the provider proves an order: see [Chain].
	Marks []Mark `cbor:"11,keyasint,omitempty"`
	// Lent marks a fact that a payment borrowed from an invoice or a checkout.
	Lent bool `cbor:"12,keyasint,omitempty"`

	// The rest is no part of the fact's identity.

	Personal Personal `cbor:"13,keyasint,omitzero"`
	Arrival  Arrival  `cbor:"14,keyasint,omitzero"`
	// Conflicts says that an earlier fact has this event id and other content.
	Conflicts bool `cbor:"15,keyasint,omitempty"`
}

// Common implements [Fact].
func (h *Head) Common() *Head { return h }

// Personal is what erasure removes from a fact.
type Personal struct {
	Email *string `cbor:"1,keyasint,omitempty"`
	// Metadata says nothing when nil, and clears when empty.
	Metadata map[string]string `cbor:"2,keyasint,omitzero"`
	// These three are the values of the metadata keys that the source names.
	User      string `cbor:"3,keyasint,omitempty"`
	Reference string `cbor:"4,keyasint,omitempty"`
	Product   string `cbor:"5,keyasint,omitempty"`
	// FormerEmail is the email before an update. It proves an order, as a [Mark] does.
	FormerEmail *string `cbor:"6,keyasint,omitempty"`
}

// IsZero reports whether p says nothing at all.
func (p Personal) IsZero() bool {
	return p.Email == nil && p.FormerEmail == nil && p.Metadata == nil && p.User == "" && p.Reference == "" && p.Product == ""
}

// Compare orders by content. What is empty comes before what is not, so the
// order is the same with the nulls left out, as they are in a loan.
func (p Personal) Compare(other Personal) int { return slices.Compare(p.text(), other.text()) }

func (p Personal) text() []string {
	text := []string{Value(p.Email), p.User, p.Reference, p.Product}
	for _, key := range slices.Sorted(maps.Keys(p.Metadata)) {
		text = append(text, "="+key, p.Metadata[key])
	}
	return append(text, "", Value(p.FormerEmail), fmt.Sprint(p.Email != nil, p.Metadata != nil, p.FormerEmail != nil))
}

// Arrival says how a fact first reached us. Only history shows it.
type Arrival struct {
	Seq        uint64 `cbor:"1,keyasint,omitempty"`
	ReceivedAt Time   `cbor:"2,keyasint,omitempty"`
	Origin     string `cbor:"3,keyasint,omitempty"`
}

// Price is an amount and its currency, as a fact states them.
type Price struct {
	Amount   *money.Amount `cbor:"20,keyasint,omitempty"`
	Currency *string       `cbor:"21,keyasint,omitempty"`
}

// Take returns p after a later statement.
func (p Price) Take(later Price) Price {
	Set(&p.Amount, later.Amount)
	Set(&p.Currency, later.Currency)
	return p
}

// Or returns p with its gaps filled from other.
func (p Price) Or(other Price) Price {
	return Price{Amount: First(p.Amount, other.Amount), Currency: First(p.Currency, other.Currency)}
}

// Show returns the amount padded for its currency, or nil.
func (p Price) Show() *money.Amount { return Value(p.Amount).Show(Value(p.Currency)) }

// Set applies an optional field of a fact to the same field of a state.
func Set[T comparable](state **T, stated *T) {
	if stated != nil {
		*state = First(stated)
	}
}

// Value returns what p points to, or the zero value.
func Value[T any](p *T) (v T) {
	if p != nil {
		v = *p
	}
	return v
}

// OrNull returns a pointer to v, or nil for the zero value.
func OrNull[T comparable](v T) *T {
	var zero T
	if v == zero {
		return nil
	}
	return new(v)
}

// First returns the first pointer to a value that is not zero, or nil.
func First[T comparable](pointers ...*T) *T {
	var zero T
	for _, p := range pointers {
		if p != nil && *p != zero {
			return p
		}
	}
	return nil
}

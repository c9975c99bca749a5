// Package readapi says how paystate reads a provider's API, and holds what the
// clients share: one careful HTTP caller, and paging.
//
// A client only fetches. It returns the provider's objects as they came, and
// the adapter's Translate reads them once they are in the log.
package readapi

import (
	"context"
	"iter"
	"time"

	"github.com/paystate/paystate/domain/fact"
	"github.com/paystate/paystate/internal/provider"
)

// Provider is implemented by the adapters of providers that have a read API.
type Provider interface {
	// Reader checks the account's settings, and calls nobody.
	Reader(Account) (Reader, error)
}

// Account is a source's way to its provider.
type Account struct {
	Key string
	// URL replaces the provider's own address, if it is set.
	URL  string
	Test bool
	// PageParam replaces the guess at the parameter that asks for the next page.
	PageParam string
	// Rate is in calls a second.
	Rate float64
	// Observe, if set, is told each call's HTTP status, or zero if it had none.
	Observe func(status int)
}

// Reader reads one account. It is safe for concurrent use.
type Reader interface {
	// Kinds lists what Fetch can fetch.
	Kinds() []fact.Kind
	// Fetch returns a resource's own object first, then those that tell more of
	// it. known is the resource as we have it, or nil. If a later call fails,
	// the objects so far are returned with the error.
	Fetch(ctx context.Context, kind fact.Kind, id string, known fact.View) ([]Object, error)
	// Listings returns the lists that together hold the account, for one pass.
	// A resource is listed before the objects that only mention it.
	Listings() []Listing
}

// Object is one of the provider's objects, as it stood at a time.
type Object struct {
	Class
	// ID is the object's own, which for a part is not its resource's.
	ID   string
	AsOf time.Time
	Body []byte
}

// Peek lets a client look into the object, to learn what else to fetch. A field
// of the wrong shape reads as absent: it is for translation to refuse.
func (o Object) Peek(look func(provider.Value)) {
	_ = provider.Read(o.Body, func(v provider.Value) { look(v.Lenient()) })
}

// Text returns one of the object's own fields, as Peek would see it.
func (o Object) Text(key string) (text string) {
	o.Peek(func(v provider.Value) { text = v.Get(key).Text() })
	return text
}

// Class is a type of the provider's objects.
type Class struct {
	// Type is the type of the record, which tells the adapter how to read it.
	Type string
	// Kind is the kind of resource that such an object describes.
	Kind fact.Kind
	// Part marks an object that tells only part of its resource, as a refund does.
	Part bool
}

// Listing is one of an account's lists.
type Listing struct {
	// Name is the list's name for people, such as "refunds".
	Name string
	Kind fact.Kind
	// Pages yields the pages from a cursor on, or from the start if it is empty.
	// It ends without an error only if the provider has shown that there are no
	// more. A page that comes with an error is the last, and is still good.
	Pages func(ctx context.Context, cursor string) iter.Seq2[Page, error]
}

// Page is a part of a listing.
type Page struct {
	Objects []Object
	// Next is the cursor of the following page, and empty on the last.
	Next string
	// Failures are the objects that the page's own pointed to, and that could not be had.
	Failures []Failure
}

// Failure is a resource of which something could not be fetched.
type Failure struct {
	Kind fact.Kind
	ID   string
	Err  error
}

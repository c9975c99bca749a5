package sample

import (
	"slices"
	"strconv"
	"time"

	"github.com/paystate/paystate/domain/fact"
)

// story is all that happens to one customer, or to one payout. It is told
// forward, and breaks off where the history ends.
type story struct {
	*merchant
	provider   string
	start, now time.Time

	events []Event
	// resources holds those that an event has spoken of.
	resources []*Resource

	customer    *Resource
	name, email string
	currency    currency
}

// beginBefore sets the clock that long before the end, within the history.
func (s *story) beginBefore(d time.Duration) {
	s.now = s.end.Add(-min(max(d, time.Second), s.end.Sub(s.start))).Truncate(time.Second)
}

// wait lets some whole seconds pass, and reports whether the history goes on.
func (s *story) wait(least, most time.Duration) bool {
	return s.waitUntil(s.now.Add(least + time.Duration(s.random.Int64N(int64(most-least)+1))).Truncate(time.Second))
}

func (s *story) waitUntil(t time.Time) bool {
	s.now = t
	return t.Before(s.end)
}

// send adds an event that speaks of the resources.
func (s *story) send(e Event, about ...*Resource) {
	e.Provider = s.provider
	s.events = append(s.events, e)
	for _, r := range about {
		if !slices.Contains(s.resources, r) {
			s.resources = append(s.resources, r)
		}
	}
}

var givenNames = []string{"ada", "bo", "chen", "dara", "emil", "farah", "goran", "hana", "ines", "jun", "kofi", "lena", "mateo", "nia", "omar", "priya"}

// meet invents the story's customer, who pays in one of the currencies.
func (s *story) meet(id string, codes ...string) {
	s.users++
	number := strconv.Itoa(s.users)
	s.name = pick(s.merchant, givenNames...)
	s.email = s.name + number + "@example.com"
	s.currency = currencyOf(pick(s.merchant, codes...))
	s.customer = &Resource{Kind: fact.Customers, Provider: s.provider, ID: id, Customer: id, User: "user-" + number}
}

// resource returns a new resource, the customer's if the story has one.
func (s *story) resource(kind fact.Kind, id string) *Resource {
	r := &Resource{Kind: kind, Provider: s.provider, ID: id}
	if s.customer != nil {
		r.Customer = s.customer.ID
	}
	return r
}

// count gives the resource a line, dated now.
func (s *story) count(r *Resource, measure fact.Measure, amount Money) {
	r.Lines = append(r.Lines, Line{measure, s.now, amount})
}

// uncount takes back the resource's newest line.
func uncount(r *Resource) { r.Lines = r.Lines[:len(r.Lines)-1] }

// metadata returns the merchant's own ids of a resource, as JSON.
func metadata(r *Resource) string {
	switch {
	case r.User == "":
		return "{}"
	case r.Reference == "":
		return `{"` + UserKey + `":"` + r.User + `"}`
	}
	return `{"` + UserKey + `":"` + r.User + `","` + ReferenceKey + `":"` + r.Reference + `"}`
}

// text returns s as JSON, where the empty string is null. Nothing that this
// package invents needs escaping.
func text(s string) string {
	if s == "" {
		return "null"
	}
	return `"` + s + `"`
}

// The layouts of times, to the second and to the millisecond.
const (
	seconds = time.RFC3339
	millis  = "2006-01-02T15:04:05.000Z"
)

// stamp returns t as JSON, where the zero time is null.
func stamp(t time.Time, layout string) string {
	if t.IsZero() {
		return "null"
	}
	return text(t.Format(layout))
}

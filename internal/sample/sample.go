// Package sample invents the webhooks of a believable merchant, for the demo,
// tests and benchmarks.
//
// The same [Options] always give the same history. [Generate] streams its
// events and [Truth] what really became of each resource, both in bounded
// memory. The truth is what the invented customers did: it passes through no
// adapter and no fold, so it can judge both.
//
// The traffic is ordinary. Delivered whole, in any order, it raises no flag and
// leaves nothing overdue at End; a few disputes are open and a payout awaits
// the merchant. Every event is a live one.
package sample

import (
	"iter"
	"slices"
	"time"

	"github.com/paystate/paystate/domain/fact"
)

// The metadata keys under which the merchant states its own ids.
const (
	UserKey      = "user_id"
	ReferenceKey = "order_id"
)

// Options picks a history.
type Options struct {
	Seed uint64
	// Providers names those that the merchant uses. Empty is all of them, and
	// an unknown name panics.
	Providers []string
	// Events is the exact length of the history.
	Events int
	// End follows every event, and must be set. A zero Start is 90 days earlier.
	Start, End time.Time
	// RealSize adds the fields of Stripe's objects that paystate does not read,
	// which takes a body from about 600 bytes to 3,000 on average.
	RealSize bool
}

// Event is one webhook.
type Event struct {
	Provider, ID, Type string
	// At is the provider's time.
	At   time.Time
	Body []byte
}

// Resource is the true state of a resource at End. Zero fields do not apply.
type Resource struct {
	Kind         fact.Kind
	Provider, ID string
	Status       fact.Status

	Customer, User, Reference string
	Subscription, Product     string
	Amount, Refunded          Money

	PeriodEnd         time.Time
	CancelAtPeriodEnd bool
	Deleted           bool

	// Lines holds what a report should count, dated to the second.
	Lines []Line
}

// Line is money that moved, or a subscription's start, renewal or end.
type Line struct {
	Measure fact.Measure
	At      time.Time
	Amount  Money
}

// cohortBytes bounds the bodies that are held in order to be interleaved.
const cohortBytes = 32 << 20

// Generate streams the history's events. They come in cohorts of customers,
// each in order of time: one cohort holds some 60,000 events, or 11,000 of real
// size. The events of one resource are always in their true order.
func Generate(o Options) iter.Seq[Event] {
	return func(yield func(Event) bool) {
		var cohort []Event
		var size int
		flush := func() bool {
			slices.SortStableFunc(cohort, func(a, b Event) int { return a.At.Compare(b.At) })
			for _, e := range cohort {
				if !yield(e) {
					return false
				}
			}
			cohort, size = cohort[:0], 0
			return true
		}
		for s := range stories(o) {
			cohort = append(cohort, s.events...)
			for _, e := range s.events {
				size += len(e.Body)
			}
			if size >= cohortBytes && !flush() {
				return
			}
		}
		flush()
	}
}

// Truth streams every resource that the history's events speak of.
func Truth(o Options) iter.Seq[Resource] {
	o.RealSize = false
	return func(yield func(Resource) bool) {
		for s := range stories(o) {
			for _, r := range s.resources {
				if !yield(*r) {
					return
				}
			}
		}
	}
}

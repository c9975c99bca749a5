// Package subscription folds a subscription's facts into its state. It reads
// no clock and does no I/O.
package subscription

import (
	"cmp"
	"slices"

	"github.com/paystate/paystate/domain/fact"
)

// The statuses of a subscription.
const (
	Incomplete fact.Status = "incomplete"
	Trialing   fact.Status = "trialing"
	Active     fact.Status = "active"
	PastDue    fact.Status = "past_due"
	Paused     fact.Status = "paused"
	Unpaid     fact.Status = "unpaid"
	Canceled   fact.Status = "canceled"
	Expired    fact.Status = "expired"
)

// Statuses lists every status in lifecycle order.
var Statuses = []fact.Status{Incomplete, Trialing, Active, PastDue, Paused, Unpaid, Canceled, Expired}

// Ended reports whether the status is the end of a subscription.
func Ended(s fact.Status) bool { return s == Canceled || s == Expired }

// Fact is what one event says of a subscription.
type Fact struct {
	fact.Head

	// Products is sorted. It says nothing when nil, and clears when empty.
	Products []string `cbor:"30,keyasint,omitzero"`
	// Cycle cannot be cleared: zero is a trial's cycle.
	Cycle             *int       `cbor:"31,keyasint,omitempty"`
	TotalCycles       *int       `cbor:"32,keyasint,omitempty"`
	PeriodEnd         *fact.Time `cbor:"33,keyasint,omitempty"`
	CancelAtPeriodEnd *bool      `cbor:"34,keyasint,omitempty"`

	// Paid says that the invoice of Cycle was paid. Such a fact has no status.
	Paid bool `cbor:"35,keyasint,omitempty"`
	// Renewed marks the news of a renewal, where no invoice tells of it.
	Renewed bool `cbor:"36,keyasint,omitempty"`
	// StartedAt is the start that the object states, or else the time of an
	// event that is the news of the start.
	StartedAt fact.Time `cbor:"37,keyasint,omitempty"`
	// EndedAt is the end that the object states.
	EndedAt fact.Time `cbor:"38,keyasint,omitempty"`

	RenewalAttempt       *int       `cbor:"39,keyasint,omitempty"`
	NextRenewalAttemptAt *fact.Time `cbor:"40,keyasint,omitempty"`
	LastDeclineCategory  *string    `cbor:"41,keyasint,omitempty"`

	// NeedsPayment says that the provider leaves a subscription active when its
	// payment is taken back, so that access must look at the payment too.
	NeedsPayment bool `cbor:"42,keyasint,omitempty"`
	// NeverStarted says that the status is an end that came before any start.
	NeverStarted bool `cbor:"43,keyasint,omitempty"`
	// FirstPayment is the id of the payment that bought the subscription.
	FirstPayment string `cbor:"44,keyasint,omitempty"`
}

// Kind implements [fact.Fact].
func (*Fact) Kind() fact.Kind { return fact.Subscriptions }

// Rank implements [fact.Fact].
func (f *Fact) Rank() fact.Rank {
	return fact.Rank{Cycle: f.Cycle, Stage: fact.Stage(Statuses, f.claim())}
}

// claim returns the status that f speaks for.
func (f *Fact) claim() fact.Status {
	if f.Paid {
		return Active
	}
	return f.Status
}

// State is the fold of a subscription's facts. The zero State is an unseen one.
type State struct {
	fact.Core

	products          []string
	everProducts      []string
	cycle, total      *int
	periodEnd         *fact.Time
	cancelAtPeriodEnd *bool

	renewalAttempt *int
	nextAttemptAt  *fact.Time
	lastDecline    *string

	// since is when the status last changed.
	since fact.Time
	// knownSince is the start that a snapshot states: its own time is too late.
	knownSince         fact.Time
	startedAt, endedAt fact.Time
	started            bool
	renewals           *fact.List[*Fact]
	needsPayment       bool
	firstPayment       string
	unsure             unsure
}

// Next implements [fact.State].
func (s State) Next(f fact.Fact) fact.State { return Evolve(s, f.(*Fact)) }

// Evolve returns the state after f, which follows every fact already in s.
func Evolve(s State, f *Fact) State {
	s.Core = s.Absorb(&f.Head)
	was := s.Status
	// Cycles only advance: news of an earlier one can do nothing but end it.
	current := f.Cycle == nil || s.cycle == nil || *f.Cycle >= *s.cycle
	switch {
	case f.Paid:
		if current && slices.Contains([]fact.Status{"", Trialing, PastDue, Unpaid}, was) {
			s.Core = s.Move(&fact.Head{Status: Active})
		}
		s.unsure.status = s.unsure.status && (!current || s.Status != Active)
	case current || Ended(f.Status):
		s.Core = s.Move(&f.Head)
		s.unsure.status = s.unsure.status && f.Status == ""
	default:
		s.Core = s.Overrule(&f.Head)
	}
	if s.Status != was {
		s.since, s.endedAt = f.At, 0
		if Ended(s.Status) {
			s.endedAt = f.Dated(0)
		}
	}
	if current {
		s.cycle = cmp.Or(f.Cycle, s.cycle)
		fact.Set(&s.periodEnd, f.PeriodEnd)
	}
	if f.Products != nil {
		s.products, s.unsure.products = f.Products, false
	}
	if f.CancelAtPeriodEnd != nil {
		s.cancelAtPeriodEnd, s.unsure.cancel = f.CancelAtPeriodEnd, false
	}
	for _, id := range slices.Concat(f.Products, s.Party.Products(nil)) {
		if !slices.Contains(s.everProducts, id) {
			s.everProducts = append(slices.Clip(s.everProducts), id)
		}
	}
	fact.Set(&s.total, f.TotalCycles)
	s.renewalAttempt = cmp.Or(f.RenewalAttempt, s.renewalAttempt)
	fact.Set(&s.nextAttemptAt, f.NextRenewalAttemptAt)
	fact.Set(&s.lastDecline, f.LastDeclineCategory)
	s.needsPayment = s.needsPayment || f.NeedsPayment
	s.firstPayment = cmp.Or(f.FirstPayment, s.firstPayment)
	s.noteMilestones(f, was)
	return s
}

// noteMilestones keeps what reports count: the start, renewals and the end.
func (s *State) noteMilestones(f *Fact, was fact.Status) {
	neverStarted := s.Status == "" || s.Status == Incomplete || Ended(s.Status) && (f.NeverStarted || was == Incomplete || Ended(was))
	s.started = s.started || !neverStarted
	s.startedAt = fact.Earliest(s.startedAt, f.StartedAt)
	if f.Snapshot {
		s.knownSince = fact.Earliest(s.knownSince, f.StartedAt)
	}
	if Ended(s.Status) {
		s.endedAt = cmp.Or(f.EndedAt, s.endedAt)
	}
	if f.Renewed {
		s.renewals = s.renewals.With(f)
	}
}

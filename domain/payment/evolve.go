package payment

import (
	"cmp"
	"maps"
	"slices"

	"github.com/paystate/paystate/domain/fact"
)

// State is the fold of a payment's facts. The zero State is an unseen payment.
type State struct {
	fact.Core // its Status is the outcome

	price        fact.Price
	failure      Failure
	settled      bool
	subscription *string
	purpose      Purpose
	products     []string

	paidAt, paidAbout, createdAt fact.Time
	// goodSince is when the payment was first authorized or paid.
	goodSince fact.Time
	// implied says that nothing has stated the success: it was only inferred.
	implied bool
	// voided says that the payment was canceled before any money was taken.
	voided bool

	// displaced is the provider's status of the payment, while the unknown status
	// of a refund or a dispute is shown in its place.
	displaced *string

	// parts holds the facts that speak of refunds or disputes.
	parts *fact.List[*Fact]
	// loan holds what was lent, which fills only the gaps in the payment's own facts.
	loan *loan

	amountOptional, disputeRevokes, noHold bool
}

type loan struct {
	party        fact.Party
	price        fact.Price
	subscription *string
	products     []string
}

// Next implements [fact.State].
func (s State) Next(f fact.Fact) fact.State { return Evolve(s, f.(*Fact)) }

// Evolve returns the state after f, which follows every fact already in s.
func Evolve(s State, f *Fact) State {
	if f.Lent {
		s.Core = s.Count(&f.Head)
		s.loan = fact.Value(s.loan).take(f)
	} else {
		s.Core = s.Absorb(&f.Head)
		fact.Set(&s.subscription, f.Subscription)
		if f.Products != nil {
			s.products = f.Products
		}
	}
	s.notePart(f)
	s.moveOutcome(f)

	switch {
	case f.Lent:
	case f.Status != "" && f.Status != s.Status:
		// A late word of the hold must not replace what was captured.
		s.price = s.price.Or(f.Price)
	default:
		s.price = s.price.Take(f.Price)
	}

	s.settled = s.settled || f.Settled
	s.purpose = cmp.Or(f.Purpose, s.purpose)
	s.paidAt = fact.Earliest(s.paidAt, f.PaidAt)
	s.paidAbout = fact.Earliest(s.paidAbout, f.PaidAbout)
	if f.Snapshot {
		s.createdAt = fact.Earliest(s.createdAt, f.CreatedAt)
	}
	s.noHold = s.noHold || f.NoHold
	if s.goodSince == 0 && s.good() {
		s.goodSince = f.At
	}
	if s.voided {
		s.parts = nil
	} else if len(f.Refunds) > 0 || len(f.Disputes) > 0 || f.RefundExtent != 0 || f.RefundedTotal != "" || f.Uncaptured != "" {
		s.parts = s.parts.With(f)
	}
	s.amountOptional = s.amountOptional || f.AmountOptional
	s.disputeRevokes = s.disputeRevokes || f.DisputeRevokes
	return s
}

// good reports whether the outcome gives the merchant the money, or a hold on it.
func (s *State) good() bool { return s.Status == Succeeded || s.Status == Authorized && !s.noHold }

// notePart lets the next known status of a refund or a dispute clear the flag
// that an unknown one raised. It says nothing of the payment's own.
func (s *State) notePart(f *Fact) {
	known := slices.ContainsFunc(f.Refunds, func(r Refund) bool { return r.Status != "" }) ||
		slices.ContainsFunc(f.Disputes, func(d Dispute) bool { return d.Status != "" })
	switch {
	case f.Status != "" && !f.Attempt && !f.Lent:
		s.displaced = nil
	case f.UnknownStatus && !s.Doubts.UnknownStatus && len(f.Refunds)+len(f.Disputes) > 0:
		s.displaced = new(s.ProviderStatus)
	case known && !f.UnknownStatus && s.displaced != nil:
		s.ProviderStatus, s.Doubts.UnknownStatus, s.displaced = *s.displaced, false, nil
	}
}

func (s *State) moveOutcome(f *Fact) {
	if s.implied && f.voids() {
		s.Status, s.Final, s.implied, s.Doubts.Contradiction = "", false, false, false
	}
	was := s.Core
	switch hearsay := f.Lent || f.Attempt; {
	case hearsay && s.heeds(f.Status):
		s.Core = s.Move(&f.Head)
		s.implied = f.Lent && f.Status == Succeeded
	case hearsay, was.Status == Succeeded && (f.Status == Pending || f.Status == Authorized) && (!was.Final || f.Snapshot):
		s.Core = s.Overrule(&f.Head)
	default:
		s.Core = s.Move(&f.Head)
		s.Doubts.Reversal = s.Doubts.Reversal || was.Status == Succeeded && s.Status != Succeeded && !was.Final
		s.implied = s.implied && f.Status != s.Status
	}
	s.voided = s.Status == Canceled && (s.voided || f.voids())
	if f.impliesSuccess() && f.Status == "" && !s.Final && !s.voided {
		if s.Status != Succeeded && !s.Doubts.UnknownStatus {
			s.ProviderStatus = f.ProviderStatus
		}
		s.Status, s.Final, s.implied = Succeeded, f.SuccessHolds, s.implied || s.Status != Succeeded
	}
	switch {
	case s.Status == Succeeded:
		s.failure, s.Doubts.Reversal = "", false
	case s.Status != Failed:
		s.failure = ""
	case f.Status == Failed:
		s.failure = cmp.Or(f.Failure, s.failure)
	}
}

// heeds reports whether an attempt or a loan may move the outcome. They fill in
// for the payment's own news and never argue with it.
func (s *State) heeds(outcome fact.Status) bool {
	switch {
	case outcome == "" || s.Final || s.Status == Succeeded:
		return false
	case s.Status == Authorized || s.voided:
		return outcome == Succeeded || outcome == Canceled
	}
	return true
}

func (l loan) take(f *Fact) *loan {
	metadata := merged(l.party.Personal.Metadata, f.Personal.Metadata)
	l.party = l.party.Take(&f.Head)
	l.party.Personal.Metadata = metadata
	l.price = l.price.Take(f.Price)
	fact.Set(&l.subscription, f.Subscription)
	if f.Products != nil {
		l.products = f.Products
	}
	return &l
}

// withLoan returns s with its gaps filled from what was lent.
func (s State) withLoan() State {
	if s.loan == nil {
		return s
	}
	own, lent := &s.Party, s.loan.party
	own.Customer = fact.First(own.Customer, lent.Customer)
	own.Reference = fact.First(own.Reference, lent.Reference)
	own.Personal = fact.Personal{
		Email:     fact.First(own.Personal.Email, lent.Personal.Email),
		Metadata:  merged(lent.Personal.Metadata, own.Personal.Metadata),
		User:      cmp.Or(own.Personal.User, lent.Personal.User),
		Reference: cmp.Or(own.Personal.Reference, lent.Personal.Reference),
		Product:   cmp.Or(own.Personal.Product, lent.Personal.Product),
	}
	s.price = s.price.Or(s.loan.price)
	s.subscription = fact.First(s.subscription, s.loan.subscription)
	if len(s.products) == 0 {
		s.products = s.loan.products
	}
	return s
}

// merged returns the keys of both maps, those of over winning.
func merged(under, over map[string]string) map[string]string {
	if len(under) == 0 {
		return over
	}
	all := maps.Clone(under)
	maps.Copy(all, over)
	return all
}

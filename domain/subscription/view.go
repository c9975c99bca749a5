package subscription

import "github.com/paystate/paystate/domain/fact"

// Subscription is a subscription as users see it.
type Subscription struct {
	fact.Row
	ProductIDs           []string   `json:"product_ids"`
	Cycle                *int       `json:"cycle"`
	TotalCycles          *int       `json:"total_cycles"`
	PeriodEnd            *fact.Time `json:"period_end"`
	CancelAtPeriodEnd    *bool      `json:"cancel_at_period_end"`
	RenewalAttempt       *int       `json:"renewal_attempt"`
	NextRenewalAttemptAt *fact.Time `json:"next_renewal_attempt_at"`
	LastDeclineCategory  *string    `json:"last_decline_category"`

	// EverProducts holds every product that it has had, or that its metadata has named.
	EverProducts []string `json:"-"`
	// FirstAt is the earliest sign of the subscription.
	FirstAt fact.Time `json:"-"`
	// StatusSince is when it entered its status.
	StatusSince  fact.Time `json:"-"`
	NeedsPayment bool      `json:"-"`
	FirstPayment string    `json:"-"`
}

// View implements [fact.State].
func (s State) View() fact.View { return s.Subscription() }

// Subscription returns the subscription that s describes.
func (s State) Subscription() *Subscription {
	running := s.Status == Active || s.Status == Trialing
	s.Doubts.Incomplete = running && s.periodEnd == nil
	s.Doubts.UncertainOrder = s.unsure != unsure{}
	v := &Subscription{
		Row:                  s.Row(),
		ProductIDs:           s.Party.Products(s.products),
		Cycle:                s.cycle,
		TotalCycles:          s.total,
		PeriodEnd:            s.periodEnd,
		CancelAtPeriodEnd:    s.cancelAtPeriodEnd,
		RenewalAttempt:       s.renewalAttempt,
		NextRenewalAttemptAt: s.nextAttemptAt,
		LastDeclineCategory:  s.lastDecline,
		EverProducts:         s.everProducts,
		FirstAt:              fact.Earliest(s.FirstAt, s.knownSince),
		StatusSince:          s.since,
		NeedsPayment:         s.needsPayment,
		FirstPayment:         s.firstPayment,
	}
	v.Lines = s.lines()
	lastCycle := s.total != nil && fact.Value(s.cycle) >= *s.total
	switch {
	case running && s.periodEnd != nil && !fact.Value(s.cancelAtPeriodEnd) && !lastCycle:
		v.Concerns = append(v.Concerns, fact.Concern{Trouble: fact.OverdueRenewal, At: *s.periodEnd})
	case s.Status == PastDue:
		v.Concerns = append(v.Concerns, fact.Concern{Trouble: fact.OverdueRecovery, At: s.since})
	}
	return v
}

func (s State) lines() []fact.Line {
	if !s.started {
		return nil
	}
	lines := []fact.Line{{Measure: fact.Started, At: s.startedAt}}
	counted := map[int]bool{}
	for _, f := range s.renewals.Items() {
		if f.Cycle != nil {
			if counted[*f.Cycle] {
				continue
			}
			counted[*f.Cycle] = true
		}
		lines = append(lines, fact.Line{Measure: fact.Renewed, At: f.Dated(0)})
	}
	if Ended(s.Status) {
		lines = append(lines, fact.Line{Measure: fact.Lost, At: s.endedAt})
	}
	return lines
}

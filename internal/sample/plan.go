package sample

import (
	"time"

	"github.com/paystate/paystate/domain/fact"
	"github.com/paystate/paystate/domain/payment"
	"github.com/paystate/paystate/domain/subscription"
)

// tiers are what the merchant sells by the month.
var tiers = []struct {
	name    string
	dollars int64
}{{"starter", 9}, {"pro", 29}, {"team", 99}}

// plan is a subscription and what surrounds it.
type plan struct {
	*Resource
	tier int
	// cycle is the newest that was paid for. A trial's is zero.
	cycle                          int
	created, periodStart, trialEnd time.Time
	endedAt                        time.Time
}

// subscribe plays a subscription from its start, and reports whether it ended.
func (s shop) subscribe() bool {
	p := &plan{Resource: s.resource(fact.Subscriptions, s.gateway.newID(fact.Subscriptions)), created: s.now, periodStart: s.now}
	p.User, p.Reference = s.customer.User, s.nextOrder()
	s.choose(p, pick(s.merchant, 0, 0, 1, 1, 1, 2))
	if s.trials && s.chance(0.3) {
		p.trialEnd = s.now.Add(14 * day)
		p.Status, p.PeriodEnd = subscription.Trialing, p.trialEnd
	} else {
		p.Status, p.PeriodEnd = subscription.Incomplete, s.now.AddDate(0, 1, 0)
		s.gateway.plan(begun, p)
		s.pay(s.newSale(s.price(p), p.Reference, p))
		p.Status, p.cycle = subscription.Active, 1
	}
	s.count(p.Resource, fact.Started, Money{})
	s.gateway.plan(started, p)
	for s.live(p) && s.renew(p) {
	}
	return !p.endedAt.IsZero()
}

func (s shop) choose(p *plan, tier int) { p.tier, p.Product = tier, s.gateway.product(tier) }

func (s shop) price(p *plan) Money { return s.currency.worth(tiers[p.tier].dollars) }

// live plays a period up to its end, and reports whether a renewal is due.
func (s shop) live(p *plan) bool {
	if !s.wait(time.Hour, p.PeriodEnd.Sub(s.now)-time.Hour) {
		return false
	}
	leaving := s.chance(0.15)
	switch {
	case leaving && s.announcesCancel:
		p.CancelAtPeriodEnd = true
		s.gateway.plan(cancelAsked, p)
		// Only a provider that bills ahead proves the order within a second.
		if s.chance(0.25) && (s.billsAhead && s.chance(0.5) || s.wait(time.Minute, 30*time.Minute)) {
			p.CancelAtPeriodEnd, leaving = false, false
			s.gateway.plan(cancelRevoked, p)
		}
	case !leaving && p.tier < len(tiers)-1 && s.chance(0.08):
		s.choose(p, p.tier+1)
		s.gateway.plan(switched, p)
	}
	if !s.waitUntil(p.PeriodEnd) {
		return false
	}
	if leaving {
		p.CancelAtPeriodEnd = true
		s.finish(p, subscription.Canceled)
	}
	return !leaving
}

// renew bills the next period, and reports whether it was paid.
func (s shop) renew(p *plan) bool {
	next := p.PeriodEnd.AddDate(0, 1, 0)
	p.periodStart = p.PeriodEnd
	if s.billsAhead {
		p.Status, p.PeriodEnd = subscription.Active, next
		s.gateway.plan(cycleBegan, p)
		if !s.wait(time.Hour, time.Hour+time.Minute) {
			return false
		}
	}
	x := s.newSale(s.price(p), "", p)
	for attempt, odds := 1, 0.12; s.chance(odds); attempt, odds = attempt+1, 0.6 {
		s.move(x, declined, payment.Failed)
		if attempt == 3 {
			s.finish(p, s.unpaidEnd)
			return false
		}
		if p.Status != subscription.PastDue {
			p.Status = subscription.PastDue
			s.gateway.plan(lapsed, p)
		}
		if !s.wait(2*day, 4*day) {
			return false
		}
		x = s.retry(x)
	}
	p.Status, p.PeriodEnd = subscription.Active, next
	if p.cycle++; p.cycle > 1 || s.billsAhead {
		s.count(p.Resource, fact.Renewed, Money{})
	}
	s.pay(x)
	s.gateway.plan(renewed, p)
	return true
}

func (s shop) finish(p *plan, status fact.Status) {
	p.Status, p.endedAt = status, s.now
	s.count(p.Resource, fact.Lost, Money{})
	s.gateway.plan(ended, p)
}

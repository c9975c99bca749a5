package sample

import (
	"time"

	"github.com/paystate/paystate/domain/fact"
	"github.com/paystate/paystate/domain/payment"
)

// step is something that has just happened to a sale or a plan.
type step int

const (
	begun step = iota
	declined
	held
	released
	paid
	settled
	refunded
	refundFailed
	disputeOpened
	disputeWon
	disputeLost

	started
	cycleBegan
	renewed
	lapsed
	switched
	cancelAsked
	cancelRevoked
	ended
)

// gateway puts what happens in a shop into one provider's words. It sends
// nothing for a step of which the provider does not tell.
type gateway interface {
	newID(fact.Kind) string
	product(tier int) string
	sale(step, *sale)
	plan(step, *plan)
}

// ways says what can happen at a provider.
type ways struct {
	holds, disputes, lostDisputes, failedRefunds, trials bool
	// retriesInPlace says that a second attempt keeps the payment's id.
	retriesInPlace bool
	// billsAhead says that a period begins before it is paid for, and that the
	// one after a trial counts as a renewal.
	billsAhead bool
	// announcesCancel says that a request to cancel has an event of its own.
	announcesCancel bool
	// unpaidEnd is the status of a subscription whose retries are spent.
	unpaidEnd fact.Status
}

// shop plays a customer's purchases and subscriptions. It alone decides what
// is true of them.
type shop struct {
	*story
	ways
	gateway gateway
}

// sale is a payment and what surrounds it.
type sale struct {
	*Resource
	plan            *plan // nil for a one-time purchase
	created, paidAt time.Time
	// part is the amount of the newest refund.
	part Money
}

func (s shop) newSale(amount Money, reference string, p *plan) *sale {
	r := s.resource(fact.Payments, s.gateway.newID(fact.Payments))
	r.Amount, r.Reference, r.User = amount, reference, s.customer.User
	if p != nil {
		r.Subscription = p.ID
	}
	x := &sale{Resource: r, plan: p, created: s.now}
	s.move(x, begun, payment.Pending)
	return x
}

func (s shop) move(x *sale, what step, status fact.Status) {
	x.Status = status
	s.gateway.sale(what, x)
}

// retry returns the sale that takes another attempt at x.
func (s shop) retry(x *sale) *sale {
	if s.retriesInPlace {
		return x
	}
	return s.newSale(x.Amount, x.Reference, x.plan)
}

func (s shop) pay(x *sale) {
	x.paidAt = s.now
	s.count(x.Resource, fact.Gross, x.Amount)
	s.move(x, paid, payment.Succeeded)
}

func (s shop) newPurchase() *sale {
	return s.newSale(s.currency.worth(pick[int64](s.merchant, 9, 19, 19, 29, 49, 79, 120, 249)), s.nextOrder(), nil)
}

// purchase plays a one-time purchase and what follows it.
func (s shop) purchase() {
	x := s.newPurchase()
	if !s.wait(0, 20*time.Second) {
		return
	}
	if s.chance(0.14) {
		s.move(x, declined, payment.Failed)
		if s.chance(0.4) || !s.wait(20*time.Second, 5*time.Minute) {
			return
		}
		x = s.retry(x)
	}
	if s.holds && s.chance(0.15) {
		s.move(x, held, payment.Authorized)
		if !s.wait(time.Hour, 2*day) {
			return
		}
		if s.chance(0.25) {
			s.move(x, released, payment.Canceled)
			return
		}
	}
	s.pay(x)
	if !s.wait(day, 2*day) {
		return
	}
	s.gateway.sale(settled, x)
	switch {
	case s.chance(0.12):
		s.refund(x)
	case s.disputes && s.chance(0.04) && s.wait(2*day, 20*day):
		s.dispute(x)
	}
}

// refund gives back all or part of a sale, and perhaps the rest later.
func (s shop) refund(x *sale) {
	x.Refunded.Currency = x.Amount.Currency
	for s.wait(time.Minute, 5*day) {
		before, status := x.Status, payment.Refunded
		x.part = Money{x.Amount.Units - x.Refunded.Units, x.Amount.Currency}
		if x.Refunded.Units == 0 && s.chance(0.4) {
			x.part.Units, status = x.part.Units/40*10, payment.PartiallyRefunded
		}
		x.Refunded.Units += x.part.Units
		s.count(x.Resource, fact.Refunded, x.part)
		s.move(x, refunded, status)
		if s.failedRefunds && s.chance(0.1) && s.wait(day, 5*day) {
			x.Refunded.Units -= x.part.Units
			uncount(x.Resource)
			s.move(x, refundFailed, before)
			return
		}
		if status == payment.Refunded || s.chance(0.7) {
			return
		}
	}
}

// disputeLife is the least time that a bank takes to decide.
const disputeLife = 12 * day

func (s shop) dispute(x *sale) {
	s.count(x.Resource, fact.Disputed, x.Amount)
	s.move(x, disputeOpened, payment.Disputed)
	switch {
	case !s.wait(disputeLife, 2*disputeLife):
	case s.lostDisputes && s.chance(0.6):
		s.move(x, disputeLost, payment.ChargedBack)
	default:
		uncount(x.Resource)
		s.move(x, disputeWon, payment.Succeeded)
	}
}

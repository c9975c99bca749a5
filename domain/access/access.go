// Package access decides who may use what, and whether an order is paid.
//
// Time passes without events, so access is computed when asked and never
// stored. The caller gives the time; the package reads no clock.
package access

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/paystate/paystate/domain/checkout"
	"github.com/paystate/paystate/domain/fact"
	"github.com/paystate/paystate/domain/payment"
	"github.com/paystate/paystate/domain/subscription"
)

// together is how far apart two things may be and still be one purchase.
const together = 3 * fact.Day

// Policy holds the lengths that a merchant may set.
type Policy struct {
	// Grace is how long access outlasts a period, for a late renewal event.
	Grace time.Duration
	// PastDue is how long access lasts while a renewal is being retried.
	PastDue time.Duration
	// GoodsOnly names the sources whose one-time payments buy no access.
	GoodsOnly []string
}

// DefaultPolicy allows 3 days of grace and 30 days of retries.
var DefaultPolicy = Policy{Grace: 3 * fact.Day, PastDue: 30 * fact.Day}

// Grant is what one resource means for access.
type Grant struct {
	fact.Key
	ProductIDs []string   `json:"product_ids"`
	Until      *fact.Time `json:"until" doc:"When it ends or ended. Null on a grant is without end."`
	Reason     string     `json:"reason"`

	granted bool
}

// Answer says whether someone has access.
type Answer struct {
	Granted bool       `json:"granted"`
	Until   *fact.Time `json:"until" doc:"Null when access is without end, or not granted."`
	Grants  []Grant    `json:"grants"`
	Denials []Grant    `json:"denials" doc:"The resources that grant nothing, and why."`
}

// Holdings are someone's resources at one source, as of the time in question.
type Holdings struct {
	Source    string
	Resources []fact.View
}

// Decide answers for a product, or for any when product is empty.
func (p Policy) Decide(all []Holdings, product string, at fact.Time) Answer {
	answer := Answer{Grants: []Grant{}, Denials: []Grant{}}
	var until fact.Time
	for _, h := range all {
		for _, g := range p.weigh(h) {
			switch {
			case product != "" && !slices.Contains(g.ProductIDs, product):
			case !g.granted:
				answer.Denials = append(answer.Denials, g)
			case g.Until != nil && *g.Until <= at:
				g.Reason = "lapsed: " + g.Reason
				answer.Denials = append(answer.Denials, g)
			default:
				answer.Grants = append(answer.Grants, g)
				until = max(until, cmp.Or(fact.Value(g.Until), fact.EndOfTime))
			}
		}
	}
	answer.Granted = len(answer.Grants) > 0
	if until != fact.EndOfTime {
		answer.Until = fact.OrNull(until)
	}
	return answer
}

func (p Policy) weigh(h Holdings) []Grant {
	var subscriptions []*subscription.Subscription
	for _, v := range h.Resources {
		if s, ok := v.(*subscription.Subscription); ok {
			subscriptions = append(subscriptions, s)
		}
	}
	grants := make([]Grant, 0, len(h.Resources))
	paidBy := map[*subscription.Subscription][]*payment.Payment{}
	for _, a := range attempts(h.Resources) {
		owned := false
		for _, s := range subscriptions {
			if belongs(a.Payment, s) {
				paidBy[s], owned = append(paidBy[s], a.Payment), true
			}
		}
		if !owned {
			grants = append(grants, p.ofPayment(a, slices.Contains(p.GoodsOnly, h.Source)))
		}
	}
	for _, s := range subscriptions {
		grants = append(grants, p.ofSubscription(s, paidBy[s]))
	}
	return grants
}

// attempt is a payment, or a checkout that stands in for one.
type attempt struct {
	*payment.Payment
	kind fact.Kind
}

// attempts returns the payments, and the checkouts whose payment is not among them.
func attempts(resources []fact.View) []attempt {
	all := make([]attempt, 0, len(resources))
	for _, v := range resources {
		if p, ok := v.(*payment.Payment); ok {
			all = append(all, attempt{p, fact.Payments})
		}
	}
	payments := all
	for _, v := range resources {
		c, ok := v.(*checkout.Checkout)
		if !ok {
			continue
		}
		p := c.StandIn()
		if p != nil && !slices.ContainsFunc(payments, func(a attempt) bool { return supersedes(a.Payment, p) }) {
			all = append(all, attempt{p, fact.Checkouts})
		}
	}
	return all
}

// supersedes reports whether p is taken to be the payment of a checkout that
// names none, so that its refund or its failure counts. It must be made about
// the same time and not be for something else. A failure before the checkout
// was only an earlier try.
func supersedes(p, checkout *payment.Payment) bool {
	if !near(p.MadeAt, checkout.MadeAt) {
		return false
	}
	differ := p.SubscriptionID != nil && checkout.SubscriptionID != nil && *p.SubscriptionID != *checkout.SubscriptionID ||
		p.Purpose == payment.OneTime && checkout.ForSubscription() || checkout.Purpose == payment.OneTime && p.ForSubscription() ||
		len(p.ProductIDs) > 0 && len(checkout.ProductIDs) > 0 && !overlap(p.ProductIDs, checkout.ProductIDs)
	failedSince := paymentState(fact.Value(p.Status)) == Failed && p.UpdatedAt > checkout.MadeAt
	return !differ && (p.GoodSince != 0 || failedSince)
}

func overlap(a, b []string) bool {
	return slices.ContainsFunc(a, func(id string) bool { return slices.Contains(b, id) })
}

func near(a, b fact.Time) bool { return max(a, b) <= min(a, b).Add(together) }

// belongs reports whether p is a payment for s.
func belongs(p *payment.Payment, s *subscription.Subscription) bool {
	switch {
	case p.SubscriptionID != nil:
		return *p.SubscriptionID == s.ID
	case p.ID == s.FirstPayment:
		return true
	case p.Purpose == payment.OneTime:
		return false
	case p.Purpose == payment.Recurring && subscription.Ended(fact.Value(s.Status)) && p.MadeAt > s.StatusSince:
		return false // it is for a new subscription, not yet heard of
	}
	// Metadata names products in the merchant's words, which the subscription may not
	// share. A payment known to be for one is for the one that began right after it.
	began := p.Purpose == payment.Recurring && p.MadeAt <= s.FirstAt && s.FirstPayment == ""
	sameProduct := began || len(p.ProductIDs) == 0 || overlap(p.ProductIDs, s.EverProducts)
	sameCustomer := p.CustomerID != nil && *p.CustomerID == fact.Value(s.CustomerID)
	return sameProduct && sameCustomer && p.MadeAt.Add(together) >= s.FirstAt
}

func (p Policy) ofPayment(a attempt, goodsOnly bool) Grant {
	g := Grant{Key: fact.Key{Kind: a.kind, Source: a.Source, ID: a.ID}, ProductIDs: a.ProductIDs}
	status := describe(a.Status)
	switch {
	case !a.Stands:
		g.Reason = "the payment is " + status
	case a.ForSubscription():
		g.granted, g.Until = true, new(a.GoodSince.Add(p.Grace))
		g.Reason = "a subscription was paid for, and its first event is awaited"
	case goodsOnly:
		g.Reason = "one-time payments at this source buy no access"
	default:
		g.granted, g.Reason = true, "a one-time payment is "+status
	}
	return g
}

func (p Policy) ofSubscription(s *subscription.Subscription, payments []*payment.Payment) Grant {
	g := Grant{
		Key:        fact.Key{Kind: fact.Subscriptions, Source: s.Source, ID: s.ID},
		ProductIDs: s.ProductIDs,
		Reason:     "the subscription is " + describe(s.Status),
	}
	switch fact.Value(s.Status) {
	case subscription.Trialing, subscription.Active:
		if s.PeriodEnd != nil {
			g.Until = new(s.PeriodEnd.Add(p.Grace))
		}
	case subscription.PastDue:
		g.Until = new(s.StatusSince.Add(p.PastDue))
	default:
		return g
	}
	if undone := takenBack(payments); s.NeedsPayment && undone != nil {
		g.Until = nil
		g.Reason += fmt.Sprintf(", but its payment %s is %s", undone.ID, describe(undone.Status))
		return g
	}
	g.granted = true
	if fact.Value(s.CancelAtPeriodEnd) && s.PeriodEnd != nil {
		g.Until = new(min(*g.Until, *s.PeriodEnd))
		g.Reason += " and ends with its period"
	}
	return g
}

// takenBack returns the latest payment that was once good, if it no longer
// stands and no other made about the same time does.
func takenBack(payments []*payment.Payment) *payment.Payment {
	var latest *payment.Payment
	for _, p := range payments {
		if p.GoodSince != 0 && (latest == nil || p.MadeAt > latest.MadeAt) {
			latest = p
		}
	}
	if latest == nil || slices.ContainsFunc(payments, func(p *payment.Payment) bool { return p.Stands && near(p.MadeAt, latest.MadeAt) }) {
		return nil
	}
	return latest
}

func describe(s *fact.Status) string { return string(cmp.Or(fact.Value(s), "of no known status")) }

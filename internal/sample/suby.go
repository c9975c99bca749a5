package sample

import (
	"fmt"
	"time"

	"github.com/paystate/paystate/domain/checkout"
	"github.com/paystate/paystate/domain/customer"
	"github.com/paystate/paystate/domain/fact"
	"github.com/paystate/paystate/domain/payout"
	"github.com/paystate/paystate/domain/subscription"
)

// suby speaks for Suby.fi. Suby documents few fields of its webhooks: amounts
// go under the names of its REST API, in snake case.
type suby struct{ *story }

func playSuby(s *story, _ bool) {
	g := suby{s}
	if s.chance(0.06) {
		g.payOut()
		return
	}
	s.meet(s.token("cus_"), "USD", "USD", "EUR")
	g.account("customer.created")
	shop := shop{s, ways{holds: true, disputes: true, unpaidEnd: subscription.Expired}, g}
	switch {
	case s.chance(0.05) || !s.wait(5*time.Second, 3*time.Minute):
	case s.chance(0.3):
		card := s.resource(fact.PaymentMethods, s.token("pm_"))
		g.card("payment_method.attached", customer.Attached, card)
		if shop.subscribe() && s.chance(0.5) && s.wait(time.Minute, 3*day) {
			g.card("payment_method.detached", customer.Detached, card)
			s.customer.Deleted = true
			g.account("customer.deleted")
		}
	default:
		shop.purchase()
	}
}

func (g suby) newID(kind fact.Kind) string {
	if kind == fact.Payments {
		return g.token("pay_")
	}
	return g.token("sub_")
}

func (suby) product(tier int) string { return "pro_" + tiers[tier].name }

// event keeps the events of one second apart by milliseconds.
func (g suby) event(eventType, data string, about *Resource) {
	at := g.now
	if n := len(g.events); n > 0 && !g.events[n-1].At.Before(at) {
		at = g.events[n-1].At.Add(17 * time.Millisecond)
	}
	id := g.token("evt_")
	body := fmt.Appendf(nil, `{"id":"%s","type":"%s","createdAt":%s,"api_version":"2026-05-12","livemode":true,"data":%s}`,
		id, eventType, stamp(at, millis), data)
	g.send(Event{ID: id, Type: eventType, At: at, Body: body}, about)
}

func (g suby) account(eventType string) {
	g.event(eventType, fmt.Sprintf(`{"object":"customer","id":"%s","email":"%s","metadata":%s}`, g.customer.ID, g.email, metadata(g.customer)), g.customer)
}

func (g suby) card(eventType string, status fact.Status, card *Resource) {
	card.Status = status
	g.event(eventType, fmt.Sprintf(`{"object":"payment_method","id":"%s","customer_id":"%s"}`, card.ID, card.Customer), card)
}

func (g suby) sale(what step, x *sale) {
	switch what {
	case declined:
		g.payment("payment.failed", pick(g.merchant, "declined", "declined", "failed"), x)
	case held:
		g.payment("payment.authorized", "authorized", x)
	case released:
		g.payment("payment.canceled", "canceled", x)
	case paid:
		g.payment("payment.succeeded", "completed", x)
		g.payment("payment.completed", "completed", x)
		if x.plan == nil && g.chance(0.5) {
			g.checkOut(x)
		}
	case settled:
		g.payment("payment.settled", "completed", x)
	case refunded:
		g.payment("payment."+string(x.Status), string(x.Status), x)
	case disputeOpened:
		g.payment("payment.chargeback", "completed", x)
	case disputeWon:
		g.event("dispute.won", fmt.Sprintf(`{"object":"dispute","payment_id":"%s"}`, x.ID), x.Resource)
	}
}

func (g suby) payment(eventType, status string, x *sale) {
	g.event(eventType, fmt.Sprintf(
		`{"object":"payment","id":"%s","status":"%s","gross_amount_cents":%d,"refunded_amount_cents":%d,"currency":"%s","rail":"card",`+
			`"customer_id":"%s","subscription_id":%s,"metadata":%s}`,
		x.ID, status, x.Amount.Units, x.Refunded.Units, x.Amount.Currency, x.Customer, text(x.Subscription), metadata(x.Resource)), x.Resource)
}

func (g suby) checkOut(x *sale) {
	r := g.resource(fact.Checkouts, g.token("cs_"))
	r.Status, r.User, r.Reference = checkout.Complete, x.User, x.Reference
	g.event("checkout.succeeded", fmt.Sprintf(`{"object":"checkout","id":"%s","status":"completed","payment_id":"%s","customer_id":"%s","metadata":%s}`,
		r.ID, x.ID, r.Customer, metadata(r)), r)
}

func (g suby) plan(what step, p *plan) {
	action, told := map[step]string{started: "created", renewed: "renewed", lapsed: "past_due", switched: "updated", ended: string(p.Status)}[what]
	if !told {
		return
	}
	g.event("subscription."+action, fmt.Sprintf(
		`{"object":"subscription","id":"%s","status":"%s","current_cycle":%d,"total_cycles":null,"cancel_at_period_end":%t,"expires_at":%s,`+
			`"organization_id":"org_sample","customer":{"object":"customer","id":"%s","email":"%s"},"product":{"object":"product","id":"%s"},"metadata":%s}`,
		p.ID, p.Status, p.cycle, p.CancelAtPeriodEnd, stamp(p.PeriodEnd, millis), p.Customer, g.email, p.Product, metadata(p.Resource)), p.Resource)
}

func (g suby) payOut() {
	r := g.resource(fact.Payouts, g.token("po_"))
	r.Status, r.Amount = payout.Failed, Money{10000 + g.random.Int64N(60000), "USD"}
	if g.chance(0.93) {
		r.Status = payout.Completed
		g.count(r, fact.PaidOut, r.Amount)
	}
	g.event("payout."+string(r.Status), fmt.Sprintf(`{"object":"payout","id":"%s","status":"%s","amount_cents":%d,"currency":"USD"}`,
		r.ID, r.Status, r.Amount.Units), r)
}

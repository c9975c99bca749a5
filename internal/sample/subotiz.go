package sample

import (
	"fmt"
	"strconv"
	"time"

	"github.com/paystate/paystate/domain/fact"
	"github.com/paystate/paystate/domain/invoice"
	"github.com/paystate/paystate/domain/subscription"
)

// subotiz speaks for Subotiz, in either version of its envelope.
type subotiz struct {
	*story
	v1 bool
	// bills holds the invoice of each sale of a plan.
	bills map[*sale]*Resource
}

func playSubotiz(s *story, _ bool) {
	s.meet(s.digits(), "USD", "USD", "USD", "EUR", "GBP")
	g := &subotiz{story: s, v1: s.chance(0.25), bills: map[*sale]*Resource{}}
	shop := shop{s, ways{trials: true, retriesInPlace: true, announcesCancel: true, unpaidEnd: subscription.Canceled}, g}
	switch {
	case s.chance(0.05):
		shop.newPurchase() // never paid
	case s.chance(0.3):
		shop.subscribe()
	default:
		shop.purchase()
	}
}

func (g *subotiz) newID(fact.Kind) string { return g.digits() }

func (*subotiz) product(tier int) string { return "61200000000000010" + strconv.Itoa(tier) }

// number writes what is a JSON number in the first envelope and a string in the second.
func (g *subotiz) number(digits string) string {
	if g.v1 {
		return digits
	}
	return text(digits)
}

func (g *subotiz) event(eventType, data string, about ...*Resource) {
	if !g.v1 {
		eventType = "v2." + eventType
	}
	id := g.digits()
	body := fmt.Appendf(nil, `{"id":%s,"type":"%s","created":%s,"data":%s}`, g.number(id), eventType, stamp(g.now, seconds), data)
	g.send(Event{ID: id, Type: eventType, At: g.now, Body: body}, about...)
}

func (g *subotiz) sale(what step, x *sale) {
	switch what {
	case begun:
		g.trade("trades.created", "requires_payment_method", "null", x)
		// Only an invoice says whose subscription a trade pays for.
		x.Subscription = ""
	case declined:
		g.trade("trades.payment_failed", "payment_failed", `{"code":"card_declined","message":"The card was declined."}`, x)
		g.bill("invoice.payment_failed", "failed", invoice.Failed, x)
	case paid:
		g.trade("trades.succeeded", "succeeded", "null", x)
		g.bill("invoice.paid", "success", invoice.Paid, x)
	case refunded:
		g.event("refunds.succeeded", fmt.Sprintf(
			`{"refund_id":"%s%08d","trade_id":"%s","access_no":"100001","merchant_id":"200001","refund_amount":"%s","currency":"%s",`+
				`"refund_status":"succeeded","reason":"requested_by_customer","failure_reason":null,"metadata":null,"finished_at":%s}`,
			g.digits(), g.serial%1e8, x.ID, x.part, x.part.Currency, stamp(g.now, seconds)), x.Resource)
	}
}

func (g *subotiz) trade(eventType, status, failure string, x *sale) {
	mode := "onetime_payment"
	if x.plan != nil {
		mode = "recurring_payment"
		if x.plan.Status == subscription.Incomplete {
			mode = "subscription"
		}
	}
	g.event(eventType, fmt.Sprintf(
		`{"trade_id":"%s","access_no":"100001","merchant_id":"200001","customer_id":"%s","order_id":%s,"amount":"%s","currency":"%s",`+
			`"trade_status":"%s","refund_status":"no_refund","total_refunded_amount":"0.00","payment_mode":"%s","payment_method":"credit_card",`+
			`"last_payment_error":%s,"created_at":%s,"paid_at":%s,"metadata":%s}`,
		x.ID, x.Customer, text(x.Reference), x.Amount, x.Amount.Currency, status, mode, failure,
		stamp(x.created, seconds), stamp(x.paidAt, seconds), metadata(x.Resource)), x.Resource)
}

// bill tells of the invoice that a plan's sale pays.
func (g *subotiz) bill(eventType, word string, status fact.Status, x *sale) {
	p := x.plan
	if p == nil {
		return
	}
	if g.bills[x] == nil {
		g.bills[x] = g.resource(fact.Invoices, g.digits())
	}
	bill := g.bills[x]
	bill.Status, bill.Amount, bill.Subscription, bill.Reference = status, x.Amount, p.ID, x.Reference
	x.Subscription = p.ID
	cycle, kind := max(p.cycle, 1), "renewal"
	if status != invoice.Paid {
		cycle = p.cycle + 1
	}
	if cycle == 1 {
		kind = "initial"
	}
	g.event(eventType, fmt.Sprintf(
		`{"id":%s,"subscription_id":%s,"customer_id":"%s","trade_id":"%s","order_id":%s,"amount":"%s","currency":"%s","status":"%s",`+
			`"invoice_type":"%s","cycle_index":%s,"cycle_start":%s,"cycle_end":%s,"paid_at":%s,"created_at":%s,"updated_at":%s}`,
		g.number(bill.ID), g.number(p.ID), x.Customer, x.ID, text(x.Reference), x.Amount, x.Amount.Currency, word,
		kind, g.number(strconv.Itoa(cycle)), stamp(p.periodStart, seconds), stamp(p.periodStart.AddDate(0, 1, 0), seconds),
		stamp(x.paidAt, seconds), stamp(x.created, seconds), stamp(g.now, seconds)), bill)
}

var subotizPlanEvents = map[step]string{
	started: "first", lapsed: "past_due", switched: "price_changed",
	cancelAsked: "cancellation_requested", cancelRevoked: "cancellation_revoked", ended: "canceled",
}

func (g *subotiz) plan(what step, p *plan) {
	action, told := subotizPlanEvents[what]
	if !told {
		return
	}
	status := string(p.Status)
	if p.Status == subscription.Trialing {
		status = "trial"
	}
	var expected time.Time
	if p.CancelAtPeriodEnd {
		expected = p.PeriodEnd
	}
	g.event("subscription."+action, fmt.Sprintf(
		`{"id":%s,"price_id":%s,"customer_id":"%s","status":"%s","order_id":"%s","cycle_index":%s,"total_cycles":%s,`+
			`"current_period_end":%s,"expected_cancel_at":%s,"cancel_at":%s,"created_at":%s,"updated_at":%s,"metadata":%s}`,
		g.number(p.ID), g.number(p.Product), p.Customer, status, p.Reference, g.number(strconv.Itoa(p.cycle)), g.number("0"),
		stamp(p.PeriodEnd, seconds), stamp(expected, seconds), stamp(p.endedAt, seconds), stamp(p.created, seconds), stamp(g.now, seconds),
		metadata(p.Resource)), p.Resource)
}

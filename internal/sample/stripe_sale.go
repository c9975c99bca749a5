package sample

import (
	"fmt"
	"time"

	"github.com/paystate/paystate/domain/checkout"
	"github.com/paystate/paystate/domain/fact"
	"github.com/paystate/paystate/domain/invoice"
)

// stripeCharge is one attempt at an intent.
type stripeCharge struct {
	id, status string
	created    time.Time
	held       bool
}

// stripePart is a refund or a dispute.
type stripePart struct {
	id      string
	created time.Time
}

func (g *stripe) sale(what step, x *sale) {
	switch what {
	case begun:
		g.charge = stripeCharge{}
		if x.plan != nil {
			g.finalize(x)
		}
		g.intent("created", "requires_payment_method", x)
	case declined:
		g.attempt("failed", false, x)
		g.intent("payment_failed", "requires_payment_method", x)
		if x.plan != nil {
			g.invoice("payment_failed", invoice.Open, x.plan)
		}
	case held:
		g.attempt("succeeded", true, x)
		g.intent("amount_capturable_updated", "requires_capture", x)
	case released:
		g.intent("canceled", "canceled", x)
	case paid:
		g.capture(x)
	case refunded:
		g.refund = stripePart{g.token("re_"), g.now}
		g.part("refund.created", "refund", "succeeded", g.refund, x.part, unreadOfRefund, x)
		g.charged("refunded", fmt.Sprintf(`"amount_refunded":%d`, x.Refunded.Units-x.part.Units), x)
	case refundFailed:
		g.part("refund.failed", "refund", "failed", g.refund, x.part, unreadOfRefund, x)
		g.charged("updated", fmt.Sprintf(`"amount_refunded":%d`, x.Refunded.Units+x.part.Units), x)
	case disputeOpened:
		g.dispute = stripePart{g.token("dp_"), g.now}
		g.part("charge.dispute.created", "dispute", "needs_response", g.dispute, x.Amount, unreadOfDispute, x)
	case disputeWon:
		g.part("charge.dispute.closed", "dispute", "won", g.dispute, x.Amount, unreadOfDispute, x)
	case disputeLost:
		g.part("charge.dispute.closed", "dispute", "lost", g.dispute, x.Amount, unreadOfDispute, x)
	}
}

func (g *stripe) attempt(status string, held bool, x *sale) {
	g.charge = stripeCharge{g.token("ch_"), status, g.now, held}
	g.charged(status, "", x)
}

func (g *stripe) capture(x *sale) {
	if g.charge.held {
		g.charge.held = false
		g.charged("captured", `"amount_captured":0,"captured":false`, x)
	} else {
		g.attempt("succeeded", false, x)
	}
	g.intent("succeeded", "succeeded", x)
	switch {
	case x.plan != nil:
		g.collect(x)
	case g.charge.created.Equal(g.now) && g.chance(0.6):
		g.session("completed", "paid", checkout.Complete, x)
	}
}

// links returns the fields that tie an intent or a charge to the merchant and
// to its invoice. Stripe copies no metadata from a subscription to its payments.
func (g *stripe) links(x *sale) string {
	switch {
	case x.plan == nil:
		return `"metadata":` + metadata(x.Resource)
	case g.basil:
		return `"metadata":{}`
	}
	return `"metadata":{},"invoice":` + text(g.bill.ID)
}

func (g *stripe) intent(action, status string, x *sale) {
	var received int64
	if status == "succeeded" {
		received = x.Amount.Units
	}
	failure := "null"
	if action == "payment_failed" {
		failure = `{"type":"card_error","code":"card_declined","decline_code":"insufficient_funds","message":"Your card has insufficient funds."}`
	}
	g.event("payment_intent."+action, fmt.Sprintf(
		`"id":"%s","object":"payment_intent","created":%d,"amount":%d,"amount_received":%d,"currency":"%s","customer":"%s",`+
			`"status":"%s","latest_charge":%s,"last_payment_error":%s,%s`,
		x.ID, x.created.Unix(), x.Amount.Units, received, g.code(), x.Customer, status, text(g.charge.id), failure, g.links(x)),
		unreadOfIntent, "", x.Resource)
}

func (g *stripe) charged(action, previous string, x *sale) {
	c, captured, failure := g.charge, int64(0), ""
	if c.status == "failed" {
		failure = "card_declined"
	} else if !c.held {
		captured = x.Amount.Units
	}
	g.event("charge."+action, fmt.Sprintf(
		`"id":"%s","object":"charge","created":%d,"payment_intent":"%s","amount":%d,"amount_captured":%d,"amount_refunded":%d,"currency":"%s",`+
			`"customer":"%s","billing_details":{"email":"%s","name":"%s"},"status":"%s","paid":%t,"captured":%t,"refunded":%t,"failure_code":%s,%s`,
		c.id, c.created.Unix(), x.ID, x.Amount.Units, captured, x.Refunded.Units, g.code(),
		x.Customer, g.email, g.name, c.status, failure == "", captured > 0, x.Refunded.Units == x.Amount.Units, text(failure), g.links(x)),
		unreadOfCharge, previous, x.Resource)
}

func (g *stripe) part(eventType, object, status string, p stripePart, amount Money, rest unread, x *sale) {
	g.event(eventType, fmt.Sprintf(
		`"id":"%s","object":"%s","created":%d,"payment_intent":"%s","charge":"%s","amount":%d,"currency":"%s","status":"%s","metadata":{}`,
		p.id, object, p.created.Unix(), x.ID, g.charge.id, amount.Units, g.code(), status), rest, "", x.Resource)
}

// abandon lets a checkout expire before it has a payment.
func (g *stripe) abandon() {
	x := &sale{Resource: &Resource{Amount: g.currency.worth(49), User: g.customer.User, Reference: g.nextOrder()}, created: g.now}
	if g.wait(day, day) {
		g.session("expired", "unpaid", checkout.Expired, x)
	}
}

func (g *stripe) session(action, paymentStatus string, status fact.Status, x *sale) {
	r := g.resource(fact.Checkouts, g.token("cs_live_"))
	r.Status, r.Amount, r.User, r.Reference = status, x.Amount, x.User, x.Reference
	g.event("checkout.session."+action, fmt.Sprintf(
		`"id":"%s","object":"checkout.session","created":%d,"mode":"payment","status":"%s","payment_status":"%s","amount_total":%d,"currency":"%s",`+
			`"client_reference_id":"%s","customer":"%s","customer_details":{"email":"%s","name":"%s"},"payment_intent":%s,"subscription":null,"invoice":null,"metadata":%s`,
		r.ID, x.created.Unix(), status, paymentStatus, r.Amount.Units, g.code(),
		r.Reference, r.Customer, g.email, g.name, text(x.ID), metadata(r)), unreadOfSession, "", r)
}

package sample

import (
	"fmt"
	"strings"
	"time"

	"github.com/paystate/paystate/domain/fact"
	"github.com/paystate/paystate/domain/invoice"
	"github.com/paystate/paystate/domain/subscription"
)

// stripeBill is the invoice of one period.
type stripeBill struct {
	*Resource
	reason, intent  string
	created, paidAt time.Time
}

// toldPlan holds the fields of a subscription that can change, as JSON.
type toldPlan struct{ status, cancel, period, items string }

// since returns what differed before, as Stripe's previous attributes.
func (now toldPlan) since(was toldPlan) string {
	var previous []string
	for _, field := range [...][2]string{{was.status, now.status}, {was.cancel, now.cancel}, {was.period, now.period}, {was.items, now.items}} {
		if field[0] != field[1] {
			previous = append(previous, field[0])
		}
	}
	return strings.Join(previous, ",")
}

func (g *stripe) plan(what step, p *plan) {
	was := g.told
	if g.item == "" {
		g.item = g.token("si_")
	}
	g.told = g.fieldsOf(p)
	action, previous := "updated", ""
	switch {
	case was == toldPlan{}:
		action = "created"
	case what == ended:
		action = "deleted"
	case was == g.told:
		return
	default:
		previous = g.told.since(was)
	}
	fields := g.told.status + "," + g.told.cancel + "," + g.told.items
	if !g.basil {
		fields += "," + g.told.period
	}
	g.event("customer.subscription."+action, fmt.Sprintf(
		`"id":"%s","object":"subscription","created":%d,"start_date":%[2]d,"customer":"%s","currency":"%s",%s,"trial_end":%s,"ended_at":%s,"metadata":%s`,
		p.ID, p.created.Unix(), p.Customer, g.code(), fields, unix(p.trialEnd), unix(p.endedAt), metadata(p.Resource)),
		unreadOfSubscription, previous, p.Resource)

	switch {
	case what == begun:
		g.draft("subscription_create", p)
	case what == cycleBegan:
		g.draft("subscription_cycle", p)
	case what == ended && g.bill.Resource != nil && g.bill.Status == invoice.Open:
		g.invoice("marked_uncollectible", invoice.Uncollectible, p)
	}
}

func (g *stripe) fieldsOf(p *plan) toldPlan {
	period := fmt.Sprintf(`"current_period_start":%d,"current_period_end":%d`, p.periodStart.Unix(), p.PeriodEnd.Unix())
	t := toldPlan{status: `"status":"` + string(p.Status) + `"`, cancel: fmt.Sprintf(`"cancel_at_period_end":%t`, p.CancelAtPeriodEnd), period: period}
	ofItem := ""
	if g.basil {
		t.period, ofItem = "", ","+period
	}
	t.items = fmt.Sprintf(`"items":{"object":"list","has_more":false,"data":[{"id":"%s","object":"subscription_item","subscription":"%s","quantity":1,"price":%s%s%s}]}`,
		g.item, p.ID, g.price(p), ofItem, g.pad(unreadOfItem))
	return t
}

func (g *stripe) price(p *plan) string {
	return fmt.Sprintf(`{"id":"price_%s_%s","object":"price","product":"%s","unit_amount":%d,"currency":"%[2]s"%[5]s}`,
		tiers[p.tier].name, g.code(), p.Product, g.currency.worth(tiers[p.tier].dollars).Units, g.pad(unreadOfPrice))
}

func (g *stripe) draft(reason string, p *plan) {
	r := g.resource(fact.Invoices, g.token("in_"))
	r.Amount, r.Subscription, r.User = g.currency.worth(tiers[p.tier].dollars), p.ID, p.User
	if p.Status == subscription.Incomplete {
		r.Reference = p.Reference
	}
	g.bill = stripeBill{Resource: r, reason: reason, created: g.now}
	g.invoice("created", invoice.Draft, p)
}

func (g *stripe) finalize(x *sale) {
	g.bill.intent = x.ID
	g.invoice("finalized", invoice.Open, x.plan)
	if g.basil { // nothing links the two until the invoice is paid
		x.Subscription, x.User, x.Reference = "", "", ""
	}
}

func (g *stripe) collect(x *sale) {
	g.bill.paidAt = g.now
	x.Subscription, x.User, x.Reference = x.plan.ID, x.plan.User, g.bill.Reference
	g.invoice("paid", invoice.Paid, x.plan)
	if g.basil {
		g.event("invoice_payment.paid", fmt.Sprintf(
			`"id":"%s","object":"invoice_payment","created":%d,"invoice":"%s","amount_paid":%d,"amount_requested":%[4]d,"currency":"%s","is_default":true,`+
				`"payment":{"type":"payment_intent","payment_intent":"%s"},"status":"paid","status_transitions":{"canceled_at":null,"paid_at":%d}`,
			g.token("inpay_"), x.created.Unix(), g.bill.ID, x.Amount.Units, g.code(), x.ID, g.now.Unix()), "", "")
	}
}

func (g *stripe) invoice(action string, status fact.Status, p *plan) {
	b := g.bill
	b.Status = status
	var paid int64
	if status == invoice.Paid {
		paid = b.Amount.Units
	}
	links := fmt.Sprintf(`"subscription":"%s","subscription_details":{"metadata":%s},"payment_intent":%s`, p.ID, metadata(p.Resource), text(b.intent))
	if g.basil {
		links = fmt.Sprintf(`"parent":{"type":"subscription_details","subscription_details":{"subscription":"%s","metadata":%s}}`, p.ID, metadata(p.Resource))
	}
	g.event("invoice."+action, fmt.Sprintf(
		`"id":"%s","object":"invoice","created":%d,"status":"%s","billing_reason":"%s","total":%d,"amount_due":%[5]d,"amount_paid":%d,"currency":"%s",`+
			`"customer":"%s","customer_email":"%s",%s,"status_transitions":{"paid_at":%s},"metadata":{},`+
			`"lines":{"object":"list","has_more":false,"data":[{"id":"il_%s","object":"line_item","amount":%[5]d,"period":{"start":%[13]d,"end":%d}%s}]}`,
		b.ID, b.created.Unix(), status, b.reason, b.Amount.Units, paid, g.code(), b.Customer, g.email, links, unix(b.paidAt),
		b.ID[len("in_"):], p.periodStart.Unix(), p.PeriodEnd.Unix(), g.pad(unreadOfLine)), unreadOfInvoice, "", b.Resource)
}

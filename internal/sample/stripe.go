package sample

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/paystate/paystate/domain/customer"
	"github.com/paystate/paystate/domain/fact"
	"github.com/paystate/paystate/domain/payout"
	"github.com/paystate/paystate/domain/subscription"
)

// stripe speaks for Stripe. Each story keeps to one API version, from before
// or since Stripe moved periods and the links between invoices and payments.
type stripe struct {
	*story
	basil bool
	since time.Time

	// These are the newest of their kind.
	charge  stripeCharge
	refund  stripePart
	dispute stripePart
	bill    stripeBill
	// told is the plan as its last event had it, and item is the plan's one item.
	told toldPlan
	item string
}

// playStripe opens with a payment whose dispute is open at the end.
func playStripe(s *story, opening bool) {
	if opening {
		s.beginBefore(disputeLife - day)
	}
	g := &stripe{story: s, basil: s.chance(0.5), since: s.now}
	if !opening && s.chance(0.08) {
		g.payOut()
		return
	}
	s.meet(s.token("cus_"), "USD", "USD", "USD", "USD", "USD", "EUR", "EUR", "GBP", "JPY", "KWD")
	g.account("customer.created")
	shop := shop{s, ways{
		holds: true, disputes: true, lostDisputes: true, failedRefunds: true, trials: true,
		retriesInPlace: true, billsAhead: true, announcesCancel: true, unpaidEnd: subscription.Canceled,
	}, g}
	switch {
	case opening:
		x := shop.newPurchase()
		if shop.pay(x); s.wait(3*day, 6*day) {
			shop.dispute(x)
		}
	case s.chance(0.05) || !s.wait(5*time.Second, 3*time.Minute):
	case s.chance(0.05):
		g.abandon()
	case s.chance(0.25):
		card := s.resource(fact.PaymentMethods, s.token("pm_"))
		g.card(customer.Attached, card)
		if shop.subscribe() && s.chance(0.5) && s.wait(time.Minute, 3*day) {
			g.card(customer.Detached, card)
			s.customer.Deleted = true
			g.account("customer.deleted")
		}
	default:
		shop.purchase()
	}
}

func (g *stripe) newID(kind fact.Kind) string {
	if kind == fact.Payments {
		return g.token("pi_")
	}
	return g.token("sub_")
}

func (*stripe) product(tier int) string { return "prod_" + tiers[tier].name }

// event sends an object, given as its own fields less the unread ones, with
// the previous attributes if there are any.
func (g *stripe) event(eventType, fields string, rest unread, previous string, about ...*Resource) {
	version := "2024-06-20"
	if g.basil {
		version = "2025-03-31.basil"
	}
	if previous != "" {
		previous = `,"previous_attributes":{` + previous + `}`
	}
	id := g.token("evt_")
	body := fmt.Appendf(nil,
		`{"id":"%s","object":"event","api_version":"%s","created":%d,"data":{"object":{%s,"livemode":true%s}%s},`+
			`"livemode":true,"pending_webhooks":1,"request":{"id":null,"idempotency_key":null},"type":"%s"}`,
		id, version, g.now.Unix(), fields, g.pad(rest), previous, eventType)
	g.send(Event{ID: id, Type: eventType, At: g.now, Body: body}, about...)
}

func (g *stripe) pad(rest unread) unread {
	if g.realSize {
		return rest
	}
	return ""
}

// unix returns t as JSON, where the zero time is null.
func unix(t time.Time) string {
	if t.IsZero() {
		return "null"
	}
	return strconv.FormatInt(t.Unix(), 10)
}

func (g *stripe) code() string { return strings.ToLower(g.currency.code) }

func (g *stripe) account(eventType string) {
	g.event(eventType, fmt.Sprintf(`"id":"%s","object":"customer","created":%d,"email":"%s","name":"%s","metadata":%s`,
		g.customer.ID, g.since.Unix(), g.email, g.name, metadata(g.customer)), unreadOfCustomer, "", g.customer)
}

func (g *stripe) card(status fact.Status, card *Resource) {
	card.Status = status
	owner, previous := text(card.Customer), ""
	if status == customer.Detached {
		owner, previous = "null", `"customer":`+owner
	}
	g.event("payment_method."+string(status), fmt.Sprintf(`"id":"%s","object":"payment_method","created":%d,"customer":%s,"type":"card","metadata":{}`,
		card.ID, g.since.Unix(), owner), unreadOfMethod, previous, card)
}

func (g *stripe) payOut() {
	r := g.resource(fact.Payouts, g.token("po_"))
	r.Amount = Money{20000 + g.random.Int64N(90000), "USD"}
	created, arrival := g.now, g.now.Add(2*day).Truncate(day)
	tell := func(action, word, failure string, status fact.Status) {
		r.Status = status
		g.event("payout."+action, fmt.Sprintf(
			`"id":"%s","object":"payout","created":%d,"amount":%d,"currency":"usd","arrival_date":%d,"status":"%s","failure_code":%s,"metadata":{}`,
			r.ID, created.Unix(), r.Amount.Units, arrival.Unix(), word, text(failure)), unreadOfPayout, "", r)
	}
	tell("created", "in_transit", "", payout.Pending)
	switch {
	case !g.waitUntil(arrival):
	case g.chance(0.05):
		tell("failed", "failed", "account_closed", payout.Failed)
	default:
		g.count(r, fact.PaidOut, r.Amount)
		tell("paid", "paid", "", payout.Completed)
	}
}

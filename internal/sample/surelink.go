package sample

import (
	"fmt"
	"time"

	"github.com/paystate/paystate/domain/fact"
	"github.com/paystate/paystate/domain/payout"
)

// trade is a SureLink order: a pay-in or a payout.
type trade struct {
	*story
	*Resource
	number           string
	created, proofAt time.Time
}

// releaseWindow is how long the merchant has to answer a trader's proof.
const releaseWindow = 4 * time.Hour

// playSureLink opens with a payout that awaits the merchant at the end.
func playSureLink(s *story, opening bool) {
	if opening {
		s.beginBefore(30 * time.Minute)
	}
	dollars := 20 + s.random.Int64N(480)
	t := trade{story: s, Resource: s.resource(fact.Orders, s.uuid()), created: s.now}
	t.Amount, t.Reference = currencyOf("CNY").worth(dollars), s.nextOrder()
	t.number = fmt.Sprintf("%s%06d", s.now.Format("20060102"), s.orders%1e6)
	// An order says nothing until its first outcome, which the end must not cut off.
	if !s.wait(2*time.Minute, 20*time.Minute) {
		s.now = t.created
	}
	if opening || s.chance(0.35) {
		t.Kind = fact.Payouts
		t.payOut()
	} else {
		t.payIn(dollars)
	}
}

func (t trade) payIn(dollars int64) {
	eventType, word, completed := "order.cancelled", "CANCELLED", time.Time{}
	t.Status = payout.Canceled
	if t.chance(0.88) {
		eventType, word, completed = "order.completed", "COMPLETED", t.now
		t.Status = payout.Completed
		t.count(t.Resource, fact.PaidIn, t.Amount)
	}
	t.event(eventType, word, fmt.Sprintf(
		`"orderNo":"ORD%s","direction":"DEPOSIT","assetSymbol":"USDT","assetAmount":"%d.000000","fiatAmount":"%s","fxRate":"7.2500","chainTxKey":null,"completedAt":%s`,
		t.number, dollars, t.Amount, stamp(completed, millis)))
}

func (t trade) payOut() {
	t.proofAt = t.now
	t.move("payout.proof_submitted", "PAYMENT_SUBMITTED", payout.ProofSubmitted)
	if !t.wait(35*time.Minute, 2*time.Hour) {
		return
	}
	if t.chance(0.1) {
		t.move("payout.disputed", "DISPUTED", payout.Disputed)
		if !t.wait(6*time.Hour, 2*day) {
			return
		}
		if t.chance(0.5) {
			t.move("payout.cancelled", "CANCELLED", payout.Canceled)
			return
		}
	}
	t.count(t.Resource, fact.PaidOut, t.Amount)
	t.move("payout.completed", "COMPLETED", payout.Completed)
}

func (t trade) move(eventType, word string, status fact.Status) {
	t.Status = status
	var completed time.Time
	if status == payout.Completed {
		completed = t.now
	}
	t.event(eventType, word, fmt.Sprintf(
		`"orderNo":"WD%s","direction":"WITHDRAW","lockedFiatAmount":"%s","merchantActionDueAt":%s,"paymentDueAt":%s,"firstProofSubmittedAt":%s,"completedAt":%s,"reason":null`,
		t.number, t.Amount, stamp(t.proofAt.Add(releaseWindow), millis), stamp(t.created.Add(30*time.Minute), millis),
		stamp(t.proofAt, millis), stamp(completed, millis)))
}

func (t trade) event(eventType, word, fields string) {
	id := t.uuid()
	body := fmt.Appendf(nil,
		`{"eventId":"%s","occurredAt":%d,"type":"%s","data":{"orderId":"%s","merchantOrderNo":"%s","status":"%s","fiatCurrency":"CNY",%s,"createdAt":%s,"updatedAt":%s}}`,
		id, t.now.UnixMilli(), eventType, t.ID, t.Reference, word, fields, stamp(t.created, millis), stamp(t.now, millis))
	t.send(Event{ID: id, Type: eventType, At: t.now, Body: body}, t.Resource)
}

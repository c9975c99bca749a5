package payment_test

import (
	"slices"
	"testing"

	"github.com/paystate/paystate/domain/fact"
	ft "github.com/paystate/paystate/domain/foldtest"
	"github.com/paystate/paystate/domain/money"
	"github.com/paystate/paystate/domain/payment"
)

type (
	facts = []*payment.Fact
	cases = []ft.Case[*payment.Fact]
)

func usd(amount money.Amount) fact.Price { return fact.Price{Amount: &amount, Currency: new("USD")} }

func outcome(h fact.Head) *payment.Fact { return &payment.Fact{Head: h, Price: usd("100")} }

func paid() *payment.Fact {
	return &payment.Fact{Head: ft.Final(1, payment.Succeeded), Price: usd("100"), PaidAt: ft.Second(1)}
}

func refund(second int, id string, status fact.Status, amount money.Amount) *payment.Fact {
	return &payment.Fact{Head: ft.Says(second, ""), Refunds: []payment.Refund{{ID: id, Status: status, Amount: amount}}}
}

func total(second int, amount money.Amount) *payment.Fact {
	return &payment.Fact{Head: ft.Says(second, ""), RefundedTotal: amount, RefundedAt: ft.Second(second)}
}

func dispute(second int, id string, status payment.DisputeStatus) *payment.Fact {
	return &payment.Fact{Head: ft.Says(second, ""), Disputes: []payment.Dispute{{ID: id, Status: status}}}
}

func TestOutcome(t *testing.T) {
	declined := &payment.Fact{Head: ft.Says(0, payment.Failed), Failure: payment.Declined}
	unknown := func() *payment.Fact {
		return outcome(fact.Head{At: ft.Second(2), ProviderStatus: "on_hold", UnknownStatus: true})
	}
	ft.Run(t, cases{
		{Name: "a retry pays", Given: facts{declined, paid()}, Then: `{"status":"succeeded","failure":null,"amount":"100.00","version":2,"flags":[]}`},
		{Name: "within a tick success is last", Given: facts{outcome(ft.Says(1, payment.Succeeded)), outcome(ft.Says(1, payment.Failed))}, Then: `{"status":"succeeded","flags":[]}`},
		{Name: "a final status holds", Given: facts{paid(), outcome(ft.Says(2, payment.Failed))}, Then: `{"status":"succeeded","flags":["contradiction"]}`},
		{Name: "a snapshot moves it", Given: facts{paid(), outcome(ft.Says(2, payment.Failed)), outcome(ft.Fetched(3, payment.Failed))}, Then: `{"status":"failed","flags":[]}`},
		{Name: "success never steps back", Given: facts{outcome(ft.Says(1, payment.Succeeded)), outcome(ft.Says(2, payment.Authorized))}, Then: `{"status":"succeeded","flags":[]}`},
		{Name: "a later failure wins where nothing is final", Given: facts{outcome(ft.Says(1, payment.Succeeded)), outcome(ft.Says(2, payment.Failed))}, Then: `{"status":"failed","flags":["reversal"]}`},
		{Name: "a failed attempt contradicts nothing", Given: facts{paid(), {Head: ft.Says(2, payment.Failed), Attempt: true}}, Then: `{"status":"succeeded","flags":[]}`},
		{Name: "an unknown status leaves the known one", Given: facts{outcome(ft.Says(1, payment.Pending)), unknown()}, Then: `{"status":"pending","provider_status":"on_hold","flags":["unknown_status"]}`},
		{Name: "the next known status clears the flag", Given: facts{unknown(), outcome(ft.Says(3, payment.Succeeded))}, Then: `{"status":"succeeded","flags":[]}`},
		{Name: "a settlement implies success", Given: facts{{Head: ft.Says(1, ""), Settled: true}}, Then: `{"status":"succeeded","settled":true,"amount":null,"paid_at":null,"flags":["incomplete"]}`},
		{Name: "one id with two contents", Given: facts{
			outcome(fact.Head{EventID: "e", At: ft.Second(1), Status: payment.Failed}), outcome(fact.Head{EventID: "e", At: ft.Second(1), Status: payment.Succeeded}),
		}, Then: `{"status":"succeeded","version":2,"flags":["conflicting_duplicate"]}`},
	})
}

func TestRefunds(t *testing.T) {
	ft.Run(t, cases{
		{Name: "one refund told twice counts once", Given: facts{paid(), refund(2, "a", payment.Succeeded, "30"), refund(3, "a", payment.Succeeded, "30"), total(3, "30")},
			Then: `{"status":"partially_refunded","refunded_amount":"30.00"}`},
		{Name: "two refunds make it whole", Given: facts{paid(), refund(2, "a", payment.Succeeded, "30"), refund(3, "b", payment.Succeeded, "70")},
			Then: `{"status":"refunded","refunded_amount":"100.00"}`},
		{Name: "the total knows of one we missed", Given: facts{paid(), refund(2, "a", payment.Succeeded, "30"), total(3, "50")}, Then: `{"refunded_amount":"50.00"}`},
		{Name: "a failed refund leaves the total", Given: facts{paid(), refund(2, "a", payment.Succeeded, "100"), total(2, "100"), refund(9, "a", payment.Failed, "100")},
			Then: `{"status":"succeeded","refunded_amount":"0.00"}`},
		{Name: "a pending refund is none yet", Given: facts{paid(), refund(2, "a", payment.Pending, "30")}, Then: `{"status":"succeeded"}`},
		{Name: "a full refund with no amount", Given: facts{paid(), {Head: ft.Says(2, ""), RefundExtent: payment.Fully}}, Then: `{"status":"refunded","refunded_amount":"100.00"}`},
		{Name: "a refund implies the payment", Given: facts{refund(2, "a", payment.Succeeded, "30")}, Then: `{"status":"partially_refunded","flags":["incomplete"]}`},
		{Name: "releasing a hold is no refund", Given: facts{outcome(ft.Says(1, payment.Authorized)), refund(2, "a", payment.Succeeded, "100"), outcome(ft.Final(3, payment.Canceled))},
			Then: `{"status":"canceled","refunded_amount":null,"flags":[]}`},
	})
}

func TestDisputes(t *testing.T) {
	ft.Run(t, cases{
		{Name: "open outranks a partial refund", Given: facts{paid(), total(2, "30"), dispute(3, "a", payment.Open)}, Then: `{"status":"disputed","refunded_amount":"30.00"}`},
		{Name: "a full refund outranks it", Given: facts{paid(), dispute(2, "a", payment.Open), total(3, "100")}, Then: `{"status":"refunded","dispute":"open"}`},
		{Name: "one lost of two", Given: facts{paid(), dispute(2, "a", payment.Lost), dispute(3, "b", payment.Won)}, Then: `{"status":"charged_back","dispute":"lost"}`},
		{Name: "a late win", Given: facts{paid(), dispute(2, "a", payment.Lost), dispute(3, "a", payment.Won)}, Then: `{"status":"succeeded","dispute":"won"}`},
	})
}

func TestLinesAreDatedByWhenMoneyMoved(t *testing.T) {
	got := ft.Fold(t, "p", paid(), refund(5, "a", payment.Succeeded, "30"), total(9, "45"), dispute(20, "d", payment.Open)).Common().Lines
	want := []fact.Line{
		{Measure: fact.Gross, At: ft.Second(1), Amount: "100", Currency: "USD"},
		{Measure: fact.Refunded, At: ft.Second(5), Amount: "30", Currency: "USD", Part: "a"},
		{Measure: fact.Refunded, At: ft.Second(9), Amount: "15", Currency: "USD"},
		{Measure: fact.Disputed, At: ft.Second(20), Amount: "55", Currency: "USD", Part: "d"},
	}
	if !slices.Equal(got, want) {
		t.Errorf("lines = %+v, want %+v", got, want)
	}
}

package stripe_test

import (
	"reflect"
	"testing"

	"github.com/paystate/paystate/domain/fact"
	"github.com/paystate/paystate/domain/foldtest"
)

var (
	paid = hook(10, "payment_intent.succeeded", intent(`"status":"succeeded"`))
	held = hook(5, "charge.succeeded", charge(`"captured":false,"amount_captured":0`))
)

func TestOutcomes(t *testing.T) {
	failed := func(fault string) told {
		return hook(5, "payment_intent.payment_failed", intent(`"status":"requires_payment_method","last_payment_error":`+fault))
	}
	run(t, fact.Payments, "pi_1", []history{
		{"a new intent is pending", []told{hook(0, "payment_intent.created", intent(`"status":"requires_payment_method","last_payment_error":null`))},
			`{"status":"pending","amount":"50.00","currency":"USD","customer_id":"cus_1","paid_at":null}`},
		{"a decline", []told{failed(`{"type":"card_error","code":"card_declined"}`)}, `{"status":"failed","failure":"declined"}`},
		{"a fault", []told{failed(`{"type":"card_error","code":"processing_error"}`)}, `{"status":"failed","failure":"technical"}`},
		{"a failure with no cause", []told{failed(`null`)}, `{"status":"failed","failure":null,"provider_status":"requires_payment_method"}`},
		{"a fetched intent shows its failure", []told{fetched(9, "payment_intent", intent(`"status":"requires_payment_method","last_payment_error":{"type":"api_error"}`))},
			`{"status":"failed","failure":"technical"}`},
		{"a retry pays", []told{failed(`{"code":"card_declined"}`), paid}, `{"status":"succeeded","failure":null,"paid_at":"2026-01-01T00:00:10Z","flags":[]}`},
		{"a late failed charge contradicts nothing", []told{paid, hook(20, "charge.failed", charge(`"status":"failed","captured":false,"amount":9900`))},
			`{"status":"succeeded","amount":"50.00","flags":[]}`},
		{"a late failed intent does", []told{paid, hook(20, "payment_intent.payment_failed", intent(`"status":"requires_payment_method"`))},
			`{"status":"succeeded","flags":["contradiction"]}`},
		{"a canceled intent is final", []told{hook(5, "payment_intent.canceled", intent(`"status":"canceled"`)), hook(6, "payment_intent.processing", intent(`"status":"processing"`))},
			`{"status":"canceled","flags":["contradiction"]}`},
		{"a fetched old attempt says nothing of the outcome", []told{
			fetched(8, "payment_intent", intent(`"status":"processing"`)), fetched(9, "charge", charge(`"status":"failed","captured":false,"amount":9900`)),
		}, `{"status":"pending","provider_status":"processing","amount":"50.00"}`},
		{"an unknown status is kept", []told{hook(0, "payment_intent.processing", intent(`"status":"processing"`)), hook(1, "payment_intent.frozen", intent(`"status":"frozen"`))},
			`{"status":"pending","provider_status":"frozen","flags":["unknown_status"]}`},
		{"a charge does not clear what its intent said", []told{
			hook(10, "payment_intent.succeeded", intent(`"status":"succeeded","receipt_email":"a@example.com","metadata":{"order":"o1"}`)),
			hook(20, "charge.updated", charge(`"customer":null,"receipt_email":null,"billing_details":{"email":null},"metadata":{}`)),
		}, `{"customer_id":"cus_1","email":"a@example.com","metadata":{"order":"o1"},"reference":"o1","paid_at":"2026-01-01T00:00:10Z"}`},
		{"links may be expanded", []told{fetched(90, "payment_intent", intent(`"status":"succeeded","customer":{"id":"cus_2","email":"b@example.com"},`+
			`"invoice":{"id":"in_1","subscription":{"id":"sub_1"}},"latest_charge":`+charge(`"amount_refunded":1200`)))},
			`{"status":"partially_refunded","refunded_amount":"12.00","customer_id":"cus_2","email":"b@example.com","subscription_id":"sub_1","paid_at":"2026-01-01T00:00:05Z"}`},
		{"an old intent lists its charges", []told{fetched(90, "payment_intent", intent(`"status":"succeeded","charges":{"data":[`+
			charge(`"amount_refunded":5000,"refunded":true`)+`,`+charge(`"status":"failed","captured":false`)+`]}`))}, `{"status":"refunded"}`},
	})
}

func TestAChargeWithNoIntentIsThePayment(t *testing.T) {
	const alone = `"payment_intent":null`
	run(t, fact.Payments, "ch_1", []history{
		{"refunded", []told{hook(5, "charge.succeeded", charge(alone)), hook(60, "charge.refund.updated", refund(alone+`,"amount":1000`))},
			`{"status":"partially_refunded","amount":"50.00","refunded_amount":"10.00"}`},
		{"fetched as failed", []told{fetched(9, "charge", charge(alone+`,"status":"failed","captured":false,"failure_code":"expired_card"`))},
			`{"status":"failed","failure":"declined"}`},
		{"expired", []told{hook(5, "charge.succeeded", charge(alone+`,"captured":false`)), hook(99, "charge.expired", charge(alone+`,"captured":false`))},
			`{"status":"canceled"}`},
	})
}

func TestHolds(t *testing.T) {
	captured := func(refunded string) string { return charge(`"amount_captured":3000,"amount_refunded":` + refunded) }
	release := hook(60, "refund.created", refund(`"amount":2000`))
	run(t, fact.Payments, "pi_1", []history{
		{"a hold is no payment", []told{held}, `{"status":"authorized","paid_at":null,"refunded_amount":null}`},
		{"it is paid when captured", []told{held, hook(60, "charge.captured", charge(`"amount_captured":5000`)), hook(70, "charge.updated", charge(`"captured":false`))},
			`{"status":"succeeded","paid_at":"2026-01-01T00:01:00Z","flags":[]}`},
		{"releasing it is no refund", []told{
			held, hook(59, "refund.created", refund(`"amount":5000`)), hook(60, "charge.refunded", charge(`"captured":false,"amount_refunded":5000,"refunded":true`)),
		}, `{"status":"canceled","refunded_amount":null,"flags":[]}`},
		{"nor is its expiry", []told{held, hook(60, "refund.created", refund(`"amount":5000,"reason":"expired_uncaptured_charge"`))},
			`{"status":"canceled","refunded_amount":null}`},
		{"the intent's amount is what was received", []told{held, hook(60, "payment_intent.succeeded", intent(`"status":"succeeded","amount_received":3000`))},
			`{"amount":"30.00"}`},
		{"nor is the rest of a partial capture", []told{held, hook(60, "charge.captured", captured("2000")), release},
			`{"status":"succeeded","amount":"30.00","refunded_amount":"0.00"}`},
		{"which a real refund adds to", []told{
			hook(60, "charge.captured", captured("2000")), release, hook(90, "charge.refunded", captured("2500")), hook(90, "refund.created", refund(`"id":"re_2","amount":500`)),
		}, `{"status":"partially_refunded","refunded_amount":"5.00"}`},
		{"up to all that was captured", []told{hook(90, "charge.refunded", captured(`5000,"refunded":true`))}, `{"status":"refunded","refunded_amount":"30.00"}`},
		{"newer versions do not count the rest", []told{hook(50, "charge.captured", captured("0")).in(basil), hook(60, "charge.refunded", captured("2000")).in(basil), release.in(basil)},
			`{"status":"partially_refunded","refunded_amount":"20.00"}`},
		{"a snapshot is taken to count it when that is all", []told{fetched(90, "charge", captured("2000"))}, `{"status":"succeeded","refunded_amount":"0.00"}`},
		{"and otherwise not", []told{fetched(90, "charge", captured("2500"))}, `{"refunded_amount":"25.00"}`},
	})
}

func TestRefundsAndDisputes(t *testing.T) {
	disputed := func(second int, status string) told {
		return hook(second, "charge.dispute.updated", dispute(`"status":"`+status+`"`))
	}
	run(t, fact.Payments, "pi_1", []history{
		{"a pending refund counts only in the charge's total", []told{paid, hook(60, "refund.created", refund(`"amount":1000,"status":"requires_action"`))},
			`{"status":"succeeded"}`},
		{"a canceled refund leaves that total", []told{
			paid, hook(60, "charge.refunded", charge(`"amount_refunded":1000`)), hook(90, "refund.updated", refund(`"amount":1000,"status":"canceled"`)),
		}, `{"status":"succeeded","refunded_amount":"0.00"}`},
		{"a charge's list of refunds is the same money", []told{
			hook(60, "charge.refunded", charge(`"amount_refunded":1000,"refunds":{"data":[`+refund(`"amount":1000`)+`]}`)), hook(60, "refund.created", refund(`"amount":1000`)),
		}, `{"refunded_amount":"10.00"}`},
		{"a refund's own metadata is not the payment's", []told{paid, hook(60, "refund.created", refund(`"amount":5000,"metadata":{"order":"x"}`))},
			`{"status":"refunded","provider_status":"succeeded","metadata":null,"reference":null}`},
		{"the intent is found through an expanded charge", []told{paid, fetched(90, "refund", refund(`"amount":100,"payment_intent":null,"charge":`+charge(`"paid":true`)))},
			`{"refunded_amount":"1.00"}`},
		{"an unknown refund status", []told{paid, hook(60, "refund.updated", refund(`"amount":100,"status":"parked"`))},
			`{"status":"succeeded","provider_status":"parked","flags":["unknown_status"]}`},
		{"gives way to a known one", []told{paid, hook(60, "refund.updated", refund(`"amount":100,"status":"parked"`)), hook(70, "refund.updated", refund(`"amount":100`))},
			`{"status":"partially_refunded","provider_status":"succeeded","flags":[]}`},
		{"an inquiry is open", []told{paid, disputed(60, "warning_needs_response")}, `{"status":"disputed","dispute":"open"}`},
		{"and won when it is closed", []told{paid, disputed(60, "warning_needs_response"), disputed(60, "warning_closed")}, `{"status":"succeeded","dispute":"won"}`},
		{"a lost dispute can be won late", []told{paid, disputed(60, "lost"), disputed(90, "won")}, `{"status":"succeeded","dispute":"won"}`},
		{"an unknown dispute status leaves the known", []told{paid, disputed(60, "lost"), disputed(90, "appealed")}, `{"dispute":"lost","flags":["unknown_status"]}`},
		{"until a known one comes", []told{paid, disputed(60, "appealed"), disputed(90, "won")}, `{"dispute":"won","flags":[]}`},
	})
}

func TestMoneyIsDatedByWhenItMoved(t *testing.T) {
	got := viewOf(t,
		fetched(900, "charge", charge(`"amount_refunded":1000`)), fetched(901, "refund", refund(`"amount":1000`)),
		fetched(902, "dispute", dispute(`"amount":4000,"status":"lost","created":1767225700`))).Common().Lines
	want := []fact.Line{
		{Measure: fact.Gross, At: foldtest.Second(5), Amount: "50", Currency: "USD"},
		{Measure: fact.Refunded, At: foldtest.Second(60), Amount: "10", Currency: "USD", Part: "re_1"},
		{Measure: fact.Disputed, At: foldtest.Second(100), Amount: "40", Currency: "USD", Part: "dp_1"},
	}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("lines = %v, want %v", got, want)
	}
}

func TestCurrencies(t *testing.T) {
	var histories []history
	for code, amount := range map[string]string{
		"eur": "123.00", "huf": "123.00", "twd": "123.00", "jpy": "12300", "clp": "12300", "kwd": "12.300", "tnd": "12.300",
		"isk": "123", "ugx": "123", "mga": "12300.00",
	} {
		given := hook(10, "payment_intent.succeeded", intent(`"status":"succeeded","amount":12300,"currency":"`+code+`"`))
		histories = append(histories, history{code, []told{given}, `{"amount":"` + amount + `"}`})
	}
	run(t, fact.Payments, "pi_1", histories)
}

package neutral_test

import (
	"strings"
	"testing"
	"time"

	"github.com/paystate/paystate/domain/fact"
	"github.com/paystate/paystate/eventlog"
	"github.com/paystate/paystate/internal/provider/neutral"
	pt "github.com/paystate/paystate/internal/provider/providertest"
)

func TestStories(t *testing.T) { pt.Tell(t, neutral.Translate, stories) }
func FuzzBodies(f *testing.F)  { pt.FuzzBodies(f, neutral.Translate, nil, stories) }

// same is a snapshot whose resource shows exactly the fields it was given.
func same(kind fact.Kind, fields string) pt.Story {
	return reads(kind, fields, fields)
}

func reads(kind fact.Kind, fields, then string) pt.Story {
	return pt.Story{
		Name:  string(kind),
		Given: []eventlog.Record{pt.Snapshot(1, "state."+string(kind), `{"id":"1",`+fields+`}`)},
		Then:  map[string]string{string(kind) + "/1": "{" + then + "}"},
	}
}

const order = `"status":"completed","amount":"7.00","currency":"CNY","asset_amount":"1.000001","asset":"USDT","fx_rate":"7.1","order_no":"N1",
	"action_due_at":"2026-01-01T00:00:00Z","payment_due_at":"2026-01-02T00:00:00Z","completed_at":"2026-01-03T00:00:00Z","reason":"ok"`

var stories = []pt.Story{
	same(fact.Payments, `"status":"partially_refunded","provider_status":"PART","amount":"30.00","currency":"USD","refunded_amount":"1.50","dispute":"won",
		"settled":true,"paid_at":"2026-01-01T00:00:00Z","subscription_id":"s1","product_ids":["a","b"],"customer_id":"c1","reference":"o1",
		"email":"PRIVATE@example.com","user_id":"PRIVATE","metadata":{"k":"PRIVATE"}`),
	same(fact.Payments, `"status":"failed","failure":"declined"`),
	same(fact.Payments, `"status":"disputed"`),
	same(fact.Payments, `"status":"charged_back"`),
	reads(fact.Payments, `"status":"Refunded","amount":30,"currency":"usd"`, `"status":"refunded","refunded_amount":"30.00","currency":"USD","paid_at":null`),
	same(fact.Subscriptions, `"status":"past_due","product_ids":["a"],"cycle":3,"total_cycles":12,"period_end":"2026-04-01T00:00:00Z","cancel_at_period_end":true,
		"renewal_attempt":2,"next_renewal_attempt_at":"2026-04-02T00:00:00Z","last_decline_category":"soft"`),
	reads(fact.Subscriptions, `"status":"active","product_ids":"b, a","cycle":"3","total_cycles":"","cancel_at_period_end":"TRUE","metadata":"{\"user\":\"PRIVATE\"}"`,
		`"product_ids":["a","b"],"cycle":3,"total_cycles":null,"cancel_at_period_end":true,"user_id":"PRIVATE"`),
	reads(fact.Subscriptions, `"product_ids":"[\"b\",\"a\"]","version":9,"flags":["reversal"]`, `"product_ids":["a","b"],"version":1,"flags":[]`),
	same(fact.Payouts, order),
	same(fact.Orders, order),
	same(fact.Invoices, `"status":"paid","subscription_id":"s1","payment_id":"p1","amount":"5.00","currency":"EUR"`),
	same(fact.Checkouts, `"status":"complete","subscription_id":"s1","payment_id":"p1","amount":"5.00","currency":"EUR"`),
	same(fact.Customers, `"email":"PRIVATE@example.com","deleted":true`),
	same(fact.PaymentMethods, `"status":"detached","customer_id":"c1"`),
}

func TestRecord(t *testing.T) {
	for _, story := range stories {
		if record, err := neutral.Record("shop", "suby", fact.Kind(story.Name), pt.Epoch, story.Given[0].Body); err != nil || !neutral.Is(record) {
			t.Errorf("%s: %v", story.Given[0].Body, err)
		}
	}
	for body, want := range map[string]string{
		`[]`:                               "not a JSON object",
		`{"status":"succeeded"}`:           "the payment has no id",
		`{"id":"1","status":"PRIVATE"}`:    "the field status is not one of pending, failed,",
		`{"id":"1","amount":"-5"}`:         "the field amount is not a decimal amount",
		`{"id":"1","paid_at":"3/1/26"}`:    "the field paid_at is not a time",
		`{"id":"1","ammount":"5"}`:         `payments have no field "ammount"; use source,`,
		`{"id":"1","metadata":"PRIVATE"}`:  "the field metadata is not a JSON object",
		`{"id":"1","email":["PRIVATE"]}`:   "the field email is not text",
		`{"id":"1","product_ids":"[a,b]"}`: "the field product_ids is not a list",
	} {
		_, err := neutral.Record("shop", "suby", fact.Payments, pt.Epoch, []byte(body))
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), pt.Private) {
			t.Errorf("%s: error %v, want %q", body, err, want)
		}
	}
	if _, err := neutral.Record("shop", "suby", fact.Payments, time.Time{}, []byte(`{"id":"1"}`)); err == nil {
		t.Error("a snapshot with no time is accepted")
	}
}

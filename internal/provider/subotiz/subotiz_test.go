package subotiz_test

import (
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/paystate/paystate/domain/fact"
	"github.com/paystate/paystate/domain/resource"
	"github.com/paystate/paystate/eventlog"
	pt "github.com/paystate/paystate/internal/provider/providertest"
	"github.com/paystate/paystate/internal/provider/subotiz"
)

var adapter subotiz.Provider

var suite = pt.Suite{
	Provider: adapter,
	Vector: http.Header{ // the prefix is 1772323200000
		"X-Timestamp": {"1772323200000"},
		"X-Signature": {"f68a857b00f3a99b1be0f7012297c52ba4aad53b9fff7497aebeb2768fc827d9"},
	},
	Type: "v2.trades.succeeded", Status: "succeeded",
	Body: func(e pt.Event) string {
		return fmt.Sprintf(`{"id":%q,"type":%q,"created":%q,"data":{"trade_id":"1","amount":"30","currency":"usd","trade_status":%q,
			"payment_token":"PRIVATE","return_url":"https://shop.example/PRIVATE","metadata":{"user":"PRIVATE"}}}`,
			e.ID, e.Type, e.At.Format(time.RFC3339), e.Status)
	},
}

func TestConformance(t *testing.T) { pt.Run(t, suite) }
func TestStories(t *testing.T)     { pt.Tell(t, adapter.Translate, stories) }
func FuzzVerify(f *testing.F)      { pt.FuzzVerify(f, suite) }
func FuzzBodies(f *testing.F)      { pt.FuzzBodies(f, adapter.Translate, adapter.Envelope, stories) }

type (
	given = []eventlog.Record
	then  = map[string]string
)

func hook(second int, eventType, data string) eventlog.Record {
	return pt.Webhook(fmt.Sprintf(`{"id":"%d","type":"v2.%s","created":%q,"data":{%s}}`,
		second, eventType, pt.Second(second).Format(time.RFC3339), data))
}

const (
	trade   = `"trade_id":"1","amount":"30","currency":"USD","customer_id":"c1",`
	bill    = `"id":"5","subscription_id":"9","trade_id":"1","customer_id":"c1","amount":"30","currency":"USD",`
	renewal = bill + `"invoice_type":"renewal","cycle_index":"2","cycle_end":"2026-05-01T00:00:00Z",`
	credit  = `"subscription_id":"9","trade_id":"1","currency":"USD","invoice_type":"refund","original_invoice_id":"5","status":"refunded",`
	plan    = `"id":"9","price_id":"700","cycle_index":"1","current_period_end":"2026-04-01T00:00:00Z",`
)

var (
	paid    = hook(1, "trades.succeeded", trade+`"trade_status":"succeeded","total_refunded_amount":"0.00"`)
	billed  = hook(2, "invoice.paid", renewal+`"status":"success"`)
	started = hook(0, "subscription.first", plan+`"status":"active","total_cycles":"0"`)
)

var stories = []pt.Story{
	{Name: "a trade states its time of payment, and metadata names the user, order and product",
		Given: given{hook(9, "trades.succeeded", trade+`"trade_status":"succeeded","paid_at":"2026-03-01T08:00:03+08:00","order_id":"o1",
			"metadata":{"user":"PRIVATE","order":"A-1","plan":"gold","seats":3}`)},
		Then: then{"payments/1": `{"paid_at":"2026-03-01T00:00:03Z","user_id":"PRIVATE","reference":"A-1","product_ids":["gold"],
			"metadata":{"user":"PRIVATE","order":"A-1","plan":"gold","seats":"3"},"amount":"30.00","flags":[]}`}},
	{Name: "a failed trade that awaits another card is failed",
		Given: given{hook(1, "trades.payment_failed", trade+`"trade_status":"requires_payment_method","paid_at":""`)},
		Then:  then{"payments/1": `{"status":"failed","provider_status":"requires_payment_method","paid_at":null}`}},
	{Name: "only a snapshot tells that a trade was closed",
		Given: given{hook(1, "trades.created", trade+`"trade_status":"processing"`), pt.Snapshot(9, subotiz.TradeObject, `{`+trade+`"trade_status":"closed"}`)},
		Then:  then{"payments/1": `{"status":"canceled","version":2}`}},
	{Name: "a snapshot states a total that includes a known refund",
		Given: given{paid, pt.Snapshot(5, subotiz.RefundObject, `{"refund_id":"r1","trade_id":"1","refund_amount":"4","refund_status":"succeeded"}`),
			pt.Snapshot(9, subotiz.TradeObject, `{`+trade+`"trade_status":"succeeded","refund_status":"partially_refunded","total_refunded_amount":"10"}`)},
		Then: then{"payments/1": `{"status":"partially_refunded","refunded_amount":"10.00","provider_status":"succeeded"}`}},
	{Name: "a refund and its invoice are one refund",
		Given: given{paid, billed, hook(3, "invoice.refunded", credit+`"id":"6","amount":"-10","refund_id":"12345678901234567890123456"`),
			hook(4, "refunds.succeeded", `"refund_id":12345678901234567890123456,"trade_id":"1","refund_amount":"10.00","refund_status":"succeeded","metadata":{"by":"PRIVATE"}`)},
		Then: then{
			"payments/1": `{"status":"partially_refunded","amount":"30.00","refunded_amount":"10.00","subscription_id":"9","metadata":null}`,
			"invoices/5": `{"status":"partially_refunded","amount":"30.00"}`, "invoices/6": `{"status":"refunded","amount":"10.00"}`,
			"subscriptions/9": `{"version":1}`,
		}},
	{Name: "two refund invoices refund all of the original",
		Given: given{billed, hook(3, "invoice.refunded", credit+`"id":"6","amount":"10","refund_id":"r1"`), hook(4, "invoice.refunded", credit+`"id":"7","amount":"20","refund_id":"r2"`)},
		Then:  then{"payments/1": `{"status":"refunded","amount":"30.00","refunded_amount":"30.00"}`, "invoices/5": `{"status":"refunded"}`}},
	{Name: "a refund invoice that names no refund is not counted twice",
		Given: given{paid, hook(3, "invoice.refunded", credit+`"id":"6","amount":"10"`),
			hook(4, "refunds.succeeded", `"refund_id":"r1","trade_id":"1","refund_amount":"10","refund_status":"succeeded"`)},
		Then: then{"payments/1": `{"status":"partially_refunded","refunded_amount":"10.00"}`}},
	{Name: "an invoice that is itself partly refunded does not name the refund's amount",
		Given: given{paid, hook(3, "invoice.refunded", renewal+`"status":"partially_refunded","refund_id":"r1"`)},
		Then:  then{"payments/1": `{"status":"partially_refunded","refunded_amount":null}`, "subscriptions/9": ""}},
	{Name: "an invoice that is itself refunded refunds its trade",
		Given: given{paid, hook(3, "invoice.refunded", renewal+`"status":"success"`)},
		Then:  then{"payments/1": `{"status":"refunded","refunded_amount":"30.00"}`, "invoices/5": `{"status":"refunded"}`}},
	{Name: "a failed invoice renews nothing",
		Given: given{started, hook(3, "invoice.payment_failed", renewal+`"status":"open"`)},
		Then: then{"invoices/5": `{"status":"failed"}`, "subscriptions/9": `{"cycle":1,"total_cycles":null}`,
			"payments/1": `{"status":"failed","amount":"30.00","flags":[]}`}},
	{Name: "a trial's invoice makes nothing active",
		Given: given{hook(1, "invoice.paid", `"id":5,"subscription_id":9,"trade_id":"","amount":"0","status":"success","invoice_type":"trail","cycle_index":0`)},
		Then:  then{"invoices/5": `{"status":"paid","amount":"0.00","payment_id":null,"subscription_id":"9"}`, "subscriptions/9": ""}},
	{Name: "an invoice of no subscription",
		Given: given{hook(1, "invoice.paid", `"id":5,"subscription_id":0,"status":"success","invoice_type":"initial"`)},
		Then:  then{"invoices/5": `{"subscription_id":null}`, "subscriptions/0": ""}},
	{Name: "a paid invoice revives no paused subscription",
		Given: given{hook(1, "subscription.paused", plan+`"status":"paused"`), billed},
		Then:  then{"subscriptions/9": `{"status":"paused","cycle":2}`}},
	{Name: "fetching an old paid invoice ends no dunning",
		Given: given{hook(1, "subscription.past_due", plan+`"status":"past_due"`),
			pt.Snapshot(9, subotiz.InvoiceObject, `{`+bill+`"invoice_type":"initial","cycle_index":1,"status":"success"}`)},
		Then: then{"subscriptions/9": `{"status":"past_due"}`}},
	{Name: "a revoked cancellation, then a new price",
		Given: given{started, hook(1, "subscription.cancellation_requested", plan+`"status":"active"`), hook(2, "subscription.cancellation_revoked", plan+`"status":"active"`),
			hook(3, "subscription.price_changed", `"id":"9","price_id":"701","next_price_info":{"price_id":"702"}`)},
		Then: then{"subscriptions/9": `{"status":"active","cancel_at_period_end":false,"product_ids":["701"],"flags":[]}`}},
	{Name: "a snapshot tells of a scheduled cancellation",
		Given: given{started, pt.Snapshot(9, subotiz.SubscriptionObject, `{`+plan+`"status":"active","expected_cancel_at":"2026-04-01T00:00:00Z"}`)},
		Then:  then{"subscriptions/9": `{"cancel_at_period_end":true}`}},
	{Name: "a canceled subscription stays canceled",
		Given: given{hook(1, "subscription.canceled", `"id":"9"`), hook(2, "subscription.resumed", plan+`"status":"active"`)},
		Then:  then{"subscriptions/9": `{"status":"canceled","flags":["contradiction"]}`}},
	{Name: "the rarer types are read",
		Given: given{hook(1, "subscription.trial_period_expiring", `"id":"9"`), hook(2, "subscription.price_change_revoked", `"id":"9"`),
			hook(3, "subscription.fixed_term_updated", `"id":"9","total_cycles":12`)},
		Then: then{"subscriptions/9": `{"status":"trialing","total_cycles":12,"version":3}`}},
	{Name: "an amount that is none", Given: given{hook(1, "trades.succeeded", `"trade_id":"1","amount":"30,00"`)},
		Refused: "the field amount is not a decimal amount of zero or more, such as 30.00"},
	{Name: "a refund with no id", Given: given{hook(1, "refunds.succeeded", `"trade_id":"1"`)}, Refused: "the refund has no id"},
	{Name: "a refund of no trade", Given: given{hook(1, "refunds.succeeded", `"refund_id":"1"`)}, Refused: "the payment has no id"},
}

func TestBothVersionsGiveOneFact(t *testing.T) {
	digest := func(body string) uint64 {
		event := adapter.Translate(pt.Webhook(body), pt.Source)
		if event.Verdict != fact.Applied || event.ID != "18446744073709551615" {
			t.Fatalf("event = %+v", event)
		}
		return resource.Digest(event.Facts[0])
	}
	v1 := digest(`{"id":18446744073709551615,"type":"invoice.paid","created":"2026-03-01T00:00:00Z",
		"data":{"id":572677251968024511,"cycle_index":2,"amount":"30"}}`)
	v2 := digest(`{"id":"18446744073709551615","type":"v2.invoice.paid","created":"2026-03-01T00:00:00Z",
		"data":{"id":"572677251968024511","cycle_index":"2","amount":"30.00"}}`)
	if v1 != v2 {
		t.Error("the digests differ")
	}
}

func BenchmarkTranslate(b *testing.B) {
	b.ReportAllocs()
	for b.Loop() {
		adapter.Translate(billed, pt.Source)
	}
}

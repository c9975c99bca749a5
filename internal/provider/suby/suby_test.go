package suby_test

import (
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/paystate/paystate/eventlog"
	pt "github.com/paystate/paystate/internal/provider/providertest"
	"github.com/paystate/paystate/internal/provider/suby"
)

var adapter suby.Provider

var suite = pt.Suite{
	Provider: adapter,
	Vector: http.Header{ // the prefix is 1772323200
		"X-Webhook-Timestamp": {"1772323200"},
		"X-Webhook-Signature": {"v1=e3943dfcd3ae3010f4443b435f2e015a400a961655f0d52aea36c200588c6bc2"},
	},
	Expires: true, HasMode: true,
	Type: "subscription.renewed", Status: "active",
	Body: func(e pt.Event) string {
		return fmt.Sprintf(`{"id":%q,"type":%q,"createdAt":%q,"livemode":%t,"data":{"object":"subscription","id":"sub_1","status":%q,
			"customer":{"id":"cus_1","email":"PRIVATE@example.com","firstName":"PRIVATE","billingAddress":{"line1":"PRIVATE"}}}}`,
			e.ID, e.Type, e.At.Format(time.RFC3339), e.Live, e.Status)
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
	return pt.Webhook(fmt.Sprintf(`{"id":"evt_%d","type":%q,"createdAt":%q,"livemode":true,"data":{%s}}`,
		second, eventType, pt.Second(second).Format(time.RFC3339), data))
}

const (
	pay     = `"object":"payment","id":"pay_1"`
	session = `"object":"checkout","id":"cs_1","status":"completed","payment_id":"pay_1","customer_id":"cus_1"`
)

var paid = hook(1, "payment.succeeded", pay+`,"status":"completed"`)

func dispute(second int, action, id string) eventlog.Record {
	return hook(second, "dispute."+action, `"object":"dispute","payment_id":"pay_1","id":"`+id+`"`)
}

var stories = []pt.Story{
	{Name: "the API fills in the amount, and a later webhook keeps it",
		Given: given{paid, pt.Snapshot(5, suby.PaymentObject, `{"id":"pay_1","status":"COMPLETED","grossAmountCents":1999,"priceCents":"1500","currency":"eur",
			"customerId":"cus_1","subscriptionId":null,"productId":"pro_1","refundedAmountCents":null}`),
			hook(9, "payment.settled", pay+`,"status":"settled","gross_amount_cents":null,"currency":null`)},
		Then: then{"payments/pay_1": `{"status":"succeeded","amount":"19.99","currency":"EUR","customer_id":"cus_1","product_ids":["pro_1"],
			"settled":true,"paid_at":"2026-03-01T00:00:01Z","refunded_amount":null,"flags":[]}`}},
	{Name: "minor units follow the currency",
		Given: given{hook(1, "payment.partially_refunded", pay+`,"price_cents":"1500","refunded_amount_cents":500,"currency":"JPY"`)},
		Then:  then{"payments/pay_1": `{"status":"partially_refunded","amount":"1500","refunded_amount":"500","paid_at":null}`}},
	{Name: "an amount of no known unit or shape is unknown",
		Given: given{hook(1, "payment.succeeded", pay+`,"amount":1999,"price_cents":{"value":1}`)},
		Then:  then{"payments/pay_1": `{"status":"succeeded","amount":null,"flags":["incomplete"]}`}},
	{Name: "a full refund that names no amount refunds it all",
		Given: given{hook(1, "payment.succeeded", pay+`,"gross_amount_cents":1000`), hook(2, "payment.refunded", pay+`,"status":"completed"`)},
		Then:  then{"payments/pay_1": `{"status":"refunded","refunded_amount":"10.00"}`}},
	{Name: "crypto is paid once confirmed, though it is still being bridged",
		Given: given{hook(1, "payment.succeeded", pay+`,"status":"bridging"`)},
		Then:  then{"payments/pay_1": `{"status":"succeeded","provider_status":"bridging"}`}},
	{Name: "a chargeback told in both vocabularies is won",
		Given: given{paid, hook(2, "payment.chargeback", pay), dispute(3, "opened", "dp_1"), dispute(4, "won", "dp_1")},
		Then:  then{"payments/pay_1": `{"status":"succeeded","dispute":"won"}`}},
	{Name: "whichever is told first",
		Given: given{paid, dispute(2, "opened", "dp_1"), hook(3, "payment.chargeback", pay), dispute(4, "won", "dp_1")},
		Then:  then{"payments/pay_1": `{"dispute":"won"}`}},
	{Name: "a second chargeback is open after the first is won",
		Given: given{dispute(2, "opened", "dp_1"), dispute(3, "won", "dp_1"), hook(4, "payment.chargeback", pay)},
		Then:  then{"payments/pay_1": `{"status":"disputed"}`}},
	{Name: "one of two disputes is lost",
		Given: given{dispute(2, "lost", "dp_1"), dispute(3, "won", "dp_2")},
		Then:  then{"payments/pay_1": `{"status":"charged_back"}`}},
	{Name: "a checkout by card holds the money and lends its metadata",
		Given: given{hook(1, "checkout.succeeded", session+`,"rail":"card","email":"PRIVATE@example.com","metadata":{"user":"PRIVATE"}`)},
		Then: then{"checkouts/cs_1": `{"status":"complete","payment_id":"pay_1"}`,
			"payments/pay_1": `{"status":"authorized","customer_id":"cus_1","email":"PRIVATE@example.com","user_id":"PRIVATE"}`}},
	{Name: "a checkout not known to be by card proves nothing",
		Given: given{hook(1, "checkout.succeeded", session)},
		Then:  then{"payments/pay_1": `{"status":null}`}},
	{Name: "fetching a checkout does not revive its failed payment",
		Given: given{hook(1, "payment.failed", pay), pt.Snapshot(9, suby.CheckoutObject, `{"id":"cs_1","status":"COMPLETED","paymentId":"pay_1","rail":"card"}`)},
		Then:  then{"payments/pay_1": `{"status":"failed","failure":null}`}},
	{Name: "a checkout that carries its payment",
		Given: given{hook(1, "payment.authorized", pay), hook(2, "checkout.succeeded", pay)},
		Then:  then{"payments/pay_1": `{"status":"authorized","version":2}`, "checkouts/pay_1": ""}},
	{Name: "a subscription tells of its customer",
		Given: given{hook(1, "subscription.created", `"id":"sub_1","status":"ACTIVE","current_cycle":1,"total_cycles":12,
			"current_cycle_due_at":"2026-04-01T00:00:00.690Z","customer":{"id":"cus_1","email":"PRIVATE@example.com"}`)},
		Then: then{"subscriptions/sub_1": `{"status":"active","total_cycles":12,"period_end":"2026-04-01T00:00:00.69Z","customer_id":"cus_1"}`,
			"customers/cus_1": `{"email":"PRIVATE@example.com","deleted":false}`}},
	{Name: "the API tells of dunning",
		Given: given{pt.Snapshot(9, suby.SubscriptionObject, `{"id":"sub_1","status":"PAST_DUE","customerId":"cus_1","productId":"pro_1","cancelAtPeriodEnd":false,
			"currentCycleDueAt":"2026-04-01T00:00:00Z","renewalAttempt":2,"nextRenewalAttemptAt":"2026-04-03T00:00:00Z","lastDeclineCategory":"SOFT"}`)},
		Then: then{"subscriptions/sub_1": `{"status":"past_due","product_ids":["pro_1"],"cycle":null,"cancel_at_period_end":false,
			"renewal_attempt":2,"next_renewal_attempt_at":"2026-04-03T00:00:00Z","last_decline_category":"SOFT"}`}},
	{Name: "a trial ends its period",
		Given: given{pt.Snapshot(9, suby.SubscriptionObject, `{"id":"sub_1","status":"TRIALING","currentCycleDueAt":null,"trialEndAt":"2026-03-15T00:00:00Z"}`)},
		Then:  then{"subscriptions/sub_1": `{"status":"trialing","period_end":"2026-03-15T00:00:00Z"}`}},
	{Name: "a customer's null email clears it",
		Given: given{hook(1, "customer.created", `"id":"cus_1","email":"PRIVATE@example.com"`), pt.Snapshot(2, suby.CustomerObject, `{"id":"cus_1","email":null}`)},
		Then:  then{"customers/cus_1": `{"email":null,"version":2}`}},
	{Name: "a payment method's own status is kept and not judged",
		Given: given{hook(1, "payment_method.attached", `"id":"pm_1","status":"usable","customer_id":"cus_1","card":{"last4":"PRIVATE"}`)},
		Then:  then{"payment-methods/pm_1": `{"status":"attached","provider_status":"usable","customer_id":"cus_1","flags":[]}`}},
	{Name: "a payout fails",
		Given: given{hook(1, "payout.failed", `"id":"po_1","amount_cents":50000,"currency":"usd","failure_reason":"account closed"`)},
		Then:  then{"payouts/po_1": `{"status":"failed","amount":"500.00","reason":"account closed"}`}},
	{Name: "the older API is named, not ignored", Given: given{hook(1, "PAYMENT_SUCCESS", `"payment":{"id":"1"},"context":{}`)},
		Refused: "it is a webhook of Suby's API v2; register the endpoint through POST /v3/webhook-endpoints"},
	{Name: "a period that ends at no time", Given: given{hook(1, "subscription.renewed", `"id":"sub_1","expires_at":"soon"`)},
		Refused: "the field expires_at is not a time such as 2026-03-01T12:00:00Z"},
}

func BenchmarkEnvelope(b *testing.B) {
	body := []byte(suite.Body(pt.Event{ID: "evt_1", Type: suite.Type}))
	b.ReportAllocs()
	for b.Loop() {
		adapter.Envelope(body)
	}
}

func BenchmarkTranslate(b *testing.B) {
	b.ReportAllocs()
	for b.Loop() {
		adapter.Translate(paid, pt.Source)
	}
}

package surelink_test

import (
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/paystate/paystate/eventlog"
	pt "github.com/paystate/paystate/internal/provider/providertest"
	"github.com/paystate/paystate/internal/provider/surelink"
)

var adapter surelink.Provider

var suite = pt.Suite{
	Provider: adapter,
	Vector: http.Header{ // the prefix is 1772323200000.0123456789abcdef0123456789abcdef
		"X-Timestamp": {"1772323200000"},
		"X-Nonce":     {"0123456789abcdef0123456789abcdef"},
		"X-Signature": {"7013b03f8f4af2f42fc28e74a7cdc190f6c1455b3e6c57b471504f9f7701b89e"},
	},
	TypeDecides: true,
	Type:        "order.completed", Status: "COMPLETED",
	Body: func(e pt.Event) string {
		return fmt.Sprintf(`{"eventId":%q,"type":%q,"data":{"orderId":"o1","status":%q,"updatedAt":%q,"payerName":"PRIVATE"}}`,
			e.ID, e.Type, e.Status, e.At.Format(time.RFC3339))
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
	return pt.Webhook(fmt.Sprintf(`{"eventId":"e%d","type":%q,"occurredAt":%d,"data":{"orderId":"1",%s}}`,
		second, eventType, pt.Second(second).UnixMilli()+250, data))
}

var proved = hook(1, "payout.proof_submitted", `"status":"PAYMENT_SUBMITTED","orderNo":"WD1","merchantOrderNo":"M1","fiatCurrency":"CNY",
	"lockedFiatAmount":"250.5","merchantActionDueAt":"2026-03-01T02:00:00.000Z","paymentDueAt":"2026-03-01T00:30:00.000Z","completedAt":null,"reason":null`)

var stories = []pt.Story{
	{Name: "a proof is no completion, and the envelope dates an order that has no time",
		Given: given{proved},
		Then: then{"orders/1": "", "payouts/1": `{"status":"proof_submitted","amount":"250.50","currency":"CNY","order_no":"WD1","reference":"M1","completed_at":null,
			"action_due_at":"2026-03-01T02:00:00Z","payment_due_at":"2026-03-01T00:30:00Z","updated_at":"2026-03-01T00:00:01.25Z","asset":null}`}},
	{Name: "a pay-in",
		Given: given{hook(1, "order.completed", `"fiatAmount":36.28,"fiatCurrency":"CNY","assetAmount":"5.000001","assetSymbol":"USDT","fxRate":"7.2551","completedAt":"2026-03-01T00:00:00.500Z"`)},
		Then:  then{"orders/1": `{"status":"completed","amount":"36.28","asset_amount":"5.000001","asset":"USDT","fx_rate":"7.2551","completed_at":"2026-03-01T00:00:00.5Z"}`}},
	{Name: "the type outranks the status",
		Given: given{proved, hook(2, "payout.disputed", `"status":"PAYMENT_SUBMITTED","reason":"no money came"`)},
		Then:  then{"payouts/1": `{"status":"disputed","reason":"no money came","flags":[]}`}},
	{Name: "a reason of another shape",
		Given: given{hook(2, "payout.cancelled", `"reason":{"code":"TIMEOUT"}`)},
		Then:  then{"payouts/1": `{"status":"canceled","reason":"TIMEOUT"}`}},
	{Name: "a snapshot has only its status to go by",
		Given: given{proved, pt.Snapshot(9, surelink.PayoutObject, `{"orderId":"1","status":"COMPLETED"}`), pt.Snapshot(9, surelink.OrderObject, `{"orderId":"2","status":"MATCHING"}`)},
		Then:  then{"payouts/1": `{"status":"completed"}`, "orders/2": `{"status":null,"provider_status":"MATCHING","flags":["unknown_status"]}`}},
	{Name: "a time that is none", Given: given{hook(1, "order.completed", `"updatedAt":"yesterday"`)},
		Refused: "the field updatedAt is not a time such as 2026-03-01T12:00:00Z"},
}

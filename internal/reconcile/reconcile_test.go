package reconcile

import (
	"errors"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus/testutil"

	"github.com/paystate/paystate/domain/fact"
	"github.com/paystate/paystate/eventlog"
	"github.com/paystate/paystate/internal/config"
	"github.com/paystate/paystate/internal/provider/readapi"
	"github.com/paystate/paystate/internal/reconcile/fakeapi"
	"github.com/paystate/paystate/projections"
)

func stripeRig(t *testing.T) (*rig, *fakeapi.Server) {
	fake := fakeapi.Stripe(t)
	return newRig(t, viaAPI("stripe", fake)), fake
}

func reply(status int, body string) func(http.ResponseWriter, *http.Request) bool {
	return func(w http.ResponseWriter, _ *http.Request) bool {
		w.WriteHeader(status)
		_, _ = w.Write([]byte(body))
		return true
	}
}

var pi1 = Request{Kind: "payment", ID: "pi_1"}

func TestOneResource(t *testing.T) {
	r, fake := stripeRig(t)
	r.deliver(intent("pi_1", "processing", ago(time.Minute)))
	fake.Learn(intent("pi_1", "succeeded", ago(time.Second)))
	before := r.lastSeq()

	dry := r.do(Request{Kind: "payments", ID: "pi_1", DryRun: true})
	if len(dry.results) != 1 || !strings.Contains(fmt.Sprintf("%s", dry.results[0].Fields), `{status "pending" "succeeded"}`) || r.lastSeq() != before {
		t.Fatalf("a dry run should show the drift and append nothing: %v", dry)
	}

	began := time.Now()
	if o := r.do(pi1); o.Summary != (Summary{Checked: 1, Changed: 1, Appended: 1}) {
		t.Errorf("got %v", o)
	}
	r.expect(fact.Payments, "pi_1", fields{"status": "succeeded", "amount": "12.50"})
	if record := r.records(before)[0]; record.Origin != eventlog.Reconcile || !record.AsOf.Before(began) {
		t.Errorf("the snapshot has origin %s and time %s, for a request at %s", record.Origin, record.AsOf, began)
	}

	if o := r.do(pi1); len(o.of(Unchanged)) != 1 || r.lastSeq() != before+1 {
		t.Errorf("a snapshot that changes nothing should not be appended: %v", o)
	}
	if got := testutil.ToFloat64(r.metrics.snapshots); got != 1 {
		t.Errorf("snapshots_total = %v, want 1", got)
	}
	if problems, err := testutil.CollectAndLint(r.Collector()); err != nil || problems != nil {
		t.Errorf("the metrics have problems: %v, %v", problems, err)
	}
}

func TestASnapshotThatOnlySettlesAFlagIsAppended(t *testing.T) {
	r, fake := stripeRig(t)
	r.deliver(intent("pi_1", "succeeded", ago(time.Hour)), intent("pi_1", "canceled", ago(time.Minute)), intent("pi_2", "succeeded", ago(time.Hour)))
	r.expect(fact.Payments, "pi_1", fields{"flags": `["contradiction"]`})
	fake.Learn(intent("pi_1", "succeeded", ago(time.Hour)))
	if o := r.do(Request{}); o.Appended != 1 || len(fake.Calls()) != 1 {
		t.Errorf("only the flagged payment should be fetched: %v after %v", o, fake.Calls())
	}
	r.expect(fact.Payments, "pi_1", fields{"status": "succeeded", "flags": "[]"})
}

func plan(status string, at time.Time) []byte {
	return stripeEvent("customer.subscription.updated", at, fmt.Sprintf(
		`"object":"subscription","id":"sub_1","status":%q,"customer":"cus_1","current_period_end":4102444800`, status))
}

var sub1 = Request{Kind: "subscription", ID: "sub_1"}

func TestAWebhookDuringTheFetchIsNotOverwritten(t *testing.T) {
	for name, behind := range map[string]time.Duration{"the clocks agree": 0, "the provider's clock is behind": 5 * time.Minute} {
		t.Run(name, func(t *testing.T) {
			r, fake := stripeRig(t)
			r.deliver(plan("trialing", ago(time.Hour)))
			fake.Learn(plan("past_due", ago(30*time.Minute)))
			fake.Intercept(func(w http.ResponseWriter, _ *http.Request) bool {
				r.deliver(plan("active", ago(behind)))
				w.Header().Set("Date", ago(behind).Format(http.TimeFormat))
				return false
			})
			if o := r.do(sub1); o.Appended != 0 || !strings.Contains(o.results[0].Detail, "newer") {
				t.Errorf("the run should say that the event won: %v", o)
			}
			r.expect(fact.Subscriptions, "sub_1", fields{"status": "active"})
		})
	}
}

func TestAWebhookOfTheFetchsInstantWinsEvenIfItComesLater(t *testing.T) {
	r, fake := stripeRig(t)
	fake.Learn(plan("past_due", ago(time.Hour)))
	late := plan("active", time.Now())
	r.do(sub1)
	r.deliver(late)
	r.expect(fact.Subscriptions, "sub_1", fields{"status": "active", "version": "2"})
}

func TestAFetchRightAfterAWebhookStillCorrectsIt(t *testing.T) {
	r, fake := stripeRig(t)
	r.deliver(plan("active", ago(time.Second)))
	fake.Learn(plan("canceled", time.Now()))
	r.do(sub1)
	r.expect(fact.Subscriptions, "sub_1", fields{"status": "canceled"})
}

func TestAnUnusableAnswerChangesNothing(t *testing.T) {
	const other = `"status":"canceled","amount":1,"currency":"usd"`
	type answer struct {
		status       int
		body, remedy string
	}
	always := map[string]answer{
		"not found":   {404, `{}`, "check the id"},
		"refused":     {401, fakeapi.Key, "the key was refused"},
		"forbidden":   {403, ``, "allowed to read"},
		"bad request": {400, fakeapi.Key, "answered 400; check"},
		"redirect":    {302, ``, "redirects are not followed"},
		"no content":  {204, ``, "it is empty"},
		"empty":       {200, " \n", "it is empty"},
		"a page":      {200, `<html>` + fakeapi.Key, "not a JSON object"},
		"null":        {200, `null`, "not a JSON object"},
		"cut short":   {200, `{"id":"pi_1","status":"canc`, "not a JSON object"},
		"too deep":    {200, strings.Repeat(`{"a":`, 5000) + "1" + strings.Repeat("}", 5000), "nested over"},
		"no object":   {200, `{}`, "with no payment"},
	}
	for _, tt := range []struct {
		name    string
		start   func(*testing.T) (*fakeapi.Server, config.Source)
		webhook []byte
		answers map[string]answer
	}{
		{"stripe", accounts[0].start, intent("pi_1", "processing", ago(time.Minute)), map[string]answer{
			"another id":    {200, `{"id":"pi_2","object":"payment_intent",` + other + `}`, "another id"},
			"another type":  {200, `{"id":"pi_1","object":"payout",` + other + `}`, "check the kind"},
			"no status":     {200, `{"id":"pi_1","object":"payment_intent","amount":7}`, "it has no status"},
			"bad amount":    {200, `{"id":"pi_1","status":"canceled","amount":"lots"}`, "the field amount"},
			"other mode":    {200, `{"id":"pi_1","livemode":false,` + other + `}`, "correct api_key or mode"},
			"too large":     {200, `{"id":"pi_1",` + other + `,"x":"` + strings.Repeat("x", maxObject) + `"}`, "over 1 MiB"},
			"far too large": {200, strings.Repeat(" ", readapi.MaxReply+1), "over 16 MiB"},
		}},
		{"subotiz", accounts[1].start, nil, map[string]answer{
			"null data":  {200, `{"code":"","data":null}`, "with no payment"},
			"another id": {200, `{"data":{"trade_id":"7","trade_status":"closed"}}`, "another id"},
		}},
		{"suby", accounts[2].start, subyPayment("pi_1", ago(time.Minute), subyAmount), map[string]answer{
			"no success": {200, `{"success":false,"data":{"id":"pi_1","status":"FAILED"}}`, "with no payment"},
			"null data":  {200, `{"success":true,"data":null}`, "with no payment"},
		}},
		{"hook", accounts[3].start, nil, map[string]answer{
			"misspelt field": {200, `{"id":"pi_1","status":"failed","ammount":"1"}`, `no field "ammount"`},
			"unknown status": {200, `{"id":"pi_1","status":"done"}`, "one of pending"},
			"not served":     {501, ``, "does not serve"},
		}},
	} {
		t.Run(tt.name, func(t *testing.T) {
			fake, source := tt.start(t)
			r := newRig(t, source)
			if tt.webhook != nil {
				r.deliver(tt.webhook)
			}
			before := r.lastSeq()
			for _, answers := range []map[string]answer{always, tt.answers} {
				for name, a := range answers {
					fake.Intercept(reply(a.status, a.body))
					o := r.try(pi1)
					if o.Err() == nil || len(o.results) != 1 || !strings.Contains(o.results[0].Detail, a.remedy) || strings.Contains(o.String(), fakeapi.Key) {
						t.Errorf("%s: want one failure that says %q and has no key, got %v", name, a.remedy, o)
					}
				}
			}
			if r.lastSeq() != before {
				t.Errorf("appended %+v", r.records(before))
			}
		})
	}
}

func TestARefusedKeyEndsARunAtOnce(t *testing.T) {
	fake := fakeapi.Stripe(t)
	source := viaAPI("stripe", fake)
	source.APIKey = config.NewSecret("a-revoked-key")
	r := newRig(t, source)
	r.deliver(intent("pi_1", "processing", ago(2*time.Hour)), intent("pi_2", "processing", ago(2*time.Hour)))
	for i, request := range []Request{{}, {All: true}} {
		o := r.try(request)
		if o.err == nil || !strings.Contains(o.err.Error(), "correct api_key") || strings.Contains(o.String(), "a-revoked-key") || len(fake.Calls()) != i+1 {
			t.Errorf("got %v after %v", o, fake.Calls())
		}
	}
}

func TestAnErasedCustomersDataDoesNotComeBack(t *testing.T) {
	r, fake := stripeRig(t)
	const personal = `"metadata":{"note":"ada-private"},"receipt_email":"ada-private@example.com"`
	at := ago(time.Hour)
	customer := stripeEvent("customer.created", at, `"object":"customer","id":"cus_1","email":"ada-private@example.com"`)
	r.deliver(customer)
	_, err := r.projector.Erase(t.Context(), shop, "cus_1", func(string) {})
	must(t, err)

	fake.Learn(customer)
	fake.Learn(stripeEvent("customer.created", at, `"object":"customer","id":"cus_2","email":"bo@example.com"`))
	for _, n := range []string{"1", "2"} {
		fake.Learn(stripeEvent("charge.refunded", at, `"object":"charge","id":"ch_`+n+`","status":"succeeded","captured":true,"amount":900,"amount_refunded":100,"currency":"usd","customer":"cus_1",`+personal))
		fake.Learn(stripeEvent("refund.created", at, `"object":"refund","id":"re_`+n+`","charge":"ch_`+n+`","status":"succeeded","amount":100,"currency":"usd","created":1700000000,`+personal))
	}
	before := r.lastSeq()
	var said strings.Builder
	for _, request := range []Request{{All: true, DryRun: true}, {Kind: "payment", ID: "ch_1"}, {All: true}} {
		said.WriteString(r.do(request).String())
	}
	for _, record := range r.records(before) {
		if record.Replaces != 0 {
			t.Errorf("record %d had to be erased after it was appended", record.Replaces)
		}
		said.Write(record.Body)
	}
	if strings.Contains(said.String(), "ada-private") {
		t.Errorf("personal data came back:\n%s", &said)
	}
	r.expect(fact.Payments, "ch_2", fields{"refunded_amount": "1.00", "email": "null"})
	r.expect(fact.Customers, "cus_2", fields{"email": "bo@example.com"})
}

func TestAnIntentAndItsChargeDoNotUndoEachOther(t *testing.T) {
	r, fake := stripeRig(t)
	fake.Learn(stripeEvent("charge.succeeded", ago(time.Hour),
		`"object":"charge","id":"ch_1","payment_intent":"pi_1","status":"succeeded","captured":true,"amount":500,"currency":"usd","metadata":{"step":"old"}`))
	fake.Learn(stripeEvent("payment_intent.succeeded", ago(time.Hour),
		`"object":"payment_intent","id":"pi_1","latest_charge":"ch_1","status":"succeeded","amount":500,"currency":"usd","metadata":{"step":"new"}`))
	r.do(Request{All: true})
	for _, request := range []Request{{All: true}, pi1} {
		if o := r.do(request); o.Appended != 0 {
			t.Errorf("got %v", o)
		}
	}
	r.expect(fact.Payments, "pi_1", fields{"metadata": `{"step":"new"}`})
}

func TestAFailedRefundAndALostDisputeAreFoundByName(t *testing.T) {
	r, fake := stripeRig(t)
	part := func(eventType, object, status string) []byte {
		return stripeEvent(eventType, ago(time.Hour), fmt.Sprintf(
			`"object":%q,"id":"%[1]s_1","payment_intent":"pi_1","status":%q,"amount":250,"currency":"usd","created":1700000100`, object, status))
	}
	r.deliver(intent("pi_1", "succeeded", ago(2*time.Hour)), part("refund.created", "refund", "succeeded"), part("charge.dispute.created", "dispute", "needs_response"))
	fake.Learn(intent("pi_1", "succeeded", ago(2*time.Hour)))
	fake.Learn(part("refund.failed", "refund", "failed"))
	fake.Learn(part("charge.dispute.closed", "dispute", "lost"))
	r.do(pi1)
	r.expect(fact.Payments, "pi_1", fields{"status": "charged_back", "refunded_amount": "0.00"})
}

func TestADeletedDraftIsNoFailure(t *testing.T) {
	r, _ := stripeRig(t)
	r.deliver(stripeEvent("invoice.deleted", ago(time.Hour), `"object":"invoice","id":"in_1","status":"draft"`))
	if o := r.do(Request{All: true}); o.Appended != 0 {
		t.Errorf("got %v", o)
	}
}

func TestARequestThatCannotBeMetSaysWhy(t *testing.T) {
	fake := fakeapi.Suby(t, "offset")
	r := newRig(t, viaAPI("suby", fake))
	for want, request := range map[string]Request{
		"use one of shop":                    {Source: "other"},
		"go together":                        {Source: shop, Kind: "payment"},
		"leave it out":                       {Source: shop, Kind: "payment", ID: "1", All: true},
		"use it with all":                    {Source: shop, Restart: true},
		"unknown kind":                       {Source: shop, Kind: "refund", ID: "1"},
		"over 255 bytes":                     {Source: shop, Kind: "payment", ID: strings.Repeat("x", 256)},
		"payments, subscriptions, checkouts": {Source: shop, Kind: "payout", ID: "1"},
	} {
		_, err := r.Reconcile(t.Context(), request, func(Result) { t.Error("a result before the refusal") })
		if _, ok := errors.AsType[*projections.InvalidError](err); !ok || !strings.Contains(err.Error(), want) || r.Validate(request) == nil {
			t.Errorf("%+v: got %v, want it to say %q", request, err, want)
		}
	}
	r.configure(config.Source{Provider: "suby", APIURL: fake.URL})
	if o := r.try(Request{}); o.err == nil || !strings.Contains(o.err.Error(), "sources.shop.api_key") || len(fake.Calls()) > 0 {
		t.Errorf("with no key, got %v after %v", o, fake.Calls())
	}
}

// Check calls nobody, so these addresses are only read.
func TestCheck(t *testing.T) {
	key, secret := config.NewSecret("sk_sandbox_1"), config.NewSecret(fakeapi.HookSecret)
	for _, tt := range []struct {
		source config.Source
		want   string
	}{
		{config.Source{Provider: "surelink"}, ""},
		{config.Source{Provider: "stripe", APIKey: key, APIURL: "https://api.invalid"}, ""},
		{config.Source{Provider: "stripe", APIKey: key, APIURL: "http://[::1]:9"}, ""},
		{config.Source{Provider: "stripe", APIKey: key, APIURL: "http://api.invalid"}, "sources.shop.api_url: it must begin with https://"},
		{config.Source{Provider: "stripe", APIKey: key, APIURL: "http://localhost.invalid"}, "https://"},
		{config.Source{Provider: "suby", APIKey: key}, "other mode"},
		{config.Source{Provider: "surelink", APIKey: key}, "no read API"},
		{config.Source{Provider: "surelink", HookURL: "http://localhost:9", HookSecret: secret}, ""},
		{config.Source{Provider: "surelink", HookURL: "http://app.invalid", HookSecret: secret}, "sources.shop.hook_url"},
		{config.Source{Provider: "surelink", HookURL: "https://app.invalid"}, "sources.shop.hook_secret"},
		{config.Source{Provider: "surelink", HookURL: "https://app.invalid", HookSecret: key}, "openssl rand"},
	} {
		err := Check(&config.Config{Sources: map[string]config.Source{shop: tt.source}})
		if (err == nil) != (tt.want == "") || err != nil && !strings.Contains(err.Error(), tt.want) {
			t.Errorf("%+v: got %v, want %q", tt.source, err, tt.want)
		}
	}
}

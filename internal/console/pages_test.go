package console_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"github.com/rs/zerolog"

	"github.com/paystate/paystate/domain/fact"
	"github.com/paystate/paystate/internal/answers"
	"github.com/paystate/paystate/internal/app/apptest"
	"github.com/paystate/paystate/internal/broker/brokertest"
	"github.com/paystate/paystate/internal/config"
	"github.com/paystate/paystate/internal/console"
	"github.com/paystate/paystate/internal/feed"
	"github.com/paystate/paystate/internal/projector"
	"github.com/paystate/paystate/projections"
)

func TestFreshInstall(t *testing.T) {
	v := signedIn(t, apptest.Start(t, shop).API)
	v.see("/", http.StatusOK, "No events yet", "/webhooks/shop", "paystate send shop", "Up to date", "None yet")
	v.see("/attention", http.StatusOK, "Nothing needs attention")
	v.see("/search", http.StatusOK, "What are you looking for?")
	v.see("/search?q=x", http.StatusOK, "Nothing found")
	for _, kind := range fact.Kinds {
		v.see("/"+string(kind), http.StatusOK, "No "+strings.ReplaceAll(string(kind), "-", " ")+" yet")
	}
}

func TestMistakes(t *testing.T) {
	v := signedIn(t, apptest.Start(t, shop).API)
	for target, says := range map[string]string{
		"/payments?status=payed":    `unknown status "payed"`,
		"/payments?since=yesterday": "is not a time",
		"/payments?source=shoq":     "use one of shop",
		"/payments?staus=failed":    `unknown filter "staus"`,
		"/payments?order=up":        "use newest or oldest",
		"/payments?cursor=x":        "cursor",
		"/payments?status=%zz":      "percent-encode",
		"/payments?order=a&order=b": "given 2 times",
		"/attention?reason=x":       "unknown reason",
		"/attention?show=x":         "use dismissed",
		"/?days=1000000":            "not one of 7, 30 and 90",
		"/?source=shoq":             "use one of shop",
		"/events/shop/e?seq=-1":     "not a whole number",
	} {
		v.see(target, http.StatusBadRequest, says)
	}
	for target, says := range map[string]string{
		"/nowhere":                "no page at this address",
		"/payments/shop/pi_1":     `has no payment "pi_1"`,
		"/payments/shoq/pi_1":     "unknown source",
		"/customers/shop/c":       `has no customer "c"`,
		"/events/shop/e?seq=1000": `has no event "e"`,
	} {
		v.see(target, http.StatusNotFound, "Not found", says)
	}
}

func TestOverview(t *testing.T) {
	p := apptest.Start(t, shop+"[sources.trial]\nprovider = \"stripe\"\nmode = \"test\"\nsecrets = [\"whsec_trial\"]\n")
	p.Deliver("shop",
		intent("pi_1", "succeeded", 1, `"amount":9007199254740993,"currency":"eur"`), intent("pi_2", "succeeded", 2, euros),
		intent("pi_3", "succeeded", 3, `"amount":1500,"currency":"jpy"`), dispute("pi_2", 4),
		event("evt_po", "payout.paid", 5, `{"id":"po_1","object":"payout","amount":5000,"currency":"gbp","status":"paid"}`))
	p.Deliver("trial", []byte(strings.Replace(string(intent("pi_4", "succeeded", 1, euros)), `"livemode":true`, `"livemode":false`, 1)))
	v, day := signedIn(t, p.API), start.Format("2 Jan 2006")

	v.see("/", http.StatusOK, "Needs attention 1", "Lag 0 events", "Events kept 6",
		"Money per day in EUR", "90,071,992,547,429.83 EUR gross and 90,071,992,547,409.93 EUR net from 2 payments",
		"Figures by day", day+" 90,071,992,547,429.83 19.90", "JPY 1 1,500", "5 events in 30 days")
	v.see("/?currency=JPY&days=7", http.StatusOK, "Money per day in JPY", "1,500 JPY gross", "in 7 days", "Figures by day", day+" 1,500")
	v.see("/?currency=GBP", http.StatusOK, "0.00 GBP paid in and 50.00 GBP paid out", "Figures by day", day+" 50.00")
	v.see("/?source=trial", http.StatusOK, "19.90 EUR gross", "1 event in 30 days")
}

func TestResourceAndEvent(t *testing.T) {
	p := apptest.Start(t, shop)
	p.Deliver("shop", intent("pi_1", "succeeded", 20, euros+`,"client_secret":"pi_1_secret_hush"`))
	p.Deliver("shop", intent("pi_1", "processing", 10, euros))
	p.Deliver("shop", dispute("pi_1", 30))
	v := signedIn(t, p.API)

	payment := v.see("/payments/shop/pi_1", http.StatusOK, "pi_1 disputed", "A dispute is open.", "Amount 19.90 EUR", "1 of 3 events arrived late",
		"1 payment_intent.processing", "2 payment_intent.succeeded", "3 charge.dispute.created",
		"2 payment_intent.succeeded", "1 payment_intent.processing", "late", "3 charge.dispute.created",
		"What each event changed", "Arrived 2nd, after a later event", "Arrived 1st", "Status pending → succeeded")
	if !strings.Contains(payment.HTML, `d="M0 0.5C.5 0.5 .5 1.5 1 1.5" class="late"`) {
		t.Error("no curve leads from the first that happened to the second that arrived")
	}
	if got := v.see(payment.links("/events/")[1], http.StatusOK, "applied", "pending → succeeded", `"client_secret": "`); strings.Contains(got.HTML, "hush") {
		t.Error("the event's page shows a secret")
	}
	v.see("/search?q=pi_1@20", http.StatusOK, "Events", "applied payment_intent.succeeded")
}

func TestCustomer(t *testing.T) {
	p := apptest.Start(t, shop)
	p.Deliver("shop", event("evt_1", "customer.created", 0, `{"id":"cus_1","object":"customer","email":"ada@example.com","metadata":{"user_id":"u-7"}}`),
		intent("pi_1", "succeeded", 1, euros+`,"customer":"cus_1"`), intent("pi_2", "canceled", 1, euros+`,"customer":"cus_2"`))
	v := signedIn(t, p.API)
	found := v.see("/search?q=ada@example.com", http.StatusOK)
	v.see(found.links("/customers/shop/")[0], http.StatusOK, "ada@example.com", "Your user u-7", "Has access, with no end date",
		"A one-time payment is succeeded.", "Subscriptions None", "pi_1 succeeded 19.90 EUR", "Timeline")
	v.see("/customers/shop/cus_2", http.StatusOK, "No access", "pi_2 canceled", "No event is about the customer itself")
}

func TestAttention(t *testing.T) {
	p := apptest.Start(t, shop)
	p.Deliver("shop", intent("pi_1", "succeeded", 1, euros), dispute("pi_1", 2), event("evt_bad", "payment_intent.succeeded", 3, `{"object":"payment_intent"}`))
	p.Post("shop", "stripe", "whsec_other", intent("pi_2", "succeeded", 1, euros))
	v := signedIn(t, p.API)
	queue := v.see("/attention", http.StatusOK, "failed verification", "paystate rejected retry", "A dispute is open.", "pi_1", "What to do: Answer it", "unreadable")
	v.see(queue.links("/events/")[0], http.StatusOK, "unreadable", "It was not applied.", `"id": "evt_bad"`)

	p.Call(apptest.AdminToken, "POST", "/v1/attention/dismiss", `{"kind":"payment","source":"shop","id":"pi_1","note":"answered"}`)
	v.see("/attention?reason=open_dispute", http.StatusOK, "No item matches")
	v.see("/attention?show=dismissed", http.StatusOK, "pi_1", "Dismissed: answered")
}

func TestPaging(t *testing.T) {
	p := apptest.Start(t, shop)
	var bodies [][]byte
	for i := range 105 {
		bodies = append(bodies, intent("pi_long", "processing", i, euros))
	}
	for i := range 60 {
		bodies = append(bodies, intent(fmt.Sprint("pi_", i), "succeeded", i, euros))
	}
	p.Deliver("shop", bodies...)
	v := signedIn(t, p.API)

	first := v.see("/payments?status=succeeded&source=&order=oldest", http.StatusOK, "pi_0 ", "pi_49 ", "Next page")
	second := v.see(first.links("cursor=")[0], http.StatusOK, "pi_50 ", "pi_59 ", "First page")
	if a, b := first.links("/payments/shop/"), second.links("/payments/shop/"); len(a) != 50 || len(b) != 10 || second.links("cursor=") != nil {
		t.Errorf("pages of %d and %d rows, want 50 and the last 10", len(a), len(b))
	}
	if got := v.see("/payments?until=2020-01", http.StatusOK, "No payment matches"); !strings.Contains(got.HTML, `type="text" name="until" value="2020-01"`) {
		t.Error("the form hides a filter that is in effect")
	}
	newest := v.see("/payments/shop/pi_long", http.StatusOK, "105 events", "Earlier events")
	oldest := v.see(newest.links("through=")[0], http.StatusOK, "Later events")
	if a, b := newest.links("/events/"), oldest.links("/events/"); len(a) != 100 || len(b) != 5 {
		t.Errorf("timelines of %d and %d events, want 100 and 5", len(a), len(b))
	}
}

func TestEveryLinkLeadsToAPageOfPlainText(t *testing.T) {
	p := apptest.Start(t, shop)
	deliverAwkward(p)
	v := signedIn(t, p.API)
	var all string
	for queue, i := []string{"/"}, 0; i < len(queue); i++ {
		got := v.see(queue[i], http.StatusOK)
		if strings.Contains(got.HTML, "<script") || strings.Contains(got.HTML, "<img src=/") || strings.Contains(got.HTML, "ZgotmplZ") {
			t.Errorf("%s has a provider's markup", queue[i])
		}
		for _, target := range got.links("") {
			if !slices.Contains(queue, target) {
				queue = append(queue, target)
			}
		}
		all += got.text()
	}
	for _, id := range awkwardIDs {
		if !strings.Contains(all, "shop "+id+" disputed") {
			t.Errorf("no page is headed %q", id)
		}
	}
}

func TestRebuilding(t *testing.T) {
	store, err := projections.Open(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = store.Close() })
	cfg, conn := config.Default(), brokertest.Start(t)
	cfg.DataDir, cfg.API.ReadToken = t.TempDir(), config.NewSecret(apptest.ReadToken)
	// A projector that is not run leaves the store without a model.
	idle := projector.New(projector.Options{Store: store, Conn: conn, Feed: feed.New(conn.JS, conn.Log.ID()), Log: zerolog.Nop()})
	server := httptest.NewServer(console.New(&answers.Answers{Config: func() *config.Config { return cfg }, Store: store, Conn: conn, Projector: idle}, zerolog.Nop()))
	defer server.Close()

	v := signedIn(t, server.URL)
	for _, target := range []string{"/", "/attention", "/search?q=x", "/payments", "/payments?source=shop", "/payments/shop/p", "/customers/shop/c", "/events/shop/e"} {
		if got := v.see(target, http.StatusServiceUnavailable, "Rebuilding from the log", "tries again"); got.Header.Get("Refresh") == "" {
			t.Errorf("%s does not load itself again", target)
		}
	}
}

package api_test

import (
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"

	"github.com/paystate/paystate/domain/fact"
	"github.com/paystate/paystate/internal/app/apptest"
	"github.com/paystate/paystate/internal/wire"
	"github.com/paystate/paystate/projections"
)

func TestPastStateAndHistory(t *testing.T) {
	p := apptest.Start(t, shop)
	p.Deliver("shop", intent("pi_1", "succeeded", 20), intent("pi_1", "processing", 10))
	for at, status := range map[string]string{
		"":                                "succeeded",
		"?at=2026-03-01T00:00:19.999Z":    "pending",
		"?at=2026-03-01T00:00:20Z":        "succeeded",
		"?at=2026-03-01T02:00:15%2B02:00": "pending",
		"?at=2026-03-01T02:00:15+02:00":   "pending",
		"?at=2026-03-02":                  "succeeded",
		"?at=9999-12-31T23:59:59.9-23:00": "succeeded",
	} {
		want(t, "status"+at, get[row](p, "/v1/payments/shop/pi_1"+at).Status, status)
	}
	wantProblem(t, read(p, "/v1/payments/shop/pi_1?at=2026-03-01"), http.StatusNotFound, "2026-03-01")

	history := get[wire.Items[projections.HistoryItem]](p, "/v1/payments/shop/pi_1/history").Items
	if len(history) != 2 || history[0].Type != "payment_intent.processing" || history[0].Arrived != 2 {
		t.Errorf("history = %+v, want the late arrival first", history)
	}
}

func TestOddIDs(t *testing.T) {
	p := apptest.Start(t, shop)
	for _, id := range []string{"a/b", "a/history", "/a//b/", ".", "..", "a b+c", "50%", "%2F", "a?b#c", "ünï/日本", `'";--`, "{id}"} {
		p.Deliver("shop", intent(id, "succeeded", 1))
		ref := wire.Ref{Source: "shop", ID: id}
		target, _ := wire.Get(fact.Payments).Target(wire.GetQuery{Ref: ref})
		want(t, "id", get[row](p, target).ID, id)
		target, _ = wire.History(fact.Payments).Target(ref)
		eventID := get[wire.Items[projections.HistoryItem]](p, target).Items[0].EventID
		target, _ = wire.GetEvent.Target(wire.Ref{Source: "shop", ID: eventID})
		want(t, "the event's resource", get[wire.Event](p, target).Effects[0].ID, id)
		want(t, "hits", len(get[wire.Found](p, "/v1/search?q="+url.QueryEscape(id)).Items), 1)
	}
}

func TestListFiltersAndPages(t *testing.T) {
	p := apptest.Start(t, shop+strings.ReplaceAll(shop, "shop", "other"))
	for i := range 6 {
		status := []string{"succeeded", "canceled"}[i%2]
		more := fmt.Sprintf(`"customer":"cus_%d","metadata":{"order_id":"o&%d"}`, i%3, i)
		p.Deliver([]string{"shop", "other"}[i/4], intent(fmt.Sprint(i), status, i/2*10, more))
	}
	for filter, ids := range map[string]string{
		"":                               "543210",
		"order=oldest":                   "012345",
		"source=other":                   "54",
		"status=canceled":                "531",
		"status=refunded":                "",
		"customer_id=cus_1":              "41",
		"customer_id=cus_1&source=shop":  "1",
		"reference=o%262":                "2",
		"since=2026-03-01T00:00:10Z":     "5432",
		"until=2026-03-01T00:00:10Z":     "10",
		"until=1970-01-01":               "",
		"since=2026-03&status=succeeded": "420",
	} {
		for _, limit := range []int{1, 4, 1000} {
			var got string
			for cursor := new(""); cursor != nil; {
				page := get[wire.Page[row]](p, fmt.Sprintf("/v1/payments?limit=%d&cursor=%s&%s", limit, *cursor, filter))
				if page.Items == nil {
					t.Errorf("%s: items is null", filter)
				}
				for _, item := range page.Items {
					got += item.ID
				}
				cursor = page.NextCursor
			}
			want(t, fmt.Sprintf("%q by %d", filter, limit), got, ids)
		}
	}
}

func TestSearchAndOverview(t *testing.T) {
	p := apptest.Start(t, shop)
	p.Deliver("shop", customer("cus_1", "Ada@example.com"), customer("cus_2", "bo@example.com"),
		intent("pi_1", "succeeded", 1, `"customer":"cus_1","metadata":{"order_id":"order-7","user_id":"u1"}`),
		intent("pi_2", "succeeded", 2, `"customer":"cus_unheard"`))
	post[wire.Written](t, p, "/v1/links", `{"source":"shop","customer":"cus_1","user":"u2"}`)
	for text, ids := range map[string]string{
		"pi_1": "pi_1", "order-7": "pi_1", "%20ada@EXAMPLE.com": "cus_1", "u1": "pi_1", "u2": "cus_1 pi_1", "cus_1": "cus_1 pi_1", "pi_": "", "%25": "",
	} {
		var got []string
		for _, hit := range get[wire.Found](p, "/v1/search?q="+text).Items {
			got = append(got, hit.ID)
		}
		slices.Sort(got)
		want(t, "hits of "+text, strings.Join(got, " "), ids)
	}
	if events := get[wire.Found](p, "/v1/search?q=evt_cus_2").Events; len(events) != 1 || events[0].Type != "customer.created" || events[0].Body != nil {
		t.Errorf("events = %+v, want one without a body", events)
	}

	page := get[wire.Overview](p, "/v1/customers/shop/cus_1/overview")
	if !page.Access.Granted || len(page.Payments.Items) != 1 || !slices.Equal(page.Users, []string{"u1", "u2"}) || !strings.Contains(string(page.Customer), "@example.com") {
		t.Errorf("overview = %+v", page)
	}
	page = get[wire.Overview](p, "/v1/customers/shop/cus_unheard/overview")
	if string(page.Customer) != "null" || len(page.Payments.Items) != 1 {
		t.Errorf("overview of a customer that only a payment names = %+v", page)
	}
}

func TestWhatBecameOfAnEvent(t *testing.T) {
	p := apptest.Start(t, shop+strings.ReplaceAll(shop, "shop", "other"))
	paid := intent("pi_1", "succeeded", 1, `"client_secret":"pi_1_secret_abcdefghijkl","payment_token":"tok_9"`)
	p.Deliver("other", paid)
	first := p.Deliver("shop", paid)
	for _, tt := range []struct {
		body    string
		outcome fact.Verdict
	}{
		{string(paid) + " ", fact.Duplicate},
		{string(event("evt_2", "coupon.created", 1, `{"id":"c"}`)), fact.Ignored},
		{strings.Replace(string(intent("pi_2", "succeeded", 1)), `"livemode":true`, `"livemode":false`, 1), fact.WrongMode},
		{"not JSON \xff", fact.Unreadable},
		{strings.Repeat("[", 20_000) + strings.Repeat("]", 20_000), fact.Unreadable},
	} {
		seq := p.Post("shop", "stripe", "whsec_shop", []byte(tt.body)).Header.Get("Paystate-Seq")
		want(t, "outcome of record "+seq, get[wire.Event](p, "/v1/log/"+seq).Outcome, tt.outcome)
	}

	e := get[wire.Event](p, "/v1/events/shop/evt_pi_1_succeeded")
	if e.Outcome != fact.Applied || !slices.Equal(e.Deliveries, []uint64{first, first + 1}) || len(e.Effects) != 1 || *e.Effects[0].Status != "succeeded" {
		t.Errorf("event = %+v", e)
	}
	if body := string(e.Body); strings.Contains(body, "abcdefghijkl") || strings.Contains(body, "tok_9") || !strings.Contains(body, `"amount":1990`) {
		t.Errorf("body = %s, want all but its secrets", body)
	}
	// What the attention list tells the operator to look up can be looked up.
	items := get[wire.Page[projections.Item]](p, "/v1/attention").Items
	want(t, "items", len(items), 3)
	for _, item := range items {
		want(t, "outcome of "+item.ID, string(get[wire.Event](p, "/v1/events/shop/"+item.ID).Outcome), item.Reason)
	}
}

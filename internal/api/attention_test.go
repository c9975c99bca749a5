package api_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/paystate/paystate/internal/app/apptest"
	"github.com/paystate/paystate/internal/rejected"
	"github.com/paystate/paystate/internal/wire"
	"github.com/paystate/paystate/projections"
)

// attention pages through the list, and returns each item's reason and id.
func attention(p *apptest.Product, query string) string {
	var all []string
	for cursor := new(""); cursor != nil; {
		page := get[wire.Page[projections.Item]](p, "/v1/attention?cursor="+*cursor+"&"+query)
		for _, item := range page.Items {
			all = append(all, item.Reason+":"+item.ID)
		}
		cursor = page.NextCursor
	}
	return strings.Join(all, " ")
}

func TestAttentionPagesAcrossRejectedDeliveries(t *testing.T) {
	p := apptest.Start(t, shop+strings.ReplaceAll(shop, "shop", "other"))
	p.Deliver("shop", intent("a", "succeeded", 1), intent("b", "succeeded", 1))
	want(t, "after ordinary traffic", attention(p, ""), "")
	p.Deliver("shop", dispute("b", 3), dispute("a", 2))
	for _, source := range []string{"shop", "other", "typo", "junk"} {
		p.Post(source, "stripe", "whsec_wrong", intent("c", "succeeded", 1))
	}
	const deliveries, disputes = "rejected:UNKNOWN rejected:other rejected:shop", "open_dispute:a open_dispute:b"
	for limit := 1; limit <= 6; limit++ {
		for query, items := range map[string]string{
			"": deliveries + " " + disputes, "reason=rejected": deliveries, "reason=open_dispute": disputes,
			"source=shop": "rejected:shop " + disputes, "source=other": "rejected:other",
		} {
			query = fmt.Sprintf("limit=%d&%s", limit, query)
			want(t, query, attention(p, query), items)
		}
	}
	metrics := string(read(p, "/metrics").Body)
	for _, line := range []string{`{reason="open_dispute"} 2`, `{reason="rejected"} 3`, `{reason="overdue"} 0`} {
		want(t, "metrics have "+line, strings.Contains(metrics, "paystate_attention_items"+line), true)
	}
}

func TestDismissalHoldsUntilNewEvidence(t *testing.T) {
	p := apptest.Start(t, shop)
	raise := func(second int) {
		p.Post("shop", "stripe", "whsec_wrong", intent("c", "succeeded", second))
		p.Deliver("shop", intent("a", "succeeded", 1), dispute("a", second))
	}
	const both = "rejected:shop open_dispute:a"
	const payment = `{"kind":"payment","source":"shop","id":"a","note":"answered"}`
	raise(2)
	dismiss := func(body string) apptest.Reply {
		return p.Call(apptest.AdminToken, http.MethodPost, "/v1/attention/dismiss", body)
	}
	wantProblem(t, dismiss(strings.Replace(payment, "answered", " ", 1)), http.StatusBadRequest, "note")
	wantProblem(t, dismiss(strings.Replace(payment, "payment", "refund", 1)), http.StatusBadRequest, "deliveries")
	wantProblem(t, dismiss(strings.Replace(payment, "{", `{"reason":"overdue",`, 1)), http.StatusNotFound)
	want(t, "dismissing a payment", dismiss(payment).Status, http.StatusOK)
	want(t, "dismissing deliveries", dismiss(`{"kind":"deliveries","source":"shop","id":"shop","note":"junk"}`).Status, http.StatusOK)
	wantProblem(t, dismiss(payment), http.StatusNotFound, "dismissed already")

	run[projections.Difference, wire.Replayed](t, p, "/v1/replay", "")
	want(t, "listed", attention(p, ""), "")
	want(t, "dismissed", attention(p, "dismissed=true"), both)
	want(t, "note", get[wire.Page[projections.Item]](p, "/v1/attention?dismissed=true").Items[1].Note, "answered")
	raise(3)
	want(t, "listed after new evidence", attention(p, ""), both)
}

func TestRejectedDeliveriesAreRecovered(t *testing.T) {
	p := apptest.Start(t, shop)
	want(t, "status", p.Post("shop", "stripe", "whsec_new", intent("a", "succeeded", 1)).Status, http.StatusUnauthorized)
	list := lines[wire.RejectedList](t, p.Call(apptest.AdminToken, http.MethodGet, "/v1/rejected", ""))[0]
	if len(list.Items) != 1 || list.Items[0].Cause != rejected.WrongSecret || len(list.Sources) != 1 {
		t.Fatalf("list = %+v", list)
	}
	want(t, "status's count", get[wire.Status](p, "/v1/status").Rejected[0], rejected.Count{Source: "shop", Kept: 1})
	wantProblem(t, p.Call(apptest.AdminToken, http.MethodPost, "/v1/rejected/retry?into=shpo", ""), http.StatusBadRequest, "shpo")

	if err := p.Reload(strings.Replace(shop, "whsec_shop", "whsec_new", 1)); err != nil {
		t.Fatal(err)
	}
	want(t, "recovered", post[rejected.Outcome](t, p, "/v1/rejected/retry", "").Recovered, 1)
	want(t, "status", get[row](p, "/v1/payments/shop/a").Status, "succeeded")
	want(t, "attention", attention(p, ""), "")
}

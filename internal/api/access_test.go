package api_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/paystate/paystate/domain/access"
	"github.com/paystate/paystate/internal/app/apptest"
	"github.com/paystate/paystate/internal/wire"
)

func granted(p *apptest.Product, query string) bool {
	return get[access.Answer](p, "/v1/access?"+query).Granted
}

func TestAccess(t *testing.T) {
	p := apptest.Start(t, shop)
	p.Deliver("shop", customer("cus_1", "ada@example.com"), intent("pi_1", "succeeded", 5, `"customer":"cus_2"`),
		event("evt_1", "customer.subscription.created", 10, fmt.Sprintf(
			`{"id":"sub_1","object":"subscription","status":"active","customer":"cus_1","metadata":{"user_id":"u1"},"current_period_end":%d,
			"items":{"data":[{"price":{"id":"price_1","product":"pro"}}]}}`, march.AddDate(0, 1, 0).Unix())))
	for query, is := range map[string]bool{
		"customer=cus_1&at=2026-03-15":           true,
		"customer=ADA@example.com&at=2026-03-15": true,
		"user=u1&at=2026-03-15&product=pro":      true,
		"user=u1&at=2026-03-15&product=team":     false,
		"user=u1&at=2026-03-01":                  false,
		"user=u1&at=2026-04-03T23:59:59Z":        true,
		"user=u1&at=2026-04-04":                  false,
		"user=u1":                                false,
		"customer=u1&at=2026-03-15":              false,
		"customer=cus_2":                         true,
		"customer=cus_2&at=1970-01-01T00:00:00Z": false,
		"customer=nobody":                        false,
	} {
		want(t, query, granted(p, query), is)
	}

	if err := p.Reload(shop + "one_time_access = false\n[access]\ngrace = '5d'"); err != nil {
		t.Fatal(err)
	}
	want(t, "goods as access", granted(p, "customer=cus_2"), false)
	want(t, "within a longer grace", granted(p, "user=u1&at=2026-04-04"), true)
}

func TestLink(t *testing.T) {
	p := apptest.Start(t, shop)
	p.Deliver("shop", intent("pi_1", "succeeded", 1, `"customer":"cus_1"`))
	const link = `{"source":"shop","customer":"cus_1","user":"u1"}`
	unlink := strings.Replace(link, "}", `,"remove":true}`, 1)
	call := func(body string) apptest.Reply { return p.Call(apptest.AdminToken, http.MethodPost, "/v1/links", body) }

	want(t, "before", granted(p, "user=u1"), false)
	post[wire.Written](t, p, "/v1/links", link)
	want(t, "linked", granted(p, "user=u1"), true)
	post[wire.Written](t, p, "/v1/links", unlink)
	want(t, "unlinked", granted(p, "user=u1"), false)

	before := get[wire.Status](p, "/v1/status").LogSeq
	wantProblem(t, call(unlink), http.StatusNotFound, "no such link")
	wantProblem(t, call(strings.Replace(link, "shop", "shpo", 1)), http.StatusBadRequest, "shpo")
	wantProblem(t, call(strings.Replace(link, "cus_1", "ada@example.com", 1)), http.StatusBadRequest, "not an email")
	wantProblem(t, call(strings.Replace(link, "user", "usr", 1)), http.StatusBadRequest, "usr", "user")
	wantProblem(t, call(strings.Replace(link, "u1", "", 1)), http.StatusBadRequest, "user")
	wantProblem(t, call(link[:10]), http.StatusBadRequest, "JSON")
	wantProblem(t, call(strings.Repeat(" ", 1<<20)+link), http.StatusRequestEntityTooLarge)
	want(t, "the log's end after refusals", get[wire.Status](p, "/v1/status").LogSeq, before)
}

func TestPaidWaits(t *testing.T) {
	p := apptest.Start(t, shop)
	const order = `"metadata":{"order_id":"7"}`
	want(t, "state", get[access.Settlement](p, "/v1/paid?reference=7").State, access.Unknown)
	p.Deliver("shop", intent("pi_1", "processing", 1, order))
	want(t, "state after a wait in vain", get[access.Settlement](p, "/v1/paid?reference=7&wait=30ms").State, access.Pending)

	answer := make(chan apptest.Reply)
	go func() { answer <- read(p, "/v1/paid?reference=7&wait=50s") }()
	p.Deliver("shop", intent("pi_9", "succeeded", 1))
	p.Deliver("shop", intent("pi_1", "succeeded", 2, order))
	want(t, "answer", string((<-answer).Body), `{"state":"paid","amount":"19.90","currency":"EUR"}`+"\n")
}

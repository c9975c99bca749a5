package api_test

import (
	"encoding/json"
	"net/http"
	"regexp"
	"strings"
	"testing"

	"github.com/paystate/paystate/internal/app/apptest"
)

// The routes come from the document, so a new one cannot escape the test.
func TestEveryRouteIsGuarded(t *testing.T) {
	p := apptest.Start(t, shop)
	var document struct {
		Paths map[string]map[string]struct{ Tags []string }
	}
	if err := json.Unmarshal(p.Call("", http.MethodGet, "/openapi.json", "").Body, &document); err != nil || len(document.Paths) < 40 {
		t.Fatalf("the document has %d paths, error %v", len(document.Paths), err)
	}
	for path, operations := range document.Paths {
		for method, operation := range operations {
			method, target := strings.ToUpper(method), regexp.MustCompile(`\{\w+\}`).ReplaceAllString(path, "1")
			for _, token := range []string{"", "wrong", apptest.AdminToken[1:], apptest.ReadToken + "x"} {
				reply := p.Call(token, method, target, "")
				wantProblem(t, reply, http.StatusUnauthorized)
				want(t, "WWW-Authenticate", reply.Header.Get("WWW-Authenticate"), "Bearer")
			}
			if method != http.MethodGet || path == "/v1/backup" || strings.Contains(operation.Tags[0], "admin") {
				wantProblem(t, p.Call(apptest.ReadToken, method, target, "{}"), http.StatusForbidden, "admin token")
			}
			wantProblem(t, p.Call(apptest.AdminToken, method, target+"?colour=red", "{}"), http.StatusBadRequest, `"colour"`)
		}
	}
	for _, target := range []string{"/metrics", "/v1/nothing", "/v1"} {
		wantProblem(t, p.Call("", http.MethodGet, target, ""), http.StatusUnauthorized)
	}
	want(t, "/healthz", p.Call("", http.MethodGet, "/healthz", "").Status, http.StatusOK)
}

func TestBadQueriesNameTheirFault(t *testing.T) {
	p := apptest.Start(t, shop)
	p.Deliver("shop", intent("pi_1", "succeeded", 1), intent("pi_2", "succeeded", 2))
	otherList := get[struct {
		Cursor string `json:"next_cursor"`
	}](p, "/v1/payments?limit=1").Cursor
	for target, words := range map[string][]string{
		"/v1/payments?state=failed":                        {`"state"`, "status", "customer_id"},
		"/v1/payments?status=paid":                         {`"paid"`, "succeeded"},
		"/v1/customers?status=active":                      {"no status"},
		"/v1/payments?status=":                             {"status", "empty"},
		"/v1/payments?customer_id":                         {"customer_id", "empty"},
		"/v1/payments?customer_id=%20":                     {"customer_id", "empty"},
		"/v1/payments?status=failed&status=pending":        {"status", "2 times"},
		"/v1/payments?source=shop;status=failed":           {"semicolon"},
		"/v1/payments?reference=100%":                      {"percent-encode"},
		"/v1/payments?source=shpo":                         {`"shpo"`, "shop"},
		"/v1/payments?limit=0":                             {"limit"},
		"/v1/payments?limit=1001":                          {"limit", "1000"},
		"/v1/payments?limit=many":                          {"limit", "many"},
		"/v1/payments?order=random":                        {"order", "oldest"},
		"/v1/payments?cursor=abc":                          {"cursor"},
		"/v1/orders?cursor=" + otherList:                   {"cursor"},
		"/v1/payments?since=yesterday":                     {"since", "yesterday", "2026-03-01"},
		"/v1/payments?since=2026-03-02&until=2026-03-01":   {"until", "before"},
		"/v1/payments/shop/pi_1?at=2026-02-30":             {"at", "2026-02-30"},
		"/v1/export/payments?status=paid":                  {`"paid"`, "succeeded"},
		"/v1/export/payments?format=xlsx":                  {"format", "jsonl"},
		"/v1/access":                                       {"customer", "user"},
		"/v1/access?customer=a&user=b":                     {"either"},
		"/v1/access?customer=a&product=":                   {"product", "empty"},
		"/v1/access?customer=a&source=shpo":                {`"shpo"`},
		"/v1/paid":                                         {"reference"},
		"/v1/paid?reference=1&wait=5":                      {"wait", "5s"},
		"/v1/paid?reference=1&wait=2m":                     {"wait", "60s"},
		"/v1/attention?reason=boredom":                     {`"boredom"`, "rejected", "open_dispute"},
		"/v1/attention?source=shpo":                        {`"shpo"`},
		"/v1/attention?cursor=abc":                         {"cursor"},
		"/v1/attention?reason=rejected&cursor=abc":         {"cursor"},
		"/v1/search":                                       {"q"},
		"/v1/changes?after=abc":                            {"after", "malformed"},
		"/v1/changes?kind=payments,refunds":                {`"refunds"`, "payouts"},
		"/v1/changes?kind=payments&kind=orders":            {"commas"},
		"/v1/changes?source=shop,":                         {"source"},
		"/v1/changes?cause=magic":                          {`"magic"`, "webhook"},
		"/v1/report?tz=Mars/Olympus":                       {"Mars/Olympus", "Europe/Berlin"},
		"/v1/report?tz=Local":                              {"Local"},
		"/v1/report/lines?by=week":                         {"week", "month"},
		"/v1/report/lines?source=shpo":                     {`"shpo"`},
		"/v1/log/first":                                    {"seq"},
		"/v1/payments?source=shop&reference=a&reference=a": {"reference"},
	} {
		t.Run(target, func(t *testing.T) { wantProblem(t, read(p, target), http.StatusBadRequest, words...) })
	}
	for target, word := range map[string]string{
		"/v1/refunds":                       "payment-methods",
		"/v1/refunds/shop/1":                "payment-methods",
		"/v1/export/refunds":                "payment-methods",
		"/v1/payments/shop/a/b":             "percent-encoded",
		"/v1/payments/shop/pi_9":            "pi_9",
		"/v1/payments/shop/pi_9/history":    "pi_9",
		"/v1/payments/shpo/pi_1":            "use one of shop",
		"/v1/customers/shop/cus_9/overview": "cus_9",
		"/v1/customers/shpo/cus_9/overview": "use one of shop",
		"/v1/events/shop/evt_9":             "evt_9",
		"/v1/log/1":                         "settings",
		"/v1/log/999":                       "999",
		"/v1/payments/shop/pi_1?at=1970-01": "pi_1",
		"/v1/payments/shop/pi_1?at=0001-01": "pi_1",
	} {
		t.Run(target, func(t *testing.T) { wantProblem(t, read(p, target), http.StatusNotFound, word) })
	}
	reply := p.Call(apptest.AdminToken, http.MethodDelete, "/v1/payments/shop/pi_1", "")
	wantProblem(t, reply, http.StatusMethodNotAllowed)
	want(t, "Allow", reply.Header.Get("Allow"), "GET")
}

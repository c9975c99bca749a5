package api_test

import (
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/rs/zerolog"

	"github.com/paystate/paystate/domain/access"
	"github.com/paystate/paystate/internal/answers"
	"github.com/paystate/paystate/internal/api"
	"github.com/paystate/paystate/internal/app/apptest"
	"github.com/paystate/paystate/internal/broker/brokertest"
	"github.com/paystate/paystate/internal/projector"
	"github.com/paystate/paystate/internal/wire"
	"github.com/paystate/paystate/projections"
)

func TestWhatIsNoCustomerIDIsNotTakenForOne(t *testing.T) {
	p := apptest.Start(t, shop)
	p.Deliver("shop", customer("cus_1", "ada@example.com"),
		intent("pi_1", "succeeded", 1, `"customer":"cus_1","metadata":{"user_id":"u7","order_id":"order-7"}`),
		event("evt_x", "unheard.of", 2, `{"a":"ada@example.com","b":"u7","c":"order-7","d":"pi_1","e":"bob@example.com"}`))
	p.Settle()
	before := get[wire.Status](p, "/v1/status").LogSeq
	for text, hint := range map[string]string{
		"ada@example.com": "use cus_1", "u7": "use cus_1", "order-7": "use cus_1", "pi_1": "use cus_1", "bob@example.com": "not an email",
	} {
		who := `{"source":"shop","customer":"` + text + `"`
		wantProblem(t, p.Call(apptest.AdminToken, http.MethodPost, "/v1/erase", who+`}`), http.StatusBadRequest, "nothing was erased", hint)
		wantProblem(t, p.Call(apptest.AdminToken, http.MethodPost, "/v1/links", who+`,"user":"9"}`), http.StatusBadRequest, hint)
		wantProblem(t, read(p, "/v1/customers/shop/"+text+"/overview"), http.StatusNotFound, hint)
	}
	wantProblem(t, read(p, "/v1/payments?customer_id=ada@example.com"), http.StatusBadRequest, "use cus_1")
	wantProblem(t, read(p, "/v1/export/payments?customer_id=ada@example.com"), http.StatusBadRequest, "use cus_1")
	want(t, "the log's end", get[wire.Status](p, "/v1/status").LogSeq, before)
}

func TestAnEmailAsPeopleSendIt(t *testing.T) {
	p := apptest.Start(t, shop)
	p.Deliver("shop", customer("cus_1", "ada+pay@example.com"), intent("pi_1", "succeeded", 1, `"customer":"cus_1"`))
	p.Settle()
	for _, email := range []string{"ada%2Bpay@example.com", "ada+pay@example.com", "%20ada%2Bpay@example.com%0A"} {
		want(t, "access of "+email, get[access.Answer](p, "/v1/access?customer="+email).Granted, true)
		want(t, "hits for "+email, len(get[wire.Found](p, "/v1/search?q="+email).Items), 1)
	}
}

func TestParametersInTheBodyAreRefused(t *testing.T) {
	p := apptest.Start(t, shop)
	before := get[wire.Status](p, "/v1/status").LogSeq
	wantProblem(t, p.Call(apptest.AdminToken, http.MethodPost, "/v1/replay", `{"dry_run":true}`), http.StatusBadRequest, "in the URL", "dry_run")
	wantProblem(t, p.Call(apptest.AdminToken, http.MethodPost, "/v1/rejected/retry", `from=shop`), http.StatusBadRequest, "from, into")
	wantProblem(t, p.Call(apptest.ReadToken, http.MethodGet, "/v1/payments", `{"status":"failed"}`), http.StatusBadRequest, "in the URL")
	run[projections.Difference, wire.Replayed](t, p, "/v1/replay?dry_run=true", "{}")
	want(t, "the log's end", get[wire.Status](p, "/v1/status").LogSeq, before)
}

// A projector that has models and has not seen the log's end is as stale as one that lost it.
func TestAStaleProjectorGivesNoNo(t *testing.T) {
	p := apptest.Start(t, shop)
	p.Deliver("shop", intent("pi_1", "succeeded", 1, `"customer":"cus_1"`))
	p.Settle()
	p.Stop()
	store, err := projections.Open(p.DataDir)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = store.Close() }()
	conn := brokertest.Start(t)
	handler := api.New(api.Options{Metrics: prometheus.NewRegistry(), Log: zerolog.Nop(), Answers: &answers.Answers{
		Config: p.Config.Current, Store: store, Conn: conn, Projector: projector.New(projector.Options{Store: store, Conn: conn}),
	}})
	ask := func(target string) apptest.Reply {
		r, w := httptest.NewRequest(http.MethodGet, target, nil), httptest.NewRecorder()
		r.Header.Set("Authorization", "Bearer "+apptest.ReadToken)
		handler.ServeHTTP(w, r)
		return apptest.Reply{Status: w.Code, Header: w.Header(), Body: w.Body.Bytes()}
	}
	for _, target := range []string{
		"/v1/access?customer=cus_2", "/v1/access?user=7", "/v1/paid?reference=order-7", "/v1/paid?reference=order-7&wait=5s",
		"/v1/customers/shop/cus_1/overview", "/v1/payments/shop/pi_2", "/v1/payments/shop/pi_2/history", "/v1/events/shop/evt_2",
	} {
		reply := ask(target)
		wantProblem(t, reply, http.StatusServiceUnavailable, "behind the log")
		want(t, "Retry-After is set on "+target, reply.Header.Get("Retry-After") != "", true)
	}
	for _, target := range []string{"/v1/payments/shop/pi_1", "/v1/payments", "/v1/report"} {
		want(t, target, ask(target).Status, http.StatusOK)
	}
}

package api_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/paystate/paystate/internal/app/apptest"
	"github.com/paystate/paystate/internal/wire"
)

const shop = `
[sources.shop]
provider = "stripe"
secrets = ["whsec_shop"]
user_key = "user_id"
reference_key = "order_id"
`

// march is when the tests' events begin.
var march = time.Date(2026, 3, 1, 0, 0, 0, 0, time.UTC)

// event returns a Stripe webhook of some seconds after march.
func event(id, eventType string, second int, object string) []byte {
	return fmt.Appendf(nil, `{"id":%s,"object":"event","created":%d,"livemode":true,"type":%q,"data":{"object":%s}}`,
		quote(id), march.Unix()+int64(second), eventType, object)
}

// intent returns a webhook of a payment of 19.90 EUR, with any more fields.
func intent(id, status string, second int, more ...string) []byte {
	fields := append([]string{`"id":` + quote(id), `"object":"payment_intent","amount":1990,"currency":"eur","status":"` + status + `"`}, more...)
	return event("evt_"+id+"_"+status, "payment_intent."+status, second, "{"+strings.Join(fields, ",")+"}")
}

func customer(id, email string) []byte {
	return event("evt_"+id, "customer.created", 0, fmt.Sprintf(`{"id":%q,"object":"customer","email":%q}`, id, email))
}

func dispute(payment string, second int) []byte {
	return event(fmt.Sprint("evt_dispute_", payment, second), "charge.dispute.updated", second, fmt.Sprintf(
		`{"id":"dp_%s","object":"dispute","payment_intent":%[1]q,"amount":1990,"currency":"eur","status":"needs_response"}`, payment))
}

func quote(text string) string {
	quoted, _ := json.Marshal(text)
	return string(quoted)
}

// row is the part of a resource that the tests look at.
type row struct {
	ID, Source, Status, Amount, Email, Reference string
}

func get[T any](p *apptest.Product, target string) (out T) {
	p.Get(target, &out)
	return out
}

// post makes a call with the admin token, which must succeed.
func post[T any](t *testing.T, p *apptest.Product, target, body string) (out T) {
	t.Helper()
	reply := p.Call(apptest.AdminToken, http.MethodPost, target, body)
	if err := json.Unmarshal(reply.Body, &out); err != nil || reply.Status != http.StatusOK {
		t.Fatalf("POST %s: %d %s", target, reply.Status, reply.Body)
	}
	return out
}

// run carries out a job, which must end with a result.
func run[Item, Result any](t *testing.T, p *apptest.Product, target, body string) (items []Item, result Result) {
	t.Helper()
	reply := p.Call(apptest.AdminToken, http.MethodPost, target, body)
	all := lines[wire.Line[Item, Result]](t, reply)
	for _, line := range all {
		if line.Item != nil {
			items = append(items, *line.Item)
		}
	}
	if len(all) == 0 || all[len(all)-1].Result == nil {
		t.Fatalf("POST %s ended without a result: %s", target, reply.Body)
	}
	return items, *all[len(all)-1].Result
}

func lines[T any](t *testing.T, reply apptest.Reply) (all []T) {
	t.Helper()
	if reply.Status != http.StatusOK {
		t.Fatalf("got %d %s", reply.Status, reply.Body)
	}
	for text := range strings.Lines(string(reply.Body)) {
		var line T
		if err := json.Unmarshal([]byte(text), &line); err != nil {
			t.Fatalf("%v in %s", err, text)
		}
		all = append(all, line)
	}
	return all
}

func read(p *apptest.Product, target string) apptest.Reply {
	return p.Call(apptest.ReadToken, http.MethodGet, target, "")
}

// wantProblem checks for a problem document whose detail has all the words.
func wantProblem(t *testing.T, reply apptest.Reply, status int, words ...string) {
	t.Helper()
	var p wire.Problem
	err := json.Unmarshal(reply.Body, &p)
	if err != nil || reply.Status != status || p.Status != status || p.Title == "" || reply.Header.Get("Content-Type") != "application/problem+json" {
		t.Errorf("got %d %s %s, want a problem with status %d", reply.Status, reply.Header.Get("Content-Type"), reply.Body, status)
		return
	}
	for _, word := range words {
		if !strings.Contains(p.Detail, word) {
			t.Errorf("the problem %q lacks %q", p.Detail, word)
		}
	}
}

func want[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s = %v, want %v", what, got, want)
	}
}

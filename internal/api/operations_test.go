package api_test

import (
	"bytes"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/paystate/paystate/domain/fact"
	"github.com/paystate/paystate/eventlog"
	"github.com/paystate/paystate/internal/app/apptest"
	"github.com/paystate/paystate/internal/backup"
	"github.com/paystate/paystate/internal/push"
	"github.com/paystate/paystate/internal/reconcile"
	"github.com/paystate/paystate/internal/subscriber"
	"github.com/paystate/paystate/internal/wire"
	"github.com/paystate/paystate/projections"
)

// signingKey is in the Standard Webhooks format.
var signingKey = "whsec_" + strings.Repeat("c2VjcmV0", 4)

func admin(p *apptest.Product, method, target, body string) apptest.Reply {
	return p.Call(apptest.AdminToken, method, target, body)
}

func TestImportReturnsOnceProjected(t *testing.T) {
	p := apptest.Start(t, shop)
	var file bytes.Buffer
	for i := range 3000 {
		if i == 1 || i == 2500 {
			file.WriteString("{broken\n")
		}
		fmt.Fprintf(&file, "%s\n", intent(fmt.Sprint(i), "succeeded", i))
	}
	bad, imported := run[wire.BadLine, wire.Imported](t, p, "/v1/import/shop", file.String())
	if len(bad) != 2 || bad[0].Line != 2 || bad[1].Line != 2502 || imported.Appended != 3000 || imported.Bad != 2 {
		t.Errorf("bad lines %+v, result %+v", bad, imported)
	}
	want(t, "the last line's status", get[row](p, "/v1/payments/shop/2999").Status, "succeeded")
	want(t, "origin", get[wire.Event](p, "/v1/events/shop/evt_0_succeeded").Origin, eventlog.Import)

	run[wire.BadLine, wire.Imported](t, p, "/v1/import/shop?kind=customers&as_of=2026-03-01T00:00:00Z&column=email%3Dmail", "id,mail\ncus_1,ada@example.com\n")
	want(t, "email from CSV", get[row](p, "/v1/customers/shop/cus_1").Email, "ada@example.com")

	wantProblem(t, admin(p, http.MethodPost, "/v1/import/shpo", file.String()[:100_000]), http.StatusBadRequest, "shpo")
	wantProblem(t, admin(p, http.MethodPost, "/v1/import/shop?kind=refunds", "id\n"), http.StatusBadRequest, "refunds")
	wantProblem(t, admin(p, http.MethodPost, "/v1/import/shop?kind=payments", "colour\nred\n"), http.StatusBadRequest, "id")
}

func TestReplayAndDryRun(t *testing.T) {
	p := apptest.Start(t, shop)
	p.Deliver("shop", intent("pi_1", "succeeded", 1))
	before := get[wire.Status](p, "/v1/status").LogSeq
	for _, target := range []string{"/v1/replay?dry_run=true", "/v1/replay"} {
		want(t, "the log's end before "+target, get[wire.Status](p, "/v1/status").LogSeq, before)
		differences, result := run[projections.Difference, wire.Replayed](t, p, target, "")
		if len(differences) != 0 || result.Resources != 1 || result.Differences != 0 {
			t.Errorf("%s: %+v, %+v", target, differences, result)
		}
	}
	want(t, "the replay is in the log", get[wire.Status](p, "/v1/status").LogSeq > before, true)
	wantProblem(t, admin(p, http.MethodPost, "/v1/replay?dry_run", ""), http.StatusBadRequest, "dry_run")
}

func TestEraseLeavesNothingToAskFor(t *testing.T) {
	p := apptest.Start(t, shop)
	p.Deliver("shop", customer("cus_1", "ada@example.com"), intent("pi_1", "succeeded", 1, `"customer":"cus_1","receipt_email":"ada@example.com"`))
	wantProblem(t, admin(p, http.MethodPost, "/v1/erase", `{"source":"shop","customer":"cus_9"}`), http.StatusNotFound, "cus_9")
	_, erased := run[wire.None, wire.Erased](t, p, "/v1/erase", `{"source":"shop","customer":"cus_1"}`)
	want(t, "records", erased.Records, 2)
	for _, target := range []string{
		"/v1/customers/shop/cus_1/overview", "/v1/customers/shop/cus_1/history", "/v1/payments/shop/pi_1?at=2026-04",
		"/v1/events/shop/evt_cus_1", "/v1/events/shop/evt_pi_1_succeeded", "/v1/changes", "/v1/export/customers", "/v1/search?q=ada@example.com",
	} {
		if reply := read(p, target); reply.Status != http.StatusOK || bytes.Contains(reply.Body, []byte("ada@")) {
			t.Errorf("%s: %d %s", target, reply.Status, reply.Body)
		}
	}
	want(t, "outcome of an erased event", get[wire.Event](p, "/v1/events/shop/evt_pi_1_succeeded").Outcome, fact.Applied)
	want(t, "amount", get[row](p, "/v1/payments/shop/pi_1").Amount, "19.90")
}

func TestBackupIsWhole(t *testing.T) {
	p := apptest.Start(t, shop)
	seq := p.Deliver("shop", intent("pi_1", "succeeded", 1))
	path := filepath.Join(t.TempDir(), "backup")
	if err := os.WriteFile(path, admin(p, http.MethodGet, "/v1/backup", "").Body, 0o600); err != nil {
		t.Fatal(err)
	}
	if summary, err := backup.Verify(path); err != nil || summary.LogSeq != seq {
		t.Errorf("the backup holds %+v, error %v; want the log up to %d", summary, err, seq)
	}
}

func TestReconcile(t *testing.T) {
	hook := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_, _ = w.Write([]byte(`{"id":"o1","status":"completed","amount":"5.00","currency":"CNY"}`))
	}))
	defer hook.Close()
	p := apptest.Start(t, shop+fmt.Sprintf("[sources.link]\nprovider = 'surelink'\nsecrets = ['s']\nhook_url = %q\nhook_secret = %q", hook.URL, signingKey))
	wantProblem(t, admin(p, http.MethodPost, "/v1/reconcile", `{"source":"shop"}`), http.StatusBadRequest, "api_key")
	results, summary := run[reconcile.Result, reconcile.Summary](t, p, "/v1/reconcile", `{"source":"link","kind":"order","id":"o1"}`)
	if len(results) != 1 || results[0].Outcome != reconcile.Added || summary.Appended != 1 {
		t.Fatalf("results %+v, summary %+v", results, summary)
	}
	want(t, "status", get[row](p, "/v1/orders/link/o1").Status, "completed")
}

func TestStatusShowsARefusedKey(t *testing.T) {
	var status atomic.Int64
	hook := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(int(status.Load()))
		_, _ = w.Write([]byte(`{"id":"o1","status":"completed"}`))
	}))
	defer hook.Close()
	p := apptest.Start(t, fmt.Sprintf("[sources.link]\nprovider = 'surelink'\nsecrets = ['s']\nhook_url = %q\nhook_secret = %q", hook.URL, signingKey))
	for _, answer := range []int64{http.StatusUnauthorized, http.StatusOK} {
		status.Store(answer)
		admin(p, http.MethodPost, "/v1/reconcile", `{"source":"link","kind":"order","id":"o1"}`)
		want(t, fmt.Sprint("refused after ", answer), get[wire.Status](p, "/v1/status").Sources[0].KeyRefused, answer != http.StatusOK)
	}
}

func TestSubscribers(t *testing.T) {
	p := apptest.Start(t, shop)
	list := func() []subscriber.Subscriber {
		return lines[wire.Items[subscriber.Subscriber]](t, admin(p, http.MethodGet, "/v1/subscribers", ""))[0].Items
	}
	if c := post[subscriber.Connection](t, p, "/v1/subscribers", `{"name":"receipts"}`); c.URL != p.NATS || c.Password == "" {
		t.Errorf("connection = %+v, want one to %s", c, p.NATS)
	}
	wantProblem(t, admin(p, http.MethodPost, "/v1/subscribers", `{"name":"receipts"}`), http.StatusConflict, "receipts")
	wantProblem(t, admin(p, http.MethodPost, "/v1/subscribers", `{"name":"a.>"}`), http.StatusBadRequest, "a.>")
	want(t, "subscribers", len(list()), 1)
	want(t, "removal", admin(p, http.MethodDelete, "/v1/subscribers/receipts", "").Status, http.StatusOK)
	wantProblem(t, admin(p, http.MethodDelete, "/v1/subscribers/receipts", ""), http.StatusNotFound, "receipts")
	want(t, "subscribers", len(list()), 0)
}

func TestPushFailuresAreListedAndResent(t *testing.T) {
	receiver := httptest.NewServer(http.NotFoundHandler())
	defer receiver.Close()
	p := apptest.Start(t, shop+fmt.Sprintf("[push.shipping]\nurl = %q\nsecret = %q", receiver.URL, signingKey))
	p.Deliver("shop", intent("pi_1", "succeeded", 1))
	var failures []push.Failure
	for deadline := time.Now().Add(time.Minute); len(failures) == 0 && time.Now().Before(deadline); time.Sleep(5 * time.Millisecond) {
		failures = lines[wire.Items[push.Failure]](t, admin(p, http.MethodGet, "/v1/push/failures?endpoint=shipping", ""))[0].Items
	}
	if len(failures) != 1 || failures[0].ResourceID != "pi_1" {
		t.Fatalf("failures = %+v", failures)
	}
	want(t, "status", fmt.Sprint(get[wire.Status](p, "/v1/status").FailingPush), fmt.Sprint([]wire.PushStatus{{Endpoint: "shipping", Changes: 1, Error: failures[0].Error}}))
	want(t, "resent", post[wire.Resent](t, p, "/v1/push/resend", "{}").Count, 1)
	wantProblem(t, admin(p, http.MethodGet, "/v1/push/failures?endpoint=billing", ""), http.StatusNotFound, "billing", "shipping")
	want(t, "metrics of push", bytes.Contains(read(p, "/metrics").Body, []byte("paystate_push_attempts_total")), true)
}

func TestStatus(t *testing.T) {
	p := apptest.Start(t, shop+"[sources.old]\nprovider = 'suby'\nsecrets = ['s']\nmode = 'test'")
	seq := p.Deliver("shop", intent("pi_1", "succeeded", 1), []byte("unreadable"))
	want(t, "log_seq", get[wire.Status](p, "/v1/status").LogSeq, seq)
	p.Stop() // which saves when each secret was last used
	p.Start()
	if err := p.Reload(strings.Replace(shop, `["whsec_shop"]`, `["whsec_next", "whsec_shop"]`, 1)); err != nil {
		t.Fatal(err)
	}
	s := get[wire.Status](p, "/v1/status")
	if s.LogID == "" || s.Version == "" || s.Resources != 1 || s.Disk.FreeBytes == 0 || s.Disk.DaysLeft == nil || len(s.Sources) != 2 {
		t.Fatalf("status = %+v", s)
	}
	if old := s.Sources[0]; !old.Retired || old.Mode != "test" || old.LastEventAt != nil {
		t.Errorf("a source that left the file = %+v", old)
	}
	live := s.Sources[1]
	if live.Events[fact.Applied] != 1 || live.Events[fact.Unreadable] != 1 || live.LastEventAt == nil ||
		len(live.Secrets) != 2 || live.Secrets[0].LastVerifiedAt != nil || live.Secrets[1].LastVerifiedAt == nil {
		t.Errorf("a live source = %+v", live)
	}
}

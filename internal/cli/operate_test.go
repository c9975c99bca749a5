package cli_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/paystate/paystate/internal/config"
)

func TestInit(t *testing.T) {
	o := operator{T: t, config: filepath.Join(t.TempDir(), "new", "paystate.toml")}
	o.run("init", "--source", "shop=suby", "--source", "stripe").prints("/webhooks/shop", "paystate serve --config")
	secret := filepath.Join(filepath.Dir(o.config), "secrets", "shop.secret")
	private(t, secret)
	cfg, err := config.Load(o.config)
	if err != nil {
		t.Fatal(err)
	}
	mine, other := cfg.Sources["shop"].Secrets[0].Reveal(), cfg.Sources["stripe"].Secrets[0].Reveal()
	if len(cfg.Sources) != 2 || mine == other || strings.Contains(read(t, o.config), mine) {
		t.Errorf("want two sources, each with its own secret in a file: %s", read(t, o.config))
	}

	o.try("init").fails("overwrites nothing")
	if err := os.Remove(o.config); err != nil {
		t.Fatal(err)
	}
	if o.run("init", "--source", "shop=suby"); strings.TrimSpace(read(t, secret)) != mine {
		t.Error("init replaced a secret")
	}
}

func TestInitsCommentsAreValidSettings(t *testing.T) {
	o := operator{T: t, config: filepath.Join(t.TempDir(), "paystate.toml")}
	o.run("init")
	var text strings.Builder
	for line := range strings.Lines(read(t, o.config)) {
		if setting := strings.TrimPrefix(line, "# "); strings.Contains(setting, " = ") || setting[0] == '[' {
			text.WriteString(setting)
		}
	}
	if cfg, err := config.Parse(file(t, "all.toml", text.String())); err != nil || len(cfg.Sources) != 4 || len(cfg.Push) != 1 {
		t.Errorf("%v in:\n%s", err, &text)
	}
}

func TestImportBodies(t *testing.T) {
	o, _ := start(t, shop)
	var lines strings.Builder
	for i := range 2500 {
		fmt.Fprintf(&lines, "%s\n", payment(fmt.Sprint("pay_", i), "succeeded", 2))
	}
	bad := o.with("{oops\n"+lines.String()).try("import", "shop", "-").fails("1 bad line").prints("Imported 2,500 events")
	if !strings.HasPrefix(bad.stderr, "line 1: not valid JSON") {
		t.Errorf("standard error = %q", bad.stderr)
	}
	o.run("history", "payment", "shop", "pay_2499").prints("from import")

	before := o.run("get", "payment", "shop", "pay_7", "--json").stdout
	o.run("import", "shop", file(t, "all.jsonl", lines.String()), "--json").prints(`"appended": 2500`)
	if after := o.run("get", "payment", "shop", "pay_7", "--json").stdout; after != before {
		t.Errorf("a second import changed\n%s\nto\n%s", before, after)
	}

	// The server refuses these while the upload is still going on.
	large := o.with(strings.Repeat(lines.String(), 20))
	large.try("import", "till", "-").fails("unknown source")
	large.try("import", "shop", "-", "--kind", "payments").fails("it is JSON")
}

func TestCutOverLocksNobodyOut(t *testing.T) {
	o, p := start(t, shop)
	old := file(t, "Subscriptions.CSV", "\ufeffSubscription ID;User ID;E-Mail;Status;Expires;Plan\r\n"+
		"sub_1;7;ada@example.com;Active;2026-04-01;pro\r\n"+
		"sub_2;8;;trial;2026-03-20;pro\r\n"+
		"sub_3;9;bo@example.com;past due;2026-03-01;pro\r\n"+
		"sub_4;10;cy@example.com;cancelled;2026-03-01;pro\r\n")
	o.try("import", "shop", old).fails("--as-of")
	args := []string{"import", "shop", old, "--as-of", "2026-03-10", "--tz", "UTC", "--column", "period_end=Expires"}
	o.run(args...).prints("Imported 4 rows", "not read: Plan")
	o.run(append(args, "--column", "product_ids=plan")...)
	for user, want := range map[string]string{"7": "granted until 2026-04-04", "8": "granted until 2026-03-23", "9": "granted until 2026-04-09", "10": "not granted"} {
		o.run("access", "--user", user, "--product", "pro", "--at", "2026-03-11").prints("Access is " + want)
	}
	o.run("access", "ada@example.com", "--at", "2026-03-11").prints("Access is granted")

	event := func(id, status, day string) []byte {
		return fmt.Appendf(nil, `{"id":"evt_%[1]s","type":"subscription.%[2]s","createdAt":"2026-03-%[3]sT10:00:00Z","livemode":true,`+
			`"data":{"object":"subscription","id":"%[1]s","status":"%[2]s","customer_id":"cus_%[1]s"}}`, id, status, day)
	}
	p.Deliver("shop", event("sub_1", "past_due", "05"), event("sub_2", "canceled", "12"))
	o.run("get", "subscription", "shop", "sub_1").prints("status active")
	o.run("access", "--user", "7", "--at", "2026-03-13").prints("Access is granted")
	o.run("access", "--user", "8", "--at", "2026-03-13").prints("not granted", "canceled")
}

func TestLinkDismissAndErase(t *testing.T) {
	o, p := start(t, shop)
	p.Deliver("shop", ada, payment("pay_1", "succeeded", 1), payment("pay_2", "succeeded", 1), payment("pay_2", "failed", 2))

	o.run("link", "shop", "cus_1", "u9")
	o.run("access", "--user", "u9").prints("Access is granted")
	o.run("link", "shop", "cus_1", "u9", "--remove")
	o.run("access", "--user", "u9").prints("not granted")

	o.run("attention").prints("payment shop pay_2")
	o.run("dismiss", "payment", "shop", "pay_2", "--note", "asked the bank").prints("Dismissed")
	o.run("attention").prints("Nothing needs attention")
	o.run("attention", "--dismissed").prints("asked the bank")

	o.try("erase", "shop", "cus_1").fails("--yes")
	o.run("get", "customer", "shop", "cus_1").prints("ada@example.com")
	o.run("erase", "shop", "cus_1", "--yes").prints("cannot reach backups")
	o.run("get", "customer", "shop", "cus_1").prints("email -")
}

func TestRejectedDeliveriesAreRecovered(t *testing.T) {
	o, p := start(t, shop)
	p.Post("shop", "suby", "rotated", payment("pay_1", "succeeded", 1))
	o.run("rejected", "list").prints("shop evt_pay_1_succeeded payment.succeeded wrong_secret")
	o.run("status").prints("Rejected deliveries to shop: 1 kept")
	o.run("rejected", "retry").prints("Recovered 0", "Still rejected: 1")
	if err := p.Reload(strings.Replace(shop, "the-secret", "rotated", 1)); err != nil {
		t.Fatal(err)
	}
	o.run("rejected", "retry").prints("Recovered 1 delivery")
	o.run("paid", "order_pay_1").prints("paid: 12.50")
	o.run("rejected", "list").prints("No rejected deliveries")
}

func TestBackupRestoreAndReplay(t *testing.T) {
	o, p := start(t, shop)
	p.Deliver("shop", payment("pay_1", "succeeded", 1))
	o.run("replay", "--dry-run").prints("would change nothing")
	o.run("replay").prints("Rebuilt")

	path := filepath.Join(t.TempDir(), "backup")
	o.run("backup", path).prints("Wrote and checked")
	private(t, path)
	whole := read(t, path)
	o.try("restore", path).fails("in use")

	p.Stop()
	o.try("backup", path).fails("paystate serve")
	if left, _ := os.ReadDir(filepath.Dir(path)); len(left) != 1 || read(t, path) != whole {
		t.Errorf("a failed backup left %v", left)
	}
	if err := os.RemoveAll(p.DataDir); err != nil {
		t.Fatal(err)
	}
	o.try("restore", file(t, "half", whole[:len(whole)/2])).fails("damaged")
	o.run("restore", path).prints("Restored")
	p.Start()
	o.run("paid", "order_pay_1").prints("paid: 12.50")
}

func TestReconcileShowsDriftAndFails(t *testing.T) {
	provider := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !strings.HasSuffix(r.URL.Path, "/pay_1") {
			http.NotFound(w, r)
			return
		}
		_, _ = w.Write([]byte(`{"success":true,"data":{"object":"payment","id":"pay_1","status":"succeeded"}}`))
	}))
	defer provider.Close()
	o, p := start(t, shop+fmt.Sprintf("api_key = \"key\"\napi_url = %q\n", provider.URL))
	p.Deliver("shop", payment("pay_1", "failed", 1), payment("pay_2", "failed", 1))

	o.run("reconcile", "shop", "payment", "pay_1", "--dry-run").prints("payment shop pay_1 status failed succeeded")
	o.run("get", "payment", "shop", "pay_1").prints("status failed")
	o.run("reconcile", "shop", "payment", "pay_1", "--json").prints(`"changed": 1`)
	o.run("get", "payment", "shop", "pay_1").prints("status succeeded")
	if r := o.try("reconcile", "shop", "payment", "pay_2"); r.err == nil || !strings.Contains(r.stderr, "pay_2") {
		t.Errorf("a 404 gave error %v and %q", r.err, r.stderr)
	}
}

func TestSubscribersAndPush(t *testing.T) {
	o, _ := start(t, shop)
	o.run("subscriber", "add", "receipts", "--stream", "events").prints("NATS_USER=receipts")
	o.run("subscriber", "list").prints("receipts events")
	o.run("subscriber", "remove", "receipts")
	o.run("subscriber", "list").prints("no subscribers")
	o.try("subscriber", "remove", "receipts").fails("receipts")
	o.run("push", "failures").prints("No push has failed")
	o.run("push", "resend").prints("No failed push matches")
}

func TestFailedPushIsListedAndResent(t *testing.T) {
	endpoint := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusBadGateway) }))
	defer endpoint.Close()
	o, p := start(t, shop+fmt.Sprintf("[push.app]\nurl = %q\nsecret = \"whsec_%s\"\nkinds = [\"payments\"]\n", endpoint.URL, strings.Repeat("A", 44)))
	for i := 0; !strings.Contains(o.run("push", "failures", "app").stdout, "502"); i++ {
		p.Deliver("shop", payment(fmt.Sprint("pay_", i), "succeeded", 1)) // an endpoint hears only of what follows its start
		time.Sleep(50 * time.Millisecond)
	}
	o.run("push", "failures").prints("ENDPOINT", "payment shop pay_")
	o.run("push", "resend", "app").prints("Trying")
}

func TestAGuestIsErasedByEmail(t *testing.T) {
	o, p := start(t, shop+"\n[sources.web]\nprovider = 'stripe'\nsecrets = ['whsec_web']")
	for id, customer := range map[string]string{"pi_1": "null", "pi_2": `"cus_2"`} {
		p.Deliver("web", []byte(`{"id":"evt_`+id+`","type":"payment_intent.succeeded","created":1767225600,"data":{"object":{"id":"`+id+
			`","receipt_email":"eve@example.com","customer":`+customer+`}}}`))
	}
	o.try("erase", "web", "--guest", "eve@example.com").fails("--yes")
	o.run("erase", "web", "--guest", "eve@example.com", "--yes").prints("the guest at web", "paystate erase web cus_2 --yes")
	o.run("get", "payment", "web", "pi_1").prints("email -")
	o.run("get", "payment", "web", "pi_2").prints("eve@example.com")
	o.try("erase", "web", "--guest", "eve@example.com", "--yes").fails("erase customer cus_2 instead")
	o.try("erase", "web", "eve@example.com", "--yes").fails("as a guest")
}

package cli_test

import (
	"bufio"
	"bytes"
	"context"
	"io"
	"path/filepath"
	"strings"
	"testing"

	"github.com/paystate/paystate/internal/cli"
)

func TestQueries(t *testing.T) {
	o, p := start(t, shop)
	o.run("list", "payments").prints("No payments yet")
	o.run("attention").prints("Nothing needs attention")
	o.run("report").prints("No money moved")
	o.run("search", "x").prints("Nothing has x")

	p.Deliver("shop", ada, payment("pay_1", "succeeded", 2), payment("pay_1", "authorized", 1), payment("pay_2", "failed", 3))
	for _, tt := range []struct {
		line string
		want []string
	}{
		{"get payment shop pay_1", []string{"status succeeded", "amount 12.50", "dispute -"}},
		{"get payments shop pay_1 --at 2026-03-02", []string{"status authorized"}},
		{"list payment --status failed", []string{"shop pay_2 failed 12.50 EUR cus_1 order_pay_2"}},
		{"list payments --customer-id cus_2", []string{"No payments match"}},
		{"history payment shop pay_1", []string{"2nd payment.authorized", "1st payment.succeeded status: authorized → succeeded"}},
		{"search ada@example.com", []string{"customer shop cus_1 email"}},
		{"search evt_pay_2_failed", []string{"event shop evt_pay_2_failed payment.failed applied"}},
		{"event shop evt_ada", []string{"was applied", `"email": "ada@example.com"`}},
		{"customer shop cus_1", []string{"email ada@example.com", "users u7", "Access is granted", "pay_2 failed"}},
		{"access ADA@example.com", []string{"granted, without end", "yes payment shop pay_1", "no payment shop pay_2"}},
		{"access --user u8", []string{"not granted"}},
		{"paid order_pay_1", []string{"paid: 12.50 EUR"}},
		{"paid order_9", []string{"unknown"}},
		{"status", []string{"caught up", "shop suby live 4"}},
		{"report --by day", []string{"2026-03-02 shop EUR 1 12.50 0.00 0.00 12.50", "total EUR 1 12.50"}},
		{"report --csv", []string{"2026-03,shop,EUR,1,12.50"}},
		{"report --lines", []string{"gross,12.50,EUR"}},
		{"export payments --status failed --json", []string{`"id":"pay_2"`}},
		{"tail --follow=false --status failed", []string{"payment shop pay_2 failed 12.50 EUR order_pay_2"}},
	} {
		o.run(strings.Fields(tt.line)...).prints(tt.want...)
	}

	var page struct {
		Items      []struct{ ID string }
		NextCursor string `json:"next_cursor"`
	}
	o.run("--json", "list", "payments", "--limit", "1").decode(&page)
	if hint := o.run("list", "payments", "--limit", "1").stderr; !strings.Contains(hint, "--cursor "+page.NextCursor) {
		t.Errorf("the hint is %q", hint)
	}
	o.run("list", "payments", "--json", "--cursor", page.NextCursor).decode(&page)
	if len(page.Items) != 1 || page.Items[0].ID != "pay_1" {
		t.Errorf("second page = %+v", page)
	}

	path := filepath.Join(t.TempDir(), "payments.jsonl")
	o.run("export", "payments", "-o", path)
	o.try("export", "payments", "-o", path, "--status", "nope").fails("unknown status")
	if private(t, path); strings.Count(read(t, path), "{\"source\"") != 2 {
		t.Errorf("a failed export changed the file: %s", read(t, path))
	}
}

func TestSendSaysWhatBecameOfTheEvent(t *testing.T) {
	o, _ := start(t, shop)
	send := func(body []byte) result { return o.with(string(body)).run("send", "shop", "-") }
	paid := payment("pay_1", "succeeded", 2)
	o.run("send", "shop", file(t, "event.json", "\ufeff"+string(paid))).prints("was applied", "payment shop pay_1, now succeeded", "amount: 12.50")
	send(paid).prints("duplicate")
	send(append(paid, '\n')).prints("duplicate")
	send(bytes.Replace(payment("pay_2", "failed", 2), []byte("true"), []byte("false"), 1)).prints("other mode")
	send([]byte("{")).prints("unreadable")
}

func TestProvidersTextCannotSteerTheTerminal(t *testing.T) {
	o, p := start(t, shop)
	hostile := strings.NewReplacer("order_pay_1", `\u001b[2J\u009b\u202e`)
	p.Deliver("shop", []byte(hostile.Replace(string(payment("pay_1", "succeeded", 2)))))
	p.Post("shop", "suby", "forged", []byte(`{"id":"\u009b[2J","type":"\u001b[2J"}`))
	for _, args := range [][]string{
		{"list", "payments"}, {"list", "payments", "--json"}, {"get", "payment", "shop", "pay_1"}, {"history", "payment", "shop", "pay_1"},
		{"customer", "shop", "cus_1"}, {"tail", "--follow=false"}, {"event", "shop", "evt_pay_1_succeeded"}, {"rejected", "list"},
	} {
		if out := o.run(args...).prints("[2J").stdout; strings.ContainsAny(out, "\x1b\u009b\u202e") {
			t.Errorf("%q printed %q", args, out)
		}
	}
}

func TestTailFollowsFromNow(t *testing.T) {
	o, p := start(t, shop)
	p.Deliver("shop", payment("pay_1", "authorized", 1))
	o.run("tail", "--follow=false").prints("authorized") // it has reached the feed

	ctx, cancel := context.WithCancel(t.Context())
	r, w := io.Pipe()
	go func() { w.CloseWithError(cli.Run(ctx, []string{"tail", "--config", o.config}, nil, w, w)) }()
	lines := bufio.NewScanner(r)
	lines.Scan() // it says that it waits
	p.Deliver("shop", payment("pay_1", "succeeded", 2))
	if lines.Scan(); !strings.Contains(lines.Text(), "authorized → succeeded") {
		t.Errorf("line = %q", lines.Text())
	}
	cancel()
	if lines.Scan() || lines.Err() != nil {
		t.Errorf("after Ctrl-C: %q, %v", lines.Text(), lines.Err())
	}
}

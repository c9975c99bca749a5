package cli_test

import (
	"context"
	"errors"
	"io"
	"strings"
	"testing"
	"time"

	"github.com/paystate/paystate/internal/cli"
	"github.com/paystate/paystate/internal/process"
)

func TestFlagsThatWouldMislead(t *testing.T) {
	o := operator{T: t, config: "missing.toml"}
	for line, want := range map[string]string{
		"list payments --customer=":            "--customer is empty",
		"access ada --product=":                "--product is empty",
		"tail --kind=":                         "--kind is empty",
		"list payments --limit 0":              "from 1",
		"export payments -o a.xlsx":            "name a .csv",
		"report --csv -o a.xls":                "name a .csv",
		"report --lines --json -o a.csv":       "named as csv",
		"export payments --json --format csv":  "--json",
		"export payments --format csv -o.json": "named as jsonl",
	} {
		if r := o.try(strings.Fields(line)...).fails(want); !errors.Is(r.err, process.ErrUsage) {
			t.Errorf("%s: %v is no usage error", line, r.err)
		}
	}
}

func TestSendAsPeopleTypeIt(t *testing.T) {
	o, p := start(t, shop)
	one := o.with(string(payment("pay_1", "succeeded", 1)))
	one.try("send", "shop", "-", "--url", strings.TrimPrefix(p.Ingest, "http://")).fails("not a web address")
	one.run("send", "shop", "-", "--url", p.Ingest+"/webhooks/shop/").prints("was applied")
	o.with(one.stdin+"\n"+string(ada)).try("send", "shop", "-").fails("paystate import")
	o.run("attention").prints("Nothing needs attention")
}

func TestCtrlCEndsAWaitForInput(t *testing.T) {
	o, _ := start(t, shop)
	for _, command := range []string{"send", "import"} {
		ctx, interrupt := context.WithCancel(t.Context())
		stdin, typed := io.Pipe()
		go func() {
			_, _ = typed.Write([]byte("{")) // returns once the command reads
			interrupt()
		}()
		err := cli.Run(ctx, []string{command, "shop", "-", "--config", o.config}, stdin, io.Discard, io.Discard)
		if _ = typed.Close(); err == nil || err.Error() != "interrupted" {
			t.Errorf("%s: %v", command, err)
		}
	}
}

func TestStatusCountsTheRepeatsThatIngestDrops(t *testing.T) {
	o, p := start(t, shop)
	for range 3 {
		p.Deliver("shop", ada)
	}
	p.Stop()
	p.Start()
	p.Deliver("shop", ada) // a new process has no memory of it, so it reaches the log
	p.Deliver("shop", ada)
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(50 * time.Millisecond) {
		r := o.run("status")
		if strings.Contains(strings.Join(strings.Fields(r.stdout), " "), "shop suby live 1 4 0 0") {
			return
		} else if time.Now().After(deadline) {
			t.Fatalf("want 1 applied and 4 duplicates:\n%s", r.stdout)
		}
	}
}

func TestAnEmptyAnswerSaysWhereToLook(t *testing.T) {
	o, p := start(t, shop)
	p.Post("shpo", "suby", "wrong", ada)
	o.run("rejected", "list", "--source", "shop").prints("kept under: shpo")
	o.run("rejected", "retry", "--from", "shoop").prints("None was sent to shoop")
	o.run("attention", "--source", "UNKNOWN").prints("delivery UNKNOWN UNKNOWN")
	o.run("dismiss", "delivery", "UNKNOWN", "UNKNOWN", "--note", "a scanner").prints("Dismissed")
	if hint := o.run("access", "u7").stderr; !strings.Contains(hint, "--user u7") {
		t.Errorf("the hint is %q", hint)
	}
}

func TestAReportSaysWhatItLeavesOut(t *testing.T) {
	o, p := start(t, shop)
	p.Deliver("shop", payment("pay_1", "succeeded", 1), []byte(strings.Replace(string(payment("pay_2", "succeeded", 2)), `"gross_amount_cents":1250,`, "", 1)))
	p.Settle()
	if r := o.run("report", "--csv").prints("12.50"); !strings.Contains(r.stderr, "leave out 1 line with no amount") {
		t.Errorf("the hint is %q", r.stderr)
	}
	o.run("report", "--until", "2026-03-31").prints("2026-03-31, which is left out")
}

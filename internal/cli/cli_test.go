package cli_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/paystate/paystate/internal/app/apptest"
	"github.com/paystate/paystate/internal/cli"
	"github.com/paystate/paystate/internal/process"
)

const shop = `
[sources.shop]
provider = "suby"
secrets = ["the-secret"]
user_key = "user"
reference_key = "order"
`

// operator runs commands on one configuration.
type operator struct {
	*testing.T
	config string
	stdin  string
}

func start(t *testing.T, toml string) (operator, *apptest.Product) {
	p := apptest.Start(t, toml)
	return operator{T: t, config: p.ConfigPath}, p
}

// result is what a command printed and returned.
type result struct {
	*testing.T
	stdout, stderr string
	err            error
}

func (o operator) with(stdin string) operator {
	o.stdin = stdin
	return o
}

func (o operator) try(args ...string) result {
	var stdout, stderr bytes.Buffer
	err := cli.Run(o.Context(), append(args, "--config", o.config), strings.NewReader(o.stdin), &stdout, &stderr)
	return result{o.T, stdout.String(), stderr.String(), err}
}

func (o operator) run(args ...string) result {
	o.Helper()
	r := o.try(args...)
	if r.err != nil {
		o.Fatalf("paystate %s: %v", strings.Join(args, " "), r.err)
	}
	return r
}

// prints checks the output for each text, taking any run of space as one.
func (r result) prints(texts ...string) result {
	r.Helper()
	for _, text := range texts {
		if !strings.Contains(strings.Join(strings.Fields(r.stdout), " "), text) {
			r.Errorf("the output lacks %q:\n%s", text, r.stdout)
		}
	}
	return r
}

func (r result) fails(text string) result {
	r.Helper()
	if r.err == nil || !strings.Contains(r.err.Error(), text) {
		r.Errorf("error = %v, want it to say %q", r.err, text)
	}
	return r
}

func (r result) decode(into any) {
	r.Helper()
	if err := json.Unmarshal([]byte(r.stdout), into); err != nil {
		r.Fatalf("%v in:\n%s", err, r.stdout)
	}
}

func file(t *testing.T, name, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func read(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func private(t *testing.T, path string) {
	t.Helper()
	if info, err := os.Stat(path); err != nil || info.Mode().Perm() != 0o600 {
		t.Errorf("%s: %v, %v; want mode 0600", path, info, err)
	}
}

// payment is an event of Suby's, on that day of March 2026, about 12.50 EUR.
func payment(id, status string, day int) []byte {
	return fmt.Appendf(nil, `{"id":"evt_%[1]s_%[2]s","type":"payment.%[2]s","createdAt":"2026-03-%02[3]dT10:00:00Z","livemode":true,`+
		`"data":{"object":"payment","id":"%[1]s","status":"%[2]s","gross_amount_cents":1250,"currency":"EUR","customer_id":"cus_1",`+
		`"metadata":{"user":"u7","order":"order_%[1]s"}}}`, id, status, day)
}

var ada = []byte(`{"id":"evt_ada","type":"customer.created","createdAt":"2026-03-01T09:00:00Z","livemode":true,` +
	`"data":{"object":"customer","id":"cus_1","email":"ada@example.com"}}`)

func TestMistakesOnTheCommandLine(t *testing.T) {
	o := operator{T: t, config: filepath.Join(t.TempDir(), "missing.toml")}
	for line, want := range map[string]string{
		"lsit":                         "like init and list",
		"rejected lst":                 "like list",
		"get payment":                  "`paystate get KIND SOURCE ID`",
		"reconcile shop payment":       "[KIND ID]",
		"list refunds":                 "payments, subscriptions",
		"list payments --colour":       "unknown flag",
		"access":                       "--user",
		"access ada --user 7":          "--user",
		"dismiss payment shop pay_1":   "--note",
		"import shop old.csv":          "--kind",
		"report --csv --lines":         "--csv",
		"init --source shop=paypal":    "not a provider",
		"init --source ../x=suby":      "cannot name a source",
		"tail --from-start --after 12": "not both",
	} {
		if r := o.try(strings.Fields(line)...).fails(want); !errors.Is(r.err, process.ErrUsage) || r.stdout != "" {
			t.Errorf("%s: printed %q with error %v, want only a usage error", line, r.stdout, r.err)
		}
	}
	o.try("status").fails("paystate init")
	o.run("--version").prints("paystate " + process.Version)
	o.run("completion", "bash").prints("__start_paystate")
}

func TestCompletion(t *testing.T) {
	var stdout, stderr bytes.Buffer
	args := []string{"__complete", "--config", file(t, "paystate.toml", shop), "get", "payment", ""}
	if err := cli.Run(t.Context(), args, nil, &stdout, &stderr); err != nil || !strings.HasPrefix(stdout.String(), "shop\n") {
		t.Errorf("completions = %q, %v; want the sources", stdout.String(), err)
	}
}

func TestFailuresNameTheRemedy(t *testing.T) {
	o, p := start(t, shop)
	edited := func(pairs ...string) operator {
		return operator{T: t, config: file(t, "paystate.toml", strings.NewReplacer(pairs...).Replace(read(t, o.config)))}
	}
	wrong := edited(apptest.AdminToken, "another-token").try("status").fails("refused the token")
	if strings.Contains(wrong.err.Error(), "another-token") {
		t.Errorf("the error shows the token: %v", wrong.err)
	}
	edited("the-secret", "another").with(string(ada)).try("send", "shop", "-").fails("SIGHUP")

	reader := edited(apptest.AdminToken, "env:PAYSTATE_TEST_UNSET", "the-secret", "env:PAYSTATE_TEST_UNSET")
	reader.run("status").prints("caught up")
	reader.try("replay").fails("admin token")

	o.try("get", "payment", "shop", "nope").fails(`no payment "nope"`)
	o.try("send", "till", "-").fails("its sources are: shop")
	o.try("send", "shop", "-").fails("empty")
	o.with(strings.Repeat(" ", 1<<20+1)).try("send", "shop", "-").fails("paystate import")

	p.Stop()
	o.try("status").fails("paystate serve")
	o.try("tail").fails("paystate serve")
	o.with(string(ada)).try("send", "shop", "-").fails("paystate serve")
}

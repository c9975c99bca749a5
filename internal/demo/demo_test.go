package demo

import (
	"bufio"
	"context"
	"io"
	"os"
	"strings"
	"testing"

	"github.com/paystate/paystate/domain/fact"
	"github.com/paystate/paystate/internal/cli/term"
	"github.com/paystate/paystate/internal/client"
	"github.com/paystate/paystate/internal/config"
	"github.com/paystate/paystate/internal/sample"
	"github.com/paystate/paystate/internal/wire"
)

func TestDemoServesAndLeavesNothing(t *testing.T) {
	dir := t.TempDir()
	t.Setenv("TMPDIR", dir)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	r, w := io.Pipe()
	go func() { w.CloseWithError(Run(ctx, term.New(w), Options{Serve: true, Program: "paystate"})) }()

	var out, path string
	lines := bufio.NewScanner(r)
	for lines.Scan() && !strings.HasPrefix(lines.Text(), "Ctrl-C") {
		out += lines.Text() + "\n"
		if _, value, ok := strings.Cut(lines.Text(), "PAYSTATE_CONFIG="); ok {
			path = strings.Trim(value, "'")
		}
	}
	for _, want := range []string{"a repeat", "the last arrival would say", "Yes, until", "It is paid", "as the merchant's own books have them"} {
		if !strings.Contains(out, want) {
			t.Fatalf("error %v, and the output lacks %q:\n%s", lines.Err(), want, out)
		}
	}
	cfg, err := config.LoadClient(path)
	if err != nil {
		t.Fatal(err)
	}
	if status, err := client.Call(ctx, client.New(cfg), wire.GetStatus, wire.None{}); err != nil || status.LogSeq < events {
		t.Errorf("status = %+v, %v", status, err)
	}

	cancel()
	if lines.Scan() || lines.Err() != nil {
		t.Errorf("after Ctrl-C: %q, %v", lines.Text(), lines.Err())
	}
	if left, _ := os.ReadDir(dir); len(left) > 0 {
		t.Errorf("it left %v", left)
	}
}

func TestCheckNoticesWrongState(t *testing.T) {
	paid := sample.Resource{Kind: fact.Payments, Provider: "suby", ID: "p", Status: "succeeded", Amount: sample.Money{Units: 1250, Currency: "EUR"}}
	key := fact.Key{Kind: fact.Payments, Source: "suby", ID: "p"}
	right := sample.Row{Provider: "suby", ID: "p", Status: "succeeded", Amount: "12.50", Currency: "EUR", Refunded: "0.00"}.Plain()
	failed, cheap := right, right
	failed.Status, cheap.Amount = "failed", "1.25"
	for name, tt := range map[string]struct {
		have  map[fact.Key]sample.Row
		wrong int
	}{
		"right":        {map[fact.Key]sample.Row{key: right}, 0},
		"missing":      {nil, 1},
		"wrong status": {map[fact.Key]sample.Row{key: failed}, 1},
		"wrong amount": {map[fact.Key]sample.Row{key: cheap}, 1},
		"one too many": {map[fact.Key]sample.Row{key: right, {ID: "q"}: right}, 1},
	} {
		if got := differences(tt.have, []sample.Resource{paid}); len(got) != tt.wrong {
			t.Errorf("%s: differences = %q", name, got)
		}
	}
}

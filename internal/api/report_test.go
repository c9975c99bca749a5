package api_test

import (
	"fmt"
	"maps"
	"math/big"
	"strings"
	"testing"
	"time"

	"github.com/paystate/paystate/domain/fact"
	"github.com/paystate/paystate/domain/report"
	"github.com/paystate/paystate/internal/app/apptest"
	"github.com/paystate/paystate/internal/sample"
	"github.com/paystate/paystate/internal/wire"
)

// sums adds decimals by key, with arithmetic that the product does not use.
type sums map[string]*big.Rat

func (s sums) add(t *testing.T, amount string, key ...string) {
	t.Helper()
	n, ok := new(big.Rat).SetString(amount)
	if !ok {
		t.Fatalf("%v: %q is not a number", key, amount)
	}
	name := strings.Join(key, " ")
	if s[name] != nil {
		n.Add(n, s[name])
	}
	if s[name] = n; n.Sign() == 0 {
		delete(s, name)
	}
}

func (s sums) want(t *testing.T, what string, truth sums) {
	t.Helper()
	if maps.EqualFunc(s, truth, func(a, b *big.Rat) bool { return a.Cmp(b) == 0 }) {
		return
	}
	t.Errorf("%s has %d sums, want %d", what, len(s), len(truth))
	for key, n := range truth {
		if s[key] == nil || s[key].Cmp(n) != 0 {
			t.Fatalf("%s: %s = %v, want %v", what, key, s[key], n)
		}
	}
}

func TestReportEqualsAnIndependentSum(t *testing.T) {
	history := sample.Options{Seed: 4, Events: 3000, End: time.Date(2026, 4, 20, 0, 0, 0, 0, time.UTC)}
	files := map[string]*strings.Builder{}
	var toml string
	for e := range sample.Disorder(sample.Generate(history), 1, 500, 0.1) {
		if files[e.Provider] == nil {
			files[e.Provider] = new(strings.Builder)
			toml += fmt.Sprintf("[sources.%s]\nprovider = %[1]q\nsecrets = ['whsec_1']\n", e.Provider)
		}
		fmt.Fprintf(files[e.Provider], "%s\n", e.Body)
	}
	p := apptest.Start(t, toml)
	for source, file := range files {
		run[wire.BadLine, wire.Imported](t, p, "/v1/import/"+source, file.String())
	}

	for _, tt := range []struct{ zone, by, layout, since, until string }{
		{"UTC", "month", "2006-01", "2020-01", "2030-01"},
		{"Pacific/Auckland", "day", time.DateOnly, "2020-01-01", "2030-01-01"},
		{"America/New_York", "day", time.DateOnly, "2026-02-10", "2026-03-15"},
	} {
		zone, err := time.LoadLocation(tt.zone)
		if err != nil {
			t.Fatal(err)
		}
		money, counts := sums{}, sums{}
		for r := range sample.Truth(history) {
			for _, l := range r.Lines {
				switch period := l.At.In(zone).Format(tt.layout); {
				case period < tt.since || period >= tt.until:
				case !l.Measure.IsMoney():
					counts.add(t, "1", period, r.Provider, string(l.Measure))
				case l.Amount.Currency != "":
					money.add(t, l.Amount.String(), period, r.Provider, l.Amount.Currency, string(l.Measure))
				}
			}
		}
		if len(money) < 50 || len(counts) < 10 {
			t.Fatalf("only %d sums and %d counts to compare", len(money), len(counts))
		}
		query := fmt.Sprintf("?tz=%s&by=%s&since=%s&until=%s", tt.zone, tt.by, tt.since, tt.until)

		inJSON, inTable, inLines, counted := sums{}, sums{}, sums{}, sums{}
		for _, m := range get[report.Report](p, "/v1/report"+query).Money {
			for measure, amount := range map[fact.Measure]string{
				fact.Gross: string(m.Gross), fact.Refunded: string(m.Refunded), fact.Disputed: string(m.Disputed),
				fact.PaidOut: string(m.PaidOut), fact.PaidIn: string(m.PaidIn),
			} {
				inJSON.add(t, amount, m.Period, m.Source, m.Currency, string(measure))
			}
		}
		for _, r := range table(t, read(p, "/v1/report/table"+query)) {
			for _, measure := range []string{"gross", "refunded", "disputed", "paid_out", "paid_in"} {
				inTable.add(t, r[measure], r["period"], r["source"], r["currency"], measure)
			}
		}
		for _, l := range table(t, read(p, "/v1/report/lines"+query)) {
			if l["amount"] != "" {
				inLines.add(t, l["amount"], l["period"], l["source"], l["currency"], l["measure"])
			}
		}
		for _, r := range table(t, read(p, "/v1/report/table"+query+"&table=subscriptions")) {
			for _, measure := range []string{"started", "renewed", "lost"} {
				counted.add(t, r[measure], r["period"], r["source"], measure)
			}
		}
		inJSON.want(t, "the report"+query, money)
		inTable.want(t, "its table", money)
		inLines.want(t, "its lines", money)
		counted.want(t, "its subscriptions", counts)
	}
}

func TestReportShowsUnknownAmountsApart(t *testing.T) {
	p := apptest.Start(t, shop)
	p.Deliver("shop", intent("pi_1", "succeeded", 1),
		event("evt_2", "payment_intent.succeeded", 2, `{"id":"pi_2","object":"payment_intent","status":"succeeded"}`))
	r := get[report.Report](p, "/v1/report")
	if len(r.Totals) != 1 || r.Totals[0].Net != "19.90" || r.Totals[0].Payments != 1 || len(r.Unpriced) != 1 {
		t.Errorf("report = %+v", r)
	}
	want(t, "table", string(read(p, "/v1/report/table?table=unpriced").Body), "period,source,measure,count\n2026-03,shop,gross,1\n")
	want(t, "lines", len(lines[report.Line](t, read(p, "/v1/report/lines?format=jsonl"))), 2)
}

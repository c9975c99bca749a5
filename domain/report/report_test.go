package report_test

import (
	"reflect"
	"testing"
	"time"

	"github.com/paystate/paystate/domain/fact"
	ft "github.com/paystate/paystate/domain/foldtest"
	"github.com/paystate/paystate/domain/report"
)

func TestTally(t *testing.T) {
	tally := report.NewTally(report.Calendar{By: report.Month, Zone: time.FixedZone("west", -5*3600)})
	for _, l := range []fact.Line{
		{Measure: fact.Gross, At: ft.Second(0), Amount: "0.1", Currency: "USD"}, // still December there
		{Measure: fact.Gross, At: ft.Day(1), Amount: "0.2", Currency: "USD"},
		{Measure: fact.Refunded, At: ft.Day(2), Amount: "0.05", Currency: "USD"},
		{Measure: fact.Gross, At: ft.Day(1), Amount: "500", Currency: "JPY"},
		{Measure: fact.Gross, Amount: "7", Currency: "USD"},
		{Measure: fact.Gross, At: ft.Day(1)},
		{Measure: fact.Started, At: ft.Day(1)},
	} {
		tally.Add("shop", l)
	}
	r := tally.Report()
	nets := func(rows []report.Money) (text []string) {
		for _, m := range rows {
			text = append(text, m.Period+" "+string(m.Net)+" "+m.Currency)
		}
		return text
	}
	for name, check := range map[string][2]any{
		"money":         {nets(r.Money), []string{"2025-12 0.10 USD", "2026-01 500 JPY", "2026-01 0.15 USD"}},
		"totals":        {nets(r.Totals), []string{" 500 JPY", " 0.25 USD"}},
		"undated":       {nets(r.Undated), []string{"undated 7.00 USD"}},
		"unpriced":      {r.Unpriced, []report.Unpriced{{Period: "2026-01", Source: "shop", Measure: fact.Gross, Count: 1}}},
		"subscriptions": {r.Subscriptions, []report.Subscriptions{{Period: "2026-01", Source: "shop", Started: 1}}},
	} {
		if !reflect.DeepEqual(check[0], check[1]) {
			t.Errorf("%s = %v, want %v", name, check[0], check[1])
		}
	}
}

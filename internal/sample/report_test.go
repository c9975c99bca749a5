package sample_test

import (
	"cmp"
	"context"
	"maps"
	"strconv"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/paystate/paystate/domain/fact"
	"github.com/paystate/paystate/domain/money"
	"github.com/paystate/paystate/domain/report"
	"github.com/paystate/paystate/internal/sample"
	"github.com/paystate/paystate/projections"
)

var monthly = report.Calendar{By: report.Month, Zone: time.UTC}

// cell names one figure of a report. Totals have no period or source.
type cell struct {
	period, source, currency string
	measure                  fact.Measure
}

// sums holds minor units or counts, and leaves out the figures that are zero.
type sums map[cell]int64

func (s sums) add(c cell, n int64) {
	if s[c] += n; s[c] == 0 {
		delete(s, c)
	}
}

// addMoney adds a line of money to its period and to the totals.
func (s sums) addMoney(c cell, units int64) {
	for _, c := range []cell{c, {currency: c.currency, measure: c.measure}} {
		s.add(c, units)
		switch c.measure {
		case fact.Gross:
			s.add(cell{c.period, c.source, c.currency, "payments"}, 1)
			s.add(cell{c.period, c.source, c.currency, "net"}, units)
		case fact.Refunded, fact.Disputed:
			s.add(cell{c.period, c.source, c.currency, "net"}, -units)
		}
	}
}

// units relies on amounts being written with their currency's places.
func units(a money.Amount) int64 {
	return must(strconv.ParseInt(strings.Replace(string(a), ".", "", 1), 10, 64))
}

func trueSums(o sample.Options, q projections.ReportQuery) (amounts, counts sums) {
	layout := map[report.Period]string{report.Day: time.DateOnly, report.Month: "2006-01"}[q.By]
	amounts, counts = sums{}, sums{}
	for r := range sample.Truth(o) {
		for _, l := range r.Lines {
			c := cell{l.At.In(q.Zone).Format(layout), r.Provider, l.Amount.Currency, l.Measure}
			switch at := fact.TimeOf(l.At); {
			case at < q.Since || at >= cmp.Or(q.Until, fact.EndOfTime):
			case c.currency == "":
				counts.add(c, 1)
			default:
				amounts.addMoney(c, l.Amount.Units)
			}
		}
	}
	return amounts, counts
}

func reportedSums(r report.Report) (amounts, counts sums) {
	amounts, counts = sums{}, sums{}
	for _, m := range append(r.Money, r.Totals...) {
		for measure, n := range map[fact.Measure]int64{
			"payments": int64(m.Payments), "net": units(m.Net), fact.Gross: units(m.Gross), fact.Refunded: units(m.Refunded),
			fact.Disputed: units(m.Disputed), fact.PaidOut: units(m.PaidOut), fact.PaidIn: units(m.PaidIn),
		} {
			amounts.add(cell{m.Period, m.Source, m.Currency, measure}, n)
		}
	}
	for _, s := range r.Subscriptions {
		for measure, n := range map[fact.Measure]int{fact.Started: s.Started, fact.Renewed: s.Renewed, fact.Lost: s.Lost} {
			counts.add(cell{s.Period, s.Source, "", measure}, int64(n))
		}
	}
	return amounts, counts
}

func checkReport(t tester, o sample.Options, store *projections.Store, q projections.ReportQuery) {
	same := func(what string, got, want sums) {
		all := maps.Clone(got)
		maps.Copy(all, want)
		for c := range all {
			if got[c] != want[c] {
				t.Fatalf("%s: %v is %d, want %d", what, c, got[c], want[c])
			}
		}
	}
	r := must(store.Report(context.Background(), q))
	if len(r.Undated)+len(r.Unpriced) > 0 {
		t.Fatalf("undated %v and unpriced %v, want none", r.Undated, r.Unpriced)
	}
	amounts, counts := reportedSums(r)
	trueAmounts, trueCounts := trueSums(o, q)
	same("money", amounts, trueAmounts)
	same("subscriptions", counts, trueCounts)

	ofLines := sums{}
	for _, l := range decodeAll[report.Line](must(store.ReportLines(context.Background(), q))) {
		ofLines.addMoney(cell{l.Period, l.Source, *l.Currency, l.Measure}, units(*l.Amount))
	}
	same("the sum of the lines", ofLines, amounts)
}

func TestReportsEqualTheTrueSums(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		o := histories.Draw(t, "history")
		q := projections.ReportQuery{Calendar: report.Calendar{
			By:   rapid.SampledFrom([]report.Period{report.Day, report.Month}).Draw(t, "by"),
			Zone: time.FixedZone("", 900*rapid.IntRange(-48, 56).Draw(t, "quarter hours")),
		}}
		store := project(t, disordered(t, o), 100)
		checkReport(t, o, store, q)

		span := o.End.Sub(o.Start)
		q.Since = fact.TimeOf(o.Start.Add(span / 10 * time.Duration(rapid.IntRange(0, 9).Draw(t, "since"))))
		q.Until = q.Since.Add(span / 10 * time.Duration(rapid.IntRange(1, 10).Draw(t, "length")))
		checkReport(t, o, store, q)
	})
}

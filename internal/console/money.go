package console

import (
	"fmt"
	"math"
	"net/http"
	"slices"
	"strconv"
	"time"

	"github.com/paystate/paystate/domain/money"
	"github.com/paystate/paystate/domain/report"
)

type moneyView struct {
	// Chart is of one currency, and nil when no money moved.
	Chart  *chart
	Totals []total
	// Unpriced counts the lines that are in no sum, and Undated the money that is in no day.
	Unpriced int
	Undated  []report.Money
	Slow     bool
}

type total struct {
	report.Money
	Href    string
	Charted bool
}

// moneyOf charts the currency that the address names, or else that with the most payments.
func moneyOf(r *http.Request, first time.Time, days int, sums report.Report) moneyView {
	v := moneyView{Undated: sums.Undated}
	for _, lines := range sums.Unpriced {
		v.Unpriced += lines.Count
	}
	totals := slices.Clone(sums.Totals)
	slices.SortStableFunc(totals, func(a, b report.Money) int { return b.Payments - a.Payments })
	wanted := r.URL.Query().Get("currency")
	charted := max(slices.IndexFunc(totals, func(m report.Money) bool { return m.Currency == wanted }), 0)
	for i, m := range totals {
		v.Totals = append(v.Totals, total{m, with(r, "currency", m.Currency), i == charted})
		if i == charted {
			v.Chart = moneyChart(first, days, m, sums.Money)
		}
	}
	return v
}

type measure struct {
	series
	of func(report.Money) money.Amount
}

var (
	earnings = []measure{
		{series{"Gross", "first", false}, func(m report.Money) money.Amount { return m.Gross }},
		{series{"Refunded", "second", true}, func(m report.Money) money.Amount { return m.Refunded }},
		{series{"Disputed", "third", true}, func(m report.Money) money.Amount { return m.Disputed }},
	}
	transfers = []measure{
		{series{"Paid in", "fourth", false}, func(m report.Money) money.Amount { return m.PaidIn }},
		{series{"Paid out", "quiet", true}, func(m report.Money) money.Amount { return m.PaidOut }},
	}
)

// moved returns the measures of which the sum has any.
func moved(measures []measure, sum report.Money) []measure {
	return slices.DeleteFunc(slices.Clone(measures), func(m measure) bool { return !m.of(sum).Positive() })
}

func moneyChart(first time.Time, days int, sum report.Money, rows []report.Money) *chart {
	currency := sum.Currency
	c := &chart{
		Title: "Money per day in " + currency,
		Summary: fmt.Sprintf("%s %s gross and %s %[2]s net from %[4]s in %d days.",
			amount(sum.Gross, currency), currency, amount(sum.Net, currency), count(sum.Payments, "payment"), days),
	}
	// Payouts move what was earned before, and would dwarf it. They are charted
	// only in a currency that has nothing else.
	measures := moved(earnings, sum)
	if len(measures) == 0 {
		measures = moved(transfers, sum)
		c.Summary = fmt.Sprintf("%s %s paid in and %s %[2]s paid out in %[4]d days.", amount(sum.PaidIn, currency), currency, amount(sum.PaidOut, currency), days)
	}
	for _, m := range measures {
		c.Series = append(c.Series, m.series)
	}
	byDay := map[string][]report.Money{}
	for _, row := range rows {
		if row.Currency == currency {
			byDay[row.Period] = append(byDay[row.Period], row)
		}
	}
	for i := range days {
		d := day{Date: first.AddDate(0, 0, i)}
		if rows := byDay[d.Date.Format(time.DateOnly)]; len(rows) > 0 {
			for _, m := range measures {
				exact := money.Zero
				for _, row := range rows {
					exact = exact.Add(m.of(row))
				}
				size, _ := strconv.ParseFloat(string(exact), 64) // an Amount is a decimal
				d.Sizes, d.Figures = append(d.Sizes, size), append(d.Figures, amount(exact, currency))
			}
		}
		c.Days = append(c.Days, d)
	}
	return c.draw(math.Pow10(-int(money.Places(currency))))
}

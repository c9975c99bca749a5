// Package report sums dated lines into totals by period, source and currency.
//
// Money is dated by when it moved. A line with no amount or no date is counted
// and shown apart, never taken as zero, and no sum crosses currencies.
package report

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/paystate/paystate/domain/fact"
	"github.com/paystate/paystate/domain/money"
)

// Period is the length of time that one row covers.
type Period string

// The periods.
const (
	Day   Period = "day"
	Month Period = "month"
)

// Undated is the period of lines whose time nobody has stated.
const Undated = "undated"

// Calendar names the period that an instant falls in.
type Calendar struct {
	By   Period
	Zone *time.Location
}

// Period returns "2026-03" or "2026-03-01", or Undated.
func (c Calendar) Period(at fact.Time) string {
	switch {
	case at == 0:
		return Undated
	case c.By == Month:
		return at.Std().In(c.Zone).Format("2006-01")
	}
	return at.Std().In(c.Zone).Format(time.DateOnly)
}

// Line is one of the lines behind a report.
type Line struct {
	Period   string        `json:"period"`
	At       *fact.Time    `json:"at"`
	Measure  fact.Measure  `json:"measure" enum:"gross,refunded,disputed,paid_out,paid_in,started,renewed,lost"`
	Amount   *money.Amount `json:"amount"`
	Currency *string       `json:"currency"`
	fact.Key
	Part *string `json:"part" doc:"The id of the refund or dispute."`
}

// Line returns a resource's line as reports show it.
func (c Calendar) Line(key fact.Key, l fact.Line) Line {
	return Line{
		Period: c.Period(l.At), At: fact.OrNull(l.At), Measure: l.Measure, Key: key,
		Amount: l.Amount.Show(l.Currency), Currency: fact.OrNull(l.Currency), Part: fact.OrNull(l.Part),
	}
}

// Report holds the totals of some lines.
type Report struct {
	Money []Money `json:"money" doc:"By period, source and currency."`
	// Totals has no period or source.
	Totals        []Money         `json:"totals" doc:"By currency, over the dated periods and all sources."`
	Undated       []Money         `json:"undated" doc:"Money whose date is unknown. It is in no period and no total."`
	Unpriced      []Unpriced      `json:"unpriced" doc:"Lines whose amount or currency is unknown. They are in no sum."`
	Subscriptions []Subscriptions `json:"subscriptions"`
}

// Money is what moved in one currency.
type Money struct {
	Period   string       `json:"period,omitempty"`
	Source   string       `json:"source,omitempty"`
	Currency string       `json:"currency"`
	Payments int          `json:"payments"`
	Gross    money.Amount `json:"gross"`
	Refunded money.Amount `json:"refunded"`
	Disputed money.Amount `json:"disputed" doc:"Disputes that are open or lost."`
	Net      money.Amount `json:"net" doc:"Gross less refunded and disputed."`
	PaidOut  money.Amount `json:"paid_out"`
	PaidIn   money.Amount `json:"paid_in"`
}

// Unpriced counts lines that cannot be summed.
type Unpriced struct {
	Period  string       `json:"period"`
	Source  string       `json:"source"`
	Measure fact.Measure `json:"measure"`
	Count   int          `json:"count"`
}

// Subscriptions counts what happened to subscriptions.
type Subscriptions struct {
	Period  string `json:"period"`
	Source  string `json:"source"`
	Started int    `json:"started"`
	Renewed int    `json:"renewed"`
	Lost    int    `json:"lost"`
}

// cell is where a line is summed. what is a currency or a measure.
type cell struct{ period, source, what string }

// Tally sums lines into a report.
type Tally struct {
	calendar      Calendar
	money         map[cell]*Money
	unpriced      map[cell]*Unpriced
	subscriptions map[cell]*Subscriptions
}

// NewTally returns an empty tally.
func NewTally(c Calendar) *Tally {
	return &Tally{c, map[cell]*Money{}, map[cell]*Unpriced{}, map[cell]*Subscriptions{}}
}

// Add counts one line of a source.
func (t *Tally) Add(source string, l fact.Line) {
	period := t.calendar.Period(l.At)
	switch {
	case !l.Measure.IsMoney():
		s := entry(t.subscriptions, cell{period, source, ""}, Subscriptions{Period: period, Source: source})
		switch l.Measure {
		case fact.Started:
			s.Started++
		case fact.Renewed:
			s.Renewed++
		default:
			s.Lost++
		}
	case l.Amount == "" || l.Currency == "":
		entry(t.unpriced, cell{period, source, string(l.Measure)}, Unpriced{Period: period, Source: source, Measure: l.Measure}).Count++
	default:
		m := entry(t.money, cell{period, source, l.Currency}, Money{Period: period, Source: source, Currency: l.Currency})
		sum := m.sums()[slices.Index(summed, l.Measure)]
		*sum = sum.Add(l.Amount)
		if l.Measure == fact.Gross {
			m.Payments++
		}
	}
}

// summed lists the measures in the order of [Money.sums].
var summed = []fact.Measure{fact.Gross, fact.Refunded, fact.Disputed, fact.PaidOut, fact.PaidIn}

func (m *Money) sums() [5]*money.Amount {
	return [...]*money.Amount{&m.Gross, &m.Refunded, &m.Disputed, &m.PaidOut, &m.PaidIn}
}

// finished returns m with its net, and every sum written as its currency is.
func (m Money) finished() Money {
	m.Net = m.Gross.Sub(m.Refunded).Sub(m.Disputed).In(m.Currency)
	for _, sum := range m.sums() {
		*sum = cmp.Or(*sum, money.Zero).In(m.Currency)
	}
	return m
}

// Report returns the totals so far, each list sorted.
func (t *Tally) Report() Report {
	r := Report{Money: []Money{}, Undated: []Money{}, Unpriced: sorted(t.unpriced), Subscriptions: sorted(t.subscriptions)}
	totals := map[cell]*Money{}
	for _, m := range sorted(t.money) {
		if m.Period == Undated {
			r.Undated = append(r.Undated, m.finished())
			continue
		}
		r.Money = append(r.Money, m.finished())
		total := entry(totals, cell{what: m.Currency}, Money{Currency: m.Currency})
		total.Payments += m.Payments
		for i, sum := range total.sums() {
			*sum = sum.Add(*m.sums()[i])
		}
	}
	r.Totals = sorted(totals)
	for i, total := range r.Totals {
		r.Totals[i] = total.finished()
	}
	return r
}

func entry[T any](cells map[cell]*T, c cell, empty T) *T {
	if cells[c] == nil {
		cells[c] = new(empty)
	}
	return cells[c]
}

func sorted[T any](cells map[cell]*T) []T {
	rows := make([]T, 0, len(cells))
	for _, c := range slices.SortedFunc(maps.Keys(cells), func(a, b cell) int {
		return cmp.Or(cmp.Compare(a.period, b.period), cmp.Compare(a.source, b.source), cmp.Compare(a.what, b.what))
	}) {
		rows = append(rows, *cells[c])
	}
	return rows
}

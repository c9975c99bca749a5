package cli

import (
	"cmp"
	"slices"

	"github.com/spf13/cobra"

	"github.com/paystate/paystate/domain/money"
	"github.com/paystate/paystate/domain/report"
	"github.com/paystate/paystate/internal/cli/term"
	"github.com/paystate/paystate/internal/wire"
)

func (e *env) report() *cobra.Command {
	var (
		q           wire.ReportQuery
		lines, csv  bool
		table, path string
	)
	c := e.command("report", "Sum money and count subscriptions by month or day", func([]string) error {
		switch {
		case csv && (lines || e.json):
			return usage("--csv goes with neither --lines nor --json")
		case table != "" && !csv:
			return usage("--table goes with --csv")
		case lines:
			format, err := e.fileFormat("", path)
			if err != nil {
				return err
			}
			return download(e, wire.ReportLines, wire.ReportLinesQuery{ReportQuery: q, Format: format}, path)
		case csv:
			return e.exportTable(wire.ReportTableQuery{ReportQuery: q, Table: table}, path)
		case path != "":
			return usage("--output goes with --csv or --lines")
		}
		return ask(e, wire.Report, q, func(r report.Report) {
			if e.showReport(r); q.Until != "" {
				e.out.Linef("\nThis stops short of %s, which is left out.", q.Until)
			}
		})
	})
	c.Example = "  paystate report --by day --tz Europe/Berlin --since 2026-03 --until 2026-04\n  paystate report --lines --output lines.csv"
	e.sourceFlag(c, &q.Source)
	flags := c.Flags()
	flags.StringVar(&q.By, "by", "month", "the `PERIOD` of a row: day or month")
	flags.StringVar(&q.Zone, "tz", "UTC", "the time `ZONE` of the periods, such as Europe/Berlin")
	flags.StringVar(&q.Since, "since", "", "from this `TIME`: RFC 3339, or a date or month in the zone")
	flags.StringVar(&q.Until, "until", "", "up to this `TIME`, which is left out")
	flags.BoolVar(&lines, "lines", false, "export the dated lines that the report sums: CSV, or with --json JSON Lines")
	flags.BoolVar(&csv, "csv", false, "export one table of the report as CSV")
	flags.StringVar(&table, "table", "", "the `TABLE` for --csv: money, which is the default, subscriptions or unpriced")
	outputFlag(c, &path)
	return c
}

// exportTable writes a table, and says if its sums lack what has no amount.
func (e *env) exportTable(q wire.ReportTableQuery, path string) error {
	if _, err := e.fileFormat(wire.CSV, path); err != nil {
		return err
	}
	if err := download(e, wire.ReportTable, q, path); err != nil || cmp.Or(q.Table, "money") != "money" {
		return err
	}
	return ask(e, wire.Report, q.ReportQuery, func(r report.Report) {
		lines := 0
		for _, u := range r.Unpriced {
			lines += int(u.Count)
		}
		if lines > 0 {
			e.note.Linef("The sums leave out %s with no amount; --table unpriced counts them, and `paystate reconcile` fetches amounts.", term.Count(lines, "line"))
		}
	})
}

func (e *env) showReport(r report.Report) {
	unpriced := term.NewTable("period", "source", "measure", "lines").Right("lines")
	for _, u := range r.Unpriced {
		unpriced.Row(u.Period, u.Source, u.Measure, u.Count)
	}
	subscriptions := term.NewTable("period", "source", "started", "renewed", "lost").Right("started", "renewed", "lost")
	for _, s := range r.Subscriptions {
		subscriptions.Row(s.Period, s.Source, s.Started, s.Renewed, s.Lost)
	}
	shown := false
	section := func(title string, table *term.Table) {
		if table.Len() == 0 {
			return
		}
		if shown {
			e.out.Blank()
		}
		shown = true
		e.out.Linef("%s", title)
		e.out.Table(table)
	}
	section("Money", moneyTable(slices.Concat(r.Money, r.Totals)))
	section("Money with no date, which is in no total", moneyTable(r.Undated))
	section("Lines with no amount, which are in no sum", unpriced)
	section("Subscriptions", subscriptions)
	if !shown {
		e.out.Linef("No money moved, and no subscription started or ended. A test source counts only when --source names it.")
	}
}

func moneyTable(rows []report.Money) *term.Table {
	numbers := []string{"payments", "gross", "refunded", "disputed", "net", "paid in", "paid out"}
	table := term.NewTable(append([]string{"period", "source", "currency"}, numbers...)...).Right(numbers...)
	for _, m := range rows {
		cells := []any{cmp.Or(m.Period, "total"), m.Source, m.Currency, m.Payments}
		for _, amount := range []money.Amount{m.Gross, m.Refunded, m.Disputed, m.Net, m.PaidIn, m.PaidOut} {
			cells = append(cells, amount.Show(m.Currency))
		}
		table.Row(cells...)
	}
	return table
}

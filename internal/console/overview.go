package console

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/paystate/paystate/domain/fact"
	"github.com/paystate/paystate/domain/report"
	"github.com/paystate/paystate/internal/answers"
	"github.com/paystate/paystate/internal/wire"
	"github.com/paystate/paystate/projections"
)

// reportTimeout lets the rest of the overview show when summing money is slow.
const reportTimeout = 8 * time.Second

// periods are the numbers of days that the charts can cover, beside the usual 30.
var periods = []string{"7", "90"}

type overviewView struct {
	Filters *filters
	Status  wire.Status
	// LogProblem says why the lag, the disk and the attention count are unknown.
	LogProblem          string
	Attention           int
	DiskFree, DiskLasts string
	Events              int64
	Sources             []sourceRow
	Volume              *chart
	Money               moneyView
}

type sourceRow struct {
	wire.SourceStatus
	Applied, Repeats, Other int64
	Rejected                uint64
}

func (c *console) overview(r *http.Request) (page, error) {
	f, err := readFilters(r, c.sourceChoice("All live sources"),
		choice("days", "30", periods, func(days string) string { return days }), control{Name: "currency", Type: "hidden"})
	if err != nil {
		return page{}, err
	}
	days, source := cmp.Or(f.get("days"), "30"), f.get("source")
	if days != "30" && !slices.Contains(periods, days) {
		return page{}, answers.Invalid("days", "%q is not one of 7, 30 and 90", days)
	}
	if source != "" {
		if err := c.CheckSource(source); err != nil {
			return page{}, err
		}
	}
	n, _ := strconv.Atoi(days) // it is one of three numbers
	first := time.Now().UTC().Truncate(fact.Day).AddDate(0, 0, 1-n)
	counts, err := c.Store.Counts(r.Context(), fact.TimeOf(first))
	if err != nil {
		return page{}, err
	}
	settings := c.Store.Meta().Settings
	counts = slices.DeleteFunc(counts, func(n projections.Count) bool {
		return n.Source != source && (source != "" || settings[n.Source].Test)
	})
	v := &overviewView{Filters: f, Volume: volumeChart(first, n, counts)}
	if err := c.health(r.Context(), v); err != nil {
		return page{}, err
	}

	summing, cancel := context.WithTimeout(r.Context(), reportTimeout)
	defer cancel()
	sums, err := c.Report(summing, wire.ReportQuery{
		By: string(report.Day), Source: source, Since: first.Format(time.DateOnly), Until: first.AddDate(0, 0, n).Format(time.DateOnly),
	})
	if err == nil {
		v.Money = moneyOf(r, first, n, sums)
	} else if summing.Err() != nil {
		v.Money.Slow, err = true, nil
	}
	return page{Template: "overview", Title: "Overview", Section: "/", View: v}, err
}

// health fills in the state of the installation, as far as it is known when the log is away.
func (c *console) health(ctx context.Context, v *overviewView) (err error) {
	var reasons map[string]int
	if v.Status, err = c.Status(ctx); err == nil {
		reasons, err = c.AttentionCounts(ctx)
	}
	if err != nil {
		if answers.Problem(err).Status != http.StatusServiceUnavailable {
			return err
		}
		v.LogProblem = err.Error()
	}
	for _, n := range reasons {
		v.Attention += n
	}
	v.DiskFree = humanize.IBytes(v.Status.Disk.FreeBytes)
	if days := v.Status.Disk.DaysLeft; days != nil && *days > 365 {
		v.DiskLasts = "Over a year"
	} else if days != nil {
		v.DiskLasts = count(int(*days), "day")
	}
	for _, s := range v.Status.Sources {
		row := sourceRow{SourceStatus: s}
		var parts [3]int64
		for verdict, n := range s.Events {
			parts[outcomeOf(verdict)] += n
			v.Events += n
		}
		row.Applied, row.Repeats, row.Other = parts[0], parts[1], parts[2]
		for _, rejected := range v.Status.Rejected {
			if rejected.Source == s.Name {
				row.Rejected = rejected.Kept
			}
		}
		v.Sources = append(v.Sources, row)
	}
	return nil
}

// outcomes are what became of events, and outcomeOf a verdict's place among them.
var outcomes = []series{{Name: "Applied", Class: "first"}, {Name: "Repeats", Class: "quiet"}, {Name: "Not applied", Class: "second"}}

func outcomeOf(v fact.Verdict) int {
	switch v {
	case fact.Applied:
		return 0
	case fact.Duplicate:
		return 1
	}
	return 2
}

// volumeChart returns nil when no event came.
func volumeChart(first time.Time, days int, counts []projections.Count) *chart {
	byDay := map[fact.Time][3]int64{}
	for _, n := range counts {
		parts := byDay[n.Day]
		parts[outcomeOf(n.Verdict)] += n.N
		byDay[n.Day] = parts
	}
	c, total := &chart{Title: "Events received per day", Series: outcomes}, int64(0)
	for i := range days {
		d := day{Date: first.AddDate(0, 0, i)}
		if parts, ok := byDay[fact.TimeOf(d.Date)]; ok {
			for _, n := range parts {
				d.Sizes, d.Figures, total = append(d.Sizes, float64(n)), append(d.Figures, comma(n)), total+n
			}
		}
		c.Days = append(c.Days, d)
	}
	if total == 0 {
		return nil
	}
	c.Summary = fmt.Sprintf("%s in %d days, by the day they arrived.", count(total, "event"), days)
	return c.draw(1)
}

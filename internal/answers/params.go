package answers

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"
	_ "time/tzdata" // reports must not depend on the machine's zone files

	"github.com/paystate/paystate/domain/fact"
	"github.com/paystate/paystate/domain/report"
	"github.com/paystate/paystate/internal/wire"
	"github.com/paystate/paystate/projections"
)

// MaxWait bounds how long a question may wait for its answer to change.
const MaxWait = time.Minute

// Invalid returns the error for a parameter that is the caller's to mend.
func Invalid(parameter, format string, args ...any) error {
	return &projections.InvalidError{Parameter: parameter, Problem: fmt.Sprintf(format, args...)}
}

// parseTime reads an instant, or the start of a day or month in the zone.
// Empty text is the zero time.
func parseTime(parameter, text string, zone *time.Location) (fact.Time, error) {
	if text == "" {
		return 0, nil
	}
	// A + that was not escaped in the URL has become a space.
	if sign := len(text) - len("+00:00"); sign > len(time.DateOnly) && text[sign] == ' ' {
		text = text[:sign] + "+" + text[sign+1:]
	}
	for _, layout := range []string{time.RFC3339, time.DateOnly, "2006-01"} {
		t, err := time.ParseInLocation(layout, text, zone)
		if err != nil {
			continue
		}
		if t.Format(layout) != text && layout != time.RFC3339 {
			_, t = t.ZoneBounds() // the clocks skipped midnight, and the day starts where they land
		}
		return min(max(fact.Time(t.UnixMilli()), 1), fact.EndOfTime), nil // zero would be no time at all
	}
	return 0, Invalid(parameter, "%q is not a time; write it as 2026-03-01T12:00:00Z, 2026-03-01 or 2026-03", text)
}

func parseSpan(sinceText, untilText string, zone *time.Location) (since, until fact.Time, err error) {
	if since, err = parseTime("since", sinceText, zone); err != nil {
		return 0, 0, err
	}
	if until, err = parseTime("until", untilText, zone); err == nil && until != 0 && until < since {
		err = Invalid("until", "%s is before since, %s", untilText, sinceText)
	}
	return since, until, err
}

func parseWait(text string) (time.Duration, error) {
	wait, err := time.ParseDuration(cmp.Or(text, "0"))
	if err != nil || wait < 0 || wait > MaxWait {
		return 0, Invalid("wait", "%q is not a length of time from 0s to 60s, such as 5s", text)
	}
	return wait, nil
}

func parseReport(q wire.ReportQuery) (projections.ReportQuery, error) {
	zone, err := time.LoadLocation(q.Zone)
	if err != nil || zone == time.Local { // "Local" would mean something else on each machine
		return projections.ReportQuery{}, Invalid("tz", "unknown time zone %q; use an IANA name such as UTC, Europe/Berlin or America/New_York", q.Zone)
	}
	by := cmp.Or(report.Period(q.By), report.Month)
	if by != report.Day && by != report.Month {
		return projections.ReportQuery{}, Invalid("by", "unknown period %q; use day or month", q.By)
	}
	since, until, err := parseSpan(q.Since, q.Until, zone)
	return projections.ReportQuery{Calendar: report.Calendar{By: by, Zone: zone}, Source: q.Source, Since: since, Until: until}, err
}

// CheckSource refuses a name that the log has never had as a source.
func (a *Answers) CheckSource(name string) error {
	if !a.Store.Ready() {
		return projections.ErrNotReady
	}
	settings := a.Store.Meta().Settings
	if _, known := settings[name]; !known {
		return Invalid("source", "unknown source %q; use one of %s", name, strings.Join(slices.Sorted(maps.Keys(settings)), ", "))
	}
	return nil
}

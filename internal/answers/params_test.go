package answers

import (
	"testing"
	"time"

	"github.com/paystate/paystate/domain/fact"
	"github.com/paystate/paystate/internal/wire"
	"github.com/paystate/paystate/projections"
)

func TestADayStartsInItsZone(t *testing.T) {
	for _, tt := range []struct{ name, zone, since, want string }{
		{"a day", "Europe/Berlin", "2026-07-01", "2026-06-30T22:00:00Z"},
		{"a month", "Asia/Kathmandu", "2026-07", "2026-06-30T18:15:00Z"},
		{"an instant has its own offset", "Asia/Tokyo", "2026-07-01T00:00:00-01:00", "2026-07-01T01:00:00Z"},
		{"no midnight, west of Greenwich", "America/Santiago", "2026-09-06", "2026-09-06T04:00:00Z"},
		{"no midnight, east of Greenwich", "Asia/Beirut", "2026-03-29", "2026-03-28T22:00:00Z"},
	} {
		q, err := parseReport(wire.ReportQuery{Zone: tt.zone, Since: tt.since})
		if err != nil || q.Since.String() != tt.want {
			t.Errorf("%s: got %s, error %v; want %s", tt.name, q.Since, err, tt.want)
		}
	}
}

// Zero means "not given", so no time that is given may become it.
func FuzzParseTime(f *testing.F) {
	for _, seed := range []string{"1970-01-01", "0000-01", "2026-03-01T00:00:00 02:00", "9999-12-31T23:59:59-23:59", " "} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if at, err := parseTime("at", text, time.UTC); err == nil && text != "" && (at <= 0 || at > fact.EndOfTime) {
			t.Errorf("%q became %d", text, at)
		}
	})
}

func TestDaysLeft(t *testing.T) {
	now := fact.TimeOf(time.Date(2026, 3, 5, 0, 0, 0, 0, time.UTC))
	fourDays := []projections.Count{{Day: now.Add(-4 * fact.Day), N: 30}, {Day: now.Add(-fact.Day), N: 10}}
	if got := daysLeft(10_000, 100, fourDays, now); got == nil || *got != 10 {
		t.Errorf("at 1,000 bytes a day, 10,000 last %v days", fact.Value(got))
	}
	if got := daysLeft(10_000, 100, []projections.Count{{Day: now, N: 10}}, now.Add(time.Minute)); got == nil || *got != 10 {
		t.Errorf("after a first minute of 1,000 bytes, 10,000 last %v days", fact.Value(got))
	}
	if got := daysLeft(10_000, 100, nil, now); got != nil {
		t.Errorf("without events, the disk lasts %v days", *got)
	}
}

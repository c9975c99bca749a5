package projections

import (
	"bufio"
	"cmp"
	"context"
	"database/sql"
	"errors"
	"io"

	"github.com/fxamacker/cbor/v2"
	json "github.com/goccy/go-json"

	"github.com/paystate/paystate/domain/fact"
	"github.com/paystate/paystate/domain/report"
)

// ReportQuery picks the lines of a report. Test sources count only when named.
type ReportQuery struct {
	report.Calendar
	Source string
	// Since is inclusive and Until is not. Zero is no bound.
	Since, Until fact.Time
}

// Report sums the lines that the query picks.
func (s *Store) Report(ctx context.Context, q ReportQuery) (report.Report, error) {
	tally := report.NewTally(q.Calendar)
	err := s.lines(ctx, q, func(key fact.Key, l fact.Line) error {
		tally.Add(key.Source, l)
		return nil
	})
	return tally.Report(), err
}

// ReportLines returns the money lines that Report sums, as JSON Lines of
// [report.Line]. The caller closes it.
func (s *Store) ReportLines(ctx context.Context, q ReportQuery) (io.ReadCloser, error) {
	return s.spool(func(w *bufio.Writer) error {
		out := json.NewEncoder(w)
		return s.lines(ctx, q, func(key fact.Key, l fact.Line) error {
			if !l.Measure.IsMoney() {
				return nil
			}
			return out.Encode(q.Line(key, l))
		})
	})
}

// lines needs no index of its own. Nothing is known to have happened before an
// event has told of it, so only resources updated since the start are read.
// The undated lines of those are passed too: any of them may belong.
func (s *Store) lines(ctx context.Context, q ReportQuery, fn func(fact.Key, fact.Line) error) error {
	const skew = fact.Day // a provider's clocks need not agree with each other
	until := cmp.Or(q.Until, fact.EndOfTime)
	for _, kind := range []fact.Kind{fact.Payments, fact.Subscriptions, fact.Invoices, fact.Payouts, fact.Orders} {
		condition, args, err := s.where(Filter{Kind: kind, Source: q.Source, Since: q.Since.Add(-skew)}, false)
		if err != nil {
			return err
		}
		key := fact.Key{Kind: kind}
		var updated int64
		var stored sql.RawBytes
		var lines []fact.Line
		err = s.eachOfMany(ctx, `SELECT source, id, updated_at, lines FROM resources WHERE lines IS NOT NULL AND `+condition, args,
			[]any{&key.Source, &key.ID, &updated, &stored}, func() error {
				if err := cbor.Unmarshal(stored, &lines); err != nil {
					return errors.Join(errCorrupt, err)
				}
				for _, l := range lines {
					if l.At > fact.Time(updated).Add(skew) {
						l.At = 0 // a date beyond the news of it is no date
					}
					if l.At == 0 && fact.Time(updated) >= q.Since || l.At != 0 && l.At >= q.Since && l.At < until {
						if err := fn(key, l); err != nil {
							return err
						}
					}
				}
				return nil
			})
		if err != nil {
			return err
		}
	}
	return nil
}

package projections

import (
	"bytes"
	"context"
	"errors"
	"slices"

	json "github.com/goccy/go-json"

	"github.com/paystate/paystate/domain/fact"
	"github.com/paystate/paystate/domain/resource"
)

// Preview is what applying some events would change, version and time aside.
type Preview struct {
	Differences []Difference
	// Telling says of each event whether it has a part in the differences. One
	// that repeats what is known has none, nor one that a later one undoes whole.
	Telling []bool
	// UpdatedAt has the time of the newest stored fact of each resource spoken of.
	UpdatedAt map[fact.Key]fact.Time
}

// draft is a resource with events added that are not stored.
type draft struct {
	*resource.Timeline
	stored fact.View
	// movers are the events that changed it, by index.
	movers []int
}

// Preview returns what applying the events together would change, and changes nothing.
func (s *Store) Preview(ctx context.Context, source string, events ...fact.Event) (Preview, error) {
	var drafts []*draft
	byKey := map[fact.Key]*draft{}
	var add func(event int, f fact.Fact) error
	add = func(event int, f fact.Fact) error {
		key := fact.Key{Kind: f.Kind(), Source: source, ID: f.Common().ID}
		d := byKey[key]
		if d == nil {
			t, err := s.Timeline(ctx, key)
			if errors.Is(err, ErrNotFound) {
				t = resource.New(key, s.Meta().Settings[source].Provider)
			} else if err != nil {
				return err
			}
			d = &draft{Timeline: t, stored: t.View()}
			drafts, byKey[key] = append(drafts, d), d
		}
		if s.Erased().covers(d.Timeline, f) {
			f.Common().Personal = fact.Personal{}
		}
		before := d.View()
		d.Add(f)
		if _, differs := drift(key, before, d.View()); differs {
			d.movers = append(d.movers, event)
		}
		for _, loan := range d.Loans(f) {
			if err := add(event, loan); err != nil {
				return err
			}
		}
		return nil
	}
	for i, event := range events {
		for _, f := range event.Facts {
			if err := add(i, f); err != nil {
				return Preview{}, err
			}
		}
	}
	p := Preview{Telling: make([]bool, len(events)), UpdatedAt: map[fact.Key]fact.Time{}}
	for _, d := range drafts {
		if d.stored != nil {
			p.UpdatedAt[d.Key] = d.stored.Common().UpdatedAt
		}
		if difference, differs := drift(d.Key, d.stored, d.View()); differs {
			p.Differences = append(p.Differences, difference)
			for _, event := range d.movers {
				p.Telling[event] = true
			}
		}
	}
	return p, nil
}

// drift compares two views, of which before may be nil. Where no field differs,
// what reports count or what attention lists still may.
func drift(key fact.Key, before, after fact.View) (d Difference, differs bool) {
	d = differenceOf(key, marshal(before), marshal(after)).substantial()
	// An API may write in capitals the status that its webhooks do not.
	d.Fields = slices.DeleteFunc(d.Fields, func(f FieldChange) bool { return f.Field == "provider_status" && bytes.EqualFold(f.From, f.To) })
	if d.Added || len(d.Fields) > 0 {
		return d, true
	}
	was, is := before.Common(), after.Common()
	if from, to := marshalList(was.Lines), marshalList(is.Lines); !bytes.Equal(from, to) {
		d.Fields = append(d.Fields, FieldChange{"report_lines", from, to})
	}
	if from, to := deadlines(was), deadlines(is); !slices.Equal(from, to) {
		d.Fields = append(d.Fields, FieldChange{"deadlines", marshalList(from), marshalList(to)})
	}
	return d, len(d.Fields) > 0
}

// deadlines returns when a payout falls overdue, which no field need show.
func deadlines(r *fact.Row) (times []fact.Time) {
	for _, c := range r.Concerns {
		if c.Trouble == fact.OverduePayout {
			times = append(times, c.At)
		}
	}
	return times
}

func marshalList[T fact.Line | fact.Time](items []T) []byte {
	text, _ := json.Marshal(append([]T{}, items...)) // as in marshal
	return text
}

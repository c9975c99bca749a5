package demo

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/paystate/paystate/domain/fact"
	"github.com/paystate/paystate/internal/cli/term"
	"github.com/paystate/paystate/internal/client"
	"github.com/paystate/paystate/internal/sample"
	"github.com/paystate/paystate/internal/wire"
	"github.com/paystate/paystate/projections"
)

// longestStory is the most deliveries that are easy to follow.
const longestStory = 6

// subjects are what the stories are about: one at each provider.
var subjects = []fact.Key{
	{Kind: fact.Subscriptions, Source: "subotiz"},
	{Kind: fact.Payments, Source: "suby"},
	{Kind: fact.Payouts, Source: "surelink"},
	{Kind: fact.Payments, Source: "stripe"},
}

// story is how one resource's events arrived.
type story struct {
	sample.Resource
	history    []projections.HistoryItem
	deliveries []delivery // in order of arrival
}

type delivery struct {
	turn int
	// place is the event's index in the history.
	place  int
	repeat bool
}

func (d *demo) showStories(ctx context.Context) error {
	for i, subject := range subjects {
		s, err := d.bestStory(ctx, subject)
		if err != nil {
			return err
		}
		if i > 0 {
			d.out.Blank()
		}
		d.tell(s)
	}
	return nil
}

func (d *demo) bestStory(ctx context.Context, subject fact.Key) (best story, err error) {
	for _, r := range d.truth {
		if r.Kind != subject.Kind || r.Provider != subject.Source {
			continue
		}
		history, err := client.Call(ctx, d.api, wire.History(r.Kind), wire.Ref{Source: r.Provider, ID: r.ID})
		if err != nil {
			return best, err
		}
		if s := d.newStory(r, history.Items); best.history == nil || s.interest() > best.interest() {
			best = s
		}
	}
	return best, nil
}

func (d *demo) newStory(r sample.Resource, history []projections.HistoryItem) story {
	s := story{Resource: r, history: history}
	for place, item := range history {
		for _, turn := range d.arrivals[item.EventID] {
			s.deliveries = append(s.deliveries, delivery{turn, place, turn != d.arrivals[item.EventID][0]})
		}
	}
	slices.SortFunc(s.deliveries, func(a, b delivery) int { return cmp.Compare(a.turn, b.turn) })
	return s
}

// statusAfter is the resource's status once the event at a place had happened.
func (s story) statusAfter(place int) fact.Status { return fact.Value(s.history[place].Status) }

// final is the status that paystate has worked out.
func (s story) final() fact.Status { return s.statusAfter(len(s.history) - 1) }

// stale is what the last delivery says, if that is out of date.
func (s story) stale() fact.Status {
	if status := s.statusAfter(s.deliveries[len(s.deliveries)-1].place); status != s.final() {
		return status
	}
	return ""
}

// interest prefers a short story with many turns, a repeat, and a misleading end.
func (s story) interest() (score int) {
	if len(s.deliveries) > longestStory {
		return 0
	}
	for place := range s.history {
		if place == 0 || s.statusAfter(place) != s.statusAfter(place-1) {
			score += 2
		}
	}
	if len(s.deliveries) > len(s.history) {
		score++
	}
	if s.stale() != "" {
		score += 2 * longestStory
	}
	return score
}

func (d *demo) tell(s story) {
	d.out.Linef("  %s %s %s", s.Provider, s.Kind.Singular(), s.ID)
	table := term.NewTable("", "", "arrived", "happened", "event", "")
	for i, delivery := range s.deliveries {
		item, remark := s.history[delivery.place], ""
		if delivery.repeat {
			remark = "a repeat"
		}
		happened := humanize.Ordinal(delivery.place+1) + ", " + item.OccurredAt.Std().Format("Jan _2 15:04:05")
		table.Row("", "", humanize.Ordinal(i+1), happened, item.Type, remark)
	}
	d.out.Table(table)
	var path []string
	for place := range s.history {
		path = append(path, string(s.statusAfter(place)))
	}
	path = slices.DeleteFunc(slices.Compact(path), func(status string) bool { return status == "" })
	d.out.Linef("    paystate says %s (%s).", s.final(), strings.Join(path, " → "))
	if stale := s.stale(); stale != "" {
		d.out.Linef("    A handler that believes the last arrival would say %s.", stale)
	}
}

package sample_test

import (
	"encoding/json"
	"io"
	"iter"
	"os"
	"time"

	"pgregory.net/rapid"

	"github.com/paystate/paystate/domain/fact"
	"github.com/paystate/paystate/eventlog"
	"github.com/paystate/paystate/internal/provider/registry"
	"github.com/paystate/paystate/internal/sample"
	"github.com/paystate/paystate/projections"
)

var end = time.Date(2026, 9, 14, 15, 30, 0, 0, time.UTC)

// histories draws short histories, from an hour to a year long.
var histories = rapid.Custom(func(t *rapid.T) sample.Options {
	span := rapid.SampledFrom([]time.Duration{365 * fact.Day, 90 * fact.Day, 10 * fact.Day, time.Hour}).Draw(t, "span")
	return sample.Options{
		Seed:      rapid.Uint64().Draw(t, "seed"),
		Providers: rapid.SliceOfDistinct(rapid.SampledFrom(registry.Names()), rapid.ID).Draw(t, "providers"),
		Events:    rapid.SampledFrom([]int{120, 60, 20, 1}).Draw(t, "events"),
		Start:     end.Add(-span), End: end,
	}
})

// disordered shuffles and repeats a history.
func disordered(t *rapid.T, o sample.Options) iter.Seq[sample.Event] {
	window := rapid.SampledFrom([]int{2 * o.Events, 30, 4}).Draw(t, "window")
	return sample.Disorder(sample.Generate(o), rapid.Uint64().Draw(t, "shuffle"), window, 0.3)
}

// tester is a [testing.T] or a [rapid.T].
type tester interface {
	rapid.TB
	Cleanup(func())
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// sourceOf returns the settings of the source that is named after its provider.
func sourceOf(provider string) eventlog.Source {
	return eventlog.Source{Provider: provider, UserKey: sample.UserKey, ReferenceKey: sample.ReferenceKey}
}

func translate(t tester, e sample.Event, seq uint64) projections.Entry {
	record := eventlog.Record{Seq: seq, Source: e.Provider, Provider: e.Provider, Origin: eventlog.Webhook, ReceivedAt: end, Body: e.Body}
	event := registry.Translate(record, sourceOf(e.Provider))
	if event.Verdict != fact.Applied {
		t.Fatalf("%s (%s): %s", event.Verdict, event.Detail, e.Body)
	}
	return projections.Entry{Record: record, Event: event}
}

// project applies the events to a new store, so many to a transaction.
func project(t tester, events iter.Seq[sample.Event], batch int) *projections.Store {
	dir := must(os.MkdirTemp("", "sample"))
	store := must(projections.Open(dir))
	t.Cleanup(func() { _, _ = store.Close(), os.RemoveAll(dir) })
	settings := eventlog.Settings{}
	for _, name := range registry.Names() {
		settings[name] = sourceOf(name)
	}
	model := must(store.Begin(projections.Next, projections.Meta{Settings: settings, Latest: settings}, nil))
	must(model.Promote(eventlog.Record{}))

	var entries []projections.Entry
	apply := func() {
		if err := model.Apply(entries); err != nil {
			t.Fatal(err)
		}
		entries = nil
	}
	var seq uint64
	for e := range events {
		seq++
		if entries = append(entries, translate(t, e, seq)); len(entries) == batch {
			apply()
		}
	}
	apply()
	return store
}

// decodeAll reads JSON Lines to their end.
func decodeAll[T any](lines io.ReadCloser) (all []T) {
	defer func() { _ = lines.Close() }()
	for in := json.NewDecoder(lines); in.More(); {
		var item T
		if err := in.Decode(&item); err != nil {
			panic(err)
		}
		all = append(all, item)
	}
	return all
}

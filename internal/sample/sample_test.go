package sample_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/paystate/paystate/domain/fact"
	"github.com/paystate/paystate/domain/resource"
	"github.com/paystate/paystate/internal/provider/registry"
	"github.com/paystate/paystate/internal/sample"
)

func TestAHistoryIsWhatItsOptionsAsk(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		o := histories.Draw(t, "history")
		o.RealSize = rapid.Bool().Draw(t, "real size")
		events := slices.Collect(sample.Generate(o))
		if len(events) != o.Events || !reflect.DeepEqual(events, slices.Collect(sample.Generate(o))) {
			t.Fatalf("%d events, want the same %d each time", len(events), o.Events)
		}
		seen, last := map[string]bool{}, o.Start
		for _, e := range events {
			p, _ := registry.Get(e.Provider)
			id, eventType := p.Envelope(e.Body)
			switch {
			case !json.Valid(e.Body) || id != e.ID || eventType != e.Type || seen[id] || translate(t, e, 1).Event.At != fact.TimeOf(e.At):
				t.Fatalf("%s %s at %s is repeated, or is not %s", e.Type, e.ID, e.At, e.Body)
			case e.At.Before(last) || !e.At.Before(o.End):
				t.Fatalf("%s is not from %s to %s", e.At, last, o.End)
			case len(o.Providers) > 0 && !slices.Contains(o.Providers, e.Provider):
				t.Fatalf("an event of %s", e.Provider)
			}
			seen[id], last = true, e.At
		}
	})
}

func TestEveryProviderKindAndNearlyEveryStatusTurnsUp(t *testing.T) {
	t.Parallel()
	providers, seen := map[string]bool{}, map[string]bool{}
	for r := range sample.Truth(sample.Options{Seed: 1, Events: 100000, End: end}) {
		providers[r.Provider], seen[fmt.Sprint(r.Kind, " ", r.Status)] = true, true
	}
	if got := slices.Sorted(maps.Keys(providers)); !slices.Equal(got, slices.Sorted(slices.Values(registry.Names()))) {
		t.Errorf("providers = %v, want all", got)
	}
	never := map[fact.Kind][]fact.Status{
		fact.Subscriptions: {"incomplete", "paused", "unpaid"},
		fact.Orders:        {"pending", "proof_submitted", "disputed", "failed"},
		fact.Invoices:      {"draft", "void", "partially_refunded", "refunded"},
		fact.Checkouts:     {"open"},
	}
	for _, kind := range fact.Kinds {
		for _, status := range resource.Statuses(kind) {
			if name := fmt.Sprint(kind, " ", status); !seen[name] && !slices.Contains(never[kind], status) {
				t.Errorf("no %s", name)
			}
		}
	}
}

func TestRealSizeChangesOnlyTheSize(t *testing.T) {
	t.Parallel()
	o := sample.Options{Seed: 3, Providers: []string{"stripe"}, Events: 1000, End: end}
	small := slices.Collect(sample.Generate(o))
	o.RealSize = true
	size := 0
	for i, e := range slices.Collect(sample.Generate(o)) {
		size += len(e.Body)
		if got, want := translate(t, e, 1).Event, translate(t, small[i], 1).Event; !reflect.DeepEqual(got, want) {
			t.Fatalf("%s\nsays other than\n%s", e.Body, small[i].Body)
		}
	}
	if mean := size / o.Events; mean < 3000 || mean > 5000 {
		t.Errorf("a body has %d bytes on average, want 3 to 5 KB", mean)
	}
}

func TestAHistoryIsMadeOnlyAsFarAsItIsRead(t *testing.T) {
	t.Parallel()
	read := 0
	for range sample.Disorder(sample.Generate(sample.Options{Events: 1 << 40, End: end}), 1, 10, 0.5) {
		if read++; read == 100000 { // beyond the first cohort
			return
		}
	}
	t.Errorf("the history ended after %d events", read)
}

func TestDisorderShufflesAndRepeatsButLosesNothing(t *testing.T) {
	t.Parallel()
	o := sample.Options{Events: 1000, End: end}
	place := map[string]int{}
	for e := range sample.Generate(o) {
		place[e.ID] = len(place)
	}
	const window = 50
	copies, delivered, late, newest := map[string]int{}, 0, 0, 0
	for e := range sample.Disorder(sample.Generate(o), 1, window, 0.2) {
		if place[e.ID] >= delivered+window {
			t.Fatalf("event %d came as number %d, ahead of the window", place[e.ID], delivered)
		}
		if place[e.ID] < newest {
			late++
		}
		copies[e.ID]++
		delivered, newest = delivered+1, max(newest, place[e.ID])
	}
	if len(copies) != o.Events || delivered < 1150 || delivered > 1250 || late < 500 {
		t.Errorf("%d events in %d deliveries, %d of them late; want 1000 in about 1200, most of them late", len(copies), delivered, late)
	}
}

func BenchmarkGenerate(b *testing.B) {
	for _, o := range []sample.Options{{}, {Providers: []string{"stripe"}}, {Providers: []string{"stripe"}, RealSize: true}} {
		b.Run(fmt.Sprint(o.Providers, o.RealSize), func(b *testing.B) {
			o.Events, o.End = b.N, end
			size := 0
			for e := range sample.Generate(o) {
				size += len(e.Body)
			}
			b.ReportMetric(float64(size)/float64(b.N), "bytes/event")
		})
	}
}

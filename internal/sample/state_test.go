package sample_test

import (
	"bytes"
	"context"
	"encoding/json"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/paystate/paystate/domain/access"
	"github.com/paystate/paystate/domain/fact"
	"github.com/paystate/paystate/domain/money"
	"github.com/paystate/paystate/domain/resource"
	"github.com/paystate/paystate/internal/sample"
	"github.com/paystate/paystate/projections"
)

// rowsOf returns every resource of a store, as JSON.
func rowsOf(store *projections.Store) map[fact.Key]string {
	rows := map[fact.Key]string{}
	for _, kind := range fact.Kinds {
		for _, doc := range decodeAll[json.RawMessage](must(store.Export(context.Background(), projections.Filter{Kind: kind}))) {
			key := fact.Key{Kind: kind}
			_ = json.Unmarshal(doc, &key) // decodeAll has read it
			rows[key] = string(doc)
		}
	}
	return rows
}

// known holds the fields of a row that the generator knows the truth of.
type known struct {
	Status       fact.Status
	Customer     string `json:"customer_id"`
	User         string `json:"user_id"`
	Reference    string
	Subscription string `json:"subscription_id"`
	Amount       string
	Currency     string
	Refunded     money.Amount `json:"refunded_amount"`
	Products     []string     `json:"product_ids"`
	PeriodEnd    time.Time    `json:"period_end"`
	Canceling    bool         `json:"cancel_at_period_end"`
	Deleted      bool
	Flags        []fact.Flag
}

func knownOf(r sample.Resource) known {
	k := known{
		Status: r.Status, Customer: r.Customer, User: r.User, Reference: r.Reference, Subscription: r.Subscription,
		Amount: r.Amount.String(), Currency: r.Amount.Currency, PeriodEnd: r.PeriodEnd, Canceling: r.CancelAtPeriodEnd, Deleted: r.Deleted,
		Flags: []fact.Flag{},
	}
	if r.Refunded.Units > 0 {
		k.Refunded = money.Amount(r.Refunded.String())
	}
	if r.Product != "" {
		k.Products = []string{r.Product}
	}
	return k
}

func checkTruth(t tester, o sample.Options, rows map[fact.Key]string) {
	resources := 0
	for r := range sample.Truth(o) {
		resources++
		key := fact.Key{Kind: r.Kind, Source: r.Provider, ID: r.ID}
		var got known
		if err := json.Unmarshal([]byte(rows[key]), &got); err != nil {
			t.Fatalf("%v has no row", key)
		}
		if !got.Refunded.Positive() {
			got.Refunded = ""
		}
		if want := knownOf(r); !reflect.DeepEqual(got, want) {
			t.Fatalf("%v\n got %+v\nwant %+v", key, got, want)
		}
	}
	if len(rows) != resources {
		t.Fatalf("%d rows, want %d", len(rows), resources)
	}
}

func TestAnyOrderAndRepetitionGivesTheTrueRows(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		o := histories.Draw(t, "history")
		want := rowsOf(project(t, sample.Generate(o), o.Events))
		checkTruth(t, o, want)
		got := rowsOf(project(t, disordered(t, o), rapid.SampledFrom([]int{7, 50, 1000}).Draw(t, "batch")))
		for key := range want {
			if got[key] != want[key] {
				t.Fatalf("out of order %s\n    in order %s", got[key], want[key])
			}
		}
		if len(got) != len(want) {
			t.Fatalf("%d rows out of order, and %d in order", len(got), len(want))
		}
	})
}

func TestSteppingEqualsRefolding(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		o := histories.Draw(t, "history")
		events := sample.Generate(o)
		if rapid.Bool().Draw(t, "disordered") {
			events = disordered(t, o)
		}
		timelines := map[fact.Key]*resource.Timeline{}
		var add func(provider string, f fact.Fact)
		add = func(provider string, f fact.Fact) {
			key := fact.Key{Kind: f.Kind(), Source: provider, ID: f.Common().ID}
			if timelines[key] == nil {
				timelines[key] = resource.New(key, provider)
			}
			line := timelines[key]
			line.Add(f)
			stepped, refolded := line.View(), must(resource.Decode(key, provider, line.Encode(new(bytes.Buffer)))).View()
			if !reflect.DeepEqual(stepped, refolded) {
				t.Fatalf(" stepped %s\nrefolded %s", must(json.Marshal(stepped)), must(json.Marshal(refolded)))
			}
			for _, loan := range line.Loans(f) {
				add(provider, loan)
			}
		}
		for e := range events {
			for _, f := range translate(t, e, 1).Event.Facts {
				add(e.Provider, f)
			}
		}
	})
}

// A long history reaches the rare turns that short ones seldom do.
func TestALongHistoryEndsTrueAndQuiet(t *testing.T) {
	t.Parallel()
	o := sample.Options{Seed: 7, Events: 12000, Start: end.AddDate(-1, 0, 0), End: end, RealSize: true}
	store := project(t, sample.Disorder(sample.Generate(o), 7, 5000, 0.1), 1000)
	checkTruth(t, o, rowsOf(store))
	checkReport(t, o, store, projections.ReportQuery{Calendar: monthly})

	items, _, err := store.Attention(t.Context(), projections.AttentionQuery{Limit: 1000, Now: fact.TimeOf(end), Policy: access.DefaultPolicy})
	if err != nil {
		t.Fatal(err)
	}
	var reasons []string
	for _, item := range items {
		reasons = append(reasons, item.Reason)
	}
	if got, want := strings.Join(slices.Compact(reasons), " "), "awaiting_merchant open_dispute"; got != want || len(items) > 10 {
		t.Errorf("attention has %d items of %q, want a few of %q", len(items), got, want)
	}
}

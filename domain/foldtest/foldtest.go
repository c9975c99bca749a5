// Package foldtest lets a test say "given these facts, then this resource".
package foldtest

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"
	"time"

	"github.com/paystate/paystate/domain/fact"
	"github.com/paystate/paystate/domain/resource"
)

// Second returns the time n seconds into 2026.
func Second(n int) fact.Time {
	return fact.TimeOf(time.Date(2026, 1, 1, 0, 0, n, 0, time.UTC))
}

// Day returns the time n days into 2026.
func Day(n int) fact.Time { return Second(0).Add(time.Duration(n) * fact.Day) }

// Says returns the head of a webhook's fact at that second.
func Says(second int, status fact.Status) fact.Head {
	return fact.Head{At: Second(second), Status: status}
}

// Final is [Says] for a status that the provider never leaves.
func Final(second int, status fact.Status) fact.Head {
	return fact.Head{At: Second(second), Status: status, Final: true}
}

// Fetched is [Says] for a snapshot.
func Fetched(second int, status fact.Status) fact.Head {
	return fact.Head{At: Second(second), Status: status, Snapshot: true}
}

// Case is a history and some fields of the resource that it gives, as JSON.
type Case[F fact.Fact] struct {
	Name  string
	Given []F
	Then  string
}

// Run checks each case.
func Run[F fact.Fact](t *testing.T, cases []Case[F]) {
	t.Helper()
	for _, c := range cases {
		t.Run(c.Name, func(t *testing.T) {
			var got, want map[string]any
			text, _ := json.Marshal(Fold(t, "r1", c.Given...))
			if err := json.Unmarshal([]byte(c.Then), &want); err != nil || json.Unmarshal(text, &got) != nil {
				t.Fatal(err)
			}
			for field, value := range want {
				if actual, ok := got[field]; !ok || !reflect.DeepEqual(actual, value) {
					t.Errorf("%s = %v, want %v", field, actual, value)
				}
			}
		})
	}
}

// Fold returns the resource that the facts give, and fails the test unless
// other orders of them, with repeats, give the same.
func Fold[F fact.Fact](t *testing.T, id string, given ...F) fact.View {
	t.Helper()
	for i, f := range given {
		if h := f.Common(); h.EventID == "" {
			h.EventID = fmt.Sprint("evt_", i)
		}
	}
	fold := func(facts []F) fact.View {
		timeline := resource.New(fact.Key{Kind: facts[0].Kind(), Source: "shop", ID: id}, "any")
		for _, f := range facts {
			timeline.Add(f)
			timeline.View() // so that the next fact can be a step
		}
		return timeline.View()
	}
	want := fold(given)
	random := rand.New(rand.NewPCG(1, 1))
	for range 24 {
		facts := slices.Concat(given, given)
		random.Shuffle(len(facts), func(i, j int) { facts[i], facts[j] = facts[j], facts[i] })
		if got := fold(facts); !reflect.DeepEqual(got, want) {
			t.Fatalf("another order gives %+v, not %+v", got, want)
		}
	}
	return want
}

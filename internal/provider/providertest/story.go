package providertest

import (
	"testing"
	"time"

	"github.com/paystate/paystate/domain/fact"
	"github.com/paystate/paystate/domain/foldtest"
	"github.com/paystate/paystate/domain/resource"
	"github.com/paystate/paystate/eventlog"
)

// Source is the source of every story. It names the metadata keys user, order and plan.
var Source = eventlog.Source{UserKey: "user", ReferenceKey: "order", ProductKey: "plan"}

// Translator is an adapter's Translate.
type Translator func(eventlog.Record, eventlog.Source) fact.Event

// Webhook returns the record of a body that arrived a year after [Epoch].
func Webhook(body string) eventlog.Record {
	return eventlog.Record{Seq: 7, Origin: eventlog.Webhook, ReceivedAt: Epoch.AddDate(1, 0, 0), Body: []byte(body)}
}

// Snapshot returns the record of an object as it stood at [Second].
func Snapshot(second int, object, body string) eventlog.Record {
	record := Webhook(body)
	record.Origin, record.Type, record.AsOf = eventlog.Reconcile, object, Second(second)
	return record
}

// Second returns the time n seconds after [Epoch].
func Second(n int) time.Time { return Epoch.Add(time.Duration(n) * time.Second) }

// Story is some records and what they come to.
type Story struct {
	Name  string
	Given []eventlog.Record
	// Then holds some fields of each resource, as JSON, under a key such as
	// "payments/pay_1". Empty text means that there is no such resource.
	Then map[string]string
	// Refused, if set, is the detail of the last record, which is not applied.
	Refused string
}

// Tell checks each story in many orders, and that erasure keeps its facts.
func Tell(t *testing.T, translate Translator, stories []Story) {
	for _, story := range stories {
		t.Run(story.Name, func(t *testing.T) {
			resources := timelines{}
			for i, record := range story.Given {
				event := translate(record, Source)
				checkEvent(t, event)
				checkErasure(t, translate, record)
				var want string
				if i == len(story.Given)-1 {
					want = story.Refused
				}
				if event.Detail != want {
					t.Errorf("record %d is %s: detail %q, want %q", i+1, event.Verdict, event.Detail, want)
				}
				for _, f := range event.Facts {
					resources.add(f)
				}
			}
			for key, then := range story.Then {
				if timeline, exists := resources[key]; exists != (then != "") {
					t.Errorf("%s exists: %v", key, exists)
				} else if exists {
					foldtest.Run(t, []foldtest.Case[fact.Fact]{{Name: key, Given: timeline.Facts(), Then: then}})
				}
			}
		})
	}
}

type timelines map[string]*resource.Timeline

func (all timelines) add(f fact.Fact) {
	key := keyOf(f)
	if all[key] == nil {
		all[key] = resource.New(fact.Key{Kind: f.Kind(), ID: f.Common().ID}, "")
	}
	all[key].Add(f)
	for _, loan := range all[key].Loans(f) {
		all.add(loan)
	}
}

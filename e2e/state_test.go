package e2e

import (
	"encoding/json"
	"fmt"

	"github.com/paystate/paystate/changes"
	"github.com/paystate/paystate/domain/fact"
	"github.com/paystate/paystate/domain/resource"
	"github.com/paystate/paystate/internal/config"
	"github.com/paystate/paystate/internal/provider/registry"
)

// state holds each resource as canonical JSON.
type state map[fact.Key]string

// canonical returns a document with its keys sorted, less those named.
func canonical(doc []byte, without ...string) string {
	var fields map[string]any
	if err := json.Unmarshal(doc, &fields); err != nil {
		return string(doc)
	}
	for _, name := range without {
		delete(fields, name)
	}
	text, _ := json.Marshal(fields) // it came from JSON
	return string(text)
}

// differs describes one of the differences, if there are any.
func (s state) differs(want state) error {
	for key, doc := range want {
		if s[key] != doc {
			return fmt.Errorf("of %d resources (want %d), %v is\n%s\nwant\n%s", len(s), len(want), key, s[key], doc)
		}
	}
	return unless(len(s) == len(want), "there are %d resources, want %d", len(s), len(want))
}

// fold gives the state of the deliveries with no log, projector or database.
func fold(cfg *config.Config, deliveries []delivery) state {
	timelines, settings := map[fact.Key]*resource.Timeline{}, cfg.Settings()
	var add func(source string, f fact.Fact)
	add = func(source string, f fact.Fact) {
		key := fact.Key{Kind: f.Kind(), Source: source, ID: f.Common().ID}
		if timelines[key] == nil {
			timelines[key] = resource.New(key, source)
		}
		if timelines[key].Add(f) {
			for _, loan := range timelines[key].Loans(f) {
				add(source, loan)
			}
		}
	}
	for _, d := range deliveries {
		for _, f := range registry.Translate(d.record(), settings[d.Provider]).Facts {
			add(d.Provider, f)
		}
	}
	all := state{}
	for key, timeline := range timelines {
		doc, _ := json.Marshal(timeline.View()) // a failure shows as a difference
		all[key] = canonical(doc)
	}
	return all
}

// substance is the part of a resource that the feed keeps current.
func substance(doc []byte) string { return canonical(doc, "version", "updated_at") }

// mirror is a subscriber's copy of the state.
type mirror struct {
	state    state
	statuses map[fact.Key]string
	ids      map[string]bool
	at       changes.Position
}

func newMirror() *mirror {
	return &mirror{state: state{}, statuses: map[fact.Key]string{}, ids: map[string]bool{}}
}

// apply takes the next change, unless it is a repeat, out of order or after a gap.
func (m *mirror) apply(c changes.Change) error {
	key, doc := fact.Key{Kind: c.Kind, Source: c.Source, ID: c.ResourceID}, substance(c.State)
	switch {
	case m.ids[c.ID] || c.Position.Compare(m.at) <= 0:
		return fmt.Errorf("change %s is repeated or out of order, after %v", c.ID, m.at)
	case c.Cause == changes.Erasure: // the changes before it may be deleted
	case m.state[key] == doc:
		return fmt.Errorf("change %s (%s) tells of %v what was known already", c.ID, c.Cause, key)
	case m.statuses[key] != fact.Value(c.PreviousStatus):
		return fmt.Errorf("change %s has %v leave %q, but it was %q", c.ID, key, fact.Value(c.PreviousStatus), m.statuses[key])
	}
	m.state[key], m.statuses[key], m.ids[c.ID], m.at = doc, c.Status(), true, c.Position
	if c.Removed() {
		delete(m.state, key)
	}
	return nil
}

func (m *mirror) differs(projected state) error {
	want := state{}
	for key, doc := range projected {
		want[key] = substance([]byte(doc))
	}
	return m.state.differs(want)
}

// Package resource keeps the facts of one resource, of any kind, and folds them.
//
// Providers repeat and reorder webhooks, so a [Timeline] is a set: it gives one
// result for any order and any repetition of the same facts. The package reads
// no clock and does no I/O.
package resource

import (
	"cmp"
	"slices"

	"github.com/paystate/paystate/domain/fact"
	"github.com/paystate/paystate/domain/payment"
)

// Timeline holds the distinct facts of one resource.
type Timeline struct {
	Key      fact.Key
	Provider string

	facts []fact.Fact // sorted by compare
	// state is the fold of facts, or nil when a refold is due.
	state fact.State
}

// New returns the timeline of a resource that nothing has spoken of.
func New(key fact.Key, provider string) *Timeline { return &Timeline{Key: key, Provider: provider} }

// Facts returns the facts. The caller must not change them.
func (t *Timeline) Facts() []fact.Fact { return t.facts }

// Add takes f into the timeline, and reports whether that told it anything new.
// A fact newer than all others is one step; any other refolds the resource.
func (t *Timeline) Add(f fact.Fact) bool {
	h := f.Common()
	var rivals []fact.Fact
	for _, known := range t.facts {
		if k := known.Common(); k.EventID != h.EventID || k.Lent != h.Lent {
			continue
		}
		if Digest(known) == Digest(f) {
			return t.settleCopies(known.Common(), h)
		}
		if !h.Snapshot && !h.Lent {
			rivals = append(rivals, known)
		}
	}
	place, _ := slices.BinarySearchFunc(t.facts, f, compare)
	newest := place == len(t.facts) && (place == 0 || t.facts[place-1].Common().At < h.At)
	t.facts = slices.Insert(t.facts, place, f)
	if rivals != nil {
		rivals = append(rivals, f)
		slices.SortFunc(rivals, compare)
		for i, rival := range rivals {
			rival.Common().Conflicts = i > 0
		}
	}
	if newest && t.state != nil {
		t.state = t.state.Next(f)
	} else {
		t.state = nil
	}
	return true
}

// settleCopies decides between two copies of a fact that may differ in what
// erasure removes: by content, so that arrival does not matter.
func (t *Timeline) settleCopies(known, other *fact.Head) bool {
	if other.Personal.Compare(known.Personal) <= 0 {
		return false
	}
	known.Personal, t.state = other.Personal, nil
	return true
}

func compare(a, b fact.Fact) int {
	if order := fact.Compare(a, b); order != 0 {
		return order
	}
	return cmp.Compare(Digest(a), Digest(b))
}

// Loans returns what payments borrow from f, which has just been added.
func (t *Timeline) Loans(f fact.Fact) []*payment.Fact {
	if lender, ok := f.(interface {
		Loans([]fact.Fact) []*payment.Fact
	}); ok {
		return lender.Loans(t.facts)
	}
	return nil
}

// Erase removes personal data from every fact.
func (t *Timeline) Erase() {
	for _, f := range t.facts {
		f.Common().Personal = fact.Personal{}
	}
	t.state = nil
}

// Redact gives the fact that f is a redacted copy of, if the timeline has it,
// what f has left of its personal data. original is the record f replaces.
func (t *Timeline) Redact(f fact.Fact, original uint64) (found bool) {
	h := f.Common()
	for _, known := range t.facts {
		if k := known.Common(); k.EventID == h.EventID && Digest(known) == Digest(f) {
			if k.Arrival.Seq == original {
				k.Arrival = h.Arrival
			}
			k.Personal, t.state, found = h.Personal, nil, true
		}
	}
	return found
}

// View returns the resource as all its facts have it, or nil if it has none.
func (t *Timeline) View() fact.View {
	if len(t.facts) == 0 {
		return nil
	}
	if t.state == nil {
		t.state = t.fold(t.facts, nil)
	}
	return t.view(t.state)
}

// ViewAt returns the resource as the facts up to that time had it, or nil if
// there were none.
func (t *Timeline) ViewAt(at fact.Time) fact.View {
	later := slices.IndexFunc(t.facts, func(f fact.Fact) bool { return f.Common().At > at })
	switch later {
	case -1:
		return t.View()
	case 0:
		return nil
	}
	return t.view(t.fold(t.facts[:later], nil))
}

// Walk calls visit with each fact, in fold order, and the resource after it.
func (t *Timeline) Walk(visit func(fact.Fact, fact.View)) {
	t.fold(t.facts, func(f fact.Fact, s fact.State) { visit(f, t.view(s)) })
}

func (t *Timeline) view(s fact.State) fact.View {
	v := s.View()
	row := v.Common()
	row.Source, row.Provider, row.ID = t.Key.Source, t.Provider, t.Key.ID
	return v
}

// doubter is a state that cares which facts of a tick could have been last.
type doubter interface {
	Doubt(contenders []fact.Fact) fact.State
}

func (t *Timeline) fold(facts []fact.Fact, visit func(fact.Fact, fact.State)) fact.State {
	state := kinds[t.Key.Kind].unseen
	var marked *fact.Head
	for len(facts) > 0 {
		n := fact.Tick(facts)
		tick := facts[:n]
		var contenders []fact.Fact
		if n > 1 {
			tick, contenders = fact.Chain(marked, tick)
		}
		for i, f := range tick {
			state = state.Next(f)
			if i == n-1 && len(contenders) > 1 {
				if d, ok := state.(doubter); ok {
					state = d.Doubt(contenders)
				}
			}
			if h := f.Common(); h.Marks != nil {
				marked = h
			}
			if visit != nil {
				visit(f, state)
			}
		}
		facts = facts[n:]
	}
	return state
}

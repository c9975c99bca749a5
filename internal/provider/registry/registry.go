// Package registry lists the providers, and is the one way from a record of
// the log to facts.
package registry

import (
	"slices"

	"github.com/paystate/paystate/domain/fact"
	"github.com/paystate/paystate/eventlog"
	"github.com/paystate/paystate/internal/provider"
	"github.com/paystate/paystate/internal/provider/neutral"
	"github.com/paystate/paystate/internal/provider/stripe"
	"github.com/paystate/paystate/internal/provider/subotiz"
	"github.com/paystate/paystate/internal/provider/suby"
	"github.com/paystate/paystate/internal/provider/surelink"
)

// Version numbers the translation and the fold. Raise it with any change that
// gives an old record a new meaning: projectors then rebuild by themselves.
const Version = 1

var providers = []provider.Provider{
	subotiz.Provider{},
	suby.Provider{},
	surelink.Provider{},
	stripe.Provider{},
}

// Get returns the provider of that name.
func Get(name string) (provider.Provider, bool) {
	i := slices.IndexFunc(providers, func(p provider.Provider) bool { return p.Name() == name })
	if i < 0 {
		return nil, false
	}
	return providers[i], true
}

// Names lists the providers.
func Names() []string {
	names := make([]string, len(providers))
	for i, p := range providers {
		names[i] = p.Name()
	}
	return names
}

// Translate returns what a record says, under its source's settings.
func Translate(record eventlog.Record, source eventlog.Source) (event fact.Event) {
	defer func() {
		if recover() != nil { // one bad event never stops the others
			event = unreadable(record, "its adapter failed on it, which is a fault in paystate; report it, and replay after the fix")
		}
	}()
	p, ok := Get(record.Provider)
	if !ok {
		return unreadable(record, "this release does not know its provider")
	}
	if !neutral.Is(record) {
		return p.Translate(record, source)
	}
	event = neutral.Translate(record, source)
	for _, f := range event.Facts {
		p.Qualify(f)
	}
	return event
}

func unreadable(record eventlog.Record, detail string) fact.Event {
	return fact.Event{ID: record.EventID, Type: record.Type, Verdict: fact.Unreadable, Detail: detail}
}

// Package neutral reads snapshots written in paystate's own vocabulary, for a
// source of any provider: rows of an imported file, and answers of a
// merchant's hook.
//
// Such a snapshot is one JSON object with the fields that the API shows for its
// kind. Only id is required. A field that is absent says nothing, and null or
// an empty string clears. Any value may be a string, as in a CSV file.
package neutral

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/paystate/paystate/domain/fact"
	"github.com/paystate/paystate/domain/resource"
	"github.com/paystate/paystate/eventlog"
	"github.com/paystate/paystate/internal/provider"
)

const typePrefix = "state."

// Is reports whether the record is a neutral snapshot.
func Is(record eventlog.Record) bool {
	return !record.AsOf.IsZero() && strings.HasPrefix(record.Type, typePrefix)
}

// Fields lists the fields that a snapshot of the kind may have. Those that the
// fold works out, such as version, are allowed and not read, so that an export
// can be loaded as it is.
func Fields(kind fact.Kind) []string { return slices.Clone(fields[kind]) }

var fields = func() map[fact.Kind][]string {
	all := map[fact.Kind][]string{fact.Payments: {"created_at"}, fact.Subscriptions: {"started_at", "ended_at"}, fact.Invoices: {"paid_at"}}
	for _, kind := range fact.Kinds {
		all[kind] = append(resource.Fields(kind), all[kind]...)
	}
	return all
}()

// Record returns the record of one resource as it stood at asOf, for the caller
// to give an origin and a time of receipt. The error says what is wrong with
// body, and quotes none of its values.
func Record(source, providerName string, kind fact.Kind, asOf time.Time, body []byte) (eventlog.Record, error) {
	record := eventlog.Record{Source: source, Provider: providerName, Type: typePrefix + string(kind), AsOf: asOf, Body: body}
	if fact.TimeOf(asOf) <= 0 {
		return eventlog.Record{}, errors.New("a snapshot needs the time at which it was true, after 1970")
	}
	if event := Translate(record, eventlog.Source{}); event.Verdict != fact.Applied {
		return eventlog.Record{}, errors.New(event.Detail)
	}
	if err := vet(kind, body); err != nil {
		return eventlog.Record{}, err
	}
	return record, nil
}

// vet finds the mistakes that translation must overlook: a misspelt field, and
// a fault in one that erasure removes.
func vet(kind fact.Kind, body []byte) (err error) {
	fault := provider.Read(body, func(object provider.Value) {
		for name := range object.Fields() {
			if !slices.Contains(fields[kind], name) {
				err = fmt.Errorf("%s have no field %.40q; use %s", kind, name, strings.Join(fields[kind], ", "))
				return
			}
		}
		object.Get("email").Text()
		object.Get("user_id").Text()
		if metadata := object.Get("metadata"); !withMetadata(metadata, func(provider.Value) {}) {
			metadata.Refuse(`a JSON object, such as {"plan":"gold"}`)
		}
	})
	return errors.Join(err, fault)
}

// Translate returns the one fact of a neutral snapshot.
func Translate(record eventlog.Record, source eventlog.Source) fact.Event {
	return provider.Translate(record, source, func(t *provider.Translation, object provider.Value) {
		kind, err := fact.ParseKind(strings.TrimPrefix(t.Type, typePrefix))
		if err != nil {
			t.Refuse(err.Error())
			return
		}
		t.Add(readers[kind](head(t, kind, object), object))
	})
}

func head(t *provider.Translation, kind fact.Kind, object provider.Value) fact.Head {
	h := fact.Head{
		ID:             object.Get("id").Text(),
		Status:         oneOf(object.Get("status"), resource.Statuses(kind)...),
		ProviderStatus: object.Get("provider_status").Text(),
		Customer:       object.Get("customer_id").Str(),
		Reference:      object.Get("reference").Str(),
	}
	email := object.Get("email")
	if !withMetadata(object.Get("metadata"), func(metadata provider.Value) { h.Personal = t.Personal(email, metadata) }) {
		h.Personal = t.Personal(email, provider.Value{})
	}
	if user := object.Get("user_id").Lenient().Text(); user != "" {
		h.Personal.User = user
	}
	return h
}

// withMetadata calls use with the metadata, which a CSV cell holds as JSON
// text. It reports false for a value that is neither.
func withMetadata(v provider.Value, use func(provider.Value)) bool {
	if v.IsObject() || !v.NotNull().Exists() {
		use(v)
		return true
	}
	return provider.Read([]byte(v.Lenient().Text()), use) == nil
}

// oneOf reads one of the valid words, in any letter case.
func oneOf[S ~string](v provider.Value, valid ...S) S {
	word := S(strings.ToLower(v.Text()))
	if word == "" || slices.Contains(valid, word) {
		return word
	}
	if len(valid) == 0 {
		v.Refuse("empty: this kind has none")
		return ""
	}
	words := make([]string, len(valid))
	for i, s := range valid {
		words[i] = string(s)
	}
	v.Refuse("one of " + strings.Join(words, ", "))
	return ""
}

package provider

import (
	"cmp"
	"errors"
	"strconv"
	"strings"
	"unicode"

	"github.com/paystate/paystate/domain/fact"
	"github.com/paystate/paystate/domain/payment"
	"github.com/paystate/paystate/eventlog"
)

const (
	// maxAhead is how far after its receipt an event may be dated.
	maxAhead = fact.Day
	// maxIDLength bounds ids, which travel in URLs, headers and indexes.
	maxIDLength = 255
)

// Translation is a record being read by an adapter.
type Translation struct {
	// The adapter sets ID, Type and At of a webhook. A snapshot's are set already.
	fact.Event

	source    eventlog.Source
	wrongMode bool
	refusal   string
}

// Translate does what every adapter's Translate shares. It parses the record
// and calls read, which adds the facts: none for a type that it does not know.
// It then gives the verdict, and stamps the facts of an event that is applied.
func Translate(record eventlog.Record, source eventlog.Source, read func(t *Translation, body Value)) fact.Event {
	t := Translation{source: source}
	if !record.AsOf.IsZero() {
		t.Snapshot, t.Type, t.At = true, record.Type, fact.TimeOf(record.AsOf)
		t.ID = "snapshot-" + strconv.FormatInt(int64(t.At), 10)
	}
	fault := Read(record.Body, func(body Value) { read(&t, body) })
	received := fact.TimeOf(record.ReceivedAt)
	if t.Verdict, t.Detail = t.judge(fault, received); t.Verdict != fact.Applied {
		t.Facts = nil
	}
	t.Stamp(fact.Arrival{Seq: record.Seq, ReceivedAt: received, Origin: string(record.Origin)})
	return t.Event
}

func (t *Translation) judge(fault error, received fact.Time) (fact.Verdict, string) {
	switch {
	case errors.Is(fault, ErrNotJSON):
		return fact.Unreadable, fault.Error()
	case t.wrongMode && t.source.Test:
		return fact.WrongMode, "it is a live event, and the source's mode is test"
	case t.wrongMode:
		return fact.WrongMode, "it is a test event, and the source's mode is live"
	case t.refusal != "":
		return fact.Unreadable, t.refusal
	case t.Type == "":
		return fact.Unreadable, "the event has no type"
	case len(t.Facts) == 0:
		return fact.Ignored, "events of this type change no state"
	case fault != nil:
		return fact.Unreadable, fault.Error()
	case t.At <= 0:
		return fact.Unreadable, "the event has no time"
	}
	if detail := idFault("event", t.ID); detail != "" {
		return fact.Unreadable, detail
	}
	for _, f := range t.Facts {
		if detail := idFault(f.Kind().Singular(), f.Common().ID); detail != "" {
			return fact.Unreadable, detail
		}
	}
	if received != 0 && t.At > received.Add(maxAhead) {
		return fact.FutureTime, "it is dated " + t.At.String() + ", over a day after its receipt"
	}
	return fact.Applied, ""
}

func idFault(owner, id string) string {
	switch {
	case id == "":
		return "the " + owner + " has no id"
	case len(id) > maxIDLength:
		return "the " + owner + " has an id of over " + strconv.Itoa(maxIDLength) + " bytes"
	case strings.ContainsFunc(id, unicode.IsControl):
		return "the " + owner + " has a control character in its id"
	}
	return ""
}

// Add adds a fact. One without an id makes the event unreadable.
func (t *Translation) Add(f fact.Fact) { t.Facts = append(t.Facts, f) }

// Typed reports whether the type has the form of its kind of record. A webhook's
// has a dot, so that none passes for a snapshot, whose type is an object's name.
func (t *Translation) Typed() bool { return t.Snapshot || strings.Contains(t.Type, ".") }

// Refuse makes the event unreadable. The detail must quote nothing personal.
func (t *Translation) Refuse(detail string) { t.refusal = cmp.Or(t.refusal, detail) }

// Livemode checks the provider's flag, if the body has it, against the source's mode.
func (t *Translation) Livemode(flag Value) {
	if live := flag.NotNull().Bool(); live != nil && *live == t.source.Test {
		t.wrongMode = true
	}
}

// News returns the time of a webhook, to date what it is the news of. A
// snapshot is no news, and gives zero.
func (t *Translation) News() fact.Time {
	if t.Snapshot {
		return 0
	}
	return t.At
}

// Personal reads what erasure removes, and finds the metadata keys that the
// source names. Either value may be absent. Neither can make an event
// unreadable, or erasing it would change its verdict.
func (t *Translation) Personal(email, metadata Value) fact.Personal {
	p := fact.Personal{Email: email.Lenient().Str()}
	if metadata.IsObject() || metadata.blank() {
		p.Metadata = map[string]string{}
	}
	for key, value := range metadata.Fields() {
		if text, ok := value.text(); ok {
			p.Metadata[key] = text
		} else if value.Stated() {
			p.Metadata[key] = string(value.JSON())
		}
	}
	named := func(key string) string {
		if key == "" {
			return ""
		}
		return p.Metadata[key]
	}
	p.User, p.Reference, p.Product = named(t.source.UserKey), named(t.source.ReferenceKey), named(t.source.ProductKey)
	return p
}

// Statuses maps a provider's statuses, in lower case, to paystate's. One that
// maps to the empty status is known, and leaves the decision to the type.
type Statuses map[string]fact.Status

// Set gives h the status that its object states, in any letter case, or else
// the one that the event's type implies, if any.
func (known Statuses) Set(h *fact.Head, stated string, implied fact.Status) {
	status, ok := known[strings.ToLower(stated)]
	h.Status, h.ProviderStatus, h.UnknownStatus = cmp.Or(status, implied), stated, !ok && stated != ""
}

// Outcome is [Statuses.Set] for a payment. An object that is still under way
// says less than a type that tells how it went on.
func (known Statuses) Outcome(h *fact.Head, stated string, implied fact.Status) {
	known.Set(h, stated, implied)
	if underWay := h.Status == payment.Pending || h.Status == payment.Authorized; underWay && implied != payment.Pending {
		h.Status = cmp.Or(implied, h.Status)
	}
}

// Products returns the product of a field that names one: nil when id says
// nothing, and empty when it is null.
func Products(id *string) []string {
	switch {
	case id == nil:
		return nil
	case *id == "":
		return []string{}
	}
	return []string{*id}
}

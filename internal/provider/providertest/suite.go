// Package providertest holds the conformance suite that every adapter passes,
// and a way to test an adapter as "given these bodies, then these resources".
package providertest

import (
	"bytes"
	"encoding/json"
	"errors"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/paystate/paystate/domain/fact"
	"github.com/paystate/paystate/eventlog"
	"github.com/paystate/paystate/internal/provider"
)

// The inputs of the signature vectors. Compute an adapter's with
//
//	printf %s 'PREFIX.{"id":"evt_1","type":"ping","note":"café"}' | openssl dgst -sha256 -hmac whsec_vector
const (
	VectorBody   = `{"id":"evt_1","type":"ping","note":"café"}`
	VectorSecret = "whsec_vector"
)

// Private marks the personal data and secrets in a test's bodies. None may
// outlive erasure.
const Private = "PRIVATE"

// Epoch is when the vectors were signed, 1772323200 in Unix seconds.
var Epoch = time.Date(2026, 3, 1, 0, 0, 0, 0, time.UTC)

// Event is what the suite varies in a webhook.
type Event struct {
	ID, Type, Status string
	At               time.Time
	Live             bool
}

// Suite describes an adapter to the conformance tests.
type Suite struct {
	Provider provider.Provider
	// Vector holds the headers that sign [VectorBody] at [Epoch], computed by openssl.
	Vector http.Header
	// Expires says that a signature is good for [provider.Tolerance] only.
	Expires bool
	// Body writes a webhook about one resource, with some [Private] data.
	Body func(Event) string
	// Type and Status are ones that the adapter knows.
	Type, Status string
	// HasMode says that a webhook tells whether it is live.
	HasMode bool
	// TypeDecides says that an unknown status is not flagged under a known type.
	TypeDecides bool
}

// Run runs the conformance suite.
func Run(t *testing.T, s Suite) {
	t.Run("signature", s.signature)
	t.Run("age", s.age)
	t.Run("applied", s.applied)
	t.Run("repeated", s.repeated)
	t.Run("not applied", s.notApplied)
	t.Run("unknown status", s.unknownStatus)
	t.Run("erasure", func(t *testing.T) { checkErasure(t, s.Provider.Translate, Webhook(s.body(nil))) })
}

// body returns the usual webhook, after a change if there is one.
func (s Suite) body(change func(*Event)) string {
	e := Event{ID: "1001", Type: s.Type, Status: s.Status, At: Epoch, Live: true}
	if change != nil {
		change(&e)
	}
	return s.Body(e)
}

func (s Suite) translate(body string) fact.Event {
	return s.Provider.Translate(Webhook(body), eventlog.Source{})
}

func (s Suite) signature(t *testing.T) {
	check := func(name string, header http.Header, body string, secrets []string, wantSecret int, wantErrs ...error) {
		t.Helper()
		secret, err := s.Provider.Verify(header, []byte(body), secrets, Epoch)
		if !slices.ContainsFunc(wantErrs, func(want error) bool { return errors.Is(err, want) }) || secret != wantSecret {
			t.Errorf("%s: secret %d, error %v; want %d, %v", name, secret, err, wantSecret, wantErrs)
		}
	}
	right := []string{VectorSecret}
	check("the vector", s.Vector, VectorBody, right, 0, nil)
	check("our own signature", s.Provider.Sign([]byte(VectorBody), VectorSecret, Epoch), VectorBody, right, 0, nil)
	check("the old secret in a rotation", s.Vector, VectorBody, []string{VectorSecret, "new"}, 0, nil)
	check("the new secret in a rotation", s.Vector, VectorBody, []string{"old", VectorSecret}, 1, nil)
	check("another secret", s.Vector, VectorBody, []string{"other"}, 0, provider.ErrSignature)
	check("no secrets", s.Vector, VectorBody, nil, 0, provider.ErrSignature)
	check("an empty secret", s.Provider.Sign([]byte(VectorBody), "", Epoch), VectorBody, []string{""}, 0, provider.ErrSignature)
	check("an altered body", s.Vector, strings.Replace(VectorBody, "1", "2", 1), right, 0, provider.ErrSignature)
	check("a body with a line end added", s.Vector, VectorBody+"\n", right, 0, provider.ErrSignature)
	check("no headers", http.Header{}, VectorBody, right, 0, provider.ErrUnsigned)

	kept := http.Header{}
	for _, name := range s.Provider.SignatureHeaders() {
		value := s.Vector.Get(name)
		kept.Set(name, value)
		header := s.Vector.Clone()
		header.Del(name)
		check("no "+name, header, VectorBody, right, 0, provider.ErrUnsigned)
		for _, altered := range []string{value[:len(value)-1], value + "0", strings.Replace(value, "2", "3", 1)} {
			header.Set(name, altered)
			check(name+": "+altered, header, VectorBody, right, 0, provider.ErrUnsigned, provider.ErrSignature)
		}
	}
	check("only the headers that a rejected delivery keeps", kept, VectorBody, right, 0, nil)

	// The signed text is the same if the body's start moves into a header.
	signed := s.Provider.Sign([]byte("1.5"), VectorSecret, Epoch)
	for _, name := range s.Provider.SignatureHeaders() {
		header := signed.Clone()
		header.Set(name, signed.Get(name)+".1")
		check("the body's start in "+name, header, "5", right, 0, provider.ErrUnsigned, provider.ErrSignature)
	}
}

func (s Suite) age(t *testing.T) {
	const limit = provider.Tolerance
	for _, age := range []time.Duration{limit, -limit, limit + time.Second, -limit - time.Second, 48 * time.Hour} {
		var want error
		if s.Expires && age.Abs() > limit {
			want = provider.ErrStale
		}
		if _, err := s.Provider.Verify(s.Vector, []byte(VectorBody), []string{VectorSecret}, Epoch.Add(age)); !errors.Is(err, want) {
			t.Errorf("received after %v: error %v, want %v", age, err, want)
		}
	}
	_, err := s.Provider.Verify(s.Vector, []byte(VectorBody), []string{"other"}, Epoch.Add(time.Hour))
	if !errors.Is(err, provider.ErrSignature) {
		t.Errorf("old and forged: error %v, want %v", err, provider.ErrSignature)
	}
}

func (s Suite) applied(t *testing.T) {
	record := Webhook(s.body(nil))
	if id, eventType := s.Provider.Envelope(record.Body); id != "1001" || eventType != s.Type {
		t.Errorf("envelope = %q, %q", id, eventType)
	}
	event := s.Provider.Translate(record, eventlog.Source{})
	if event.Verdict != fact.Applied || len(event.Facts) == 0 {
		t.Fatalf("event = %+v", event)
	}
	arrival := fact.Arrival{Seq: record.Seq, ReceivedAt: fact.TimeOf(record.ReceivedAt), Origin: "webhook"}
	for _, f := range event.Facts {
		if h := f.Common(); h.EventID != "1001" || h.At != fact.TimeOf(Epoch) || h.Arrival != arrival || h.Snapshot || h.UnknownStatus {
			t.Errorf("fact = %+v", h)
		}
	}
}

func (s Suite) repeated(t *testing.T) {
	body := s.body(nil)
	var indented bytes.Buffer
	var fields map[string]json.RawMessage
	err := errors.Join(json.Indent(&indented, []byte(body), "", "\t"), json.Unmarshal([]byte(body), &fields))
	sorted, _ := json.Marshal(fields)
	if err != nil {
		t.Fatal(err)
	}
	want := digests(s.translate(body))
	for name, again := range map[string]string{
		"white space":       strings.ReplaceAll(indented.String(), "\n", "\r\n"),
		"the order of keys": string(sorted),
		"escapes":           strings.NewReplacer(`"type"`, `"\u0074ype"`, `"1001"`, `"\u0031001"`).Replace(body),
		"a new field":       `{"delivery_attempt":3,` + body[1:],
		"a byte order mark": "\xef\xbb\xbf" + body,
	} {
		if got := digests(s.translate(again)); !slices.Equal(got, want) {
			t.Errorf("a change of %s gives other facts: %v, not %v", name, got, want)
		}
	}
	if later := s.body(func(e *Event) { e.At = e.At.Add(time.Second) }); slices.Equal(digests(s.translate(later)), want) {
		t.Error("other content gives the same digests")
	}
}

func (s Suite) notApplied(t *testing.T) {
	body := s.body(nil)
	received := Webhook(body).ReceivedAt
	nested := func(depth int) string {
		return `{"a":` + strings.Repeat("[", depth) + strings.Repeat("]", depth) + "," + body[1:]
	}
	type test struct {
		name, body string
		want       fact.Verdict
	}
	tests := []test{
		{"empty", "", fact.Unreadable},
		{"text", "name=" + Private, fact.Unreadable},
		{"cut short", body[:len(body)-2], fact.Unreadable},
		{"two bodies", body + body, fact.Unreadable},
		{"an array", "[" + body + "]", fact.Unreadable},
		{"no fields", "{}", fact.Unreadable},
		{"no object", strings.Replace(body, `"data"`, `"other"`, 1), fact.Unreadable},
		{"nested deeply", nested(100), fact.Applied},
		{"nested too deeply", nested(400), fact.Unreadable},
		{"nested absurdly", nested(400_000), fact.Unreadable},
		{"no id", s.body(func(e *Event) { e.ID = "" }), fact.Unreadable},
		{"a very long id", s.body(func(e *Event) { e.ID = strings.Repeat("1", 256) }), fact.Unreadable},
		{"a control character in the id", s.body(func(e *Event) { e.ID = "1\n" }), fact.Unreadable},
		{"no type", s.body(func(e *Event) { e.Type = "" }), fact.Unreadable},
		{"no time", s.body(func(e *Event) { e.At = time.Unix(0, 0) }), fact.Unreadable},
		{"a day ahead", s.body(func(e *Event) { e.At = received.Add(fact.Day) }), fact.Applied},
		{"over a day ahead", s.body(func(e *Event) { e.At = received.Add(fact.Day + time.Second) }), fact.FutureTime},
		{"an unknown type", s.body(func(e *Event) { e.Type = "weather.changed" }), fact.Ignored},
	}
	if s.HasMode {
		sandbox := s.body(func(e *Event) { e.Live = false })
		tests = append(tests, test{"a test event", sandbox, fact.WrongMode})
		for body, want := range map[string]fact.Verdict{body: fact.WrongMode, sandbox: fact.Applied} {
			if got := s.Provider.Translate(Webhook(body), eventlog.Source{Test: true}); got.Verdict != want {
				t.Errorf("at a test source: %+v, want %s", got, want)
			}
		}
	}
	for _, tt := range tests {
		got := s.translate(tt.body)
		if got.Verdict != tt.want || strings.Contains(got.Detail, Private) {
			t.Errorf("%s: %s (%s), want %s", tt.name, got.Verdict, got.Detail, tt.want)
		}
		checkEvent(t, got)
	}
}

func (s Suite) unknownStatus(t *testing.T) {
	event := s.translate(s.body(func(e *Event) { e.Status = "Frozen" }))
	i := slices.IndexFunc(event.Facts, func(f fact.Fact) bool { return f.Common().ProviderStatus == "Frozen" })
	if i < 0 {
		t.Fatalf("no fact keeps the status: %+v", event)
	}
	if flagged := event.Facts[i].Common().UnknownStatus; flagged == s.TypeDecides {
		t.Errorf("flagged = %v", flagged)
	}
}

package providertest

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"testing"

	"github.com/paystate/paystate/domain/fact"
	"github.com/paystate/paystate/domain/resource"
	"github.com/paystate/paystate/eventlog"
	"github.com/paystate/paystate/internal/provider"
)

func keyOf(f fact.Fact) string { return string(f.Kind()) + "/" + f.Common().ID }

// digests lists the identities of an event's facts.
func digests(event fact.Event) []string {
	var all []string
	for _, f := range event.Facts {
		all = append(all, fmt.Sprintf("%s %x", keyOf(f), resource.Digest(f)))
	}
	return all
}

// checkEvent checks what holds for the translation of any record.
func checkEvent(t *testing.T, event fact.Event) {
	t.Helper()
	applied := event.Verdict == fact.Applied
	if applied != (len(event.Facts) > 0) || applied != (event.Detail == "") {
		t.Errorf("the verdict, the facts and the detail disagree: %+v", event)
	}
	seen := map[string]bool{}
	for _, f := range event.Facts {
		h := f.Common()
		if seen[keyOf(f)] || h.Status != "" && !slices.Contains(resource.Statuses(f.Kind()), h.Status) {
			t.Errorf("%s has two facts, or the foreign status %q", keyOf(f), h.Status)
		}
		seen[keyOf(f)] = true

		timeline := resource.New(fact.Key{Kind: f.Kind(), ID: h.ID}, "")
		timeline.Add(f)
		stored, err := resource.Decode(timeline.Key, "", timeline.Encode(new(bytes.Buffer)))
		if err != nil || resource.Digest(stored.Facts()[0]) != resource.Digest(f) {
			t.Fatalf("%s changes in storage (%v)", keyOf(f), err)
		}
		if _, err := json.Marshal(stored.View()); err != nil {
			t.Errorf("%s cannot be shown: %v", keyOf(f), err)
		}
	}
}

// checkErasure checks that an erased record says the same, less what is personal.
func checkErasure(t *testing.T, translate Translator, record eventlog.Record) {
	t.Helper()
	before, after := erase(t, translate, record)
	if erased := provider.Erase(record.Body); bytes.Contains(erased, []byte(Private)) {
		t.Errorf("erasure leaves %s", erased)
	}
	if after.Verdict != before.Verdict {
		t.Errorf("erasure turns %s into %s", before.Verdict, after.Verdict)
	}
}

func erase(t *testing.T, translate Translator, record eventlog.Record) (before, after fact.Event) {
	t.Helper()
	before = translate(record, Source)
	record.Body = provider.Erase(record.Body)
	if again := provider.Erase(record.Body); !bytes.Equal(again, record.Body) {
		t.Errorf("erasing %s again gives %s", record.Body, again)
	}
	after = translate(record, Source)
	if got, want := digests(after), digests(before); !slices.Equal(got, want) {
		t.Errorf("erasure changes the facts from %v to %v: %s", want, got, record.Body)
	}
	for _, f := range after.Facts {
		if personal := f.Common().Personal; !personal.IsZero() {
			t.Errorf("erasure leaves %+v", personal)
		}
	}
	return before, after
}

// FuzzBodies gives arbitrary bodies to Envelope, Translate and Erase, starting
// from those of the stories. A body with a type is a snapshot.
func FuzzBodies(f *testing.F, translate Translator, envelope func([]byte) (id, eventType string), stories []Story) {
	for _, story := range stories {
		for _, record := range story.Given {
			f.Add(record.Type, string(record.Body))
		}
	}
	f.Fuzz(func(t *testing.T, object, body string) {
		record := Webhook(body)
		if object != "" {
			record = Snapshot(0, object, body)
		}
		event, _ := erase(t, translate, record)
		checkEvent(t, event)
		if event.Verdict != fact.Applied || event.Snapshot || envelope == nil {
			return
		}
		if id, _ := envelope(record.Body); id != event.ID {
			t.Errorf("the envelope's id is %q, and the event's %q", id, event.ID)
		}
	})
}

// FuzzVerify alters the vector's headers and body. No other body may verify.
func FuzzVerify(f *testing.F, s Suite) {
	names := s.Provider.SignatureHeaders()
	for i, name := range names {
		f.Add(uint8(i), s.Vector.Get(name), VectorBody)
	}
	f.Fuzz(func(t *testing.T, which uint8, value, body string) {
		verifies := func(header http.Header) bool {
			_, err := s.Provider.Verify(header, []byte(body), []string{VectorSecret}, Epoch)
			return err == nil
		}
		header := s.Vector.Clone()
		header.Set(names[int(which)%len(names)], value)
		if verifies(header) && body != VectorBody {
			t.Errorf("%v verifies %q", header, body)
		}
		if !verifies(s.Provider.Sign([]byte(body), VectorSecret, Epoch)) {
			t.Errorf("our own signature of %q does not verify", body)
		}
	})
}

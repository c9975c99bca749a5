package changes_test

import (
	"encoding/json"
	"os/exec"
	"reflect"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/paystate/paystate/changes"
	"github.com/paystate/paystate/domain/fact"
)

func TestAppendJSONAgreesWithMarshal(t *testing.T) {
	text := rapid.OneOf(rapid.String(), rapid.Map(rapid.SliceOf(rapid.Byte()), func(b []byte) string { return string(b) }))
	rapid.Check(t, func(t *rapid.T) {
		c := changes.Change{
			ID:             text.Draw(t, "id"),
			Kind:           rapid.SampledFrom(fact.Kinds).Draw(t, "kind"),
			Source:         text.Draw(t, "source"),
			ResourceID:     text.Draw(t, "resource"),
			PreviousStatus: rapid.Ptr(text, true).Draw(t, "previous"),
			State:          rapid.SampledFrom([]json.RawMessage{nil, []byte(`null`), []byte(`{"a":["<b>",1]}`)}).Draw(t, "state"),
			Cause:          rapid.SampledFrom(changes.Causes()).Draw(t, "cause"),
			Position:       changes.Position{Seq: rapid.Uint64().Draw(t, "seq"), Index: rapid.Int().Draw(t, "index")},
			More:           rapid.Bool().Draw(t, "more"),
			Model:          text.Draw(t, "model"),
		}
		marshalled, err := json.Marshal(c)
		if err != nil {
			t.Fatal(err)
		}
		var got, want map[string]any
		if err := json.Unmarshal(c.Announcement().JSON, &got); err != nil {
			t.Fatal(err)
		}
		if err := json.Unmarshal(marshalled, &want); err != nil {
			t.Fatal(err)
		}
		if !reflect.DeepEqual(got, want) {
			t.Fatalf("got %v, want %v", got, want)
		}
	})
}

func TestIDDependsOnEachOfItsParts(t *testing.T) {
	at := changes.Position{Seq: 1, Index: 11}
	ids := map[string]bool{
		changes.ID("log", at, 7, "m"):                                  true,
		changes.ID("other", at, 7, "m"):                                true,
		changes.ID("lo", at, 7, "gm"):                                  true,
		changes.ID("log", at, 8, "m"):                                  true,
		changes.ID("log", at, 7, strings.Repeat("m", 200)):             true,
		changes.ID("log", changes.Position{Seq: 11, Index: 1}, 7, "m"): true,
		changes.ID("log", changes.Position{Seq: 1, Index: 12}, 7, "m"): true,
	}
	if len(ids) != 7 || !ids[changes.ID("log", at, 7, "m")] {
		t.Errorf("ids = %v, want 7 different ones that are the same each time", ids)
	}
}

func TestPositionsOrderByRecordThenIndex(t *testing.T) {
	ordered := []changes.Position{{}, {Seq: 1}, {Seq: 1, Index: 9}, {Seq: 2}}
	for i, p := range ordered {
		for j, q := range ordered {
			if got, want := p.Compare(q), max(-1, min(1, i-j)); got != want {
				t.Errorf("%v.Compare(%v) = %d, want %d", p, q, got, want)
			}
		}
	}
}

func TestSubscribersLinkNeitherSQLiteNorTheServer(t *testing.T) {
	deps, err := exec.CommandContext(t.Context(), "go", "list", "-deps", ".").Output()
	if err != nil {
		t.Fatal(err)
	}
	for _, heavy := range []string{"sqlite", "nats-server"} {
		if strings.Contains(string(deps), heavy) {
			t.Errorf("package changes imports %s", heavy)
		}
	}
}

func BenchmarkAnnouncement(b *testing.B) {
	c := changes.Change{Kind: fact.Payments, Source: "shop", ResourceID: "pay_0123456789", Cause: changes.Webhook, Model: "1-0123abcd"}
	c.State = []byte(`{"id":"` + strings.Repeat("x", 400) + `"}`)
	b.ReportAllocs()
	for b.Loop() {
		c.Position.Seq++
		c.ID = changes.ID("01JGZ0000000000000000000000", c.Position, 1, c.Model)
		c.Announcement()
	}
}

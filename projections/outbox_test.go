package projections

import (
	"fmt"
	"reflect"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/paystate/paystate/changes"
	"github.com/paystate/paystate/domain/fact"
	"github.com/paystate/paystate/domain/payment"
	"github.com/paystate/paystate/eventlog"
)

func summary(all []changes.Change) (lines []string) {
	for _, c := range all {
		lines = append(lines, fmt.Sprintf("%s %s>%s %s", c.ResourceID, fact.Value(c.PreviousStatus), c.Status(), c.Cause))
	}
	return lines
}

func TestOnlyWhatChangesIsAnnounced(t *testing.T) {
	r := newRig(t)
	r.apply(
		r.event("shop", pay("p1", 2, payment.Authorized)),
		r.event("shop", pay("p1", 2, payment.Authorized)), // again
		r.event("shop", pay("p1", 1, payment.Pending)),    // late
		r.event("shop", pay("p1", 3, payment.Succeeded)),
	)
	if got, want := summary(r.changes()), []string{"p1 >authorized webhook", "p1 authorized>succeeded webhook"}; !slices.Equal(got, want) {
		t.Errorf("changes = %q, want %q", got, want)
	}
}

func TestChangesDoNotDependOnBatching(t *testing.T) {
	type step struct{ id, second, status int }
	steps := rapid.Custom(func(t *rapid.T) step {
		return step{rapid.IntRange(0, 2).Draw(t, "id"), rapid.IntRange(1, 4).Draw(t, "second"), rapid.IntRange(0, 4).Draw(t, "status")}
	})
	rapid.Check(t, func(rt *rapid.T) {
		history := rapid.SliceOfN(steps, 2, 12).Draw(rt, "history")
		run := func(size int) []changes.Change {
			r := newRig(t)
			defer r.Close() //nolint:errcheck // a test
			var entries []Entry
			for _, s := range history {
				entries = append(entries, r.event("shop", pay(fmt.Sprint(s.id), s.second, payment.Statuses[s.status])))
			}
			for batch := range slices.Chunk(entries, size) {
				r.apply(batch...)
			}
			return r.changes()
		}
		if singly, batched := run(1), run(rapid.IntRange(2, 12).Draw(rt, "size")); !reflect.DeepEqual(singly, batched) {
			rt.Fatalf("singly %q, batched %q", summary(singly), summary(batched))
		}
	})
}

func TestASwapAnnouncesOnlyWhatDiffers(t *testing.T) {
	r := newRig(t)
	r.apply(r.event("shop", pay("same", 1, payment.Succeeded)), r.event("shop", pay("fixed", 1, payment.Pending)), r.event("shop", pay("gone", 1, payment.Failed)))
	r.seq = 0
	next := r.begin()
	err := next.Apply([]Entry{r.event("shop", pay("same", 1, payment.Succeeded)), r.event("shop", pay("fixed", 1, payment.Succeeded)), r.event("shop", pay("new", 1, payment.Failed))})
	if err != nil {
		t.Fatal(err)
	}

	c := must(next.Compare(t.Context(), func() {}))
	if want := (FieldChange{"status", []byte(`"pending"`), []byte(`"succeeded"`)}); c.Differing != 3 || !reflect.DeepEqual(c.Differences[0].Fields, []FieldChange{want}) {
		t.Errorf("comparison = %+v, want 3 resources, the first with %+v", c, want)
	}
	if *r.payment("fixed").Status != payment.Pending || len(r.changes()) != 3 {
		t.Error("comparing changed something")
	}

	must(next.Promote(r.record(eventlog.ControlSource)))
	want := []string{"fixed pending>succeeded replay", "gone failed> replay", "new >failed replay"}
	if got := summary(r.changes()[3:]); !slices.Equal(got, want) {
		t.Errorf("changes = %q, want %q", got, want)
	}
}

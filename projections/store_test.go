package projections

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/oklog/ulid/v2"

	"github.com/paystate/paystate/changes"
	"github.com/paystate/paystate/domain/fact"
	ft "github.com/paystate/paystate/domain/foldtest"
	"github.com/paystate/paystate/domain/money"
	"github.com/paystate/paystate/domain/payment"
	"github.com/paystate/paystate/eventlog"
)

var settings = eventlog.Settings{"shop": {Provider: "any"}, "other": {Provider: "any"}, "sandbox": {Provider: "any", Test: true}}

// rig is a store with a live model, and the log's next sequence.
type rig struct {
	*Store
	t   testing.TB
	dir string
	seq uint64
}

func newRig(t testing.TB) *rig {
	t.Helper()
	r := &rig{t: t, dir: t.TempDir()}
	r.reopen()
	if _, err := r.begin().Promote(eventlog.Record{}); err != nil {
		t.Fatal(err)
	}
	return r
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func (r *rig) reopen() {
	if r.Store != nil {
		_ = r.Close()
	}
	r.Store = must(Open(r.dir))
	r.t.Cleanup(func() { _ = r.Close() })
}

func (r *rig) begin() *Model {
	m := must(r.Begin(Next, Meta{LogID: "log", Settings: settings, Latest: settings}, nil))
	if err := m.Index(r.t.Context()); err != nil {
		r.t.Fatal(err)
	}
	return m
}

func (r *rig) record(source string) eventlog.Record {
	r.seq++
	return eventlog.Record{Seq: r.seq, ID: ulid.ULID{15: byte(r.seq)}, Source: source, Provider: "any", Origin: eventlog.Webhook, ReceivedAt: ft.Day(40).Std()}
}

// event returns the next record, which holds one fact.
func (r *rig) event(source string, f fact.Fact) Entry {
	h := f.Common()
	e := Entry{Record: r.record(source), Event: fact.Event{
		ID: fmt.Sprint("evt_", h.ID, h.At), Type: "test", At: h.At, Verdict: fact.Applied, Facts: []fact.Fact{f},
	}}
	e.Event.Stamp(fact.Arrival{Seq: r.seq})
	return e
}

func (r *rig) control(c eventlog.Control) Entry {
	return Entry{Record: r.record(eventlog.ControlSource), Control: c}
}

func (r *rig) apply(entries ...Entry) {
	r.t.Helper()
	if err := r.Live().Apply(entries); err != nil {
		r.t.Fatal(err)
	}
}

func (r *rig) changes() (all []changes.Change) {
	for _, a := range must(r.Outbox(r.t.Context(), changes.Position{}, 1<<20)) {
		var c changes.Change
		if err := json.Unmarshal(a.JSON, &c); err != nil {
			r.t.Fatal(err)
		}
		all = append(all, c)
	}
	return all
}

func (r *rig) payment(id string) (p payment.Payment) {
	if err := json.Unmarshal(must(r.Get(r.t.Context(), fact.Key{Kind: fact.Payments, Source: "shop", ID: id}, 0)), &p); err != nil {
		r.t.Fatal(err)
	}
	return p
}

func pay(id string, second int, status fact.Status) *payment.Fact {
	return &payment.Fact{
		Head:  fact.Head{ID: id, At: ft.Second(second), Status: status, Customer: new("c1")},
		Price: fact.Price{Amount: new(money.Amount("725.5")), Currency: new("USD")},
	}
}

func TestStateAndCheckpointSurviveReopening(t *testing.T) {
	r := newRig(t)
	r.apply(r.event("shop", pay("p1", 1, payment.Succeeded)))
	r.reopen()
	if got := r.payment("p1"); *got.Status != payment.Succeeded || r.Meta().Checkpoint.Seq != 1 {
		t.Errorf("status %s at checkpoint %d, want succeeded at 1", *got.Status, r.Meta().Checkpoint.Seq)
	}
}

func TestASecondWriterChangesNothing(t *testing.T) {
	r := newRig(t)
	second := must(Open(r.dir))
	defer second.Close() //nolint:errcheck // a test
	r.apply(r.event("shop", pay("p1", 1, payment.Succeeded)))
	if err := second.Live().Apply([]Entry{r.event("shop", pay("p1", 2, payment.Failed))}); err == nil {
		t.Error("a batch was applied from an old checkpoint")
	}
	if got := r.payment("p1"); got.Version != 1 {
		t.Errorf("version = %d, want 1", got.Version)
	}
}

func TestACorruptFileIsReplacedAndNotReady(t *testing.T) {
	r := newRig(t)
	_ = r.Close()
	if err := os.WriteFile(r.Path(), []byte("this is not a database, however long it goes on"), 0o600); err != nil {
		t.Fatal(err)
	}
	r.reopen()
	if _, err := r.List(t.Context(), Filter{Kind: fact.Payments}, Paging{}); !errors.Is(err, ErrNotReady) {
		t.Errorf("List = %v, want ErrNotReady", err)
	}
}

func TestOddIDsStayOneRowEach(t *testing.T) {
	r := newRig(t)
	ids := []string{"725.50", "00123456789012345678901", `'; DROP TABLE resources; --`, `a"b\c/d`, "é😀<&>\u2028", "@resources", "a\x00b", "a"}
	for second := range 2 {
		for _, id := range ids {
			r.apply(r.event("shop", pay(id, second, payment.Pending)))
		}
	}
	for _, id := range ids {
		if got := r.payment(id); got.ID != id || got.Version != 2 {
			t.Errorf("%q: got %q with version %d, want version 2", id, got.ID, got.Version)
		}
	}
}

func TestEachKindIsAViewWithTextAmounts(t *testing.T) {
	r := newRig(t)
	r.apply(r.event("shop", pay("007", 1, payment.Succeeded)))
	db := r.files.Load().readers
	var got string
	if err := db.QueryRow(`SELECT id || ' ' || amount || ' ' || typeof(amount) || ' ' || status || ' ' || flags FROM payments`).Scan(&got); err != nil {
		t.Fatal(err)
	}
	if want := "007 725.50 text succeeded []"; got != want {
		t.Errorf("row = %q, want %q", got, want)
	}
	for _, kind := range fact.Kinds {
		if _, err := db.Exec(`SELECT source, provider, id, version, updated_at, flags FROM ` + viewName(kind)); err != nil {
			t.Errorf("%s: %v", kind, err)
		}
	}
}

func TestTheJournalStartsOver(t *testing.T) {
	r := newRig(t)
	const megabytes = 3 * journalPages * 4096 >> 20
	for i := range megabytes {
		f := pay(fmt.Sprint("p", i), 1, payment.Pending)
		f.Personal.Metadata = map[string]string{"filler": strings.Repeat("x", 1<<20/3)} // in the facts, the row and the change
		r.apply(r.event("shop", f))
		r.files.Load().journal.shorten() // as the keeper does, in its own time
	}
	if size := must(os.Stat(r.Path()+"-wal")).Size() >> 20; size > megabytes/2 {
		t.Errorf("the journal has %d MiB of the %d that were written", size, megabytes)
	}
}

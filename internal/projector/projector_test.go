package projector

import (
	"errors"
	"fmt"
	"os"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/paystate/paystate/domain/fact"
	"github.com/paystate/paystate/eventlog"
	"github.com/paystate/paystate/internal/provider/registry"
	"github.com/paystate/paystate/internal/wait"
	"github.com/paystate/paystate/projections"
)

func ignore(Progress) {}

func TestABadEventStopsNoOther(t *testing.T) {
	r := newRig(t)
	r.deliver("not JSON", strings.Repeat("[", 100000), intent("pi_\xff", "c1", "succeeded", 1), intent("pi_1", "c1", "succeeded", 1))
	r.deliver(strings.ReplaceAll(intent("pi_X", "c1", "processing", 1), "X", "\xfe"))
	p := r.start(t.TempDir()).settle()
	r.deliver(strings.ReplaceAll(intent("pi_X", "c1", "succeeded", 2), "X", "\xfe"), intent("pi_2", "c1", "succeeded", 1))
	for _, id := range []string{"pi_1", "pi_2"} {
		if got := p.settle().payment(id); *got.Status != "succeeded" || *got.Amount != "12.50" {
			t.Errorf("%s is %s for %s", id, *got.Status, *got.Amount)
		}
	}
}

func TestALostDatabaseRepeatsNoChangeAndDropsNone(t *testing.T) {
	r := newRig(t)
	r.deliver(intent("pi_1", "c1", "processing", 1), intent("pi_2", "c1", "succeeded", 1))
	r.check(r.start(t.TempDir()).settle().stop())
	r.deliver(intent("pi_1", "c1", "succeeded", 2))
	p := r.start(t.TempDir()).settle()
	r.wantAnnounced("pi_1 pending webhook", "pi_2 succeeded webhook", "pi_1 succeeded webhook")

	r.check(os.Remove(p.store.Path()))
	for p.store.Broken() && wait.For(r.ctx, pollEvery) {
	}
	r.deliver(intent("pi_3", "c1", "succeeded", 1))
	if got := p.settle().payment("pi_1"); got.Version != 2 {
		t.Errorf("version = %d, want 2", got.Version)
	}
	r.wantAnnounced("pi_1 pending webhook", "pi_2 succeeded webhook", "pi_1 succeeded webhook", "pi_3 succeeded webhook")
}

func TestALostDatabaseAndANewModelResync(t *testing.T) {
	r := newRig(t)
	r.deliver(intent("pi_1", "c1", "succeeded", 1))
	r.check(r.start(t.TempDir()).settle().stop())
	r.configure(eventlog.Source{Provider: "stripe", ReferenceKey: "order"})
	for range 2 { // the second loss finds the feed up to date
		r.check(r.start(t.TempDir()).settle().settle().stop())
		r.wantAnnounced("pi_1 succeeded webhook", "pi_1 succeeded resync")
	}
}

func TestNewSettingsApplyToAllHistoryInEveryProjector(t *testing.T) {
	r := newRig(t)
	r.deliver(intent("pi_1", "c1", "succeeded", 1))
	a, b := r.start(t.TempDir()).settle(), r.start(t.TempDir()).settle()
	r.configure(eventlog.Source{Provider: "stripe", ReferenceKey: "order"})
	for _, p := range []*running{a, b} {
		if got := fact.Value(p.settle().payment("pi_1").Reference); got != "order-of-pi_1" {
			t.Errorf("reference = %q", got)
		}
	}
	r.deliver(intent("pi_2", "c1", "succeeded", 1))
	if got := fact.Value(a.settle().payment("pi_2").Reference); got != "order-of-pi_2" {
		t.Errorf("reference of a later payment = %q", got)
	}
	r.wantAnnounced("pi_1 succeeded webhook", "pi_1 succeeded replay", "pi_2 succeeded webhook")
}

func TestReplaysUnderLoadChangeNothing(t *testing.T) {
	const payments = 300
	r := newRig(t)
	a, b := r.start(t.TempDir()).settle(), r.start(t.TempDir()).settle()
	delivered := make(chan struct{})
	go func() {
		defer close(delivered)
		for i := range payments {
			r.deliver(intent(fmt.Sprint("pi_", i), "c1", "processing", 1), intent(fmt.Sprint("pi_", i/2), "c1", "succeeded", 2))
		}
	}()
	for _, replay := range []func() (projections.Comparison, error){
		func() (projections.Comparison, error) { return a.Replay(r.ctx, ignore) },
		func() (projections.Comparison, error) { return b.DryRun(r.ctx, ignore) },
		func() (projections.Comparison, error) { return b.Replay(r.ctx, ignore) },
	} {
		if c, err := replay(); err != nil || c.Differing != 0 {
			t.Errorf("replay = %+v, %v; want no difference", c, err)
		}
	}
	<-delivered
	a.settle()
	b.settle()
	for i := range payments {
		if id := fmt.Sprint("pi_", i); !reflect.DeepEqual(a.payment(id), b.payment(id)) {
			t.Fatalf("the projectors differ on %s", id)
		}
	}
	if got := len(r.announced()); got != payments+payments/2 {
		t.Errorf("%d changes, want %d", got, payments+payments/2)
	}
}

func TestAnotherTranslationRebuildsByItself(t *testing.T) {
	r, dir := newRig(t), t.TempDir()
	r.deliver(intent("pi_1", "c1", "succeeded", 1))
	store, err := projections.Open(dir)
	r.check(err)
	last, err := r.conn.Log.Get(r.ctx, 2)
	r.check(err)
	settings := eventlog.Settings{"shop": {Provider: "stripe"}}
	// An earlier release, which made nothing of that event.
	old, err := store.Begin(projections.Next, projections.Meta{
		LogID: r.conn.Log.ID(), Version: registry.Version - 1, Settings: settings, Latest: settings,
	}, nil)
	r.check(err)
	r.check(old.Apply([]projections.Entry{{Record: last, Event: fact.Event{Verdict: fact.Ignored}}}))
	_, err = old.Promote(eventlog.Record{})
	r.check(errors.Join(err, store.Close()))

	p := r.start(dir)
	for p.store.Meta().Version != registry.Version && wait.For(r.ctx, pollEvery) {
	}
	p.settle()
	r.wantAnnounced("pi_1 succeeded replay")
}

func TestItStopsRatherThanApplyTheWrongLog(t *testing.T) {
	for name, tt := range map[string]struct {
		harm func(r *rig) *rig
		want error
	}{
		"another log": {func(r *rig) *rig { return newLog(r.t) }, eventlog.ErrDamaged},
		"a record deleted behind its back": {func(r *rig) *rig {
			r.deliver("{}", "{}")
			r.check(r.conn.Log.Delete(r.ctx, 3))
			return r
		}, eventlog.ErrDamaged},
		"a later release's swap": {func(r *rig) *rig {
			_, err := r.conn.Log.Append(r.ctx, eventlog.ControlRecord(eventlog.Swap{Request: 3, Version: registry.Version + 1}))
			r.check(err)
			return r
		}, ErrUpgrade},
	} {
		t.Run(name, func(t *testing.T) {
			r, dir := newRig(t), t.TempDir()
			r.deliver(intent("pi_1", "c1", "succeeded", 1))
			r.check(r.start(dir).settle().stop())
			p := tt.harm(r).start(dir)
			<-p.ended
			if got := p.payment("pi_1"); *got.Status != "succeeded" {
				t.Errorf("the state was not kept: %+v", got)
			}
			if err := p.stop(); !errors.Is(err, tt.want) {
				t.Errorf("Run = %v, want %v", err, tt.want)
			}
		})
	}
}

func TestFreshness(t *testing.T) {
	r := newRig(t)
	p := r.start(t.TempDir()).settle()
	r.check(p.stop())
	ago := func(d time.Duration, ahead uint64) sighting {
		return sighting{time.Now().Add(-d), p.checkpoint() + ahead}
	}
	for name, tt := range map[string]struct {
		seen []sighting
		want error
	}{
		"caught up":              {[]sighting{ago(0, 0)}, nil},
		"a little behind":        {[]sighting{ago(time.Second, 0), ago(0, 5)}, nil},
		"behind since its start": {[]sighting{ago(0, 5)}, ErrStale},
		"far behind":             {[]sighting{ago(time.Hour, 0), ago(time.Minute, 5), ago(0, 9)}, ErrStale},
		"the log is lost":        {[]sighting{ago(time.Minute, 0)}, ErrStale},
	} {
		p.lag = lag{ahead: tt.seen}
		if err := p.Fresh(); !errors.Is(err, tt.want) {
			t.Errorf("%s: Fresh = %v, want %v", name, err, tt.want)
		}
	}
}

func TestStatusSaysWhyChangesWait(t *testing.T) {
	r := newRig(t)
	p := r.start(t.TempDir()).settle()
	for _, limit := range []int32{10, -1} {
		stream := r.conn.Changes.CachedInfo().Config
		stream.MaxMsgSize = limit
		_, err := r.conn.JS.UpdateStream(r.ctx, stream)
		r.check(err)
		r.deliver(intent("pi_1", "c1", "succeeded", 1))
		for status := (Status{Problem: "unknown"}); strings.Contains(status.Problem, "published") != (limit > 0) || status.Problem == "unknown"; {
			wait.For(r.ctx, pollEvery)
			status, err = p.Status(r.ctx)
			r.check(err)
		}
	}
	r.wantAnnounced("pi_1 succeeded webhook")
}

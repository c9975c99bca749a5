package projector

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"github.com/paystate/paystate/eventlog"
	"github.com/paystate/paystate/internal/wait"
	"github.com/paystate/paystate/projections"
)

// holding returns the files under dir that have the text.
func holding(dir, text string) (paths []string) {
	_ = filepath.WalkDir(dir, func(path string, _ fs.DirEntry, _ error) error {
		if content, err := os.ReadFile(path); err == nil && bytes.Contains(content, []byte(text)) {
			paths = append(paths, path)
		}
		return nil
	})
	return paths
}

func TestErasureHoldsThroughRedeliveryReplayAndALostDatabase(t *testing.T) {
	r := newRig(t)
	history := []string{
		intent("pi_1", "cus_gone", "processing", 1), intent("pi_2", "cus_kept", "succeeded", 1), intent("pi_1", "cus_gone", "succeeded", 2),
		`{"id":"evt_x","type":"unheard.of","created":1,"data":{"object":{"customer":"cus_gone","email":"cus_gone@example.com"}}}`,
	}
	r.deliver(history...)
	p := r.start(r.cfg.DataDir).settle()
	clean := func(when string) {
		t.Helper()
		for _, text := range []string{"cus_gone@example.com", "order-of-pi_1"} {
			if paths := holding(r.cfg.DataDir, text); paths != nil {
				t.Errorf("%s, %q is in %q", when, text, paths)
			}
		}
		if got := p.payment("pi_1"); got.Email != nil || got.Version != 2 || *got.Status != "succeeded" || *got.Amount != "12.50" || *got.CustomerID != "cus_gone" {
			t.Errorf("%s, the payment is %+v", when, got)
		}
		if got := p.payment("pi_2"); got.Email == nil {
			t.Errorf("%s, another customer has lost their email", when)
		}
		r.wantAnnounced("pi_2 succeeded webhook", "pi_1 succeeded erasure")
	}

	if _, err := p.Erase(r.ctx, "shop", "cus_typo", quiet); !errors.Is(err, projections.ErrNotFound) {
		t.Errorf("erasing an unknown customer = %v, want ErrNotFound", err)
	}
	if result, err := p.Erase(r.ctx, "shop", "cus_gone", quiet); err != nil || result.Records != 3 {
		t.Fatalf("Erase = %+v, %v; want 3 records", result, err)
	}
	clean("after erasure")

	r.deliver(history...)
	p.settle()
	for due := uint64(1); due != 0 && wait.For(r.ctx, pollEvery); {
		due, _ = p.store.ScrubDue(r.ctx)
	}
	clean("after a redelivery")

	if c, err := p.Replay(r.ctx, ignore); err != nil || c.Differing != 0 {
		t.Errorf("Replay = %+v, %v; want no difference", c, err)
	}
	clean("after a replay")

	r.check(p.stop())
	r.check(os.Remove(p.store.Path()))
	p = r.start(r.cfg.DataDir).settle()
	clean("after losing the database")
}

func TestAnErasureInTheLogIsFinishedByWhoeverRuns(t *testing.T) {
	r := newRig(t)
	r.deliver(intent("pi_1", "cus_gone", "succeeded", 1))
	r.check(r.start(r.cfg.DataDir).settle().stop())
	_, err := r.conn.Log.Append(r.ctx, eventlog.ControlRecord(eventlog.Erase{Source: "shop", Customer: "cus_gone"}))
	r.check(err)
	other := t.TempDir()
	r.start(r.cfg.DataDir)
	r.start(other)
	for holding(r.cfg.DataDir, "cus_gone@example.com") != nil || holding(other, "cus_gone@example.com") != nil {
		if !wait.For(r.ctx, pollEvery) {
			t.Fatal("the email is still stored")
		}
	}
}

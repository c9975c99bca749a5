package e2e

import (
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/paystate/paystate/eventlog"
	"github.com/paystate/paystate/internal/sample"
)

func TestABackupUnderLoadIsRestored(t *testing.T) {
	t.Parallel()
	s, file := newSite(t).start(), filepath.Join(t.TempDir(), "paystate.backup")
	l := s.load()
	l.await(500)
	before := l.sofar()
	_, early, err := s.changes("")
	must(t, err)
	s.run("backup", file)
	l.await(300)
	all := l.stop()
	s.verify(all)
	_, late, err := s.changes(early)
	must(t, err)
	if out, err := s.command("restore", file).CombinedOutput(); err == nil || !strings.Contains(string(out), "in use") {
		t.Errorf("a restore over a running site: %v\n%s", err, out)
	}

	restored := newSite(t)
	restored.run("restore", file)
	restored.start().verifyLog(before)
	var kept []delivery
	for _, r := range restored.log() {
		if r.Source != eventlog.ControlSource {
			kept = append(kept, delivery{sample.Event{Provider: r.Provider, ID: r.EventID, Body: r.Body}, r.Seq})
		}
	}
	s.verifyLog(kept)
	restored.verify(kept)

	// The providers send again what came after the backup.
	for _, d := range all[len(before):] {
		restored.send(d.Event, secret, http.StatusOK)
	}
	restored.verifyState(fold(s.cfg, slices.Concat(all, restored.fill(200))))
	if _, _, err := restored.changes(early); err != nil {
		t.Errorf("a cursor from before the backup: %v", err)
	}
	if _, _, err := restored.changes(late); err == nil || !strings.Contains(err.Error(), "after the backup") {
		t.Errorf("a cursor from after the backup: %v, want a refusal", err)
	}
}

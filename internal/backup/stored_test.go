package backup_test

import (
	"flag"
	"fmt"
	"maps"
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/rs/zerolog"

	"github.com/paystate/paystate/domain/fact"
	"github.com/paystate/paystate/eventlog"
	"github.com/paystate/paystate/internal/app/apptest"
	"github.com/paystate/paystate/internal/backup"
	"github.com/paystate/paystate/internal/broker/brokertest"
	"github.com/paystate/paystate/internal/wire"
)

var update = flag.Bool("update", false, "write the state that the stored backup gives")

const (
	storedBackup = "../../testdata/stored/format-1.backup"
	storedState  = "../../testdata/stored/format-1.state"
	// storedCursor follows the 100th of the backup's 144 changes.
	storedCursor = "AAAAAAAAAGUwE6opbGlzHHsH6wM"
)

func TestEveryStoredRecordIsReadable(t *testing.T) {
	file, err := os.ReadFile(storedBackup)
	check(t, err)
	conn, _ := restored(t, file)
	last, err := conn.Log.LastSeq(t.Context())
	check(t, err)
	got := map[string]int{}
	check(t, conn.Log.Read(t.Context(), 0, last, func(records []eventlog.Record) error {
		for _, r := range records {
			if r.Source != eventlog.ControlSource {
				got[r.Provider+" "+string(r.Origin)]++
				continue
			}
			control, err := r.Control()
			if err != nil {
				return err
			}
			got[control.ControlType()]++
		}
		return nil
	}))
	want := map[string]int{
		"stripe webhook": 35, "subotiz webhook": 35, "suby webhook": 37, "surelink webhook": 35,
		"stripe import": 6, "subotiz import": 5, "suby import": 5, "surelink import": 5, "suby reconcile": 1, "suby recovered": 1,
		"settings": 1, "replay": 1, "swap": 1, "link": 1, "dismiss": 1, "fetch_failed": 1, "erase": 1, "erased": 1, "scrubbed": 1,
	}
	if !maps.Equal(got, want) {
		t.Errorf("records = %v, want %v", got, want)
	}
}

func TestTheStoredBackupGivesItsState(t *testing.T) {
	// With no source configured, the settings can only come from the log.
	p := apptest.Start(t, "")
	p.Stop()
	cfg := brokertest.Config(t)
	cfg.DataDir = p.DataDir
	check(t, os.RemoveAll(p.DataDir))
	check(t, backup.Restore(t.Context(), cfg, storedBackup, zerolog.Nop()))
	p.Start()
	p.Settle()

	var state strings.Builder
	for _, kind := range fact.Kinds {
		var page wire.Page[map[string]any]
		p.Get("/v1/"+string(kind)+"?limit=1000", &page)
		var lines []string
		for _, resource := range page.Items {
			line := fmt.Sprint(kind, " ", resource["source"], " ", resource["id"])
			for _, field := range []string{"status", "amount", "refunded_amount", "currency", "period_end", "reference", "email"} {
				if resource[field] != nil {
					line += fmt.Sprint(" ", field, "=", resource[field])
				}
			}
			lines = append(lines, line+"\n")
		}
		slices.Sort(lines)
		state.WriteString(strings.Join(lines, ""))
	}
	if *update {
		check(t, os.WriteFile(storedState, []byte(state.String()), 0o644))
	}
	want, err := os.ReadFile(storedState)
	check(t, err)
	if state.String() != string(want) {
		t.Errorf("the state is not that of %s; run this test with -update, and read the difference with git", storedState)
	}

	for target, want := range map[string]string{
		"/v1/access?user=user_linked&at=2026-01-01T00:00:00Z": `"granted":true`,
		"/v1/attention?dismissed=true":                        `"note":"answered"`,
		"/v1/attention?reason=unreadable":                     `"source":"suby"`,
		"/v1/customers/stripe/cus_ZWXAMjlN7g1hOo":             `"email":null`,
		"/v1/rejected":    "evt_forged",
		"/v1/subscribers": `"name":"shipping"`,
	} {
		if reply := p.Call(apptest.AdminToken, http.MethodGet, target, ""); !strings.Contains(string(reply.Body), want) {
			t.Errorf("%s answers %d %s, want %s", target, reply.Status, reply.Body, want)
		}
	}
	var rest wire.ChangePage
	if p.Get("/v1/changes?limit=44&after="+storedCursor, &rest); len(rest.Items) != 44 {
		t.Errorf("a stored cursor is followed by %d changes, want 44", len(rest.Items))
	}
}

package e2e

import (
	"errors"
	"maps"
	"os"
	"testing"

	"github.com/paystate/paystate/domain/fact"
	"github.com/paystate/paystate/eventlog"
	"github.com/paystate/paystate/internal/client"
	"github.com/paystate/paystate/projections"
)

// deleteDatabase leaves the journal behind, as a hasty operator would.
func (s *site) deleteDatabase() {
	s.t.Helper()
	must(s.t, os.Remove(s.dataFile(projections.FileName)))
}

// overwriteDatabase puts noise in the part of the file between two fractions.
func (s *site) overwriteDatabase(from, to float64) {
	s.t.Helper()
	content, err := os.ReadFile(s.dataFile(projections.FileName))
	must(s.t, err)
	dice, size := random(s.t), float64(len(content))
	for i := int(from * size); i < int(to*size); i++ {
		content[i] = byte(dice.Uint32())
	}
	must(s.t, os.WriteFile(s.dataFile(projections.FileName), content, 0o600))
}

// appendToLog is quicker than webhooks, and unlike an import needs no projector.
func (s *site) appendToLog(deliveries []delivery) {
	s.t.Helper()
	records := make([]eventlog.Record, len(deliveries))
	for i, d := range deliveries {
		records[i] = d.record()
	}
	_, err := s.connect().Log.Append(s.t.Context(), records...)
	must(s.t, err)
}

func TestALostDatabaseNeverAnswersFromHalfAModel(t *testing.T) {
	t.Parallel()
	s := newSite(t).start()
	backlog, _ := archive(t, "suby", 10_000)
	acked := append(s.fill(200), backlog...)
	want := fold(s.cfg, acked)
	maps.DeleteFunc(want, func(key fact.Key, _ string) bool { return key.Kind != fact.Subscriptions })
	must(t, unless(len(want) > 0, "there are no subscriptions"))

	for _, mishap := range []struct {
		name   string
		live   bool
		happen func()
	}{
		{"deleted while the log grew", false, func() { s.deleteDatabase(); s.appendToLog(backlog) }},
		{"deleted", false, s.deleteDatabase},
		{"deleted while in use", true, s.deleteDatabase},
		{"noise for a header", false, func() { s.overwriteDatabase(0, 0.01) }},
		{"noise in the middle", false, func() { s.overwriteDatabase(0.4, 0.6) }},
		{"cut short", false, func() { must(t, os.Truncate(s.dataFile(projections.FileName), 100_000)) }},
	} {
		rebuilds, refusals := s.logged(s.projector, "rebuilding"), 0
		if !mishap.live {
			s.stop(s.projector)
		}
		mishap.happen()
		must(t, s.projector.Start())
		eventually(t, "a rebuild of the database that was "+mishap.name, func() error {
			rebuilding := unless(s.logged(s.projector, "rebuilding") > rebuilds, "none has begun")
			got, err := s.list(fact.Subscriptions)
			switch {
			case isUnavailable(err):
				refusals++
			case errors.Is(err, client.ErrUnreachable):
			default:
				if wrong := errors.Join(err, got.differs(want)); wrong != nil {
					t.Fatalf("%s: %v", mishap.name, wrong)
				}
			}
			return errors.Join(err, rebuilding)
		})
		t.Logf("%s: %d queries got 503", mishap.name, refusals)
	}
	s.verify(acked)
}

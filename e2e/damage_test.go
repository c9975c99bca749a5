package e2e

import (
	"database/sql"
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/paystate/paystate/eventlog"
	"github.com/paystate/paystate/internal/broker"
	"github.com/paystate/paystate/projections"
)

// storedPayments reads the database as a merchant's own SQL would.
func (s *site) storedPayments() (rows string) {
	s.t.Helper()
	db, err := sql.Open("sqlite3", "file:"+s.dataFile(projections.FileName)+"?mode=ro")
	must(s.t, err)
	err = db.QueryRow(`SELECT group_concat(source || id || version || status ORDER BY source, id) FROM payments`).Scan(&rows)
	must(s.t, errors.Join(err, db.Close()))
	return rows
}

// wantRefusal waits for the projector to exit with the remedy, its state as it was.
func (s *site) wantRefusal(payments string, remediesBefore int) {
	s.t.Helper()
	if code := s.awaitExit(s.projector); code != 1 || s.logged(s.projector, "paystate restore") == remediesBefore {
		s.t.Fatalf("the projector exited with %d, want 1 and the remedy", code)
	}
	if s.storedPayments() != payments {
		s.t.Fatal("the state has changed")
	}
}

func (s *site) wantRefusalAtStart(payments string) {
	s.t.Helper()
	remedies := s.logged(s.projector, "paystate restore")
	must(s.t, s.projector.Start())
	s.wantRefusal(payments, remedies)
}

func TestAMissingOrDifferentStreamStopsTheProjector(t *testing.T) {
	t.Parallel()
	s := newSite(t).start()
	s.fill(200)
	payments, js := s.storedPayments(), s.connect().JS

	must(t, js.DeleteStream(t.Context(), eventlog.Stream))
	s.wantRefusal(payments, 0)
	s.wantRefusalAtStart(payments)
	s.load().awaitRefusal()

	_, err := js.CreateStream(t.Context(), eventlog.StreamConfig(1))
	must(t, err)
	s.wantRefusalAtStart(payments)

	// Even with the data directory's note of its log gone, the database knows.
	must(t, os.Remove(s.dataFile(broker.LogIDFile)))
	s.wantRefusalAtStart(payments)
}

func TestAShortenedStreamStopsTheProjector(t *testing.T) {
	t.Parallel()
	s := newSite(t).start()
	store, older := s.dataFile(broker.StoreDir), filepath.Join(t.TempDir(), "older")
	s.fill(100)
	s.stop(s.ingest)
	must(t, os.CopyFS(older, os.DirFS(store)))
	s.start().fill(100)
	payments, reached := s.storedPayments(), s.settle().LogSeq

	s.stop(s.ingest)
	must(t, errors.Join(os.RemoveAll(store), os.CopyFS(store, os.DirFS(older)), s.ingest.Start()))
	s.wantRefusal(payments, 0)
	s.wantRefusalAtStart(payments)

	// Once the log has grown past the checkpoint, only that record's hash tells.
	l := s.load()
	l.await(2 * int(reached))
	l.stop()
	s.wantRefusalAtStart(payments)
}

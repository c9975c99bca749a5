package projections

import (
	"bytes"
	"context"
	"database/sql"
	"errors"

	"github.com/fxamacker/cbor/v2"

	"github.com/paystate/paystate/changes"
	"github.com/paystate/paystate/domain/fact"
	"github.com/paystate/paystate/eventlog"
)

// An outbox row holds a run of changes, filed under the last one's position.
const (
	changesPerRow = 500
	bytesPerRow   = 1 << 20
	// bytesPerRead is where a read of the outbox takes no further row.
	bytesPerRead = 4 << 20
)

// announcer writes a transaction's changes to the outbox.
type announcer struct {
	*txn
	logID, model string

	record  eventlog.Position
	cause   changes.Cause
	index   int
	held    *changes.Change // waits to learn whether more follow
	pending []changes.Announcement
	size    int
}

func (m *Model) announcer(t *txn) *announcer {
	meta := m.Meta()
	return &announcer{txn: t, logID: meta.LogID, model: meta.Name()}
}

// begin starts the changes of a record.
func (a *announcer) begin(record eventlog.Record, cause changes.Cause) {
	a.release(false)
	a.record, a.cause, a.index = record.Position(), cause, 0
}

// substance returns the part of a resource's JSON that follows its identity,
// version and time. No string can hold the marker, whose quotes are unescaped.
func substance(doc []byte) []byte {
	_, rest, _ := bytes.Cut(doc, []byte(`,"flags":`))
	return rest
}

// compare announces a resource if more than its version and time has changed.
func (a *announcer) compare(key fact.Key, previous fact.Status, before, after []byte) {
	if !bytes.Equal(substance(before), substance(after)) {
		a.announce(key, previous, after)
	}
}

func (a *announcer) announce(key fact.Key, previous fact.Status, state []byte) {
	a.release(a.cause == changes.Replay || a.cause == changes.Resync)
	at := changes.Position{Seq: a.record.Seq, Index: a.index}
	a.index++
	a.held = &changes.Change{
		ID: changes.ID(a.logID, at, a.record.Hash, a.model), Kind: key.Kind, Source: key.Source, ResourceID: key.ID,
		PreviousStatus: fact.OrNull(string(previous)), State: state, Cause: a.cause, Position: at, Model: a.model,
	}
}

// everything announces every resource, in an order that all projectors share.
func (a *announcer) everything() {
	var key fact.Key
	var status fact.Status
	var doc []byte
	a.each(`SELECT kind, source, id, status, doc FROM @resources ORDER BY id, source, kind`, nil,
		[]any{&key.Kind, &key.Source, &key.ID, &status, &doc}, func() error {
			a.announce(key, status, doc)
			return a.err
		})
}

func (a *announcer) release(more bool) {
	if a.held == nil {
		return
	}
	a.held.More = more
	next := a.held.Announcement()
	a.pending, a.size, a.held = append(a.pending, next), a.size+len(next.JSON), nil
	if len(a.pending) >= changesPerRow || a.size >= bytesPerRow {
		a.store()
	}
}

func (a *announcer) store() {
	if len(a.pending) == 0 {
		return
	}
	run := bytes.NewBuffer(make([]byte, 0, a.size+100*len(a.pending)))
	a.fail(cbor.MarshalToBuffer(a.pending, run))
	last := a.pending[len(a.pending)-1].Position
	a.exec(`INSERT INTO outbox VALUES (?, ?, ?)`, last.Seq, last.Index, run.Bytes())
	a.pending, a.size = a.pending[:0], 0
}

func (a *announcer) close() {
	a.release(false)
	a.store()
}

// prune drops the changes that are in the feed.
func (s *Store) prune(t *txn) {
	through := s.published.Load()
	t.exec(`DELETE FROM outbox WHERE (seq, idx) <= (?, ?)`, through.Seq, through.Index)
}

// Published tells the store that the feed holds every change up to a position.
func (s *Store) Published(through changes.Position) { s.published.Store(&through) }

// Outbox returns up to limit of the changes after a position, in order.
func (s *Store) Outbox(ctx context.Context, after changes.Position, limit int) ([]changes.Announcement, error) {
	var all []changes.Announcement
	var stored sql.RawBytes
	var size int
	errEnough := errors.New("enough")
	err := scan(ctx, s.files.Load().readers, `SELECT changes FROM outbox WHERE (seq, idx) > (?, ?) ORDER BY seq, idx`,
		[]any{after.Seq, after.Index}, []any{&stored}, func() error {
			if size += len(stored); size > bytesPerRead && len(all) > 0 {
				return errEnough
			}
			var run []changes.Announcement
			if err := cbor.Unmarshal(stored, &run); err != nil {
				return errors.Join(errCorrupt, err)
			}
			for _, a := range run {
				if a.Position.Compare(after) > 0 {
					if all = append(all, a); len(all) == limit {
						return errEnough
					}
				}
			}
			return nil
		})
	if err != nil && !errors.Is(err, errEnough) {
		return nil, s.judge(err)
	}
	return all, nil
}

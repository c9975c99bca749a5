package projections

import (
	"bytes"
	"cmp"
	"fmt"
	"strconv"

	"github.com/cespare/xxhash/v2"

	"github.com/paystate/paystate/changes"
	"github.com/paystate/paystate/domain/fact"
	"github.com/paystate/paystate/eventlog"
)

// Entry is a record and its meaning: a control, or else an event. The body of
// an applied event is not needed.
type Entry struct {
	Record  eventlog.Record
	Control eventlog.Control
	Event   fact.Event
}

// batch is the work of one transaction.
type batch struct {
	*txn
	model *Model
	meta  Meta

	rows map[fact.Key]*row
	// dirty holds the rows to write, and touched those the current record changed.
	dirty, touched []*row
	// feed is nil unless the model is live.
	feed   *announcer
	events []byte // members of a JSON object, so that one statement stores them all
	counts map[countKey]count
	// encoded is reused for each row, since SQLite copies what it is given.
	encoded bytes.Buffer
}

// Apply folds the entries into the model in one transaction. Replay and live
// projection both come through here. After an error, call [Store.Reload].
func (m *Model) Apply(entries []Entry) error {
	if len(entries) == 0 {
		return nil
	}
	b := &batch{model: m, meta: m.Meta(), rows: make(map[fact.Key]*row, len(entries)), counts: map[countKey]count{}}
	err := m.write(func(t *txn) {
		b.txn = t
		if m.slot == "" {
			b.feed = m.announcer(t)
			m.store.prune(t)
		}
		b.prefetch(entries)
		for i := range entries {
			b.apply(&entries[i])
		}
		b.writeRows()
		b.writeEvents()
		if b.feed != nil {
			b.feed.close()
		}
		b.meta.Checkpoint = entries[len(entries)-1].Record.Position()
		m.advance(t, b.meta)
	})
	if err != nil {
		return fmt.Errorf("apply records %d to %d: %w", entries[0].Record.Seq, entries[len(entries)-1].Record.Seq, err)
	}
	m.meta.Store(&b.meta)
	if m.slot == "" {
		m.store.notify()
	}
	return nil
}

// apply takes one record. Its changes do not depend on how records were batched.
func (b *batch) apply(e *Entry) {
	if b.err != nil {
		return
	}
	if b.feed != nil {
		b.feed.begin(e.Record, causeOf(e))
	}
	if e.Control != nil {
		b.control(e.Record.Seq, e.Control)
	} else {
		b.event(e)
	}
	for _, r := range b.touched {
		r.touched = false
		if b.feed != nil {
			before, status := r.doc, r.status
			b.fail(r.render())
			b.feed.compare(r.Key, status, before, r.doc)
		}
	}
	b.touched = b.touched[:0]
}

func (b *batch) event(e *Entry) {
	verdict := e.Event.Verdict
	if verdict == fact.Applied {
		news := false
		for _, f := range e.Event.Facts {
			news = b.add(e.Record, f) || news
		}
		if !news {
			verdict = fact.Duplicate
		}
	} else {
		b.keep(e)
	}
	b.count(e, verdict)
}

// add gives f to its resource, and what follows from it to others.
func (b *batch) add(record eventlog.Record, f fact.Fact) (news bool) {
	r := b.row(fact.Key{Kind: f.Kind(), Source: record.Source, ID: f.Common().ID}, record.Provider)
	erased := b.enforceErasure(record, r, f)
	if record.Replaces != 0 && r.Redact(f, record.Replaces) {
		b.touch(r)
	} else if news = r.Add(f); news {
		b.touch(r)
	} else if !erased {
		return false
	}
	for _, loan := range r.Loans(f) {
		b.add(record, loan)
	}
	return news
}

// keep lists an event that was not applied, once however often it comes.
func (b *batch) keep(e *Entry) {
	r := e.Record
	if r.Replaces != 0 {
		b.exec(`DELETE FROM @unapplied WHERE source = ? AND seq = ?`, r.Source, r.Replaces)
	} else if b.model.erased.Mentioned(r.Source, r.Body) {
		b.askScrub(r.Seq, r.Seq)
	}
	if e.Event.Verdict == fact.Ignored {
		return
	}
	id := cmp.Or(e.Event.ID, r.EventID)
	if id == "" || e.Event.Snapshot {
		id = "body-" + strconv.FormatUint(xxhash.Sum64(r.Body), 16)
	}
	b.exec(`INSERT OR IGNORE INTO @unapplied VALUES (?, ?, ?, ?, ?, ?)`,
		r.Source, id, string(e.Event.Verdict), r.ReceivedAt.UnixMilli(), r.Seq, e.Event.Detail)
}

func (b *batch) control(seq uint64, control eventlog.Control) {
	b.meta = b.meta.After(seq, control)
	if redacted, changed := b.model.erased.Redact(control); changed {
		control = redacted
		b.askScrub(seq, seq)
	}
	switch c := control.(type) {
	case eventlog.Link:
		if c.Remove {
			b.exec(`DELETE FROM @links WHERE user_id = ? AND source = ? AND customer_id = ?`, c.User, c.Source, c.Customer)
		} else if c.User != "" {
			b.exec(`INSERT OR IGNORE INTO @links VALUES (?, ?, ?)`, c.User, c.Source, c.Customer)
		}
	case eventlog.Dismiss:
		b.exec(`INSERT OR REPLACE INTO @dismissals VALUES (?, ?, ?, ?, ?, ?)`, c.Source, c.Kind, c.ID, c.Reason, c.Evidence, c.Note)
	case eventlog.FetchFailed:
		b.fetchFailed(c)
	case eventlog.Erase:
		b.erase(seq, c)
	case eventlog.Scrubbed:
		b.exec(`DELETE FROM @scrub WHERE seq <= ?`, c.Through)
	case eventlog.Resync:
		if b.feed != nil {
			b.writeRows()
			b.feed.everything()
		}
	}
}

func causeOf(e *Entry) changes.Cause {
	switch e.Control.(type) {
	case eventlog.Resync:
		return changes.Resync
	case eventlog.Erase:
		return changes.Erasure
	}
	switch {
	case e.Record.Replaces != 0:
		return changes.Erasure
	case e.Record.Origin == eventlog.Import:
		return changes.Import
	case e.Record.Origin == eventlog.Backfill:
		return changes.Backfill
	case e.Record.Origin == eventlog.Reconcile:
		return changes.Reconcile
	}
	return changes.Webhook
}

package projections

import (
	"cmp"
	"context"
	"strconv"
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/paystate/paystate/domain/fact"
)

const (
	dayMillis = int64(fact.Day / time.Millisecond)
	// partSize is the number of records whose event ids are filed together.
	// Ids are random, so filing all together would rewrite a page for each.
	partSize = 1 << 16
	// maxDeliveries bounds the records found for one event id.
	maxDeliveries = 50
)

type countKey struct {
	source  string
	day     int64
	verdict fact.Verdict
}

type count struct{ n, lastAt int64 }

// idHash is kept in place of an event's id, which the log has: it makes the
// index small enough to stay in memory.
func idHash(id string) int64 { return int64(xxhash.Sum64String(id) >> 17) }

// count notes a record for status and for search.
func (b *batch) count(e *Entry, verdict fact.Verdict) {
	r := &e.Record
	hash := idHash(cmp.Or(e.Event.ID, r.EventID))
	b.events = strconv.AppendUint(append(b.events, `,"`...), r.Seq, 10)
	b.events = strconv.AppendInt(append(b.events, `":`...), hash, 10)
	if r.Replaces != 0 {
		b.writeEvents()
		if b.affects(`DELETE FROM @events WHERE (part, id_hash, seq) = (?, ?, ?)`, r.Replaces/partSize, hash, r.Replaces) {
			return // the original was counted
		}
	}
	at := r.ReceivedAt.UnixMilli()
	key := countKey{r.Source, at / dayMillis, verdict}
	was := b.counts[key]
	b.counts[key] = count{was.n + 1, max(was.lastAt, at)}
}

func (b *batch) writeEvents() {
	if len(b.events) > 0 {
		b.exec(`INSERT INTO @events SELECT key / ?, value, key FROM json_each(?)`, partSize, "{"+string(b.events[1:])+"}")
	}
	b.events = b.events[:0]
	for key, c := range b.counts {
		b.exec(`INSERT INTO @counts VALUES (?, ?, ?, ?, ?)
			ON CONFLICT DO UPDATE SET n = n + excluded.n, last_at = max(last_at, excluded.last_at)`,
			key.source, key.day, string(key.verdict), c.n, c.lastAt)
	}
	clear(b.counts)
}

// EventSeqs returns the sequences of the records that may have that event id,
// oldest first. Ids are indexed by a hash, so the caller checks each record.
func (s *Store) EventSeqs(ctx context.Context, eventID string) (seqs []uint64, err error) {
	var seq uint64
	const query = `WITH RECURSIVE parts (part) AS (VALUES (0) UNION ALL SELECT part + 1 FROM parts WHERE part < (SELECT max(part) FROM events))
		SELECT seq FROM parts CROSS JOIN events USING (part) WHERE id_hash = ? ORDER BY seq LIMIT ?`
	err = s.each(ctx, query, []any{idHash(eventID), maxDeliveries}, []any{&seq}, func() error {
		seqs = append(seqs, seq)
		return nil
	})
	return seqs, err
}

// Count is how many of a source's records of one UTC day had one verdict.
type Count struct {
	Source  string
	Day     fact.Time
	Verdict fact.Verdict
	N       int64
	LastAt  fact.Time
}

// Counts returns the records received since a day, by source, day and verdict.
func (s *Store) Counts(ctx context.Context, since fact.Time) ([]Count, error) {
	return s.counts(ctx, `SELECT source, day, verdict, n, last_at FROM counts WHERE day >= ?`, int64(since)/dayMillis)
}

// Totals returns all records received, by source and verdict, with Day zero.
func (s *Store) Totals(ctx context.Context) ([]Count, error) {
	return s.counts(ctx, `SELECT source, 0, verdict, sum(n), max(last_at) FROM counts GROUP BY source, verdict`)
}

func (s *Store) counts(ctx context.Context, query string, args ...any) (counts []Count, err error) {
	var c Count
	err = s.each(ctx, query, args, []any{&c.Source, &c.Day, &c.Verdict, &c.N, &c.LastAt}, func() error {
		c.Day *= fact.Time(dayMillis)
		counts = append(counts, c)
		return nil
	})
	return counts, err
}

// Unapplied returns the sequence of an event that the attention list knows by
// that id, or [ErrNotFound].
func (s *Store) Unapplied(ctx context.Context, source, id string) (seq uint64, err error) {
	err = s.each(ctx, `SELECT seq FROM unapplied WHERE source = ? AND id = ? LIMIT 1`, []any{source, id}, []any{&seq}, func() error { return nil })
	if err == nil && seq == 0 {
		err = ErrNotFound
	}
	return seq, err
}

package projections

import (
	"context"
	"fmt"

	"github.com/paystate/paystate/changes"
	"github.com/paystate/paystate/domain/fact"
	"github.com/paystate/paystate/eventlog"
)

// MaxDifferences bounds the resources that a [Comparison] lists.
const MaxDifferences = 1000

// Comparison says how a new model differs from the live one.
type Comparison struct {
	Resources int64 `json:"resources" doc:"The number of resources in the new model."`
	Differing int   `json:"differing"`
	// Differences lists the first [MaxDifferences] of them.
	Differences []Difference `json:"differences"`
}

// differences lists the rows that differ. Models number their rows in the order
// of the log, so most are matched by number, which reads both tables in order.
// The rows that are gone are looked for only if the counts show that there are some.
const differences = `
	WITH changed AS MATERIALIZED (
		SELECT new.kind, new.source, new.id, coalesce(old.status, ''), old.doc AS before, new.doc
		FROM %[1]sresources new LEFT JOIN resources old USING (id, source, kind)
		WHERE NOT EXISTS (SELECT 1 FROM resources WHERE n = new.n AND (+kind, doc) = (new.kind, new.doc)) AND old.doc IS NOT new.doc)
	SELECT * FROM changed
	UNION ALL
	SELECT kind, source, id, status, doc, NULL FROM resources WHERE n IN (
		SELECT n FROM resources old
		WHERE (SELECT count(*) FROM resources) > (SELECT count(*) FROM %[1]sresources) - (SELECT count(*) FROM changed WHERE before IS NULL)
			AND NOT EXISTS (SELECT 1 FROM %[1]sresources WHERE (id, source, kind) = (old.id, old.source, old.kind)))`

func (m *Model) compare(ctx context.Context, q querier, fn func(key fact.Key, status fact.Status, before, after []byte)) (Comparison, error) {
	c := Comparison{Resources: m.Meta().Rows, Differences: []Difference{}}
	var key fact.Key
	var status fact.Status
	var before, after []byte
	// Materialized, so that the order does not make the join read at random.
	query := `WITH d AS MATERIALIZED (` + fmt.Sprintf(differences, m.slot) + `) SELECT * FROM d ORDER BY 1, 2, 3`
	err := scan(ctx, q, query, nil, []any{&key.Kind, &key.Source, &key.ID, &status, &before, &after}, func() error {
		if c.Differing++; c.Differing <= MaxDifferences {
			c.Differences = append(c.Differences, differenceOf(key, before, after))
		}
		fn(key, status, before, after)
		return nil
	})
	return c, err
}

// Compare returns how m differs from the live model, and changes nothing. The
// two must be at one checkpoint until it calls begun.
func (m *Model) Compare(ctx context.Context, begun func()) (Comparison, error) {
	tx, err := m.store.files.Load().readers.Begin()
	if err != nil {
		return Comparison{}, err
	}
	defer tx.Rollback() //nolint:errcheck // it only read
	// The first read fixes what the transaction sees.
	if _, err := tx.Exec(`SELECT seq FROM model`); err != nil {
		return Comparison{}, m.store.judge(err)
	}
	begun()
	c, err := m.compare(ctx, tx, func(fact.Key, fact.Status, []byte, []byte) {})
	return c, m.store.judge(err)
}

// Promote makes m the live model in one transaction. If there is one already,
// both must have reached the swap record, at which the differences are announced.
func (m *Model) Promote(swap eventlog.Record) (c Comparison, err error) {
	old, meta := m.store.Live(), m.Meta()
	err = m.write(func(t *txn) {
		if old != nil {
			feed := m.announcer(t)
			feed.begin(swap, changes.Replay)
			c, err = m.compare(context.Background(), t.tx, feed.compare)
			t.fail(err)
			feed.close()
			meta.Traces = max(meta.Traces, old.Meta().Traces)
			m.advance(t, meta)
		}
		promote(t, t.prefix)
	})
	if err != nil {
		return c, fmt.Errorf("swap in the new model: %w", err)
	}
	m.slot = ""
	m.meta.Store(&meta)
	m.store.live.Store(m)
	m.store.notify()
	return c, nil
}

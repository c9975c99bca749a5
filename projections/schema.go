package projections

import (
	"crypto/rand"
	"fmt"
	"strings"

	"github.com/paystate/paystate/domain/fact"
	"github.com/paystate/paystate/domain/resource"
)

// schemaVersion is raised when the tables or the stored form of facts change.
// A database of another version is rebuilt from the log.
const schemaVersion = 1

// modelTables are the tables that each model has its own set of.
var modelTables = []string{"model", "resources", "events", "unapplied", "concerns", "dismissals", "links", "counts", "erased", "scrub"}

// In this and the next script, # stands for a suffix that is new with each
// model, because an index keeps its name when its table is renamed.
const createTables = `
CREATE TABLE @model (seq INTEGER NOT NULL, meta TEXT NOT NULL) STRICT;

CREATE TABLE @resources (
	n INTEGER PRIMARY KEY,
	kind TEXT NOT NULL, source TEXT NOT NULL, id TEXT NOT NULL,
	status TEXT NOT NULL, updated_at INTEGER NOT NULL,
	customer_id TEXT, subscription_id TEXT, reference TEXT, email TEXT, user_id TEXT,
	filed BLOB NOT NULL, -- where else the row is indexed
	lines BLOB,          -- what reports count
	doc TEXT NOT NULL,   -- the resource as the API returns it
	facts BLOB NOT NULL
) STRICT;

CREATE TABLE @events (part INTEGER, id_hash INTEGER, seq INTEGER, PRIMARY KEY (part, id_hash, seq)) STRICT, WITHOUT ROWID;

CREATE TABLE @unapplied (
	source TEXT, id TEXT, trouble TEXT, at INTEGER NOT NULL, seq INTEGER NOT NULL, detail TEXT NOT NULL,
	PRIMARY KEY (source, id, trouble)
) STRICT, WITHOUT ROWID;
CREATE INDEX unapplied_by_time_# ON @unapplied (trouble, at);

CREATE TABLE @concerns (
	trouble TEXT, at INTEGER, source TEXT, id TEXT, kind TEXT, detail TEXT,
	PRIMARY KEY (trouble, at, source, id, kind)
) STRICT, WITHOUT ROWID;

CREATE TABLE @dismissals (
	source TEXT, kind TEXT, id TEXT, reason TEXT, evidence INTEGER NOT NULL, note TEXT NOT NULL,
	PRIMARY KEY (source, kind, id, reason)
) STRICT, WITHOUT ROWID;

CREATE TABLE @links (user_id TEXT, source TEXT, customer_id TEXT, PRIMARY KEY (user_id, source, customer_id)) STRICT, WITHOUT ROWID;
CREATE INDEX links_by_customer_# ON @links (customer_id);

CREATE TABLE @counts (
	source TEXT, day INTEGER, verdict TEXT, n INTEGER NOT NULL, last_at INTEGER NOT NULL,
	PRIMARY KEY (source, day, verdict)
) STRICT, WITHOUT ROWID;

CREATE TABLE @erased (source TEXT, kind TEXT, id TEXT, PRIMARY KEY (source, kind, id)) STRICT, WITHOUT ROWID;
CREATE TABLE @scrub (seq INTEGER PRIMARY KEY, since INTEGER NOT NULL) STRICT;
`

// createIndexes are built after the bulk of a rebuild, which is far cheaper
// than keeping them up. One index serves every filtered list: see [Store.List].
var createIndexes = []string{
	`CREATE UNIQUE INDEX resources_by_id_# ON @resources (id, source, kind)`,
	`CREATE INDEX resources_by_time_# ON @resources (kind, source, status, updated_at, id)`,
	`CREATE INDEX resources_by_customer_# ON @resources (customer_id, kind) WHERE customer_id IS NOT NULL`,
	`CREATE INDEX resources_by_subscription_# ON @resources (subscription_id) WHERE subscription_id IS NOT NULL`,
	`CREATE INDEX resources_by_reference_# ON @resources (reference) WHERE reference IS NOT NULL`,
	`CREATE INDEX resources_by_email_# ON @resources (email) WHERE email IS NOT NULL`,
	`CREATE INDEX resources_by_user_# ON @resources (user_id) WHERE user_id IS NOT NULL`,
}

func named(script string) string {
	return strings.ReplaceAll(script, "#", strings.ToLower(rand.Text()[:8]))
}

// prepareSchema makes what all models share, and drops any half-built one.
func prepareSchema(t *txn) {
	var version, tables int
	t.each(`SELECT user_version, (SELECT count(*) FROM sqlite_schema) FROM pragma_user_version`, nil, []any{&version, &tables}, func() error {
		if tables > 0 && version != schemaVersion {
			return errCorrupt
		}
		return nil
	})
	t.script(fmt.Sprintf(`PRAGMA user_version = %d;
		CREATE TABLE IF NOT EXISTS outbox (seq INTEGER NOT NULL, idx INTEGER NOT NULL, changes BLOB NOT NULL) STRICT;
		CREATE INDEX IF NOT EXISTS outbox_by_position ON outbox (seq, idx)`, schemaVersion))
	dropModel(t, string(Next))
	dropModel(t, string(Trial))
}

func dropModel(t *txn, prefix string) {
	for _, table := range modelTables {
		t.script(`DROP TABLE IF EXISTS ` + prefix + table)
	}
}

// promote makes the model with that prefix the live one.
func promote(t *txn, prefix string) {
	for _, kind := range fact.Kinds {
		t.script(`DROP VIEW IF EXISTS ` + viewName(kind))
	}
	dropModel(t, "")
	// Users' own views of ours must not stop the renaming.
	t.script(`PRAGMA legacy_alter_table = ON`)
	for _, table := range modelTables {
		t.script(`ALTER TABLE ` + prefix + table + ` RENAME TO ` + table)
	}
	for _, kind := range fact.Kinds {
		t.script(createView(kind))
	}
}

func viewName(kind fact.Kind) string { return strings.ReplaceAll(string(kind), "-", "_") }

// createView gives a kind its documented columns. Those that are indexed come
// from the table itself, so that users' queries can use the indexes.
func createView(kind fact.Kind) string {
	var columns []string
	for _, field := range resource.Fields(kind) {
		switch field {
		case "source", "id", "customer_id", "reference", "user_id":
			columns = append(columns, field)
		case "status":
			columns = append(columns, `nullif(status, '') AS status`)
		default:
			columns = append(columns, fmt.Sprintf(`json_extract(doc, '$.%s') AS %[1]s`, field))
		}
	}
	return fmt.Sprintf("CREATE VIEW %s AS SELECT\n\t%s\nFROM resources WHERE kind = '%s'", viewName(kind), strings.Join(columns, ",\n\t"), kind)
}

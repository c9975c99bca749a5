package projections

import (
	"database/sql"
	"regexp"
	"strings"
	"testing"
)

func TestSearchReadsNoWholeTable(t *testing.T) {
	db, err := sql.Open(writerDriver, ":memory:")
	if err != nil {
		t.Fatal(err)
	}
	db.SetMaxOpenConns(1)
	t.Cleanup(func() { _ = db.Close() })
	if _, err := db.Exec(strings.ReplaceAll(named(createTables+strings.Join(createIndexes, ";")), "@", "")); err != nil {
		t.Fatal(err)
	}
	wholeTable, searches := regexp.MustCompile(`^SCAN \w|AUTOMATIC`), 0
	var n int
	var step string
	err = scan(t.Context(), db, "EXPLAIN QUERY PLAN "+searchQuery, []any{"a", "a", MaxHits}, []any{&n, &n, &n, &step}, func() error {
		if wholeTable.MatchString(step) {
			t.Errorf("the plan has the step %q", step)
		}
		searches += strings.Count(step, "SEARCH ")
		return nil
	})
	if err != nil || searches == 0 {
		t.Fatalf("%d searches of an index, error %v", searches, err)
	}
}

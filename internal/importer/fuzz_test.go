package importer_test

import (
	"encoding/json"
	"errors"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/paystate/paystate/internal/importer"
)

// sound fails unless all that was kept is fit for the log, and the rest is accounted for.
func sound(t *testing.T, got *outcome, file string) {
	t.Helper()
	if got.err != nil && !errors.Is(got.err, importer.ErrFile) {
		t.Fatal(got.err)
	}
	if got.Appended != len(got.records) || got.Bad != len(got.bad) {
		t.Errorf("summary = %+v, for %d records and %d bad lines", got.Imported, len(got.records), len(got.bad))
	}
	for _, r := range got.records {
		if !utf8.Valid(r.Body) || r.Body[0] != '{' || !r.AsOf.IsZero() && !json.Valid(r.Body) {
			t.Errorf("kept %q", r.Body)
		}
	}
	for _, b := range got.bad {
		if b.Line < 1 || b.Line > 1+strings.Count(file, "\n")+strings.Count(file, "\r") || b.Problem == "" {
			t.Errorf("bad line = %+v", b)
		}
	}
}

func FuzzBodies(f *testing.F) {
	for _, seed := range []string{body("a"), "[" + pretty("a") + ",1]", "{\n\"a\":[{\n{", `"\`, "]\r}", utf16(body("a"))} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, junk string) {
		sound(t, load(junk, importer.Format{}), junk)

		file := body("first") + "\n" + junk + "\n" + body("last")
		got := load(file, importer.Format{})
		sound(t, got, file)
		if ids := got.eventIDs(); !strings.HasPrefix(ids, "first ") || !strings.HasSuffix(ids, " last") {
			t.Errorf("kept %q, and lost a good line to the junk", ids)
		}
	})
}

func FuzzTable(f *testing.F) {
	for _, seed := range []string{table, "sep=;\nid;status\n", "a,\"b\nc\",d", `"`, "p,succeeded,c,1,2026-03-04 10:00+1"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, junk string) {
		sound(t, load(junk, payments), junk)

		file := strings.Replace(table, "p2", junk+"\np2", 1)
		got := load(file, payments)
		sound(t, got, file)
		first, last, _ := strings.Cut(snapshots, "\n")
		if kept := got.snapshots(); !strings.HasPrefix(kept, first) || !strings.HasSuffix(kept, last) {
			t.Errorf("kept\n%sand lost a good row to the junk", kept)
		}
	})
}

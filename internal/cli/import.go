package cli

import (
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/paystate/paystate/domain/fact"
	"github.com/paystate/paystate/internal/cli/term"
	"github.com/paystate/paystate/internal/wire"
)

// maxShown bounds the bad lines or differences that are printed for people.
const maxShown = 1000

// imported is what --json prints of an import.
type imported struct {
	wire.Imported
	BadLines []wire.BadLine `json:"bad_lines"`
}

func (e *env) importFile() *cobra.Command {
	var q wire.ImportQuery
	c := e.command("import SOURCE FILE", "Load webhook bodies from JSON, or dated rows from CSV", func(args []string) error {
		path := args[1]
		if q.Source = args[0]; q.Kind == "" {
			var err error
			if q.Kind, err = tableKind(path); err != nil {
				return err
			}
		}
		file, err := e.open(path)
		if err != nil {
			return err
		}
		defer func() { _ = file.Close() }()
		result := imported{BadLines: []wire.BadLine{}}
		result.Imported, err = work(e, wire.Import, q, file, func(bad wire.BadLine, meter *term.Meter) {
			if len(result.BadLines) < maxShown {
				result.BadLines = append(result.BadLines, bad)
				meter.Linef("line %s: %s", strconv.Itoa(bad.Line), bad.Problem)
				if len(result.BadLines) == maxShown {
					meter.Linef("Further bad lines are only counted.")
				}
			}
		})
		if err != nil {
			return err
		}
		answer(e, result, func(imported) { e.showImport(q, result.Imported) })
		if result.Bad > 0 {
			return fmt.Errorf("left out %s and kept the rest; mend the file and import it again, which is harmless", term.Count(result.Bad, "bad line"))
		}
		return nil
	})
	c.Long = c.Short + `.

FILE holds webhook bodies as JSON Lines or a JSON array, or with --kind a CSV
table whose columns are named as that kind's fields; - is standard input.
Importing a file again changes nothing, and nothing imported is pushed by default.`
	c.Example = "  paystate import shop webhooks.jsonl\n  paystate import shop old.csv --kind subscriptions --as-of 2026-03-04T10:00:00Z --column period_end=expires"
	flags := c.Flags()
	flags.StringVar(&q.Kind, "kind", "", "the `KIND` of a CSV table's rows; a name like subscriptions.csv says it too")
	flags.StringVar(&q.AsOf, "as-of", "", "the `TIME` at which the rows were true, in place of their updated_at column")
	flags.StringVar(&q.Zone, "tz", "", "the `ZONE` of times that have no offset, such as UTC or Europe/Berlin")
	flags.StringSliceVar(&q.Columns, "column", nil, "the column that holds a field, as `FIELD=COLUMN`; may be repeated")
	return c
}

// tableKind returns the kind that a CSV file is named after, and nothing for another file.
func tableKind(path string) (string, error) {
	base, extension := strings.ToLower(filepath.Base(path)), strings.ToLower(filepath.Ext(path))
	if extension != ".csv" && extension != ".tsv" {
		return "", nil
	}
	kind, err := fact.ParseKind(strings.ReplaceAll(strings.TrimSuffix(base, extension), "_", "-"))
	if err != nil {
		return "", usage("say what the rows of %s are, such as --kind subscriptions", path)
	}
	return string(kind), nil
}

func (e *env) showImport(q wire.ImportQuery, result wire.Imported) {
	unit := "event"
	if q.Kind != "" {
		unit = "row"
	}
	e.out.Linef("Imported %s into %s.", term.Count(result.Appended, unit), q.Source)
	for _, verdict := range slices.Sorted(maps.Keys(result.Unapplied)) {
		e.out.Linef("%s of them kept but not applied: %s.", result.Unapplied[verdict], unapplied[verdict])
	}
	if result.Appended > 0 && result.Unapplied[fact.Ignored] == result.Appended {
		e.out.Linef("Not one changed any state. Check that the file is from the provider of %s.", q.Source)
	}
	if len(result.IgnoredColumns) > 0 {
		e.out.Linef("These columns were not read: %s. If one holds a field, add --column FIELD=COLUMN and import again.", result.IgnoredColumns)
	}
}

var unapplied = map[fact.Verdict]string{
	fact.Ignored:    "of a type that changes no state",
	fact.WrongMode:  "of the other mode, live or test, than the source",
	fact.FutureTime: "dated in the future",
}

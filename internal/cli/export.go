package cli

import (
	"cmp"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/paystate/paystate/domain/fact"
	"github.com/paystate/paystate/internal/cli/term"
	"github.com/paystate/paystate/internal/client"
	"github.com/paystate/paystate/internal/wire"
)

func (e *env) export() *cobra.Command {
	var (
		q    wire.ExportQuery
		path string
	)
	c := e.kindCommand("export KIND", "Write resources as CSV or JSON Lines", func(kind fact.Kind, _ []string) error {
		var err error
		if q.Format, err = e.fileFormat(q.Format, path); err != nil {
			return err
		}
		return download(e, wire.Export(kind), q, path)
	})
	c.Example = "  paystate export payments --since 2026-03-01 --output payments.csv\n  paystate export subscriptions --format jsonl"
	e.filterFlags(c, &q.Filter)
	c.Flags().StringVar(&q.Format, "format", "", "csv or jsonl; csv, unless --json or the file's name says otherwise")
	outputFlag(c, &path)
	return c
}

func outputFlag(c *cobra.Command, path *string) {
	c.Flags().StringVarP(path, "output", "o", "", "write to this `FILE`, whole or not at all, rather than to standard output")
}

// fileFormat returns the format on which a flag, --json and the file's name agree.
func (e *env) fileFormat(format, path string) (string, error) {
	var named string
	switch extension := strings.ToLower(filepath.Ext(path)); extension {
	case ".xlsx", ".xls", ".ods":
		return "", usage("paystate writes no %s files; name a .csv, which a spreadsheet opens", extension)
	case ".csv":
		named = wire.CSV
	case ".json", ".jsonl", ".ndjson":
		named = wire.JSONLines
	}
	if e.json {
		if format == wire.CSV {
			return "", usage("--json does not go with CSV")
		}
		format = cmp.Or(format, wire.JSONLines)
	}
	if format != "" && named != "" && format != named {
		return "", usage("%s is named as %s, and the flags ask for %s", path, named, format)
	}
	return cmp.Or(format, named, wire.CSV), nil
}

// download writes a file to path, or to standard output if that is empty.
func download[In any](e *env, route wire.Download[In], in In, path string) error {
	c, err := e.connect()
	if err != nil {
		return err
	}
	var cursor string
	fetch := func(w io.Writer) (err error) {
		cursor, err = client.Download(e.ctx, c, route, in, w)
		return err
	}
	switch {
	case path != "" && path != "-":
		err = writeWhole(path, func(f *os.File) error { return fetch(f) })
	case term.IsTerminal(e.stdout):
		err = e.out.Stream(fetch)
	default:
		err = fetch(e.stdout)
	}
	if err == nil && cursor != "" {
		e.note.Linef("To follow on from this export: %s", term.Command("paystate", "tail", "--after", cursor))
	}
	return err
}

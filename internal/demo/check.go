package demo

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/paystate/paystate/domain/fact"
	"github.com/paystate/paystate/internal/cli/term"
	"github.com/paystate/paystate/internal/client"
	"github.com/paystate/paystate/internal/sample"
	"github.com/paystate/paystate/internal/wire"
)

// check compares every resource with what the generator knows to have happened.
func (d *demo) check(ctx context.Context) error {
	have, counts := map[fact.Key]sample.Row{}, []string{}
	for _, kind := range fact.Kinds {
		before := len(have)
		if err := d.export(ctx, kind, have); err != nil {
			return err
		}
		counts = append(counts, term.Count(len(have)-before, strings.ReplaceAll(kind.Singular(), "-", " ")))
	}
	if wrong := differences(have, d.truth); len(wrong) > 0 {
		return fmt.Errorf("%s differ from what happened, which is a fault in paystate; please report it:\n%s",
			term.Count(len(wrong), "resource"), strings.Join(wrong[:min(len(wrong), 10)], "\n"))
	}
	half := len(counts) / 2
	d.out.Linef("  All %s are as the merchant's own books have them:", term.Count(len(have), "resource"))
	d.out.Linef("  %s,\n  %s.", counts[:half], counts[half:])
	return nil
}

func (d *demo) export(ctx context.Context, kind fact.Kind, into map[fact.Key]sample.Row) error {
	var file bytes.Buffer
	if _, err := client.Download(ctx, d.api, wire.Export(kind), wire.ExportQuery{Format: wire.JSONLines}, &file); err != nil {
		return err
	}
	for line := range bytes.Lines(file.Bytes()) {
		var s sample.Row
		if err := json.Unmarshal(line, &s); err != nil {
			return fmt.Errorf("read the export of %s: %w", kind, err)
		}
		into[fact.Key{Kind: kind, Source: s.Provider, ID: s.ID}] = s.Plain()
	}
	return nil
}

func differences(have map[fact.Key]sample.Row, truth []sample.Resource) (wrong []string) {
	for _, r := range truth {
		if got, want := have[fact.Key{Kind: r.Kind, Source: r.Provider, ID: r.ID}], r.Row(); got != want {
			wrong = append(wrong, fmt.Sprintf("%s %+v, want %+v", r.Kind.Singular(), got, want))
		}
	}
	if len(have) > len(truth) {
		wrong = append(wrong, fmt.Sprintf("%d resources, want %d", len(have), len(truth)))
	}
	return wrong
}

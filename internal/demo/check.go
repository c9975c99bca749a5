package demo

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"github.com/paystate/paystate/domain/fact"
	"github.com/paystate/paystate/domain/money"
	"github.com/paystate/paystate/internal/cli/term"
	"github.com/paystate/paystate/internal/client"
	"github.com/paystate/paystate/internal/sample"
	"github.com/paystate/paystate/internal/wire"
)

// state is the part of a resource that the merchant's truth speaks of.
type state struct {
	Source            string       `json:"source"`
	ID                string       `json:"id"`
	Status            fact.Status  `json:"status"`
	Customer          string       `json:"customer_id"`
	Reference         string       `json:"reference"`
	Amount            money.Amount `json:"amount"`
	Currency          string       `json:"currency"`
	Refunded          money.Amount `json:"refunded_amount"`
	PeriodEnd         fact.Time    `json:"period_end"`
	CancelAtPeriodEnd bool         `json:"cancel_at_period_end"`
	Deleted           bool         `json:"deleted"`
}

func trueState(r sample.Resource) state {
	return state{
		r.Provider, r.ID, r.Status, r.Customer, r.Reference,
		money.Amount(r.Amount.String()), r.Amount.Currency, money.Amount(r.Refunded.String()),
		fact.TimeOf(r.PeriodEnd.Truncate(time.Second)), r.CancelAtPeriodEnd, r.Deleted,
	}
}

// equal takes amounts by value, and no refund for a refund of nothing.
func (s state) equal(other state) bool {
	if s.Amount.Compare(other.Amount) != 0 || s.Refunded.Compare(other.Refunded) != 0 {
		return false
	}
	s.Amount, s.Refunded = other.Amount, other.Refunded
	return s == other
}

// check compares every resource with what the generator knows to have happened.
func (d *demo) check(ctx context.Context) error {
	have, counts := map[fact.Key]state{}, []string{}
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

func (d *demo) export(ctx context.Context, kind fact.Kind, into map[fact.Key]state) error {
	var file bytes.Buffer
	if _, err := client.Download(ctx, d.api, wire.Export(kind), wire.ExportQuery{Format: wire.JSONLines}, &file); err != nil {
		return err
	}
	for line := range bytes.Lines(file.Bytes()) {
		var s state
		if err := json.Unmarshal(line, &s); err != nil {
			return fmt.Errorf("read the export of %s: %w", kind, err)
		}
		into[fact.Key{Kind: kind, Source: s.Source, ID: s.ID}] = s
	}
	return nil
}

func differences(have map[fact.Key]state, truth []sample.Resource) (wrong []string) {
	for _, r := range truth {
		if got, want := have[fact.Key{Kind: r.Kind, Source: r.Provider, ID: r.ID}], trueState(r); !got.equal(want) {
			wrong = append(wrong, fmt.Sprintf("%s %+v, want %+v", r.Kind.Singular(), got, want))
		}
	}
	if len(have) > len(truth) {
		wrong = append(wrong, fmt.Sprintf("%d resources, want %d", len(have), len(truth)))
	}
	return wrong
}

package importer

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/paystate/paystate/domain/fact"
	"github.com/paystate/paystate/domain/money"
	"github.com/paystate/paystate/domain/resource"
	"github.com/paystate/paystate/eventlog"
	"github.com/paystate/paystate/internal/provider/neutral"
	"github.com/paystate/paystate/internal/provider/registry"
)

// table turns the rows of a CSV file into snapshots.
type table struct {
	*header
	Format
	source    Source
	separator rune
	fields    []string // those that have a column
	// exported is the source that the first row of an export came from.
	exported string
}

func (j *job) readTable(l *lines, format Format) error {
	file := newRows(l)
	h, err := findHeader(file, j.source.Settings.Provider, format)
	if err != nil {
		return err
	}
	t := &table{header: h, Format: format, source: j.source, separator: file.separator}
	t.fields = slices.DeleteFunc(fieldsOf(format.Kind), func(field string) bool { return !h.has(field) })
	j.summary.IgnoredColumns = h.ignored
	if err := t.checkColumns(); err != nil {
		return err
	}
	for {
		r, err := file.next()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
		if r.blank() {
			continue
		}
		if record, fault := t.snapshot(r); fault != nil {
			err = j.refuse(r.line, fault)
		} else {
			err = j.keep(r.line, record)
		}
		if err != nil {
			return err
		}
	}
}

func (t *table) checkColumns() error {
	switch {
	case t.AsOf.IsZero() && !t.has(asOfColumn) && !t.has(updatedAtColumn):
		return fileError("its rows have no date; add an updated_at column, or give the time of the export with --as-of")
	case len(resource.Statuses(t.Kind)) > 0 && !t.has("status"):
		return fileError("it has no status column; add one, or name it with --column status=NAME")
	case t.Kind == fact.Subscriptions && !t.has("customer_id") && !t.has("email") && !t.has("user_id"):
		return fileError("it does not say whose the subscriptions are, so they would grant nobody access; " +
			"add a customer_id, email or user_id column, or name it with --column customer_id=NAME")
	}
	return nil
}

func (t *table) snapshot(r row) (eventlog.Record, error) {
	if err := t.checkRow(r); err != nil {
		return eventlog.Record{}, err
	}
	asOf, err := t.date(r)
	if err != nil {
		return eventlog.Record{}, err
	}
	object := make(map[string]string, len(t.fields))
	for _, field := range t.fields {
		if text := t.cell(r, field); text != "" {
			if object[field], err = readerOf(field)(text, t.Format); err != nil {
				return eventlog.Record{}, t.cellError(field, text, err)
			}
		}
	}
	body, err := json.Marshal(object)
	if err != nil {
		return eventlog.Record{}, err
	}
	if len(body) > MaxLine {
		return eventlog.Record{}, errTooLong
	}
	return neutral.Record(t.source.Name, t.source.Settings.Provider, t.Kind, asOf, body)
}

func (t *table) checkRow(r row) error {
	if r.fault != nil {
		return r.fault
	}
	if len(r.cells) != len(t.names) && !t.padded(r) {
		return fmt.Errorf("it has %d cells and the header has %d; put quotes around a cell that holds the separator", len(r.cells), len(t.names))
	}
	id := t.cell(r, "id")
	if id == "" {
		return errors.New("it has no id")
	}
	if t.otherID >= 0 {
		if other := stated(r.cells[t.otherID]); other != "" && other != id {
			return fmt.Errorf("columns %q and %q differ; say which is the provider's id with --column id=NAME", t.names[t.places["id"]], t.names[t.otherID])
		}
	}
	return cmp.Or(t.checkOrigin(r), t.checkSubscriber(r), t.checkThousands(r))
}

// checkSubscriber refuses a row that would load and then grant nothing. An
// export may hold such rows, of subscriptions that were only ever mentioned.
func (t *table) checkSubscriber(r row) error {
	switch {
	case t.Kind != fact.Subscriptions || t.has(sourceColumn) && t.has(providerColumn):
		return nil
	case t.cell(r, "status") == "":
		return errors.New("it has no status, so it would grant no access")
	case t.cell(r, "customer_id")+t.cell(r, "email")+t.cell(r, "user_id") == "":
		return errors.New("it has no customer_id, email or user_id, so it would grant nobody access")
	}
	return nil
}

// checkThousands refuses 1.234 from a spreadsheet that separates with
// semicolons, which it does where a point groups thousands.
func (t *table) checkThousands(r row) error {
	if t.separator != ';' || money.Places(strings.ToUpper(t.cell(r, "currency"))) == 3 {
		return nil
	}
	for _, field := range []string{"amount", "refunded_amount"} {
		if text := t.cell(r, field); pointThousands.MatchString(text) {
			return t.cellError(field, text, errors.New("may hold a thousands separator; save the amounts without one"))
		}
	}
	return nil
}

// padded reports whether the header is longer than a row only by nameless
// columns. A longer row is never safe: "12,50" may have split in two.
func (t *table) padded(r row) bool {
	return len(r.cells) < len(t.names) && row{cells: t.names[len(r.cells):]}.blank()
}

// checkOrigin keeps the rows of different accounts from merging into one source.
func (t *table) checkOrigin(r row) error {
	provider := t.cell(r, providerColumn)
	if _, known := registry.Get(provider); !known {
		return nil
	}
	if provider != t.source.Settings.Provider {
		return fmt.Errorf("it is from %s, and source %s is at %s; import each source's rows on their own", provider, t.source.Name, t.source.Settings.Provider)
	}
	source := t.cell(r, sourceColumn)
	if t.exported = cmp.Or(t.exported, source); source != t.exported {
		return fmt.Errorf("it is from source %s, and the first row from %s; import each source's rows on their own", quote(source), quote(t.exported))
	}
	return nil
}

func (t *table) date(r row) (time.Time, error) {
	column := asOfColumn
	if t.cell(r, column) == "" {
		if !t.AsOf.IsZero() {
			return t.AsOf, nil
		}
		column = updatedAtColumn
	}
	text := t.cell(r, column)
	if text == "" {
		return time.Time{}, errors.New("it has no date; fill in updated_at, or give the time of the export with --as-of")
	}
	at, err := parseDate(text, t.Zone)
	if err != nil {
		return time.Time{}, t.cellError(column, text, err)
	}
	return at, nil
}

func (t *table) cellError(field, text string, err error) error {
	return fmt.Errorf("%s %s %w", t.names[t.places[field]], quote(text), err)
}

// quote shows the start of a cell.
func quote(text string) string { return fmt.Sprintf("%.40q", text) }

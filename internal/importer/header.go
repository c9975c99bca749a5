package importer

import (
	"bytes"
	"errors"
	"io"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/paystate/paystate/domain/fact"
)

// maxPreamble is how many lines may come before the header: a title, the
// details of an export, or Excel's "sep=".
const maxPreamble = 20

// The columns that say when and where a row is from.
const (
	asOfColumn      = "as_of"
	updatedAtColumn = "updated_at"
	sourceColumn    = "source"
	providerColumn  = "provider"
)

var aboutRow = []string{asOfColumn, updatedAtColumn, sourceColumn, providerColumn}

// synonyms are what old handlers' tables commonly call a field.
var synonyms = map[string]string{
	"customer":           "customer_id",
	"customer_email":     "email",
	"email_address":      "email",
	"e_mail":             "email",
	"subscription":       "subscription_id",
	"product":            "product_ids",
	"product_id":         "product_ids",
	"current_period_end": "period_end",
}

// header says which column holds each field.
type header struct {
	names  []string // as the file has them
	places map[string]int
	// otherID is a column such as subscription_id beside id, or -1.
	otherID int
	ignored []string
}

// findHeader reads up to the first row that names the id column, whichever
// separator it takes to see that.
func findHeader(r *rows, provider string, format Format) (*header, error) {
	for range maxPreamble {
		p, err := r.line()
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			return nil, err
		}
		if fault := p.check(); fault != nil {
			return nil, fileError("line %d: %v", p.line, fault)
		}
		if text := bytes.TrimSpace(p.text); bytes.HasPrefix(text, []byte("{")) || bytes.HasPrefix(text, []byte("[")) {
			return nil, fileError("it is JSON, and --kind is for a CSV table; leave that out to import webhook bodies")
		}
		for _, r.separator = range ",;\t|" {
			names, err := r.parse(p.text)
			if err != nil || len(names) < 2 {
				continue
			}
			if h, err := newHeader(names, provider, format.Kind, format.Columns); h != nil || err != nil {
				return h, err
			}
		}
	}
	if column, ok := format.Columns["id"]; ok {
		return nil, fileError("it has no column %q, which --column names for id", column)
	}
	return nil, fileError("it has no header row with an id column; add one, or name the column with --column id=NAME")
}

// readable lists the names under which a column is read.
func readable(kind fact.Kind) []string {
	return append(fieldsOf(kind), aboutRow...)
}

// newHeader returns nil if the names hold no id.
func newHeader(names []string, provider string, kind fact.Kind, chosen map[string]string) (*header, error) {
	h := &header{names: names, places: map[string]int{}, otherID: -1}
	plain := make([]string, len(names))
	for i, name := range names {
		plain[i] = snakeCase(name)
	}
	for field, column := range chosen {
		if i := slices.Index(plain, snakeCase(column)); i >= 0 {
			h.places[field] = i
		}
	}
	taken, known := slices.Collect(maps.Values(h.places)), readable(kind)
	var twice error
	for i, name := range plain {
		field := fieldNamed(name, provider, kind)
		first, seen := h.places[field]
		switch _, overridden := chosen[field]; {
		case name == "" || slices.Contains(taken, i) || slices.Contains(derived, field):
		case overridden || !slices.Contains(known, field):
			h.ignored = append(h.ignored, names[i])
		case seen && field == "id" && h.otherID < 0:
			h.otherID = i
		case seen:
			twice = fileError("columns %q and %q both hold %s; choose one with --column %[3]s=NAME", names[first], names[i], field)
		default:
			h.places[field] = i
		}
	}
	if !h.has("id") {
		return nil, nil
	}
	for _, field := range slices.Sorted(maps.Keys(chosen)) {
		if !h.has(field) {
			return nil, fileError("it has no column %q, which --column names for %s", chosen[field], field)
		}
	}
	return h, twice
}

// fieldNamed returns the field that a column of that name would hold.
func fieldNamed(name, provider string, kind fact.Kind) string {
	name = strings.TrimPrefix(name, provider+"_")
	if field, ok := synonyms[name]; ok {
		name = field
	}
	if name == snakeCase(kind.Singular())+"_id" {
		return "id"
	}
	return name
}

var (
	humps   = regexp.MustCompile(`([a-z0-9])([A-Z])`)
	nonWord = regexp.MustCompile(`[^\pL\pN]+`)
)

// snakeCase writes "Customer ID" and "customerId" as customer_id.
func snakeCase(name string) string {
	words := nonWord.ReplaceAllString(humps.ReplaceAllString(name, "${1}_${2}"), "_")
	return strings.Trim(strings.ToLower(words), "_")
}

func (h *header) has(field string) bool {
	_, ok := h.places[field]
	return ok
}

// cell returns a row's text for a field, or "" if it states none.
func (h *header) cell(r row, field string) string {
	if i, ok := h.places[field]; ok {
		return stated(r.cells[i])
	}
	return ""
}

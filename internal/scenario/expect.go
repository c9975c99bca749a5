package scenario

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/paystate/paystate/domain/money"
)

// Expectation is a query and a part of its answer.
type Expectation struct {
	// Get is the path, with {source} for the source's name.
	Get string `json:"get"`
	// Code is the HTTP status, 200 if left out.
	Code   int                        `json:"code"`
	Fields map[string]json.RawMessage `json:"fields"`
	// Flags says of each flag it names whether it is raised.
	Flags map[string]bool `json:"flags"`
}

// Path returns the query for a source.
func (e Expectation) Path(source string) string { return strings.ReplaceAll(e.Get, "{source}", source) }

// Check returns every way in which an answer falls short.
func (e Expectation) Check(code int, body []byte) error {
	if want := cmp.Or(e.Code, http.StatusOK); code != want {
		return fmt.Errorf("HTTP %d, want %d: %s", code, want, body)
	}
	var fields map[string]json.RawMessage
	var resource struct{ Flags []string }
	faults := []error{json.Unmarshal(body, &fields), json.Unmarshal(body, &resource)}
	for name, want := range e.Fields {
		if !same(name, fields[name], want) {
			faults = append(faults, fmt.Errorf("%s is %s, want %s", name, cmp.Or(string(fields[name]), "missing"), want))
		}
	}
	for flag, want := range e.Flags {
		if raised := slices.Contains(resource.Flags, flag); raised != want {
			faults = append(faults, fmt.Errorf("flag %s is %v, want %v", flag, raised, want))
		}
	}
	return errors.Join(faults...)
}

// same compares amounts by value and times by instant. Both must be strings.
func same(field string, got, want json.RawMessage) bool {
	var a, b any
	return json.Unmarshal(got, &a) == nil && json.Unmarshal(want, &b) == nil && reflect.DeepEqual(normal(field, a), normal(field, b))
}

func normal(field string, value any) any {
	text, _ := value.(string)
	if amount, err := money.Parse(text); err == nil && (strings.HasSuffix(field, "amount") || strings.HasSuffix(field, "rate")) {
		return amount
	}
	if at, err := time.Parse(time.RFC3339, text); err == nil {
		return at.UTC()
	}
	return value
}

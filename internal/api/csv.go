package api

import (
	"encoding/csv"
	"errors"
	"io"
	"reflect"
	"regexp"
	"strings"
	"unicode"

	json "github.com/goccy/go-json"
)

// columnsOf returns the names that a struct's fields have in JSON.
func columnsOf[T any]() (columns []string) {
	for _, f := range reflect.VisibleFields(reflect.TypeFor[T]()) {
		if name, _, _ := strings.Cut(f.Tag.Get("json"), ","); name != "" {
			columns = append(columns, name)
		}
	}
	return columns
}

// writeCSV writes a run of JSON objects as a table. Null is an empty cell, and
// a list or an object stays JSON.
func writeCSV(w io.Writer, columns []string, objects io.Reader) error {
	out, in := csv.NewWriter(w), json.NewDecoder(objects)
	object, cells := map[string]json.RawMessage{}, make([]string, len(columns))
	err := out.Write(columns)
	for err == nil {
		clear(object)
		if err = in.Decode(&object); errors.Is(err, io.EOF) {
			out.Flush()
			return out.Error()
		}
		for i := 0; i < len(columns) && err == nil; i++ {
			cells[i], err = cell(object[columns[i]])
		}
		if err == nil {
			err = out.Write(cells)
		}
	}
	return err
}

func cell(value json.RawMessage) (text string, err error) {
	switch {
	case len(value) == 0 || string(value) == "null":
	case value[0] == '"':
		err = json.Unmarshal(value, &text)
	default:
		text = string(value)
	}
	return inert(text), err
}

var negativeNumber = regexp.MustCompile(`^-\d+(\.\d+)?$`)

// inert returns text that no spreadsheet takes for a formula, by putting an
// apostrophe before each sign that could start one. That includes a sign after
// a semicolon, a tab or a line break, where some locales start a new cell.
func inert(text string) string {
	if strings.HasPrefix(text, "-") && negativeNumber.MatchString(text) {
		return text
	}
	var guarded []byte
	copied, atStart := 0, true
	for i, r := range text {
		if atStart && strings.ContainsRune("=+-@＝＋－＠", r) || i == 0 && (r == '\t' || r == '\r') {
			guarded, copied = append(append(guarded, text[copied:i]...), '\''), i
		}
		atStart = strings.ContainsRune(";\t\r\n", r) || atStart && (r == '"' || unicode.IsSpace(r) || !unicode.IsPrint(r))
	}
	if guarded == nil {
		return text
	}
	return string(guarded) + text[copied:]
}

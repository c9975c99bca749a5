package api

import (
	"bufio"
	"cmp"
	"encoding/csv"
	"io"
	"math"
	"regexp"
	"strings"
	"unicode"

	"github.com/valyala/fastjson"
)

// writeCSV writes JSON Lines of objects as a table. Null is an empty cell, and
// a list or an object stays JSON.
func writeCSV(w io.Writer, columns []string, objects io.Reader) error {
	out, lines := csv.NewWriter(w), bufio.NewScanner(objects)
	lines.Buffer(make([]byte, 64<<10), math.MaxInt)
	var parser fastjson.Parser
	cells := make([]string, len(columns))
	err := out.Write(columns)
	for err == nil && lines.Scan() {
		var object *fastjson.Value
		if object, err = parser.ParseBytes(lines.Bytes()); err == nil {
			for i, column := range columns {
				cells[i] = inert(cell(object.Get(column)))
			}
			err = out.Write(cells)
		}
	}
	out.Flush()
	return cmp.Or(err, lines.Err(), out.Error())
}

func cell(value *fastjson.Value) string {
	switch {
	case value == nil || value.Type() == fastjson.TypeNull:
		return ""
	case value.Type() == fastjson.TypeString:
		return string(value.GetStringBytes())
	}
	return value.String()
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
		atStart = r == ';' || r == '\t' || r == '\r' || r == '\n' || atStart && (r == '"' || unicode.IsSpace(r) || !unicode.IsPrint(r))
	}
	if guarded == nil {
		return text
	}
	return string(guarded) + text[copied:]
}

package term

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"github.com/paystate/paystate/domain/fact"
)

// Unknown is how null is shown.
const Unknown = "-"

// Text shows a value on one line: null as [Unknown], a time to the second in
// UTC, JSON without its punctuation, and all of it [Safe].
func Text(value any) string {
	if err, ok := value.(error); ok {
		return Safe(err.Error())
	}
	v := reflect.Indirect(reflect.ValueOf(value))
	if !v.IsValid() {
		return Unknown
	}
	switch value := v.Interface().(type) {
	case json.RawMessage:
		return jsonText(value)
	case fact.Time:
		return Text(value.Std())
	case time.Time:
		return value.UTC().Format(time.RFC3339)
	}
	switch v.Kind() {
	case reflect.Slice:
		items := make([]string, v.Len())
		for i := range items {
			items[i] = Text(v.Index(i).Interface())
		}
		return cmp.Or(strings.Join(items, ", "), Unknown)
	case reflect.Int, reflect.Int64:
		return humanize.Comma(v.Int())
	}
	return Safe(fmt.Sprint(v.Interface()))
}

func jsonText(raw json.RawMessage) string {
	var (
		text   string
		items  []json.RawMessage
		fields map[string]json.RawMessage
	)
	switch {
	case len(raw) == 0 || string(raw) == "null":
		return Unknown
	case json.Unmarshal(raw, &text) == nil:
		return Safe(text)
	case json.Unmarshal(raw, &items) == nil:
		return Text(items)
	case json.Unmarshal(raw, &fields) == nil:
		var pairs []string
		for _, name := range slices.Sorted(maps.Keys(fields)) {
			pairs = append(pairs, name+"="+jsonText(fields[name]))
		}
		return Text(pairs)
	}
	return Safe(string(raw))
}

// Count writes "1 event" or "1,200 events".
func Count[N int | int64 | uint64](n N, singular string) string {
	return humanize.Comma(int64(n)) + " " + english.PluralWord(int(n), singular, "")
}

var plainWord = regexp.MustCompile(`^[\w@%+=:,./-]+$`)

// Command writes a command line that can be pasted into a shell, whatever its words hold.
func Command(words ...string) string {
	quoted := make([]string, len(words))
	for i, word := range words {
		if quoted[i] = word; !plainWord.MatchString(word) {
			quoted[i] = "'" + strings.ReplaceAll(Safe(word), "'", `'\''`) + "'"
		}
	}
	return strings.Join(quoted, " ")
}

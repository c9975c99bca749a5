package provider

import (
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/valyala/fastjson"

	"github.com/paystate/paystate/domain/fact"
	"github.com/paystate/paystate/domain/money"
)

// text returns a string's content or a number's digits, copied out of the parser.
func (v Value) text() (string, bool) {
	switch {
	case v.is(fastjson.TypeString):
		return validText(v.json.GetStringBytes()), true
	case v.is(fastjson.TypeNumber):
		return v.json.String(), true
	}
	return "", false
}

// validText replaces what is not UTF-8, which nothing downstream could show or look up.
func validText(text []byte) string {
	if utf8.Valid(text) {
		return string(text)
	}
	return strings.ToValidUTF8(string(text), "\uFFFD")
}

// scalar reads a string or a number through parse.
func scalar[T any](v Value, want string, parse func(string) (T, bool)) *T {
	if !v.Exists() {
		return nil
	}
	if v.blank() {
		return new(T)
	}
	if text, ok := v.text(); ok {
		if parsed, ok := parse(text); ok {
			return &parsed
		}
	}
	v.Refuse(want)
	return nil
}

// Text returns a string, or a number exactly as it was written. It is empty
// for a field that is absent or null.
func (v Value) Text() string {
	text, ok := v.text()
	if !ok && v.Stated() {
		v.Refuse("text")
	}
	return text
}

// Str is [Value.Text] for an optional field of a fact.
func (v Value) Str() *string {
	return scalar(v, "text", func(text string) (string, bool) { return text, true })
}

// Ref reads a link to another object: its id, or the object with its id.
func (v Value) Ref() *string {
	if v.IsObject() {
		v = v.Get("id")
	}
	return v.Str()
}

// Currency reads a currency's code, in upper case.
func (v Value) Currency() *string {
	return scalar(v, "text", func(text string) (string, bool) { return strings.ToUpper(text), true })
}

// Bool reads true or false, or either as a string.
func (v Value) Bool() *bool {
	if v.is(fastjson.TypeTrue) || v.is(fastjson.TypeFalse) {
		return new(v.json.GetBool())
	}
	return scalar(v, "true or false", func(text string) (bool, bool) {
		b, err := strconv.ParseBool(text)
		return b, err == nil
	})
}

// Int reads a count, written as a number or a string.
func (v Value) Int() *int {
	return scalar(v, "a whole number from 0 to 2147483647", func(text string) (int, bool) {
		n, err := strconv.ParseUint(text, 10, 31)
		return int(n), err == nil
	})
}

// Amount reads a decimal in major units, written as a number or a string.
func (v Value) Amount() *money.Amount {
	return scalar(v, "a decimal amount of zero or more, such as 30.00", unsigned)
}

// Magnitude is [Value.Amount] for money going back, which may have either sign.
func (v Value) Magnitude() *money.Amount {
	return scalar(v, "a decimal amount, such as 30.00", func(text string) (money.Amount, bool) {
		return unsigned(strings.TrimPrefix(text, "-"))
	})
}

func unsigned(text string) (money.Amount, bool) {
	amount, err := money.Parse(text)
	return amount, err == nil && !strings.HasPrefix(text, "-")
}

// Minor reads a whole number of minor units, of a currency with that many places.
func (v Value) Minor(places uint8) *money.Amount {
	return scalar(v, "a whole number of minor units", func(text string) (money.Amount, bool) {
		units, err := strconv.ParseInt(text, 10, 64)
		return money.FromMinor(units, places), err == nil
	})
}

// Time reads an RFC 3339 time. One no later than 1970 is a provider's way to say null.
func (v Value) Time() *fact.Time {
	return scalar(v, "a time such as 2026-03-01T12:00:00Z", func(text string) (fact.Time, bool) {
		t, err := time.Parse(time.RFC3339, text)
		return min(max(fact.TimeOf(t), 0), fact.EndOfTime), err == nil
	})
}

// Seconds reads a time in Unix seconds.
func (v Value) Seconds() *fact.Time { return v.unix("a time in Unix seconds", 1000) }

// Millis reads a time in Unix milliseconds.
func (v Value) Millis() *fact.Time { return v.unix("a time in Unix milliseconds", 1) }

func (v Value) unix(want string, unit fact.Time) *fact.Time {
	return scalar(v, want, func(text string) (fact.Time, bool) {
		n, err := strconv.ParseUint(text, 10, 63)
		return fact.Time(n) * unit, err == nil && fact.Time(n) <= fact.EndOfTime/unit
	})
}

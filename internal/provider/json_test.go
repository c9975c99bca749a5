package provider_test

import (
	"bytes"
	"encoding/json"
	"reflect"
	"testing"
	"unicode/utf8"

	"github.com/paystate/paystate/internal/provider"
)

func TestReaders(t *testing.T) {
	const fault = "a fault"
	readers := map[string]func(provider.Value) any{
		"Str":       func(v provider.Value) any { return v.Str() },
		"Ref":       func(v provider.Value) any { return v.Ref() },
		"Bool":      func(v provider.Value) any { return v.Bool() },
		"Int":       func(v provider.Value) any { return v.Int() },
		"NotNull":   func(v provider.Value) any { return v.NotNull().Int() },
		"Lenient":   func(v provider.Value) any { return v.Lenient().Int() },
		"Either":    func(v provider.Value) any { return v.Either("a", "b").Str() },
		"Amount":    func(v provider.Value) any { return v.Amount() },
		"Magnitude": func(v provider.Value) any { return v.Magnitude() },
		"Minor":     func(v provider.Value) any { return v.Minor(2) },
		"Time":      func(v provider.Value) any { return v.Time() },
		"Seconds":   func(v provider.Value) any { return v.Seconds() },
	}
	for _, tt := range []struct{ reader, value, want string }{
		{"Str", `18446744073709551617`, `"18446744073709551617"`},
		{"Str", `null`, `""`},
		{"Str", "\"a\xffb\"", `"a�b"`},
		{"Str", `{}`, fault},
		{"Ref", `{"id":"a"}`, `"a"`},
		{"Bool", `"true"`, `true`},
		{"Bool", `"maybe"`, fault},
		{"Int", `"12"`, `12`},
		{"Int", `1.5`, fault},
		{"Int", `-1`, fault},
		{"Int", `2147483648`, fault},
		{"NotNull", `""`, `null`},
		{"Lenient", `[]`, `null`},
		{"Either", `{"a":null,"b":"x"}`, `"x"`},
		{"Either", `{"a":null}`, `""`},
		{"Either", `{}`, `null`},
		{"Amount", `9007199254740993.10`, `"9007199254740993.1"`},
		{"Amount", `"-1"`, fault},
		{"Amount", `NaN`, fault},
		{"Amount", `1e400`, fault},
		{"Magnitude", `"-1.50"`, `"1.5"`},
		{"Magnitude", `"--1"`, fault},
		{"Minor", `"1999"`, `"19.99"`},
		{"Minor", `19.99`, fault},
		{"Time", `"2026-03-01T08:00:00.123456+08:00"`, `"2026-03-01T00:00:00.123Z"`},
		{"Time", `"0001-01-01T00:00:00Z"`, `"1970-01-01T00:00:00Z"`},
		{"Time", `"2026-03-01"`, fault},
		{"Seconds", `1772323200`, `"2026-03-01T00:00:00Z"`},
		{"Seconds", `9223372036854775807`, fault},
	} {
		var got []byte
		if err := provider.Read([]byte(`{"v":`+tt.value+`}`), func(body provider.Value) {
			got, _ = json.Marshal(readers[tt.reader](body.Get("v")))
		}); err != nil {
			got = []byte(fault)
		}
		if string(got) != tt.want {
			t.Errorf("%s(%s) = %s, want %s", tt.reader, tt.value, got, tt.want)
		}
	}
}

func TestTextOutlivesItsParser(t *testing.T) {
	id, eventType := provider.Envelope([]byte(`{"id":12345,"type":"first"}`), "id", "type")
	provider.Envelope([]byte(`{"id":67890,"type":"other"}`), "id", "type")
	if id != "12345" || eventType != "first" {
		t.Errorf("envelope = %q, %q", id, eventType)
	}
}

// FuzzJSON checks the writer against the standard library's reader.
func FuzzJSON(f *testing.F) {
	f.Add([]byte(`{"a\u0001":["\"\\\n\u007f é",1.50,1e9,true,null,{},[]], "b":{"c":"\ud83d\ude00"}}`))
	decode := func(text []byte) (v any, err error) {
		decoder := json.NewDecoder(bytes.NewReader(text))
		decoder.UseNumber()
		err = decoder.Decode(&v)
		return v, err
	}
	f.Fuzz(func(t *testing.T, body []byte) {
		var written []byte
		err := provider.Read(body, func(v provider.Value) { written = v.JSON() })
		if err != nil || !json.Valid(body) || !utf8.Valid(body) {
			return
		}
		got, err := decode(written)
		want, _ := decode(body)
		// The two readers spell half a surrogate pair differently.
		halves := bytes.Contains(bytes.ToLower(written), []byte(`\\ud`)) || bytes.ContainsRune(written, utf8.RuneError)
		if err != nil || !halves && !reflect.DeepEqual(got, want) {
			t.Errorf("%s is written as %s (%v)", body, written, err)
		}
	})
}

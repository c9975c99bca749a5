package provider

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"iter"

	"github.com/valyala/fastjson"
)

// ErrNotJSON means that a body cannot be read at all. The parser's own errors
// quote the body, so they go no further.
var ErrNotJSON = fmt.Errorf("the body is not a JSON object, or is nested over %d levels deep", fastjson.MaxDepth)

// vettedAbove is the size from which a body is checked before it is parsed. At
// a syntax error, the parser copies the rest of the body once for each level.
const vettedAbove = 32 << 10

var parsers fastjson.ParserPool

// Value is a part of a JSON body, or the absence of one. It is valid only
// during the [Read] that gave it, but what its methods return may be kept.
//
// The methods that return a pointer follow the rule of facts: nil for a field
// that is absent, and a pointer to the zero value for null. A field of the
// wrong shape reads as absent, and makes Read fail.
type Value struct {
	json *fastjson.Value
	key  string
	// fault holds the body's first fault. It is nil where faults do not count.
	fault *error
}

// Read parses body, which must be a JSON object, and calls read with it. It
// returns [ErrNotJSON], or the first field that was not what read took it for.
// The error names the field and never quotes a value.
func Read(body []byte, read func(Value)) (fault error) {
	body = bytes.TrimPrefix(body, []byte("\xef\xbb\xbf"))
	if len(body) > vettedAbove && !json.Valid(body) {
		return ErrNotJSON
	}
	parser := parsers.Get()
	defer parsers.Put(parser)
	root, err := parser.ParseBytes(body)
	if err != nil || root.Type() != fastjson.TypeObject {
		return ErrNotJSON
	}
	read(Value{json: root, fault: &fault})
	return fault
}

// Envelope returns the text of two top-level fields, or empty strings.
func Envelope(body []byte, idKey, typeKey string) (id, eventType string) {
	_ = Read(body, func(v Value) { // ingest keeps an unreadable body too
		v = v.Lenient()
		id, eventType = v.Get(idKey).Text(), v.Get(typeKey).Text()
	})
	return id, eventType
}

// Get follows a path of keys. Below anything but an object, all is absent.
func (v Value) Get(path ...string) Value {
	for _, key := range path {
		if v.key = key; v.IsObject() {
			v.json = v.json.GetObject().Get(key)
		} else {
			v.json = nil
		}
	}
	return v
}

// Either returns the first of the object's fields that has a value: see [Value.Or].
func (v Value) Either(keys ...string) (found Value) {
	for _, key := range keys {
		if found = found.Or(v.Get(key)); found.Stated() {
			break
		}
	}
	return found
}

// Or returns v if it has a value, else other, unless only v is there at all.
func (v Value) Or(other Value) Value {
	if v.Stated() || !other.Exists() {
		return v
	}
	return other
}

// Lenient returns v for a field whose shape is a guess: in it and below it, a
// wrong shape reads as absent and is no fault.
func (v Value) Lenient() Value {
	v.fault = nil
	return v
}

// NotNull returns v for a field that cannot be cleared: a null, or an empty
// string, reads as absent.
func (v Value) NotNull() Value {
	if v.blank() {
		v.json = nil
	}
	return v
}

// Exists reports whether the field is there, even as null.
func (v Value) Exists() bool { return v.json != nil }

// Stated reports whether the field is there and is not null.
func (v Value) Stated() bool { return v.Exists() && !v.is(fastjson.TypeNull) }

// IsObject reports whether v is an object.
func (v Value) IsObject() bool { return v.is(fastjson.TypeObject) }

// IsArray reports whether v is an array.
func (v Value) IsArray() bool { return v.is(fastjson.TypeArray) }

func (v Value) is(t fastjson.Type) bool { return v.json != nil && v.json.Type() == t }

// blank reports whether v is null, or the empty string that some providers send for it.
func (v Value) blank() bool {
	return v.is(fastjson.TypeNull) || v.is(fastjson.TypeString) && len(v.json.GetStringBytes()) == 0
}

// Items returns the items of an array.
func (v Value) Items() []Value {
	if v.Stated() && !v.IsArray() {
		v.Refuse("a list")
	}
	items := make([]Value, len(v.json.GetArray()))
	for i, item := range v.json.GetArray() {
		items[i] = Value{item, v.key, v.fault}
	}
	return items
}

// Fields returns the keys and values of an object, in the body's order. A
// body's own keys may be personal, so faults below name v instead.
func (v Value) Fields() iter.Seq2[string, Value] {
	return func(yield func(string, Value) bool) {
		more := true
		v.json.GetObject().Visit(func(key []byte, field *fastjson.Value) {
			more = more && yield(validText(key), Value{field, v.key, v.fault})
		})
	}
}

// Refuse records that the field is not what it should be, such as "a list".
func (v Value) Refuse(want string) {
	if v.fault != nil && *v.fault == nil {
		*v.fault = errors.New("the field " + v.key + " is not " + want)
	}
}

// JSON returns v as compact JSON, with every number as it was written.
func (v Value) JSON() []byte { return v.appendJSON(nil, func(Value, string) bool { return false }) }

// appendJSON leaves out, at any depth, the fields that omit names. The parser's
// own writer is of no use here: it escapes strings for Go, not for JSON.
func (v Value) appendJSON(out []byte, omit func(object Value, key string) bool) []byte {
	comma := func() {
		if last := out[len(out)-1]; last != '{' && last != '[' {
			out = append(out, ',')
		}
	}
	switch {
	case !v.Exists():
		return append(out, "null"...)
	case v.IsObject():
		out = append(out, '{')
		for key, field := range v.Fields() {
			if !omit(v, key) {
				comma()
				out = field.appendJSON(append(appendString(out, key), ':'), omit)
			}
		}
		return append(out, '}')
	case v.IsArray():
		out = append(out, '[')
		for _, item := range v.Items() {
			comma()
			out = item.appendJSON(out, omit)
		}
		return append(out, ']')
	case v.is(fastjson.TypeString):
		return appendString(out, v.Text())
	}
	return v.json.MarshalTo(out)
}

func appendString(out []byte, text string) []byte {
	out = append(out, '"')
	for _, c := range []byte(text) {
		switch {
		case c == '"' || c == '\\':
			out = append(out, '\\', c)
		case c < ' ':
			out = fmt.Appendf(out, `\u%04x`, c)
		default:
			out = append(out, c)
		}
	}
	return append(out, '"')
}

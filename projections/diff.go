package projections

import (
	"bytes"

	json "github.com/goccy/go-json"

	"github.com/paystate/paystate/domain/fact"
	"github.com/paystate/paystate/domain/resource"
)

// Difference says how two states of one resource differ.
type Difference struct {
	fact.Key
	Added   bool          `json:"added,omitempty"`
	Removed bool          `json:"removed,omitempty"`
	Fields  []FieldChange `json:"fields"`
}

// FieldChange is one field before and after, as JSON.
type FieldChange struct {
	Field string          `json:"field"`
	From  json.RawMessage `json:"from"`
	To    json.RawMessage `json:"to"`
}

// differenceOf compares the JSON of two states, either of which may be nil.
func differenceOf(key fact.Key, before, after []byte) Difference {
	d := Difference{Key: key, Added: before == nil, Removed: after == nil, Fields: []FieldChange{}}
	var from, to map[string]json.RawMessage
	// What cannot be read has no fields, which is how it should be shown.
	_, _ = json.Unmarshal(before, &from), json.Unmarshal(after, &to)
	for _, field := range resource.Fields(key.Kind) {
		change := FieldChange{field, valueOf(from, field), valueOf(to, field)}
		if field != "source" && field != "provider" && field != "id" && !bytes.Equal(change.From, change.To) {
			d.Fields = append(d.Fields, change)
		}
	}
	return d
}

func valueOf(fields map[string]json.RawMessage, name string) json.RawMessage {
	switch value, ok := fields[name]; {
	case ok:
		return value
	case name == "flags":
		return json.RawMessage("[]")
	}
	return json.RawMessage("null")
}

// substantial returns d without the fields that every new fact changes.
func (d Difference) substantial() Difference {
	fields := []FieldChange{}
	for _, f := range d.Fields {
		if f.Field != "version" && f.Field != "updated_at" {
			fields = append(fields, f)
		}
	}
	d.Fields = fields
	return d
}

// marshal returns the JSON of a view, or nil for none.
func marshal(v fact.View) []byte {
	if v == nil {
		return nil
	}
	doc, _ := json.Marshal(v) // views hold nothing that JSON cannot encode
	return doc
}

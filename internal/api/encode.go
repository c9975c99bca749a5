package api

import (
	"encoding/json"
	"io"

	"github.com/danielgtaylor/huma/v2"

	"github.com/paystate/paystate/changes"
	"github.com/paystate/paystate/internal/wire"
)

// encode writes v as JSON. It copies the stored JSON of the hot answers, which
// an encoder would read through again.
func encode(w io.Writer, v any) error {
	var b []byte
	switch v := v.(type) {
	case json.RawMessage:
		b = v
	case wire.Page[json.RawMessage]:
		b = appendItems(v.Items, func(doc json.RawMessage, b []byte) []byte { return append(b, doc...) })
		b = append(appendField(b, "next_cursor", v.NextCursor), '}')
	case wire.ChangePage:
		b = appendItems(v.Items, changes.Change.AppendJSON)
		b = append(appendField(appendField(b, "next_cursor", v.NextCursor), "more", v.More), '}')
	default:
		return huma.DefaultJSONFormat.Marshal(w, v)
	}
	_, err := w.Write(append(b, '\n'))
	return err
}

// appendItems opens an object, with the items as its first field.
func appendItems[T any](items []T, appendJSON func(T, []byte) []byte) []byte {
	const usualItemBytes = 768
	b := append(make([]byte, 0, usualItemBytes*(len(items)+1)), `{"items":[`...)
	for i, item := range items {
		if i > 0 {
			b = append(b, ',')
		}
		b = appendJSON(item, b)
	}
	return append(b, ']')
}

func appendField[T string | *string | bool](b []byte, name string, value T) []byte {
	text, _ := json.Marshal(value) // these types always encode
	return append(append(b, `,"`+name+`":`...), text...)
}

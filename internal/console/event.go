package console

import (
	"bytes"
	"encoding/json"
	"net/http"

	"github.com/paystate/paystate/internal/wire"
)

// maxIndentBytes bounds the spaces added to a body. They grow with the product
// of its length and its depth.
const maxIndentBytes = 1 << 20

type eventView struct {
	wire.Event
	Text string
}

func (c *console) event(r *http.Request) (page, error) {
	e, err := c.findEvent(r)
	return page{Template: "event", Title: "Event " + clip(e.EventID), View: eventView{e, bodyText(e.Body)}}, err
}

func (c *console) findEvent(r *http.Request) (wire.Event, error) {
	ref := refOf(r)
	seq, err := number(r, "seq")
	if err != nil {
		return wire.Event{}, err
	}
	if seq != 0 {
		// An erasure moves an event to another record, where its id still finds it.
		if e, err := c.Record(r.Context(), wire.RecordQuery{Seq: seq}); err == nil && e.Source == ref.Source || err != nil && !notFound(err) {
			return e, err
		}
	}
	return c.Event(r.Context(), ref)
}

// bodyText indents JSON, and unquotes a body that was none.
func bodyText(body json.RawMessage) string {
	var text string
	if json.Unmarshal(body, &text) == nil {
		return text
	}
	var indented bytes.Buffer
	if indentBytes(body) > maxIndentBytes || json.Indent(&indented, body, "", "  ") != nil {
		return string(body)
	}
	return indented.String()
}

// indentBytes is no less than the spaces that indenting would put before lines.
func indentBytes(body []byte) (total int) {
	tokens, depth := json.NewDecoder(bytes.NewReader(body)), 0
	tokens.UseNumber()
	for token, err := tokens.Token(); err == nil; token, err = tokens.Token() {
		switch token {
		case json.Delim('{'), json.Delim('['):
			depth++
		case json.Delim('}'), json.Delim(']'):
			depth--
		}
		total += 2 * depth
	}
	return total
}

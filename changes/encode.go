package changes

import (
	"encoding/json"
	"strconv"
)

// AppendJSON appends c as JSON to b. Unlike [json.Marshal] it copies State
// without reading it, so State must be valid JSON or empty.
func (c Change) AppendJSON(b []byte) []byte {
	b = appendString(append(b, `{"id":`...), c.ID)
	b = appendString(append(b, `,"kind":`...), string(c.Kind))
	b = appendString(append(b, `,"source":`...), c.Source)
	b = appendString(append(b, `,"resource_id":`...), c.ResourceID)
	b = append(b, `,"previous_status":`...)
	if c.PreviousStatus == nil {
		b = append(b, "null"...)
	} else {
		b = appendString(b, *c.PreviousStatus)
	}
	b = append(b, `,"state":`...)
	if c.Removed() {
		b = append(b, "null"...)
	} else {
		b = append(b, c.State...)
	}
	b = appendString(append(b, `,"cause":`...), string(c.Cause))
	b = strconv.AppendUint(append(b, `,"position":{"seq":`...), c.Position.Seq, 10)
	b = strconv.AppendInt(append(b, `,"index":`...), int64(c.Position.Index), 10)
	b = append(b, '}')
	if c.More {
		b = append(b, `,"more":true`...)
	}
	b = appendString(append(b, `,"model":`...), c.Model)
	return append(b, '}')
}

// envelopeBytes is room for everything in a typical change but its state.
const envelopeBytes = 288

// Announcement returns c encoded for the feed.
func (c Change) Announcement() Announcement {
	return Announcement{
		Position: c.Position,
		Kind:     c.Kind,
		Source:   c.Source,
		JSON:     c.AppendJSON(make([]byte, 0, envelopeBytes+len(c.State))),
	}
}

func appendString(b []byte, s string) []byte {
	for i := range len(s) {
		if c := s[i]; c < ' ' || c > '~' || c == '"' || c == '\\' {
			quoted, _ := json.Marshal(s) // every string can be encoded
			return append(b, quoted...)
		}
	}
	return append(append(append(b, '"'), s...), '"')
}

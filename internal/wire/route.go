// Package wire describes the HTTP API: its routes, and what each takes and
// returns. The server and its client both build on these, so they cannot drift.
//
// A route's input is a struct whose fields are tagged `path` or `query`, with
// an optional Body that is sent as JSON. A zero field is left out of a request.
package wire

import (
	"fmt"
	"net/url"
	"reflect"
	"strings"
)

// Endpoint is where a call goes, and who may make it.
type Endpoint struct {
	// ID is the operation's name in the OpenAPI document.
	ID           string
	Method, Path string
	// Admin is set when the read token is not enough.
	Admin   bool
	Summary string
}

// Route is a call that takes In and answers with one JSON document, Out.
type Route[In, Out any] struct{ Endpoint }

// Job is a long call that takes In and answers with JSON Lines of
// [Line][Item, Result]. What is wrong with In is a [Problem] with a 4xx, as ever.
type Job[In, Item, Result any] struct{ Endpoint }

// Download is a call that takes In and answers with a file. If it fails midway,
// the connection is cut, so reading the body ends with an error.
type Download[In any] struct{ Endpoint }

// None is the input of a call that takes nothing, or the item of a job that has none.
type None struct{}

// Line is one line of a job's answer, with one field set. The last has Result
// or Error: an answer that ends otherwise was cut off.
type Line[Item, Result any] struct {
	Progress *Progress `json:"progress,omitempty"`
	Item     *Item     `json:"item,omitempty"`
	Result   *Result   `json:"result,omitempty"`
	Error    *Problem  `json:"error,omitempty"`
}

// Progress says how far a job has got.
type Progress struct {
	Phase string `json:"phase"`
	Done  uint64 `json:"done"`
	Total uint64 `json:"total" doc:"Zero when unknown."`
}

// Problem is an error as RFC 9457 has it.
type Problem struct {
	Title  string `json:"title"`
	Status int    `json:"status"`
	Detail string `json:"detail" doc:"The cause, and what to do."`
}

func (p *Problem) Error() string { return p.Detail }

// GetStatus returns the HTTP status.
func (p *Problem) GetStatus() int { return p.Status }

// ContentType returns the media type of a problem document.
func (*Problem) ContentType(string) string { return "application/problem+json" }

// CursorHeader carries, on an export, the cursor from which the feed follows on.
const CursorHeader = "Paystate-Cursor"

// The formats of files.
const (
	CSV       = "csv"
	JSON      = "json"
	JSONLines = "jsonl"
)

// Target returns the escaped path and query of a call with that input, and its
// Body field, or nil if it has none.
func (e Endpoint) Target(in any) (target string, body any) {
	target, query := e.Path, url.Values{}
	v := reflect.ValueOf(in)
	for _, f := range reflect.VisibleFields(v.Type()) {
		value := v.FieldByIndex(f.Index)
		path, name := f.Tag.Get("path"), f.Tag.Get("query")
		switch {
		case f.Name == "Body":
			body = value.Interface()
		case path != "":
			target = strings.Replace(target, "{"+path+"}", Segment(fmt.Sprint(value)), 1)
		case name == "" || value.IsZero():
		case value.Kind() == reflect.Slice:
			if list := value.Interface().([]string); len(list) > 0 {
				query.Set(name, strings.Join(list, ","))
			}
		default:
			query.Set(name, fmt.Sprint(value))
		}
	}
	if len(query) > 0 {
		target += "?" + query.Encode()
	}
	return target, body
}

// Segment escapes an id so that it stays one segment of a path.
func Segment(id string) string {
	if id == "." || id == ".." {
		return strings.Repeat("%2E", len(id))
	}
	return url.PathEscape(id)
}

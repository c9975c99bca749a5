package wire

import (
	"encoding/json"
	"net/http"

	"github.com/paystate/paystate/changes"
	"github.com/paystate/paystate/domain/access"
	"github.com/paystate/paystate/domain/fact"
	"github.com/paystate/paystate/domain/report"
	"github.com/paystate/paystate/eventlog"
	"github.com/paystate/paystate/projections"
)

func query(id, path, summary string) Endpoint {
	return Endpoint{ID: id, Method: http.MethodGet, Path: path, Summary: summary}
}

// List lists the resources of a kind.
func List(kind fact.Kind) Route[ListQuery, Page[json.RawMessage]] {
	return Route[ListQuery, Page[json.RawMessage]]{query("list-"+string(kind), "/v1/"+string(kind), "List "+string(kind))}
}

// Get returns one resource.
func Get(kind fact.Kind) Route[GetQuery, json.RawMessage] {
	return Route[GetQuery, json.RawMessage]{query("get-"+kind.Singular(), "/v1/"+string(kind)+"/{source}/{id}", "Get one "+kind.Singular())}
}

// History returns a resource's facts in fold order.
func History(kind fact.Kind) Route[Ref, Items[projections.HistoryItem]] {
	return Route[Ref, Items[projections.HistoryItem]]{query("get-"+kind.Singular()+"-history",
		"/v1/"+string(kind)+"/{source}/{id}/history", "List the facts of one "+kind.Singular()+", in fold order")}
}

// Export returns every resource of a kind that the filter picks, with [CursorHeader].
func Export(kind fact.Kind) Download[ExportQuery] {
	return Download[ExportQuery]{query("export-"+string(kind), "/v1/export/"+string(kind), "Export "+string(kind))}
}

// The other calls that the read token may make.
var (
	Access      = Route[AccessQuery, access.Answer]{query("get-access", "/v1/access", "Say whether someone has access, until when and why")}
	Paid        = Route[PaidQuery, access.Settlement]{query("get-paid", "/v1/paid", "Say whether an order is paid")}
	Attention   = Route[AttentionQuery, Page[projections.Item]]{query("list-attention", "/v1/attention", "List what needs attention, most urgent first")}
	Search      = Route[SearchQuery, Found]{query("search", "/v1/search", "Find an id, event id, reference, user id or email")}
	GetCustomer = Route[Ref, Overview]{query("get-customer-overview", "/v1/customers/{source}/{id}/overview", "Gather a customer's access, subscriptions, payments and methods")}
	GetEvent    = Route[Ref, Event]{query("get-event", "/v1/events/{source}/{id}", "Get an event, and what became of it")}
	GetRecord   = Route[RecordQuery, Event]{query("get-record", "/v1/log/{seq}", "Get the event at a sequence of the log, once it is projected")}
	Changes     = Route[ChangesQuery, ChangePage]{query("list-changes", "/v1/changes", "Read the change feed")}
	GetStatus   = Route[None, Status]{query("get-status", "/v1/status", "Say how the installation is doing")}
	Report      = Route[ReportQuery, report.Report]{query("get-report", "/v1/report", "Sum money and count subscriptions by period")}
	ReportTable = Download[ReportTableQuery]{query("get-report-table", "/v1/report/table", "Get a report as CSV")}
	ReportLines = Download[ReportLinesQuery]{query("get-report-lines", "/v1/report/lines", "Export the money lines that a report sums")}
)

// Items is a whole list.
type Items[T any] struct {
	Items []T `json:"items"`
}

// Page is a part of a list.
type Page[T any] struct {
	Items      []T     `json:"items"`
	NextCursor *string `json:"next_cursor" doc:"Null on the last page."`
}

// Ref names a resource or an event.
type Ref struct {
	Source string `path:"source"`
	ID     string `path:"id" doc:"The provider's id, percent-encoded."`
}

// GetQuery asks for one resource.
type GetQuery struct {
	Ref
	At string `query:"at" doc:"RFC 3339, or a date in UTC: the resource as the facts up to then had it."`
}

// Filter picks resources.
type Filter struct {
	Source     string `query:"source"`
	Status     string `query:"status"`
	CustomerID string `query:"customer_id"`
	Reference  string `query:"reference"`
	Since      string `query:"since" doc:"RFC 3339, or a date in UTC. Inclusive, on updated_at."`
	Until      string `query:"until" doc:"RFC 3339, or a date in UTC. Exclusive, on updated_at."`
}

// Paging picks a page.
type Paging struct {
	Limit  int    `query:"limit" minimum:"1" maximum:"1000" doc:"100 when left out."`
	Cursor string `query:"cursor" doc:"The next_cursor of the page before."`
}

// ListQuery asks for a page of resources.
type ListQuery struct {
	Filter
	Paging
	Order string `query:"order" enum:"newest,oldest" doc:"By updated_at; newest first when left out."`
}

// ExportQuery asks for a file of resources.
type ExportQuery struct {
	Filter
	Format string `query:"format" enum:"csv,jsonl" doc:"csv when left out."`
}

// AccessQuery names a person by exactly one of Customer and User.
type AccessQuery struct {
	Customer string `query:"customer" doc:"A provider's customer id, or an email."`
	User     string `query:"user" doc:"The merchant's own user id, in place of customer."`
	Source   string `query:"source" doc:"Test sources count only when named."`
	Product  string `query:"product"`
	At       string `query:"at" doc:"RFC 3339, or a date in UTC; now when left out."`
}

// PaidQuery asks about an order.
type PaidQuery struct {
	Reference string `query:"reference" required:"true" doc:"The merchant's own order number."`
	Source    string `query:"source" doc:"Test sources count only when named."`
	Wait      string `query:"wait" doc:"How long to wait for paid, such as 5s; up to 1m."`
}

// Rejections is the kind of the attention item that stands for a source's
// rejected deliveries, and RejectedReason its reason. Its id is the source's name.
const (
	Rejections     fact.Kind = "deliveries"
	RejectedReason string    = "rejected"
)

// AttentionQuery asks for a page of the attention list.
type AttentionQuery struct {
	Source    string `query:"source"`
	Reason    string `query:"reason"`
	Dismissed bool   `query:"dismissed" doc:"List the dismissed items instead."`
	Paging
}

// SearchQuery asks for whatever has the text as an identifier.
type SearchQuery struct {
	Text string `query:"q" required:"true" doc:"A whole id, event id, reference, user id or email."`
}

// Found is what a search found.
type Found struct {
	Items []projections.Hit `json:"items"`
	// Events have no bodies.
	Events []Event `json:"events"`
}

// Overview gathers what is known of one customer at one source. Each list
// holds the most recently updated, and its cursor goes on in the kind's list
// with the same source and customer_id.
type Overview struct {
	Source string `json:"source"`
	ID     string `json:"id"`
	// Customer is null when only other resources name the customer.
	Customer       json.RawMessage       `json:"customer"`
	Users          []string              `json:"users" doc:"The merchant's own user ids that are linked to the customer."`
	Access         access.Answer         `json:"access"`
	Subscriptions  Page[json.RawMessage] `json:"subscriptions"`
	Payments       Page[json.RawMessage] `json:"payments"`
	Invoices       Page[json.RawMessage] `json:"invoices"`
	PaymentMethods Page[json.RawMessage] `json:"payment_methods"`
}

// RecordQuery asks for a record of the log.
type RecordQuery struct {
	Seq uint64 `path:"seq" minimum:"1" doc:"The Paystate-Seq header of ingest's 200."`
}

// Event is a record of the log, and what became of it.
type Event struct {
	Seq        uint64          `json:"seq"`
	Source     string          `json:"source"`
	Provider   string          `json:"provider"`
	EventID    string          `json:"event_id"`
	Type       string          `json:"type"`
	Origin     eventlog.Origin `json:"origin"`
	OccurredAt *fact.Time      `json:"occurred_at" doc:"The provider's time."`
	ReceivedAt fact.Time       `json:"received_at"`
	Deliveries []uint64        `json:"deliveries" doc:"The sequences of the first 50 records with this event id."`
	Outcome    fact.Verdict    `json:"outcome" enum:"applied,duplicate,ignored,unreadable,wrong_mode,future_time"`
	Detail     string          `json:"detail,omitempty" doc:"Why it was not applied."`
	Effects    []Effect        `json:"effects"`
	Body       json.RawMessage `json:"body,omitempty" doc:"The provider's JSON with its secrets hidden, or a string if it is not JSON."`
}

// Effect is what an event did to one resource.
type Effect struct {
	fact.Key
	Status  *fact.Status              `json:"status" doc:"The resource's status now."`
	Changes []projections.FieldChange `json:"changes" doc:"What the event changes at its place in the fold."`
	Note    string                    `json:"note,omitempty" doc:"Why it changed nothing, or less than it stated."`
}

// ChangesQuery asks for a page of the feed.
type ChangesQuery struct {
	After    string   `query:"after" doc:"A next_cursor, or an export's Paystate-Cursor; now for the feed's end. From the start when left out."`
	Kinds    []string `query:"kind"`
	Sources  []string `query:"source"`
	Statuses []string `query:"status" doc:"The status after the change."`
	Causes   []string `query:"cause"`
	Limit    int      `query:"limit" minimum:"1" maximum:"1000" doc:"100 when left out."`
	Wait     string   `query:"wait" doc:"How long to wait for a first match, such as 30s; up to 1m."`
}

// AfterNow is the After that skips all that the feed holds.
const AfterNow = "now"

// ChangePage is a run of the feed.
type ChangePage struct {
	Items      []changes.Change `json:"items"`
	NextCursor string           `json:"next_cursor"`
	More       bool             `json:"more" doc:"The feed goes on beyond next_cursor."`
}

// ReportQuery picks the lines of a report, and its periods.
type ReportQuery struct {
	By     string `query:"by" enum:"day,month" doc:"month when left out."`
	Zone   string `query:"tz" doc:"An IANA time zone such as Europe/Berlin; UTC when left out."`
	Source string `query:"source" doc:"Test sources count only when named."`
	Since  string `query:"since" doc:"RFC 3339, or a date or month in the time zone. Inclusive."`
	Until  string `query:"until" doc:"RFC 3339, or a date or month in the time zone. Exclusive."`
}

// ReportTableQuery asks for one table of a report.
type ReportTableQuery struct {
	ReportQuery
	Table string `query:"table" enum:"money,subscriptions,unpriced" doc:"money when left out."`
}

// ReportLinesQuery asks for a file of [report.Line].
type ReportLinesQuery struct {
	ReportQuery
	Format string `query:"format" enum:"csv,jsonl" doc:"csv when left out."`
}

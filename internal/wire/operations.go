package wire

import (
	"net/http"

	"github.com/paystate/paystate/domain/fact"
	"github.com/paystate/paystate/internal/push"
	"github.com/paystate/paystate/internal/reconcile"
	"github.com/paystate/paystate/internal/rejected"
	"github.com/paystate/paystate/internal/subscriber"
	"github.com/paystate/paystate/projections"
)

func admin(id, method, path, summary string) Endpoint {
	return Endpoint{ID: id, Method: method, Path: path, Admin: true, Summary: summary}
}

// The calls that need the admin token. Those that write to the log return once
// what they wrote is projected.
var (
	Link    = Route[With[LinkRequest], Written]{admin("link", http.MethodPost, "/v1/links", "Link a customer to one of the merchant's users, or unlink them")}
	Dismiss = Route[With[DismissRequest], Items[projections.Item]]{admin("dismiss", http.MethodPost, "/v1/attention/dismiss", "Take items off the attention list until there is new evidence")}

	// Import takes the file as the request's body. It answers while it reads.
	Import    = Job[ImportQuery, BadLine, Imported]{admin("import", http.MethodPost, "/v1/import/{source}", "Append webhook bodies or dated rows from a file")}
	Replay    = Job[ReplayQuery, projections.Difference, Replayed]{admin("replay", http.MethodPost, "/v1/replay", "Rebuild the models from the log")}
	Reconcile = Job[With[reconcile.Request], reconcile.Result, reconcile.Summary]{admin("reconcile", http.MethodPost, "/v1/reconcile", "Compare with the provider's API")}
	Erase     = Job[With[EraseRequest], None, Erased]{admin("erase", http.MethodPost, "/v1/erase", "Remove a customer's personal data for good")}
	Backup    = Download[None]{admin("backup", http.MethodGet, "/v1/backup", "Download a backup")}

	ListRejected  = Route[RejectedQuery, RejectedList]{admin("list-rejected", http.MethodGet, "/v1/rejected", "List the deliveries that failed verification")}
	RetryRejected = Route[RetryQuery, rejected.Outcome]{admin("retry-rejected", http.MethodPost, "/v1/rejected/retry", "Verify rejected deliveries again with today's secrets")}

	AddSubscriber    = Route[With[SubscriberRequest], subscriber.Connection]{admin("add-subscriber", http.MethodPost, "/v1/subscribers", "Add a NATS subscriber")}
	ListSubscribers  = Route[None, Items[subscriber.Subscriber]]{admin("list-subscribers", http.MethodGet, "/v1/subscribers", "List the NATS subscribers")}
	RemoveSubscriber = Route[SubscriberRef, None]{admin("remove-subscriber", http.MethodDelete, "/v1/subscribers/{name}", "Remove a NATS subscriber")}

	PushFailures = Route[PushQuery, Items[push.Failure]]{admin("list-push-failures", http.MethodGet, "/v1/push/failures", "List the changes that endpoints have not taken")}
	PushResend   = Route[With[ResendRequest], Resent]{admin("resend", http.MethodPost, "/v1/push/resend", "Try failed pushes again now")}
)

// With is the input of a call that takes only a JSON body.
type With[T any] struct{ Body T }

// Written says where in the log a write went.
type Written struct {
	Seq uint64 `json:"seq"`
}

// LinkRequest says that a provider's customer is one of the merchant's users.
type LinkRequest struct {
	Source   string `json:"source" minLength:"1"`
	Customer string `json:"customer" minLength:"1" maxLength:"500" doc:"The provider's customer id."`
	User     string `json:"user" minLength:"1" maxLength:"500"`
	Remove   bool   `json:"remove,omitempty" doc:"Undo a link that was made this way."`
}

// DismissRequest names items of the attention list.
type DismissRequest struct {
	Kind   fact.Kind `json:"kind" minLength:"1" doc:"As the item has it; the singular will do."`
	Source string    `json:"source" minLength:"1"`
	ID     string    `json:"id" minLength:"1"`
	Reason string    `json:"reason,omitempty" doc:"Every reason that it is listed for, when left out."`
	Note   string    `json:"note" minLength:"1" maxLength:"1000" doc:"Why. It stays in the log, so leave personal data out."`
}

// ImportQuery says what an uploaded file holds.
type ImportQuery struct {
	Source  string   `path:"source"`
	Kind    string   `query:"kind" doc:"For CSV, the kind of its rows. Left out: webhook bodies, as JSON Lines or a JSON array."`
	AsOf    string   `query:"as_of" doc:"For CSV, the time of its rows, in place of their updated_at column."`
	Zone    string   `query:"tz" doc:"For CSV, the IANA zone of times that have no offset. Left out, they are refused."`
	Columns []string `query:"column" doc:"For CSV, the column that holds a field, as field=column."`
}

// BadLine is a line of a file that was not imported.
type BadLine struct {
	Line    int    `json:"line"`
	Problem string `json:"problem"`
}

// Imported sums up an import.
type Imported struct {
	Appended       int                  `json:"appended"`
	Bad            int                  `json:"bad" doc:"The lines that were left out."`
	Unapplied      map[fact.Verdict]int `json:"unapplied,omitempty" doc:"How many of those appended change no state, by reason."`
	IgnoredColumns []string             `json:"ignored_columns,omitempty"`
	LastSeq        uint64               `json:"last_seq"`
}

// ReplayQuery asks for a rebuild.
type ReplayQuery struct {
	DryRun bool `query:"dry_run" doc:"List what would change, and change nothing."`
}

// Replayed sums up a replay.
type Replayed struct {
	Resources   int64   `json:"resources"`
	Differences int     `json:"differences" doc:"How many resources differ. The items list the first of them."`
	Seconds     float64 `json:"seconds"`
}

// EraseRequest names the customer, or else the guest, to erase.
type EraseRequest struct {
	Source   string `json:"source" minLength:"1"`
	Customer string `json:"customer,omitempty" doc:"The provider's customer id."`
	Guest    string `json:"guest,omitempty" doc:"Instead of customer, the email of a buyer who has no customer id."`
}

// Erased says that an erasure is complete.
type Erased struct {
	Source   string   `json:"source"`
	Customer string   `json:"customer,omitempty"`
	Records  int      `json:"records" doc:"The records of the log that were replaced by redacted copies."`
	Spared   []string `json:"spared,omitempty" doc:"The customers who have the guest's email too, and were not erased."`
}

// RejectedQuery asks for a page of rejected deliveries.
type RejectedQuery struct {
	Source string `query:"source" doc:"As the URL had it, so it may be no configured source."`
	Limit  int    `query:"limit" minimum:"1" maximum:"1000" doc:"100 when left out."`
	Cursor uint64 `query:"cursor" doc:"The next_cursor of the page before."`
}

// RejectedList holds rejected deliveries, oldest first, and the counts of all.
type RejectedList struct {
	rejected.Page
	Sources []rejected.Count `json:"sources"`
}

// RetryQuery narrows a retry of the rejected deliveries.
type RetryQuery struct {
	From string `query:"from" doc:"Try only those that were sent to this name."`
	Into string `query:"into" doc:"Recover what this source's secrets signed, wherever it was sent."`
}

// SubscriberRequest describes a NATS subscriber to add.
type SubscriberRequest struct {
	Name     string            `json:"name"`
	Stream   subscriber.Stream `json:"stream,omitempty" enum:"changes,events" doc:"changes when left out."`
	FromNow  bool              `json:"from_now,omitempty" doc:"Skip what the stream already holds."`
	InFlight int               `json:"in_flight,omitempty" doc:"How many messages may await acknowledgement. Only 1, the default, keeps their order."`
}

// SubscriberRef names a NATS subscriber.
type SubscriberRef struct {
	Name string `path:"name"`
}

// PushQuery picks one push endpoint, or all.
type PushQuery struct {
	Endpoint string `query:"endpoint"`
}

// ResendRequest picks failures. An empty field picks all.
type ResendRequest struct {
	Endpoint string `json:"endpoint,omitempty"`
	ChangeID string `json:"change_id,omitempty"`
}

// Resent counts the failures that will be tried again.
type Resent struct {
	Count int `json:"count"`
}

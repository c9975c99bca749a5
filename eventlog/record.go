package eventlog

import (
	"time"

	"github.com/cespare/xxhash/v2"
	"github.com/oklog/ulid/v2"
)

// Origin says how a record came to be in the log.
type Origin string

// The origins of records.
const (
	Webhook   Origin = "webhook"   // a verified delivery
	Recovered Origin = "recovered" // a rejected delivery that verified later
	Import    Origin = "import"    // a webhook body, or a dated row, from a file
	Reconcile Origin = "reconcile" // an object fetched from the provider
	Backfill  Origin = "backfill"  // the same, found by listing all the provider has
	Operator  Origin = "operator"  // a control record
)

// Record is one message of the log.
type Record struct {
	Seq        uint64 // set on records that were read
	ID         ulid.ULID
	Source     string
	Provider   string
	Type       string // the event's type, or the name of a snapshot's object
	EventID    string // the provider's id of the event, where it has one
	Origin     Origin
	ReceivedAt time.Time
	// AsOf is set on a snapshot: Body is then one object as it stood at that
	// time, rather than an event.
	AsOf time.Time
	// Replaces is set on a redacted copy, to the sequence of the original.
	Replaces uint64
	Body     []byte
}

// Position names a record so that a different or shortened log cannot pass
// for the one it came from. The zero Position is before the first record.
type Position struct {
	Seq  uint64 `json:"seq"`
	Hash uint64 `json:"hash,string"`
}

// Position returns the record's place in the log. The hash covers the
// record's random id and not its body, so it can outlive an erasure.
func (r Record) Position() Position {
	return Position{Seq: r.Seq, Hash: xxhash.Sum64(r.ID[:])}
}

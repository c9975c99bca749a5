// Package changes is the vocabulary of paystate's change feed, and a client
// for services that follow it over NATS.
//
// The feed holds each change once, strictly ordered by [Position]. Delivery
// from it is at least once, so a subscriber whose work is not idempotent
// remembers the [Change.ID] of what it has done.
package changes

import (
	"cmp"
	"encoding/binary"
	"encoding/hex"
	"encoding/json"
	"strconv"

	"github.com/cespare/xxhash/v2"

	"github.com/paystate/paystate/domain/fact"
)

const (
	// Stream is the JetStream stream that holds the feed.
	Stream = "PAYSTATE_CHANGES"
	// Subjects matches the [Subject] of every change.
	Subjects = subjectPrefix + ">"

	subjectPrefix = "paystate.changes."
)

// Subject returns the subject of the changes to one kind of one source.
func Subject(kind fact.Kind, source string) string {
	return subjectPrefix + string(kind) + "." + source
}

// Change says that a resource is no longer what it was last announced to be.
type Change struct {
	ID         string    `json:"id"`
	Kind       fact.Kind `json:"kind"`
	Source     string    `json:"source"`
	ResourceID string    `json:"resource_id"`
	// PreviousStatus is nil for a new resource, and for one without a status.
	PreviousStatus *string `json:"previous_status"`
	// State is the whole resource, or null when a replay has removed it.
	State    json.RawMessage `json:"state"`
	Cause    Cause           `json:"cause"`
	Position Position        `json:"position"`
	// More is set on a replay's or a resync's change when further changes of
	// the same log record follow.
	More bool `json:"more,omitempty"`
	// Model names the translation version and settings that made the change.
	Model string `json:"model"`
}

// Removed reports whether the resource no longer exists.
func (c Change) Removed() bool {
	return len(c.State) == 0 || string(c.State) == "null"
}

// Status returns the resource's status after the change, or "" if it has none.
func (c Change) Status() string {
	var state struct {
		Status string `json:"status"`
	}
	_ = json.Unmarshal(c.State, &state) // a removed resource has no status
	return state.Status
}

// Cause says why a change was made.
type Cause string

// The causes of changes.
const (
	Webhook   Cause = "webhook"   // a provider's delivery
	Reconcile Cause = "reconcile" // the provider's API told what no webhook had
	Import    Cause = "import"    // history loaded from a file
	Backfill  Cause = "backfill"  // history listed from the provider's API
	Replay    Cause = "replay"    // a rebuild corrected the resource
	Resync    Cause = "resync"    // every resource is being announced again
	Erasure   Cause = "erasure"   // a customer's personal data was removed
)

// News reports whether the change tells of something that has just happened.
// The other causes load or correct history, and should send no receipts.
func (c Cause) News() bool { return c == Webhook || c == Reconcile }

// Causes returns every cause.
func Causes() []Cause {
	return []Cause{Webhook, Reconcile, Import, Backfill, Replay, Resync, Erasure}
}

// Position is a change's place in the feed. The zero Position is before the
// first change.
type Position struct {
	// Seq is the sequence of the log record that made the change.
	Seq uint64 `json:"seq"`
	// Index is the change's place among those of that record.
	Index int `json:"index"`
}

// Compare returns -1 if p is before q, 0 if they are equal, and +1 otherwise.
func (p Position) Compare(q Position) int {
	return cmp.Or(cmp.Compare(p.Seq, q.Seq), cmp.Compare(p.Index, q.Index))
}

// ID returns the id that every projector gives to the change at a position.
//
// recordHash is the hash of the log record at that position. A restored log
// reuses the sequences that came after its backup, and without the hash a
// subscriber would drop the new changes there as repeats.
func ID(logID string, at Position, recordHash uint64, model string) string {
	var buf [128]byte
	b := binary.BigEndian.AppendUint64(buf[:0], recordHash)
	b = append(append(append(b, logID...), 0), model...)
	var sum [8]byte
	binary.BigEndian.PutUint64(sum[:], xxhash.Sum64(b))

	b = hex.AppendEncode(append(buf[:0], "chg_"...), sum[:])
	b = strconv.AppendUint(append(b, '_'), at.Seq, 10)
	b = strconv.AppendInt(append(b, '_'), int64(at.Index), 10)
	return string(b)
}

// Announcement is an encoded change on its way to the feed.
type Announcement struct {
	Position Position
	Kind     fact.Kind
	Source   string
	JSON     []byte
}

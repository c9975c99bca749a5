package fact

// Verdict says what became of a record of the log.
type Verdict string

// Only an applied record has facts. The last three are listed for attention.
const (
	Applied    Verdict = "applied"
	Duplicate  Verdict = "duplicate" // every fact was known; only the projector can tell
	Ignored    Verdict = "ignored"   // an unknown type or a preview
	Unreadable Verdict = "unreadable"
	WrongMode  Verdict = "wrong_mode"
	FutureTime Verdict = "future_time"
)

// Event is the translation of one record.
type Event struct {
	// ID is the provider's event id. A snapshot's follows from its time, so
	// that loading one twice is harmless.
	ID string
	// Type is the event's type, less any prefix that names an envelope version.
	Type     string
	At       Time
	Snapshot bool

	Verdict Verdict
	// Detail says why the event was not applied. It quotes nothing personal.
	Detail string
	// Facts holds at most one fact for each resource. What an invoice or a
	// checkout lends to its payment is not among them: the fold derives that.
	Facts []Fact
}

// Stamp copies the event's identity and time to each of its facts.
func (e *Event) Stamp(arrival Arrival) {
	for _, f := range e.Facts {
		h := f.Common()
		h.EventID, h.Type, h.At, h.Snapshot, h.Arrival = e.ID, e.Type, e.At, e.Snapshot, arrival
	}
}

package eventlog

import (
	"encoding/json"
	"fmt"
)

// ControlSource stands in for the source of the records that paystate writes
// itself. It is upper case, so no configured source can have its name.
const ControlSource = "PAYSTATE"

// Control is the body of a record that paystate writes itself.
type Control interface {
	// ControlType is the record's type.
	ControlType() string
}

// Source is the part of a source's configuration that shapes state.
type Source struct {
	Provider     string `json:"provider"`
	Test         bool   `json:"test,omitempty"`
	UserKey      string `json:"user_key,omitempty"`
	ReferenceKey string `json:"reference_key,omitempty"`
	ProductKey   string `json:"product_key,omitempty"`
}

// Settings holds every source the log has ever had, by name.
type Settings map[string]Source

// Replay asks every projector to start building a new model.
type Replay struct{}

// Swap is where every projector moves to the new model, so that all of them
// announce the same differences at the same place.
type Swap struct {
	// Request is the sequence of the Replay or Settings record it answers.
	Request uint64 `json:"request"`
	// Version is the translation version of the projector that wrote it.
	Version int `json:"version"`
}

// Resync asks for every resource to be announced again.
type Resync struct{}

// Link says that a provider's customer is one of the merchant's users.
type Link struct {
	Source   string `json:"source"`
	Customer string `json:"customer"`
	User     string `json:"user"`
	Remove   bool   `json:"remove,omitempty"`
}

// Dismiss takes an item off the attention list until there is new evidence.
type Dismiss struct {
	Source string `json:"source"`
	Kind   string `json:"kind"`
	ID     string `json:"id"`
	Reason string `json:"reason"`
	// Evidence is how much was known of the item: a resource's version.
	Evidence uint64 `json:"evidence"`
	Note     string `json:"note"`
}

// FetchFailed says that the provider's API would not tell a resource's state.
type FetchFailed struct {
	Source string `json:"source"`
	Kind   string `json:"kind"`
	ID     string `json:"id"`
	Cause  string `json:"cause"`
}

// Erase asks for a customer's personal data to be removed, now and whenever
// more of it arrives. A guest has no id, and is named by their resources.
type Erase struct {
	Source    string     `json:"source"`
	Customer  string     `json:"customer,omitempty"`
	Resources []Resource `json:"resources,omitempty"`
}

// Resource names one of a source's resources.
type Resource struct {
	Kind string `json:"kind"`
	ID   string `json:"id"`
}

// Erased vouches for records that are about to be deleted. Their redacted
// copies precede it.
type Erased struct {
	Records []Position `json:"records"`
	// Announced is a sequence, no earlier than the copies, up to which the
	// feed held every change when this was written.
	Announced uint64 `json:"announced,omitempty"`
}

// Scrubbed says that the log, the feed and the rejected deliveries hold
// nothing that the records up to Through asked to erase.
type Scrubbed struct {
	Through uint64 `json:"through"`
}

// ControlType implements [Control].
func (Settings) ControlType() string { return "settings" }

// ControlType implements [Control].
func (Replay) ControlType() string { return "replay" }

// ControlType implements [Control].
func (Swap) ControlType() string { return "swap" }

// ControlType implements [Control].
func (Resync) ControlType() string { return "resync" }

// ControlType implements [Control].
func (Link) ControlType() string { return "link" }

// ControlType implements [Control].
func (Dismiss) ControlType() string { return "dismiss" }

// ControlType implements [Control].
func (FetchFailed) ControlType() string { return "fetch_failed" }

// ControlType implements [Control].
func (Erase) ControlType() string { return "erase" }

// ControlType implements [Control].
func (Erased) ControlType() string { return "erased" }

// ControlType implements [Control].
func (Scrubbed) ControlType() string { return "scrubbed" }

var controlDecoders = map[string]func([]byte) (Control, error){
	Settings{}.ControlType():    decodeControl[Settings],
	Replay{}.ControlType():      decodeControl[Replay],
	Swap{}.ControlType():        decodeControl[Swap],
	Resync{}.ControlType():      decodeControl[Resync],
	Link{}.ControlType():        decodeControl[Link],
	Dismiss{}.ControlType():     decodeControl[Dismiss],
	FetchFailed{}.ControlType(): decodeControl[FetchFailed],
	Erase{}.ControlType():       decodeControl[Erase],
	Erased{}.ControlType():      decodeControl[Erased],
	Scrubbed{}.ControlType():    decodeControl[Scrubbed],
}

func decodeControl[C Control](body []byte) (Control, error) {
	var c C
	err := json.Unmarshal(body, &c)
	return c, err
}

// ControlRecord returns the record that carries c.
func ControlRecord(c Control) Record {
	body, _ := json.Marshal(c) // controls hold only strings and numbers
	return Record{Source: ControlSource, Type: c.ControlType(), Origin: Operator, Body: body}
}

// Control returns what a control record carries, and nil for any other record.
func (r Record) Control() (Control, error) {
	if r.Source != ControlSource {
		return nil, nil
	}
	decode, ok := controlDecoders[r.Type]
	if !ok {
		return nil, fmt.Errorf("record %d is a %q, which this release does not know; upgrade paystate", r.Seq, r.Type)
	}
	c, err := decode(r.Body)
	if err != nil {
		return nil, fmt.Errorf("read %s record %d: %w", r.Type, r.Seq, err)
	}
	return c, nil
}

package payment

import (
	"cmp"
	"slices"

	"github.com/paystate/paystate/domain/fact"
	"github.com/paystate/paystate/domain/money"
)

// DisputeStatus is the state of a dispute.
type DisputeStatus string

// The states of a dispute.
const (
	Open DisputeStatus = "open"
	Won  DisputeStatus = "won"
	Lost DisputeStatus = "lost"
)

var (
	disputeLifecycle = []DisputeStatus{Open, Won, Lost}
	disputeGravity   = []DisputeStatus{Won, Open, Lost}
)

// Dispute is what a fact says of one dispute. Zero fields say nothing.
type Dispute struct {
	// ID is empty where the provider's disputes have none.
	ID       string        `cbor:"1,keyasint,omitempty"`
	Status   DisputeStatus `cbor:"2,keyasint,omitempty"`
	Amount   money.Amount  `cbor:"3,keyasint,omitempty"`
	OpenedAt fact.Time     `cbor:"4,keyasint,omitempty"`
}

// disputesOf returns the latest word on each dispute, even after won or lost.
func disputesOf(parts []*Fact) []Dispute {
	var disputes []Dispute
	for _, f := range parts {
		for _, said := range f.Disputes {
			i := placeOf(said, disputes)
			if i < 0 {
				i, disputes = len(disputes), append(disputes, Dispute{ID: said.ID, Status: Open})
			}
			d := &disputes[i]
			d.ID = cmp.Or(said.ID, d.ID)
			d.Status, d.Amount = cmp.Or(said.Status, d.Status), cmp.Or(said.Amount, d.Amount)
			if said.Status == Open {
				said.OpenedAt = f.Dated(said.OpenedAt)
			}
			d.OpenedAt = fact.Earliest(d.OpenedAt, said.OpenedAt)
		}
	}
	return disputes
}

// placeOf finds the dispute that said is about, or returns -1. A provider may
// tell of one dispute both with its id and without, so where either side has
// none, it is the one that is open. A verdict with no id is on the latest.
func placeOf(said Dispute, disputes []Dispute) int {
	same := slices.IndexFunc(disputes, func(d Dispute) bool { return d.ID == said.ID })
	open := slices.IndexFunc(disputes, func(d Dispute) bool { return d.Status == Open && (d.ID == "" || said.ID == "") })
	switch {
	case same >= 0 && (said.ID != "" || open < 0):
		return same
	case open < 0 && said.ID == "" && said.Status != Open:
		return len(disputes) - 1
	}
	return open
}

// gravest returns lost if any dispute is, else open if any is, else won.
func gravest(disputes []Dispute) (status DisputeStatus) {
	for _, d := range disputes {
		if fact.Stage(disputeGravity, d.Status) > fact.Stage(disputeGravity, status) {
			status = d.Status
		}
	}
	return status
}

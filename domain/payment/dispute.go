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
			i := slices.IndexFunc(disputes, func(d Dispute) bool { return d.ID == said.ID })
			if i < 0 {
				i, disputes = len(disputes), append(disputes, Dispute{ID: said.ID, Status: Open})
			}
			d := &disputes[i]
			d.Status, d.Amount = cmp.Or(said.Status, d.Status), cmp.Or(said.Amount, d.Amount)
			if said.Status == Open {
				said.OpenedAt = f.Dated(said.OpenedAt)
			}
			d.OpenedAt = fact.Earliest(d.OpenedAt, said.OpenedAt)
		}
	}
	return disputes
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

package fact

import "github.com/paystate/paystate/domain/money"

// Measure is what a line of a report counts.
type Measure string

// The measures. The last three count subscriptions and have no amount.
const (
	Gross    Measure = "gross"
	Refunded Measure = "refunded"
	Disputed Measure = "disputed"
	PaidOut  Measure = "paid_out"
	PaidIn   Measure = "paid_in"
	Started  Measure = "started"
	Renewed  Measure = "renewed"
	Lost     Measure = "lost"
)

// IsMoney reports whether lines of the measure have an amount.
func (m Measure) IsMoney() bool { return m != Started && m != Renewed && m != Lost }

// Line is one dated thing that happened to a resource. A time, an amount or a
// currency that nobody has stated is zero, and reports show such lines apart.
type Line struct {
	_        struct{} `cbor:",toarray"`
	Measure  Measure
	At       Time
	Amount   money.Amount
	Currency string
	// Part is the id of the refund or dispute, if it has one.
	Part string
}

package payment

import (
	"cmp"
	"slices"

	"github.com/paystate/paystate/domain/fact"
	"github.com/paystate/paystate/domain/money"
)

// A refund is Pending, Succeeded or Failed.
var refundLifecycle = []fact.Status{Pending, Succeeded, Failed}

// Refund is what a fact says of one refund. Zero fields say nothing.
type Refund struct {
	ID     string       `cbor:"1,keyasint,omitempty"`
	Status fact.Status  `cbor:"2,keyasint,omitempty"`
	Amount money.Amount `cbor:"3,keyasint,omitempty"`
	// At is when the refund was made: for a provider whose total counts pending
	// refunds, its creation; otherwise its success.
	At fact.Time `cbor:"4,keyasint,omitempty"`
}

// refund is the latest word on one refund.
type refund struct {
	Refund
	// countedSince is when the provider's total began to include it.
	countedSince, failedAt fact.Time
}

// total is a running total that the provider stated.
type total struct {
	amount money.Amount // unknown when only an extent was stated
	extent Extent
	// at is when it was stated, and refundedAt when the money moved, if known.
	at, refundedAt fact.Time
}

// refunding is the outcome of all that was said of a payment's refunds.
type refunding struct {
	amount money.Amount
	extent Extent
	lines  []fact.Line
}

// refundsOf keeps refunds by their own id and never increments a total: the
// refunded amount is the larger of the sum of succeeded refunds and the newest
// stated total, less any refund in that total that has since failed.
func refundsOf(parts []*Fact, paid money.Amount) refunding {
	released := releasedOf(parts, paid)
	refunds := latestRefunds(parts, released)
	totals := statedTotals(parts, paid, released)

	var r refunding
	var newest total
	if len(totals) > 0 {
		newest = totals[len(totals)-1]
	}
	var sum money.Amount
	for _, one := range refunds {
		switch {
		case one.Status == Succeeded:
			r.lines = append(r.lines, fact.Line{Measure: fact.Refunded, At: one.At, Amount: one.Amount, Part: one.ID})
			if one.Amount != "" {
				sum = sum.Add(one.Amount)
			}
		case one.Status == Failed && one.leftAfter(newest.at) && one.Amount.Compare(newest.amount) <= 0:
			newest.amount = newest.amount.Sub(one.Amount)
			newest.extent = 0
		case one.Status == Failed && sum == "" && newest.amount == "" && newest.extent == 0:
			newest.amount = money.Zero
		}
	}
	r.extent = newest.extent
	if len(r.lines) > 0 {
		r.extent = max(r.extent, Partly)
	}

	r.amount = cmp.Or(money.Max(sum, newest.amount), newest.amount)
	switch {
	case r.amount.Positive() && paid != "" && r.amount.Compare(paid) >= 0:
		r.extent = Fully
	case r.amount.Positive():
		r.extent = max(r.extent, Partly)
	case r.extent != 0:
		r.amount = "" // something was refunded, so an older total of zero is stale
	}
	r.lines = append(r.lines, unexplained(totals, r, sum)...)
	return r
}

// leftAfter reports whether a total stated at that time included the refund,
// which has failed since. A total in the tick of the failure is taken to
// reflect it, unless the refund was made in that tick too.
func (r refund) leftAfter(stated fact.Time) bool {
	return r.countedSince != 0 && r.countedSince <= stated && (r.failedAt > stated || r.failedAt == stated && r.countedSince == stated)
}

// releasedOf returns the part of a hold that the provider counts as refunded.
// If a total after the capture left it out, later ones do too, unless they
// would then exceed what was paid.
func releasedOf(parts []*Fact, paid money.Amount) (released money.Amount) {
	leftOut := false
	for _, f := range parts {
		switch {
		case f.Uncaptured == "":
			leftOut = leftOut || f.RefundedTotal != ""
		case !leftOut || f.RefundedTotal.Add(f.Uncaptured).Compare(paid) > 0:
			released = f.Uncaptured
		}
	}
	return released
}

func latestRefunds(parts []*Fact, released money.Amount) []refund {
	var refunds []refund
	var places map[string]int
	for _, f := range parts {
		for _, said := range f.Refunds {
			i, seen := places[said.ID]
			if !seen {
				if places == nil {
					places = map[string]int{}
				}
				i, places[said.ID] = len(refunds), len(refunds)
				refunds = append(refunds, refund{Refund: Refund{ID: said.ID}})
			}
			refunds[i].take(said, &f.Head)
		}
	}
	if i := slices.IndexFunc(refunds, func(r refund) bool { return released != "" && r.Amount == released }); i >= 0 {
		refunds = slices.Delete(refunds, i, i+1)
	}
	return refunds
}

func (r *refund) take(said Refund, h *fact.Head) {
	if r.Amount == "" || !h.Lent { // an invoice's word on the amount only fills a gap
		r.Amount = cmp.Or(said.Amount, r.Amount)
	}
	r.countedSince = cmp.Or(r.countedSince, said.At)
	if said.Status == Succeeded {
		r.At = fact.Earliest(r.At, h.Dated(said.At))
		r.countedSince = fact.Earliest(r.countedSince, h.At)
	}
	if said.Status == Failed && r.Status != Failed {
		r.failedAt = h.At
	}
	if said.Status != "" && (said.Status != Pending || r.Status == "") {
		r.Status = said.Status
	}
}

func statedTotals(parts []*Fact, paid, released money.Amount) []total {
	var totals []total
	var last total
	// unpriced is the extent of the refunds that named no amount. A total of zero
	// takes them back only in a snapshot: in a webhook it is stale.
	var unpriced Extent
	for _, f := range parts {
		next := total{amount: f.RefundedTotal, extent: f.RefundExtent, at: f.At, refundedAt: f.RefundedAt}
		switch {
		case next.amount == "" && next.extent == 0:
			continue
		case next.amount == "":
			next.amount, next.extent = last.amount, max(next.extent, last.extent)
			unpriced = max(unpriced, f.RefundExtent)
		case f.Snapshot:
			unpriced = 0
		case !next.amount.Positive():
			next.extent = max(next.extent, unpriced)
		}
		if released == "" && f.Uncaptured != "" {
			next.amount = next.amount.Add(f.Uncaptured)
		}
		if next.extent == Fully && (f.RefundedTotal == "" || !next.amount.Positive()) {
			next.amount = cmp.Or(paid, next.amount)
		}
		last = next
		totals = append(totals, next)
	}
	return totals
}

// unexplained returns lines for the part of the refunded amount that no refund
// of its own accounts for, each dated by when the provider's total rose.
func unexplained(totals []total, r refunding, sum money.Amount) []fact.Line {
	if r.amount == "" {
		if r.extent == 0 || len(r.lines) > 0 {
			return nil
		}
		var at fact.Time
		for _, t := range totals {
			at = cmp.Or(t.refundedAt, at)
		}
		return []fact.Line{{Measure: fact.Refunded, At: at}}
	}
	left := r.amount.Sub(sum)
	if !left.Positive() {
		return nil
	}
	known := slices.Clone(r.lines)
	slices.SortStableFunc(known, func(a, b fact.Line) int { return cmp.Compare(a.At, b.At) })
	var lines []fact.Line
	var explained money.Amount
	for _, t := range totals {
		for ; len(known) > 0 && known[0].At <= t.at; known = known[1:] {
			explained = explained.Add(known[0].Amount)
		}
		if rise := money.Min(left, t.amount.Sub(explained)); rise.Positive() && t.refundedAt != 0 {
			lines = append(lines, fact.Line{Measure: fact.Refunded, At: t.refundedAt, Amount: rise})
			explained, left = explained.Add(rise), left.Sub(rise)
		}
	}
	if left.Positive() {
		lines = append(lines, fact.Line{Measure: fact.Refunded, Amount: left})
	}
	return lines
}

package subscription

import (
	"slices"

	"github.com/paystate/paystate/domain/fact"
)

// unsure holds the fields whose last value rests on an order that nothing proves.
type unsure struct{ status, cancel, products bool }

// Doubt returns s after a tick in which any of the contenders could have been
// last. Where they disagree on something that can go either way, that field is
// uncertain until a later fact states it.
func (s State) Doubt(contenders []fact.Fact) fact.State {
	var active, paid, lapsed, paused, ended, canceling, staying, productsDiffer bool
	var products []string
	for _, contender := range contenders {
		f := contender.(*Fact)
		if f.Cycle != nil && *f.Cycle < *s.cycle {
			continue // the later cycle proves the order
		}
		active, paid = active || f.Status == Active, paid || f.Paid
		lapsed, paused = lapsed || f.Status == PastDue || f.Status == Unpaid, paused || f.Status == Paused
		ended = ended || Ended(f.Status)
		if f.CancelAtPeriodEnd != nil {
			canceling, staying = canceling || *f.CancelAtPeriodEnd, staying || !*f.CancelAtPeriodEnd
		}
		if f.Products != nil {
			productsDiffer = productsDiffer || products != nil && !slices.Equal(products, f.Products)
			products = f.Products
		}
	}
	if ended { // an end is last whatever came before it
		return s
	}
	// A paid invoice revives no paused subscription, so their order does not matter.
	s.unsure.status = s.unsure.status || active && (lapsed || paused) || paid && lapsed
	s.unsure.cancel = s.unsure.cancel || canceling && staying
	s.unsure.products = s.unsure.products || productsDiffer
	return s
}

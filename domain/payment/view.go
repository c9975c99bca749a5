package payment

import (
	"cmp"

	"github.com/paystate/paystate/domain/fact"
	"github.com/paystate/paystate/domain/money"
)

// holdLife is how long an authorization may wait before it is overdue.
const holdLife = 7 * fact.Day

// Payment is a payment as users see it.
type Payment struct {
	fact.Row
	Amount         *money.Amount  `json:"amount"`
	Currency       *string        `json:"currency"`
	RefundedAmount *money.Amount  `json:"refunded_amount"`
	Dispute        *DisputeStatus `json:"dispute"`
	Failure        *Failure       `json:"failure"`
	Settled        *bool          `json:"settled"`
	PaidAt         *fact.Time     `json:"paid_at"`
	SubscriptionID *string        `json:"subscription_id"`
	ProductIDs     []string       `json:"product_ids"`

	Purpose Purpose `json:"-"`
	// MadeAt is the earliest sign of the payment.
	MadeAt fact.Time `json:"-"`
	// GoodSince is when it was first authorized or paid, if it ever was.
	GoodSince fact.Time `json:"-"`
	// Stands says that the merchant has the money, or a hold on it, for now.
	Stands bool `json:"-"`
}

// ForSubscription reports whether the payment says that it is a subscription's.
func (p *Payment) ForSubscription() bool {
	return p.SubscriptionID != nil || p.Purpose == Recurring || p.Purpose == Renewal
}

// View implements [fact.State].
func (s State) View() fact.View { return s.Payment() }

// Payment returns the payment that s describes.
func (s State) Payment() *Payment {
	s = s.withLoan()
	amount, currency := fact.Value(s.price.Amount), fact.Value(s.price.Currency)
	parts := s.parts.Items()
	refunds, disputes := refundsOf(parts, amount), disputesOf(parts)
	dispute := gravest(disputes)
	paidAt := cmp.Or(s.paidAt, s.paidAbout)

	core := s.Core
	core.Status = status(s.Status, refunds.extent, dispute)
	core.Doubts.Incomplete = amount == ""
	p := &Payment{
		Row:            core.Row(),
		Amount:         s.price.Show(),
		Currency:       s.price.Currency,
		RefundedAmount: refunds.amount.Show(currency),
		Dispute:        fact.OrNull(dispute),
		Failure:        fact.OrNull(s.failure),
		Settled:        fact.OrNull(s.settled),
		SubscriptionID: s.subscription,
		ProductIDs:     s.Party.Products(s.products),
		Purpose:        s.purpose,
		MadeAt:         fact.Earliest(fact.Earliest(s.FirstAt, s.createdAt), paidAt),
		Stands:         s.good() && refunds.extent != Fully && dispute != Lost && (dispute != Open || !s.disputeRevokes),
	}
	if s.goodSince != 0 {
		p.GoodSince = fact.Earliest(s.goodSince, cmp.Or(paidAt, s.createdAt))
	}
	if s.Status == Succeeded {
		p.PaidAt = fact.OrNull(paidAt)
		p.Lines = lines(amount, currency, paidAt, refunds, disputes)
	}
	p.Concerns = s.concerns(p, disputes)
	return p
}

// status is the first that applies.
func status(outcome fact.Status, refunded Extent, dispute DisputeStatus) fact.Status {
	switch {
	case dispute == Lost:
		return ChargedBack
	case refunded == Fully:
		return Refunded
	case dispute == Open:
		return Disputed
	case refunded == Partly:
		return PartiallyRefunded
	}
	return outcome
}

func lines(amount money.Amount, currency string, paidAt fact.Time, refunds refunding, disputes []Dispute) []fact.Line {
	all := append([]fact.Line{{Measure: fact.Gross, At: paidAt, Amount: amount}}, refunds.lines...)
	// Disputes that name no amount take what is left of the payment, once.
	left := amount
	if amount != "" {
		left = money.Max(money.Zero, amount.Sub(refunds.amount))
	}
	for _, d := range disputes {
		if d.Status == Won {
			continue
		}
		disputed := cmp.Or(d.Amount, left)
		all = append(all, fact.Line{Measure: fact.Disputed, At: d.OpenedAt, Amount: disputed, Part: d.ID})
		if left != "" {
			left = money.Max(money.Zero, left.Sub(disputed))
		}
	}
	for i := range all {
		all[i].Currency = currency
	}
	return all
}

func (s State) concerns(p *Payment, disputes []Dispute) []fact.Concern {
	concerns := p.Concerns
	for i, c := range concerns {
		if c.Trouble == fact.Trouble(fact.Incomplete) && s.amountOptional {
			concerns[i].Trouble = fact.AmountUntold
		}
	}
	for _, d := range disputes {
		if d.Status == Open {
			return append(concerns, fact.Concern{Trouble: fact.OpenDispute, At: cmp.Or(d.OpenedAt, s.FirstAt)})
		}
	}
	if s.Status == Authorized {
		concerns = append(concerns, fact.Concern{Trouble: fact.OverdueAuthorization, At: cmp.Or(p.GoodSince, p.MadeAt).Add(holdLife)})
	}
	return concerns
}

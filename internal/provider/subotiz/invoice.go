package subotiz

import (
	"cmp"
	"strings"

	"github.com/paystate/paystate/domain/fact"
	"github.com/paystate/paystate/domain/invoice"
	"github.com/paystate/paystate/domain/payment"
	"github.com/paystate/paystate/domain/subscription"
	"github.com/paystate/paystate/internal/provider"
)

var invoiceStatuses = provider.Statuses{
	"open":               invoice.Open,
	"failed":             invoice.Failed,
	"success":            invoice.Paid,
	"partially_refunded": invoice.PartiallyRefunded,
	"refunded":           invoice.Refunded,
}

func readInvoice(t *provider.Translation, object provider.Value, implied fact.Status) {
	f := &invoice.Fact{
		Head:         head(t, object, "id"),
		Price:        fact.Price{Amount: object.Get("amount").Magnitude(), Currency: object.Get("currency").Currency()},
		Subscription: link(object.Get("subscription_id")),
		Payment:      link(object.Get("trade_id")),
		PaidAt:       fact.Value(object.Get("paid_at").Time()),
	}
	invoiceStatuses.Set(&f.Head, object.Get("status").Text(), implied)
	if f.Status == invoice.Open || f.Status == invoice.Paid && implied == invoice.Refunded {
		f.Status = cmp.Or(implied, f.Status)
	}
	t.Add(f)

	purpose, original := strings.ToLower(object.Get("invoice_type").Text()), fact.Value(link(object.Get("original_invoice_id")))
	if original == f.ID {
		original = ""
	}
	refunded := f.Status == invoice.Refunded || f.Status == invoice.PartiallyRefunded
	if purpose == "refund" || refunded && original != "" {
		if refunded || f.Status == invoice.Paid {
			readCredit(t, object, f, original)
		}
		return
	}

	f.Renewal = purpose == "renewal"
	if refunded || f.Status == invoice.Paid {
		f.Collected = fact.Value(f.Amount)
	}
	switch {
	case refunded:
		f.RefundExtent = extents[string(f.Status)]
	// A snapshot of an invoice that was paid long ago says nothing of its subscription now.
	case f.Status == invoice.Paid && !t.Snapshot && (f.Renewal || purpose == "initial") && fact.Value(f.Subscription) != "":
		t.Add(&subscription.Fact{
			Head:      fact.Head{ID: *f.Subscription, Customer: fact.First(f.Customer)},
			Paid:      true,
			Cycle:     object.Get("cycle_index").NotNull().Int(),
			PeriodEnd: fact.First(object.Get("cycle_end").Time()),
		})
	}
}

// readCredit reads an invoice that records a refund. Its amount is the
// refund's, and original, if known, is the invoice that was refunded.
func readCredit(t *provider.Translation, object provider.Value, f *invoice.Fact, original string) {
	amount := fact.Value(f.Amount)
	if id := fact.Value(link(object.Get("refund_id"))); id != "" {
		f.Refund = payment.Refund{ID: id, Status: payment.Succeeded, Amount: amount}
	} else {
		f.RefundExtent = payment.Partly // without its id, the amount could be counted again from its own event
	}
	if original == "" {
		return
	}
	credited := &invoice.Fact{
		Head:         fact.Head{ID: original, Status: invoice.Refunded, Customer: fact.First(f.Customer)},
		Subscription: fact.First(f.Subscription),
		Credit:       invoice.Credit{ID: f.ID, Amount: amount},
	}
	if f.Status == invoice.PartiallyRefunded {
		credited.Status = f.Status
	}
	t.Add(credited)
}

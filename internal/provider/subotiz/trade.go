package subotiz

import (
	"cmp"
	"strings"

	"github.com/paystate/paystate/domain/fact"
	"github.com/paystate/paystate/domain/payment"
	"github.com/paystate/paystate/internal/provider"
)

var tradeStatuses = provider.Statuses{
	"requires_payment_method": payment.Pending,
	"requires_action":         payment.Pending,
	"processing":              payment.Pending,
	"payment_failed":          payment.Failed,
	"succeeded":               payment.Succeeded,
	"closed":                  payment.Canceled,
}

var refundStatuses = provider.Statuses{"pending": payment.Pending, "succeeded": payment.Succeeded, "failed": payment.Failed}

var extents = map[string]payment.Extent{"partially_refunded": payment.Partly, "refunded": payment.Fully}

var purposes = map[string]payment.Purpose{
	"subscription":      payment.Recurring,
	"recurring_payment": payment.Renewal,
	"onetime_payment":   payment.OneTime,
}

func readTrade(t *provider.Translation, trade provider.Value, implied fact.Status) {
	f := &payment.Fact{
		Head:          head(t, trade, "trade_id"),
		Price:         fact.Price{Amount: trade.Get("amount").Amount(), Currency: trade.Get("currency").Currency()},
		CreatedAt:     fact.Value(trade.Get("created_at").Time()),
		Purpose:       purposes[strings.ToLower(trade.Get("payment_mode").Text())],
		RefundedTotal: fact.Value(trade.Get("total_refunded_amount").Magnitude()),
		RefundExtent:  extents[strings.ToLower(trade.Get("refund_status").Text())],
	}
	tradeStatuses.Outcome(&f.Head, trade.Get("trade_status").Text(), implied)
	if f.Status == payment.Succeeded {
		f.PaidAt = fact.Value(trade.Get("paid_at").Time())
		if implied == payment.Succeeded {
			f.PaidAt = cmp.Or(f.PaidAt, t.At)
		}
	}
	t.Add(f)
}

// readRefund gives a fact about the refund's trade. The refund's own status and
// metadata are not the trade's.
func readRefund(t *provider.Translation, object provider.Value, implied fact.Status) {
	var own fact.Head
	refundStatuses.Set(&own, object.Get("refund_status").Text(), implied)
	refund := payment.Refund{
		ID:     object.Get("refund_id").Text(),
		Status: own.Status,
		Amount: fact.Value(object.Get("refund_amount").Magnitude()),
	}
	if refund.ID == "" {
		t.Refuse("the refund has no id")
	}
	if refund.Status == payment.Succeeded {
		refund.At = fact.Value(object.Get("finished_at").Time())
	}
	f := &payment.Fact{
		Head:    fact.Head{ID: object.Get("trade_id").Text()},
		Price:   fact.Price{Currency: object.Get("currency").NotNull().Currency()},
		Refunds: []payment.Refund{refund},
	}
	if own.UnknownStatus {
		f.ProviderStatus, f.UnknownStatus = own.ProviderStatus, true
	}
	t.Add(f)
}

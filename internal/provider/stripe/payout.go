package stripe

import (
	"cmp"

	"github.com/paystate/paystate/domain/fact"
	"github.com/paystate/paystate/domain/payout"
	"github.com/paystate/paystate/internal/provider"
)

var (
	payoutStatuses = provider.Statuses{
		"pending": payout.Pending, "in_transit": payout.Pending, "paid": payout.Completed, "failed": payout.Failed, "canceled": payout.Canceled,
	}
	payoutActions = map[string]fact.Status{"created": payout.Pending, "paid": payout.Completed, "failed": payout.Failed, "canceled": payout.Canceled}
)

func (r reading) payout(o provider.Value) {
	f := &payout.Fact{Head: r.head(o, provider.Value{})}
	f.Price, f.Reason = priceOf(o, "amount"), o.Get("failure_code").Str()
	payoutStatuses.Set(&f.Head, o.Get("status").Text(), payoutActions[r.action])

	// The date of arrival is the midnight at which that day begins.
	arrival := when(o.Get("arrival_date"))
	if arrival != 0 {
		f.ArrivesBy = new(arrival.Add(fact.Day))
	}
	switch f.Status {
	case payout.Completed:
		f.CompletedAt = fact.OrNull(min(cmp.Or(arrival, r.News()), r.At))
	case payout.Failed, payout.Canceled:
		f.CompletedAt = new(fact.Time)
	}
	r.Add(f)
}

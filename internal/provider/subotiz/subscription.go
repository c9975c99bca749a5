package subotiz

import (
	"cmp"

	"github.com/paystate/paystate/domain/fact"
	"github.com/paystate/paystate/domain/subscription"
	"github.com/paystate/paystate/internal/provider"
)

// The types that say something besides a status.
const (
	firstEntry            = "subscription.first"
	cancellationRequested = "subscription.cancellation_requested"
	cancellationRevoked   = "subscription.cancellation_revoked"
)

var subscriptionStatuses = provider.Statuses{
	"init":       subscription.Incomplete,
	"incomplete": subscription.Incomplete,
	"trial":      subscription.Trialing,
	"active":     subscription.Active,
	"paused":     subscription.Paused,
	"past_due":   subscription.PastDue,
	"unpaid":     subscription.Unpaid,
	"canceled":   subscription.Canceled,
}

func readSubscription(t *provider.Translation, object provider.Value, implied fact.Status) {
	f := &subscription.Fact{
		Head:         head(t, object, "id"),
		Products:     provider.Products(link(object.Get("price_id"))),
		Cycle:        object.Get("cycle_index").NotNull().Int(),
		TotalCycles:  object.Get("total_cycles").Int(),
		PeriodEnd:    object.Get("current_period_end").Time(),
		StartedAt:    fact.Value(object.Get("created_at").Time()),
		EndedAt:      fact.Value(object.Get("cancel_at").Time()),
		FirstPayment: fact.Value(link(object.Lenient().Get("source_trade_id"))),
	}
	switch t.Type {
	case firstEntry:
		f.StartedAt = cmp.Or(f.StartedAt, t.At)
		if f.Cycle != nil && *f.Cycle == 0 {
			implied = subscription.Trialing
		}
	case cancellationRequested, cancellationRevoked:
		f.CancelAtPeriodEnd = new(t.Type == cancellationRequested)
	}
	subscriptionStatuses.Set(&f.Head, object.Get("status").Text(), implied)
	if expected := object.Get("expected_cancel_at").Lenient().Time(); expected != nil && f.Status != subscription.Canceled {
		f.CancelAtPeriodEnd = cmp.Or(f.CancelAtPeriodEnd, new(*expected != 0))
	}
	t.Add(f)
}

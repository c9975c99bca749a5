package suby

import (
	"cmp"

	"github.com/paystate/paystate/domain/fact"
	"github.com/paystate/paystate/domain/subscription"
	"github.com/paystate/paystate/internal/provider"
)

// The types that say something besides a status.
const (
	subscriptionCreated = "subscription.created"
	subscriptionRenewed = "subscription.renewed"
)

var subscriptionStatuses = provider.Statuses{
	"incomplete": subscription.Incomplete,
	"trialing":   subscription.Trialing,
	"active":     subscription.Active,
	"past_due":   subscription.PastDue,
	"paused":     subscription.Paused,
	"canceled":   subscription.Canceled,
	"cancelled":  subscription.Canceled,
	"expired":    subscription.Expired,
}

func readSubscription(t *provider.Translation, object provider.Value, implied fact.Status) {
	guess := object.Lenient()
	f := &subscription.Fact{
		Head:              head(t, object),
		Products:          products(object),
		Cycle:             object.Either("current_cycle", "currentCycle").NotNull().Int(),
		TotalCycles:       object.Either("total_cycles", "totalCycles").Int(),
		CancelAtPeriodEnd: object.Either("cancel_at_period_end", "cancelAtPeriodEnd").Bool(),
		Renewed:           t.Type == subscriptionRenewed,
		StartedAt:         fact.Value(guess.Either("created_at", "createdAt").Time()),
		EndedAt:           fact.Value(guess.Either("ended_at", "endedAt").Time()),

		RenewalAttempt:       guess.Either("renewal_attempt", "renewalAttempt").Int(),
		NextRenewalAttemptAt: guess.Either("next_renewal_attempt_at", "nextRenewalAttemptAt").Time(),
		LastDeclineCategory:  guess.Either("last_decline_category", "lastDeclineCategory").Str(),
	}
	subscriptionStatuses.Set(&f.Head, object.Get("status").Text(), implied)
	periodEnd := object.Either("expires_at", "expiresAt", "current_cycle_due_at", "currentCycleDueAt")
	if f.Status == subscription.Trialing {
		periodEnd = periodEnd.Or(guess.Either("trial_end_at", "trialEndAt"))
	}
	f.PeriodEnd = periodEnd.Time()
	if t.Type == subscriptionCreated {
		f.StartedAt = cmp.Or(f.StartedAt, t.At)
	}
	t.Add(f)
}

package stripe

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/paystate/paystate/domain/fact"
	"github.com/paystate/paystate/domain/subscription"
	"github.com/paystate/paystate/internal/provider"
)

var (
	subscriptionStatuses = provider.Statuses{
		"incomplete": subscription.Incomplete, "trialing": subscription.Trialing, "active": subscription.Active,
		"past_due": subscription.PastDue, "paused": subscription.Paused, "unpaid": subscription.Unpaid,
		"canceled": subscription.Canceled, "incomplete_expired": subscription.Expired,
	}
	subscriptionActions = map[string]fact.Status{"deleted": subscription.Canceled, "paused": subscription.Paused, "resumed": subscription.Active}
)

func (r reading) subscription(o provider.Value) {
	f := &subscription.Fact{
		Head:              r.head(o, provider.Value{}),
		Products:          productsOf(o.Get("items")),
		PeriodEnd:         periodEndOf(o),
		CancelAtPeriodEnd: o.Get("cancel_at_period_end").NotNull().Bool(),
		StartedAt:         when(o.Either("start_date", "created")),
		EndedAt:           when(o.Get("ended_at")),
	}
	subscriptionStatuses.Set(&f.Head, o.Get("status").Text(), subscriptionActions[r.action])
	f.NeverStarted = f.Status == subscription.Expired
	// Stripe has two ways to say that this period is the last.
	if at := when(o.Get("cancel_at")); at != 0 && at <= fact.Value(f.PeriodEnd) {
		f.CancelAtPeriodEnd = new(true)
	}
	f.Marks = r.marks(o)
	r.Add(f)
}

// periodEndOf returns the subscription's own end of period, or else the
// earliest of its items', which is when it next renews.
func periodEndOf(o provider.Value) *fact.Time {
	own := o.Get("current_period_end").Seconds()
	end := fact.Value(own)
	if end == 0 {
		for _, item := range o.Get("items", "data").Items() {
			end = fact.Earliest(end, when(item.Get("current_period_end")))
		}
	}
	return cmp.Or(fact.OrNull(end), own)
}

// marked lists the fields by which a subscription's updates are put in order.
// Each reads as nil where the object, or its previous attributes, lack it.
var marked = []struct {
	name string
	read func(provider.Value) *string
}{
	{"status", func(o provider.Value) *string { return o.Get("status").Str() }},
	{"cancel", func(o provider.Value) *string {
		if set := o.Get("cancel_at_period_end").Bool(); set != nil {
			return new(strconv.FormatBool(*set))
		}
		return nil
	}},
	{"cancel_at", func(o provider.Value) *string { return o.Get("cancel_at").Str() }},
	{"period", func(o provider.Value) *string {
		if end := periodEndOf(o); fact.Value(end) != 0 {
			return new(strconv.FormatInt(int64(*end), 10))
		}
		return nil
	}},
	{"products", func(o provider.Value) *string { return fact.OrNull(strings.Join(productsOf(o.Get("items")), " ")) }},
}

// marks returns the marked fields and the old values of those that changed.
// An update that changed none of them follows a state in which all were the same.
func (r reading) marks(o provider.Value) []fact.Mark {
	marks := make([]fact.Mark, len(marked))
	for i, field := range marked {
		marks[i] = fact.Mark{Field: field.name, Is: fact.Value(field.read(o))}
		if was := field.read(r.previous); was != nil && *was != marks[i].Is {
			marks[i].Was = was
		}
	}
	if r.previous.IsObject() && !slices.ContainsFunc(marks, func(m fact.Mark) bool { return m.Was != nil }) {
		for i := range marks {
			marks[i].Was = &marks[i].Is
		}
	}
	return marks
}

package reconcile

import (
	"context"
	"encoding/json"
	"iter"
	"time"

	"github.com/paystate/paystate/domain/checkout"
	"github.com/paystate/paystate/domain/fact"
	"github.com/paystate/paystate/domain/invoice"
	"github.com/paystate/paystate/domain/payment"
	"github.com/paystate/paystate/domain/payout"
	"github.com/paystate/paystate/domain/subscription"
	"github.com/paystate/paystate/projections"
)

// suspect is a resource for which a webhook may be missing.
type suspect struct {
	fact.Key
	// why is a trouble or a status, and since the time that goes with it.
	why   string
	since fact.Time
	// waiting says that nothing is wrong, except that it has not moved.
	waiting bool
}

const (
	// lateness is how long a webhook that is due may take before we ask.
	lateness = time.Hour
	// abandoned is when a resource that has not moved is taken to stay so.
	abandoned = 30 * fact.Day
	scanPage  = 200
)

// troubles are in order of urgency. One that is due counts only once its time
// is [lateness] past.
var troubles = []struct {
	trouble      fact.Trouble
	due, waiting bool
}{
	{trouble: fact.Trouble(fact.Contradiction)},
	{trouble: fact.Trouble(fact.UncertainOrder)},
	{trouble: fact.Trouble(fact.ConflictingDuplicate)},
	{trouble: fact.Trouble(fact.Reversal)},
	{trouble: fact.Trouble(fact.UnknownStatus)},
	{trouble: fact.OverdueRenewal, due: true},
	{trouble: fact.OverduePayout, due: true},
	{trouble: fact.Trouble(fact.Incomplete)},
	{trouble: fact.AmountUntold},
	{trouble: fact.OverdueAuthorization, due: true},
	{trouble: fact.OverdueRecovery, due: true},
	{trouble: fact.OpenDispute, due: true, waiting: true},
}

// pending are the statuses that a resource is expected to leave, and for how
// long that is worth asking about.
var pending = []struct {
	kind   fact.Kind
	status fact.Status
	until  time.Duration
}{
	{fact.Payments, payment.Pending, abandoned},
	{fact.Payments, payment.Authorized, abandoned},
	{fact.Subscriptions, subscription.Incomplete, abandoned},
	{fact.Payouts, payout.Pending, abandoned},
	{fact.Payouts, payout.ProofSubmitted, abandoned},
	{fact.Orders, payout.Pending, abandoned},
	{fact.Orders, payout.ProofSubmitted, abandoned},
	{fact.Invoices, invoice.Open, abandoned},
	{fact.Checkouts, checkout.Open, abandoned},
	// A buyer may try again, and a provider may close the attempt with no event.
	{fact.Payments, payment.Failed, 10 * fact.Day},
}

// suspects yields a source's flagged, overdue and long-pending resources, the
// most urgent first. One with several reasons comes once for each.
func suspects(ctx context.Context, store *projections.Store, source string, now time.Time) iter.Seq2[suspect, error] {
	late := fact.TimeOf(now.Add(-lateness))
	return func(yield func(suspect, error) bool) {
		for _, t := range troubles {
			before := fact.EndOfTime
			if t.due {
				before = late
			}
			for r, err := range troubled(ctx, store, source, t.trouble, before) {
				if !yield(suspect{r.Key, string(t.trouble), r.At, t.waiting}, err) {
					return
				}
			}
		}
		for _, p := range pending {
			filter := projections.Filter{Kind: p.kind, Source: source, Status: p.status, Since: fact.TimeOf(now.Add(-p.until)), Until: late}
			for r, err := range stored(ctx, store, filter, false) {
				if !yield(suspect{fact.Key{Kind: p.kind, Source: source, ID: r.ID}, string(p.status), r.UpdatedAt, true}, err) {
					return
				}
			}
		}
	}
}

func troubled(ctx context.Context, store *projections.Store, source string, trouble fact.Trouble, before fact.Time) iter.Seq2[projections.TroubledResource, error] {
	return func(yield func(projections.TroubledResource, error) bool) {
		for last := (projections.TroubledResource{At: before}); ; {
			page, err := store.Troubled(ctx, source, trouble, last.At, last.ID, scanPage)
			if err != nil {
				yield(last, err)
				return
			}
			for _, last = range page {
				if !yield(last, nil) {
					return
				}
			}
			if len(page) < scanPage {
				return
			}
		}
	}
}

// row is as much of a stored resource as a scan needs.
type row struct {
	ID        string    `json:"id"`
	UpdatedAt fact.Time `json:"updated_at"`
}

// stored yields the resources that pass the filter. No read stays open between
// pages, so the caller may take its time.
func stored(ctx context.Context, store *projections.Store, filter projections.Filter, oldestFirst bool) iter.Seq2[row, error] {
	return func(yield func(row, error) bool) {
		for paging := (projections.Paging{Limit: scanPage, OldestFirst: oldestFirst}); ; {
			page, err := store.List(ctx, filter, paging)
			if err != nil {
				yield(row{}, err)
				return
			}
			for _, doc := range page.Items {
				var r row
				if err := json.Unmarshal(doc, &r); !yield(r, err) {
					return
				}
			}
			if paging.Cursor = page.Next; page.Next == "" {
				return
			}
		}
	}
}

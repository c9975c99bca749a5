package reconcile

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/paystate/paystate/domain/fact"
	"github.com/paystate/paystate/eventlog"
	"github.com/paystate/paystate/internal/config"
	"github.com/paystate/paystate/internal/projector"
	"github.com/paystate/paystate/internal/reconcile/fakeapi"
	"github.com/paystate/paystate/internal/sample"
)

// account is a provider, and how its sample history is served.
type account struct {
	provider string
	start    func(*testing.T) (*fakeapi.Server, config.Source)
	// unlisted begins the types of the events whose loss its API cannot make good.
	unlisted []string
}

var accounts = []account{
	{"stripe", func(t *testing.T) (*fakeapi.Server, config.Source) {
		fake := fakeapi.Stripe(t)
		return fake, viaAPI("stripe", fake)
	}, []string{"payment_method.attached", "customer.deleted"}},
	{"subotiz", func(t *testing.T) (*fakeapi.Server, config.Source) {
		fake := fakeapi.Subotiz(t, "starting_after")
		return fake, viaAPI("subotiz", fake)
	}, nil},
	{"suby", func(t *testing.T) (*fakeapi.Server, config.Source) {
		fake := fakeapi.Suby(t, "offset")
		return fake, viaAPI("suby", fake)
	}, []string{"payment_method.", "payout.", "checkout.", "customer.deleted", "payment.chargeback", "dispute."}},
	{"surelink", func(t *testing.T) (*fakeapi.Server, config.Source) {
		fake := fakeapi.Hook(t)
		return fake, viaHook("surelink", fake)
	}, nil},
}

// open returns a rig that has been sent a history less a share of its webhooks,
// and the provider at which all of it happened.
func (a account) open(t *testing.T, seed uint64, lost float64) (*rig, *fakeapi.Server, []sample.Resource) {
	fake, source := a.start(t)
	r := newRig(t, source)
	options := sample.Options{Seed: seed, Providers: []string{a.provider}, Events: 500, End: ago(time.Minute)}
	truth := slices.Collect(sample.Truth(options))
	events := slices.Collect(sample.Generate(options))
	if source.HookURL == "" {
		for _, e := range events {
			fake.Learn(e.Body)
		}
	} else {
		for _, x := range truth {
			fake.Hold(x.Kind, fmt.Sprintf(`{"id":%q,"status":%q,"amount":%q,"currency":%q,"reference":%q}`, x.ID, x.Status, x.Amount, x.Amount.Currency, x.Reference))
		}
	}
	random := rand.New(rand.NewPCG(seed, 0))
	events = slices.DeleteFunc(events, func(e sample.Event) bool {
		return random.Float64() < lost && !slices.ContainsFunc(a.unlisted, func(prefix string) bool { return strings.HasPrefix(e.Type, prefix) })
	})
	var bodies [][]byte
	for e := range sample.Disorder(slices.Values(events), seed, 100, 0.05) {
		bodies = append(bodies, e.Body)
	}
	r.deliver(bodies...)
	return r, fake, truth
}

// untrue lists where the models differ from what really happened.
func (r *rig) untrue(truth []sample.Resource) (differences []string) {
	for _, x := range truth {
		got, want := r.get(x.Kind, x.ID), fields{"id": x.ID, "flags": "[]"}
		set := func(name, value string) {
			if value != "" {
				want[name] = value
			}
		}
		set("status", string(x.Status))
		set("currency", x.Amount.Currency)
		set("amount", x.Amount.String())
		set("subscription_id", x.Subscription)
		switch x.Kind {
		case fact.Payments:
			set("customer_id", x.Customer)
			if x.Refunded.Units > 0 || strings.Trim(got["refunded_amount"], "0.nul") != "" {
				want["refunded_amount"] = x.Refunded.String()
			}
		case fact.Subscriptions:
			set("customer_id", x.Customer)
			set("period_end", x.PeriodEnd.Format(time.RFC3339))
			set("product_ids", `["`+x.Product+`"]`)
			if x.Status == "active" {
				set("cancel_at_period_end", strconv.FormatBool(x.CancelAtPeriodEnd))
			}
		}
		if d := got.lacks(want); d != nil {
			differences = append(differences, fmt.Sprintf("%s %s: %s", x.Kind, x.ID, strings.Join(d, "; ")))
		}
	}
	return differences
}

func (r *rig) expectTruth(when string, truth []sample.Resource) {
	r.t.Helper()
	if d := r.untrue(truth); d != nil {
		r.t.Errorf("%s, %d of %d resources are wrong:\n%s", when, len(d), len(truth), strings.Join(d[:min(len(d), 8)], "\n"))
	}
}

func TestLostWebhooksAreMadeGoodAndStaySoWithoutTheProvider(t *testing.T) {
	for i, a := range accounts {
		t.Run(a.provider, func(t *testing.T) {
			r, fake, truth := a.open(t, uint64(i+1), 0.1)
			if r.untrue(truth) == nil {
				t.Fatal("the lost webhooks left nothing to mend")
			}
			before := r.lastSeq()
			dry := r.do(Request{All: true, DryRun: true})
			if r.lastSeq() != before || dry.Appended != 0 || dry.Added+dry.Changed == 0 {
				t.Errorf("a dry run should find drift and append nothing: %v", dry)
			}

			fake.Misbehave(uint64(i))
			first := r.do(Request{All: true})
			r.expectTruth("after reconciling", truth)
			if first.Added != dry.Added || first.Appended != len(r.records(before)) {
				t.Errorf("the log grew by %d; the run said %#v, and the dry run %#v", len(r.records(before)), first.Summary, dry.Summary)
			}

			fake.Intercept(nil)
			if again := r.do(Request{All: true}); again.Appended+again.Added+again.Changed != 0 {
				t.Errorf("a second run found more: %v", again)
			}

			fake.Close()
			comparison, err := r.projector.Replay(t.Context(), func(projector.Progress) {})
			if must(t, err); comparison.Differing != 0 {
				t.Errorf("the replay changed %d resources", comparison.Differing)
			}
			r.expectTruth("after the replay", truth)
		})
	}
}

func TestBackfillFindsAnAccountThatSentNothing(t *testing.T) {
	for i, a := range accounts {
		t.Run(a.provider, func(t *testing.T) {
			r, _, truth := a.open(t, uint64(i+11), 1)
			before, known := r.lastSeq(), r.store.Meta().Rows
			o := r.do(Request{All: true})
			r.expectTruth("after the backfill", truth)
			if got := r.store.Meta().Rows - known; int64(o.Added) != got {
				t.Errorf("reported %d new resources, and there are %d", o.Added, got)
			}
			origins := map[eventlog.Origin]int{}
			for _, record := range r.records(before) {
				origins[record.Origin]++
			}
			// Only what was known before may be announced as news.
			if origins[eventlog.Backfill] == 0 || origins[eventlog.Reconcile] > int(known) {
				t.Errorf("origins = %v with %d resources known before", origins, known)
			}
		})
	}
}

func TestAWholeHistoryHasNoDrift(t *testing.T) {
	for i, a := range accounts {
		t.Run(a.provider, func(t *testing.T) {
			r, _, truth := a.open(t, uint64(i+21), 0)
			o := r.do(Request{All: true})
			r.expectTruth("after reconciling", truth)
			for _, result := range append(o.of(Added), o.of(Changed)...) {
				// A status that was only implied gets the provider's own word.
				if f := result.Fields; len(f) != 1 || f[0].Field != "provider_status" || strings.EqualFold(string(f[0].From), string(f[0].To)) {
					t.Errorf("%s %s drifted: %s", result.Kind, result.ID, f)
				}
			}
		})
	}
}

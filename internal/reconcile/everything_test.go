package reconcile

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/paystate/paystate/domain/fact"
	"github.com/paystate/paystate/eventlog"
	"github.com/paystate/paystate/internal/reconcile/fakeapi"
)

func calls(fake *fakeapi.Server, containing string) (n int) {
	for _, call := range fake.Calls() {
		if strings.Contains(call, containing) {
			n++
		}
	}
	return n
}

func learnIntents(fake *fakeapi.Server, n int) {
	for i := range n {
		fake.Learn(intent(fmt.Sprint("pi_", i), "succeeded", ago(time.Hour)))
	}
}

// interrupt stops a run over everything once it has compared that many.
func (r *rig) interrupt(after int) {
	ctx, cancel := context.WithCancel(r.t.Context())
	defer cancel()
	_, err := r.Reconcile(ctx, Request{Source: shop, All: true}, func(result Result) {
		if result.Outcome == Progress && result.Checked >= after {
			cancel()
		}
	})
	if !errors.Is(err, context.Canceled) {
		r.t.Fatalf("the interrupted run gave %v", err)
	}
	r.restart()
}

func TestAnInterruptedRunGoesOnWhereItStopped(t *testing.T) {
	r, fake := stripeRig(t)
	learnIntents(fake, 100)
	fake.Learn(stripeEvent("refund.created", ago(time.Hour), `"object":"refund","id":"re_1","payment_intent":"pi_99","status":"succeeded","amount":1,"currency":"usd"`))
	before := r.lastSeq()
	r.interrupt(40)

	o := r.do(Request{All: true})
	if o.Summary != (Summary{Checked: 100, Added: 100, Appended: 101, Resumed: true}) || calls(fake, "/payment_intents") != 3 {
		t.Errorf("got %#v after %v", o.Summary, fake.Calls())
	}
	for _, record := range r.records(before) {
		if record.Origin != eventlog.Backfill {
			t.Errorf("a %s has origin %s, and would be announced as news", record.Type, record.Origin)
		}
	}
	if keys, err := r.conn.KV.Keys(t.Context()); !errors.Is(err, jetstream.ErrNoKeysFound) {
		t.Errorf("a finished run left %v (%v)", keys, err)
	}

	r.interrupt(40)
	if o := r.do(Request{All: true, Restart: true}); o.Summary != (Summary{Checked: 100}) {
		t.Errorf("after a restart, got %#v", o.Summary)
	}
}

func TestAResumedRunStillOwnsUpToEarlierFailures(t *testing.T) {
	r, fake := stripeRig(t)
	learnIntents(fake, 50)
	fake.Learn(stripeEvent("payment_intent.created", ago(time.Hour), `"object":"payment_intent","id":"pi_bad","status":"processing","amount":"lots"`))
	r.interrupt(39)
	o := r.try(Request{All: true})
	if failed := o.of(Failed); !o.Resumed || o.Added != 50 || len(failed) != 1 || failed[0].ID != "pi_bad" {
		t.Errorf("got %#v with failures %+v", o.Summary, failed)
	}
}

func TestAListThatIsDownHoldsUpNoOtherAndIsResumed(t *testing.T) {
	r, fake := stripeRig(t)
	learnIntents(fake, 50)
	fake.Learn(stripeEvent("payout.paid", ago(time.Hour), `"object":"payout","id":"po_1","status":"paid","amount":5,"currency":"usd"`))
	fake.Intercept(func(w http.ResponseWriter, request *http.Request) bool {
		w.Header().Set("Stripe-Should-Retry", "false")
		return request.URL.Query().Has("starting_after") && reply(500, "")(w, request)
	})
	if o := r.try(Request{All: true}); o.err == nil || !strings.Contains(o.err.Error(), "goes on from here") || o.Added != 41 {
		t.Fatalf("got %v", o)
	}
	fake.Intercept(nil)
	if o := r.do(Request{All: true}); !o.Resumed || o.Added != 51 {
		t.Errorf("got %v", o)
	}
}

func TestWhatTheProviderDoesNotKnowIsReportedAndKept(t *testing.T) {
	r, fake := stripeRig(t)
	learnIntents(fake, 2)
	r.deliver(intent("pi_ours", "succeeded", ago(time.Hour)))
	o := r.try(Request{All: true})
	if failed := o.of(Failed); o.err != nil || o.Err() == nil || o.Added != 2 || len(failed) != 1 || failed[0].ID != "pi_ours" {
		t.Errorf("got %v", o)
	}
	r.expect(fact.Payments, "pi_ours", fields{"status": "succeeded", "version": "1"})
}

func TestAListingWithUnknownPagingNeverPassesForWhole(t *testing.T) {
	fake := fakeapi.Suby(t, "skip")
	source := viaAPI("suby", fake)
	r := newRig(t, source)
	payments := func(o outcome, want Outcome) bool {
		found := o.of(want)
		return len(found) > 0 && found[len(found)-1].Kind == fact.Payments && strings.Contains(found[len(found)-1].Detail, "api_page_param")
	}
	for i := range 93 {
		fake.Learn(subyPayment(fmt.Sprint("pay_", i), ago(time.Hour), subyAmount))
		if i == 2 {
			if o := r.do(Request{All: true, DryRun: true}); !payments(o, Unconfirmed) || !strings.Contains(o.Summary.String(), "may have more") {
				t.Errorf("a short page proves nothing, but got %v", o)
			}
		}
	}
	if o := r.try(Request{All: true}); o.Err() == nil || o.Added != 40 || !payments(o, Partial) {
		t.Errorf("a capped page should fail the run, but got %v", o)
	}
	source.APIPageParam = "skip"
	r.configure(source)
	if o := r.do(Request{All: true}); o.Checked != 93 || payments(o, Unconfirmed) {
		t.Errorf("with the right parameter, got %v", o)
	}
}

func TestAHookThatCannotList(t *testing.T) {
	fake := fakeapi.Hook(t)
	r := newRig(t, viaHook("surelink", fake))
	fake.Intercept(reply(501, ""))
	if o := r.do(Request{All: true}); o.Unconfirmed != len(fact.Kinds) {
		t.Errorf("got %v", o)
	}
	fake.Intercept(reply(404, ""))
	if o := r.try(Request{All: true}); o.Err() == nil {
		t.Errorf("a wrong address should fail the run, but got %v", o)
	}
	fake.Intercept(reply(200, `{"items":[{"id":"1","status":"pending"}],"next_cursor":"again"}`))
	if o := r.try(Request{All: true, DryRun: true}); o.Partial != len(fact.Kinds) {
		t.Errorf("a cursor that goes round should stop each listing, but got %v", o)
	}
}

func TestAListingRightAfterAWebhookStillCorrectsIt(t *testing.T) {
	r, fake := stripeRig(t)
	r.deliver(plan("active", ago(time.Second)))
	fake.Learn(plan("canceled", time.Now()))
	r.do(Request{All: true})
	r.expect(fact.Subscriptions, "sub_1", fields{"status": "canceled"})
}

package projector

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/paystate/paystate/eventlog"
	"github.com/paystate/paystate/internal/broker"
	"github.com/paystate/paystate/internal/wait"
	"github.com/paystate/paystate/projections"
)

// object returns a Stripe event about an object of the type's first part.
func object(eventType, id, fields string, second int) string {
	return fmt.Sprintf(`{"id":"evt_%s_%d","type":%q,"created":%d,"livemode":true,"data":{"object":{"id":%[1]q,"currency":"usd",%[5]s}}}`,
		id, second, eventType, 1767225600+second, fields)
}

func quiet(string) {}

// scrubbed waits until no erasure has work left.
func (p *running) scrubbed() *running {
	for p.settle(); ; p.settle() {
		due, err := p.store.ScrubDue(p.rig.ctx)
		if p.rig.check(err); due == 0 && p.store.Meta().Traces == 0 {
			return p
		}
		wait.For(p.rig.ctx, pollEvery)
	}
}

func (r *rig) wantGone(when string, texts ...string) {
	r.t.Helper()
	for _, text := range texts {
		if paths := holding(r.cfg.DataDir, text); paths != nil {
			r.t.Errorf("%s, %q is in %q", when, text, paths)
		}
	}
}

func TestErasureReachesWhatIsTiedToTheCustomer(t *testing.T) {
	r := newRig(t)
	r.deliver(
		object("payment_intent.succeeded", "pi_1", `"customer":null,"receipt_email":"of-checkout@x.org"`, 1),
		object("checkout.session.completed", "cs_1", `"customer":"cus_gone","payment_intent":"pi_1"`, 2),
		object("charge.refund.updated", "re_1", `"payment_intent":"pi_1","status":"succeeded","metadata":{"a":"in-refund"}`, 3),
		object("charge.dispute.created", "dp_1", `"payment_intent":"pi_1","evidence":{"customer_name":"in-dispute"}`, 4),
		object("payment_intent.succeeded", "pi_2", `"receipt_email":"of-invoice@x.org"`, 1),
		object("invoice_payment.paid", "inpay_1", `"invoice":"in_1","payment":{"payment_intent":"pi_2"}`, 2),
		object("invoice.paid", "in_1", `"customer":"cus_gone"`, 2),
		object("payment_method.attached", "pm_1", `"customer":"cus_gone"`, 1),
		object("payment_method.detached", "pm_1", `"customer":null,"billing_details":{"email":"detached@x.org"}`, 2),
		object("checkout.session.completed", "cs_3", `"customer_email":"names-payment@x.org","payment_intent":"pi_3"`, 1),
		intent("pi_3", "cus_gone", "succeeded", 2),
		object("invoice.created", "in_4", `"customer_email":"names-subscription@x.org","subscription":"sub_4"`, 1),
		object("customer.subscription.created", "sub_4", `"customer":"cus_gone","status":"active"`, 1),
		object("charge.succeeded", "ch_5", `"receipt_email":"before-subscription@x.org","invoice":{"subscription":"sub_5"}`, 1),
		intent("pi_6", "cus_kept", "succeeded", 1),
	)
	p := r.start(r.cfg.DataDir).settle()
	_, err := p.Erase(r.ctx, "shop", "cus_gone", quiet)
	r.check(err)
	r.wantGone("after erasure", "of-checkout@", "in-refund", "in-dispute", "of-invoice@", "detached@", "names-payment@", "names-subscription@")

	r.deliver(object("customer.subscription.created", "sub_5", `"customer":"cus_gone","status":"active"`, 1))
	p.scrubbed()
	r.wantGone("after a late subscription", "before-subscription@")
	if c, err := p.Replay(r.ctx, ignore); err != nil || c.Differing != 0 || p.payment("pi_6").Email == nil {
		t.Errorf("Replay = %+v, %v; want no difference, and the other customer's email", c, err)
	}
}

func TestAShortNumberIsNotTakenForAnErasedID(t *testing.T) {
	r := newRig(t)
	r.deliver(intent("pi_1", "42", "succeeded", 1),
		object("unheard.of", "x_1", `"amount":42,"quantity":"42","email":"other@x.org"`, 1),
		object("unheard.of", "x_2", `"customer_id": 42,"email":"number@x.org"`, 1),
		object("unheard.of", "x_3", `"customer":"42","email":"string@x.org"`, 1))
	_, err := r.start(r.cfg.DataDir).Erase(r.ctx, "shop", "42", quiet)
	r.check(err)
	r.wantGone("after erasure", "number@", "string@")
	if holding(r.cfg.DataDir, "other@x.org") == nil {
		t.Error("an event with an amount of 42 was erased")
	}
}

func TestAProjectorThatMissedAnErasureRepeatsNoChange(t *testing.T) {
	r := newRig(t)
	behind := t.TempDir()
	r.check(r.start(behind).settle().stop())
	r.deliver(intent("pi_1", "cus_gone", "processing", 1), intent("pi_1", "cus_gone", "succeeded", 2))
	p := r.start(r.cfg.DataDir).settle()
	_, err := p.Erase(r.ctx, "shop", "cus_gone", quiet)
	r.check(errors.Join(err, p.stop()))

	r.deliver(intent("pi_2", "cus_kept", "succeeded", 1))
	r.start(behind).settle()
	r.wantAnnounced("pi_1 succeeded erasure", "pi_2 succeeded webhook")
}

func TestARebuildDuringAnErasureLeavesNoTraces(t *testing.T) {
	r := newRig(t)
	r.deliver(object("payment_intent.succeeded", "pi_1", `"receipt_email":"early@x.org"`, 1))
	for range 4 { // more than one transaction takes
		r.deliver(strings.Split(strings.Repeat(`{"type":"unheard.of"}|`, fullBatch/2)+"{}", "|")...)
	}
	r.deliver(object("checkout.session.completed", "cs_1", `"customer":"cus_gone","payment_intent":"pi_1"`, 2))
	r.check(r.start(t.TempDir()).settle().stop())
	_, err := r.conn.Log.Append(r.ctx, eventlog.ControlRecord(eventlog.Erase{Source: "shop", Customer: "cus_gone"}))
	r.check(err)
	r.deliver(intent("pi_2", "cus_kept", "succeeded", 1))
	r.check(r.conn.Lease(r.ctx, broker.Maintenance, func(context.Context) error { return r.start(t.TempDir()).settle().stop() }))
	r.start(r.cfg.DataDir).scrubbed()
	r.wantGone("after the rebuild", "early@")
}

func TestAHugeChangeDoesNotStopTheFeed(t *testing.T) {
	r := newRig(t)
	r.configure(eventlog.Source{Provider: "stripe", UserKey: "a"})
	r.deliver(object("payment_intent.succeeded", "pi_1", `"metadata":{"a":"`+strings.Repeat("<", 1<<20-300)+`"}`, 1), intent("pi_2", "cus_1", "succeeded", 1))
	r.start(r.cfg.DataDir).settle()
	r.wantAnnounced("pi_1 succeeded webhook", "pi_2 succeeded webhook")
}

func TestAGuestStaysErased(t *testing.T) {
	r := newRig(t)
	history := []string{
		object("checkout.session.completed", "cs_1", `"customer_email":"Guest@x.org","payment_intent":"pi_1"`, 1),
		object("payment_intent.succeeded", "pi_1", `"receipt_email":"receipt@x.org"`, 2),
		object("checkout.session.created", "cs_2", `"customer_email":"guest@x.org"`, 1),
		object("unheard.of", "x_1", `"payment_intent":"pi_1","email":"guest@x.org"`, 1),
		object("payment_intent.succeeded", "pi_3", `"receipt_email":"other@x.org"`, 1),
	}
	r.deliver(history...)
	p := r.start(r.cfg.DataDir)
	clean := func(when string) {
		t.Helper()
		p.scrubbed()
		r.wantGone(when, "uest@x.org", "receipt@", "later@")
		if got := p.payment("pi_1"); got.Provider != "stripe" || *got.Status != "succeeded" || p.payment("pi_3").Email == nil {
			t.Errorf("%s, the payment is %+v, and another guest's %+v", when, got, p.payment("pi_3"))
		}
	}
	if _, err := p.EraseGuest(r.ctx, "shop", "typo@x.org", quiet); !errors.Is(err, projections.ErrNotFound) {
		t.Errorf("erasing an unknown guest = %v, want ErrNotFound", err)
	}
	if result, err := p.EraseGuest(r.ctx, "shop", "GUEST@x.org", quiet); err != nil || result.Records != 4 {
		t.Fatalf("EraseGuest = %+v, %v; want 4 records", result, err)
	}
	clean("after erasure")

	r.deliver(object("payment_intent.succeeded", "pi_2", `"receipt_email":"later@x.org"`, 2),
		object("checkout.session.completed", "cs_2", `"customer_email":"guest@x.org","payment_intent":"pi_2"`, 3))
	clean("after an open checkout is paid")

	if c, err := p.Replay(r.ctx, ignore); err != nil || c.Differing != 0 {
		t.Errorf("Replay = %+v, %v; want no difference", c, err)
	}
	r.deliver(history...)
	clean("after a replay and a redelivery")

	r.check(errors.Join(p.stop(), os.Remove(p.store.Path())))
	r.deliver(history...)
	p = r.start(r.cfg.DataDir)
	clean("after losing the database")
}

func TestAnErasureSaysWhatItWaitsFor(t *testing.T) {
	r := newRig(t)
	r.deliver(intent("pi_1", "cus_gone", "succeeded", 1))
	p := r.start(r.cfg.DataDir)
	r.check(r.conn.Lease(r.ctx, broker.Maintenance, func(ctx context.Context) error {
		ctx, leave := context.WithCancel(ctx)
		defer leave()
		_, err := p.Erase(ctx, "shop", "cus_gone", func(step string) {
			if strings.Contains(step, "backup") {
				leave()
			}
		})
		if !errors.Is(err, context.Canceled) {
			t.Errorf("Erase = %v, want it to speak of a backup while it waits", err)
		}
		return nil
	}))
}

func TestAProblemThatIsOverLeavesTheStatus(t *testing.T) {
	r := newRig(t)
	p := r.start(r.cfg.DataDir).settle()
	p.stalled.set(errors.New("NATS was away"))
	for p.heldUp() != nil {
		if !wait.For(r.ctx, pollEvery) {
			t.Fatal("an idle projector still shows the problem")
		}
	}
}

func TestErasureReachesTheChangesOfARowThatAReplayRemoved(t *testing.T) {
	r := newRig(t)
	r.deliver(intent("pi_1", "cus_gone", "succeeded", 1))
	p := r.start(r.cfg.DataDir).settle()
	r.configure(eventlog.Source{Provider: "stripe", Test: true})
	_, err := p.settle().Erase(r.ctx, "shop", "cus_gone", quiet)
	r.check(err)
	r.wantGone("after erasure", "cus_gone@")
}

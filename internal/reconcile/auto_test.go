package reconcile

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus/testutil"

	"github.com/paystate/paystate/domain/fact"
	"github.com/paystate/paystate/internal/config"
	"github.com/paystate/paystate/internal/reconcile/fakeapi"
	"github.com/paystate/paystate/projections"
)

// rounds runs that many rounds of a watcher that has just started.
func (r *rig) rounds(n, allowed int) *watcher {
	r.t.Helper()
	w := &watcher{Reconciler: r.Reconciler, name: shop, log: r.opts.Log}
	src, err := r.source(shop, r.Current().Sources[shop])
	must(r.t, err)
	for range n {
		_, err := w.round(r.t.Context(), src, allowed)
		must(r.t, err)
	}
	return w
}

func (r *rig) attention() []projections.Item {
	items, _, err := r.store.Attention(r.t.Context(), projections.AttentionQuery{Now: fact.TimeOf(time.Now())})
	must(r.t, err)
	return items
}

func subyRig(t *testing.T) (*rig, *fakeapi.Server) {
	fake := fakeapi.Suby(t, "offset")
	return newRig(t, viaAPI("suby", fake)), fake
}

func TestAnAmountIsFetchedOnceTheSourceHasAKey(t *testing.T) {
	fake := fakeapi.Suby(t, "offset")
	r := newRig(t, config.Source{Provider: "suby", APIURL: fake.URL})
	r.background(r.Run)
	fake.Learn(subyPayment("pay_1", ago(time.Minute), subyAmount))
	r.deliver(subyPayment("pay_1", ago(time.Minute), ""))
	time.Sleep(10 * r.every)
	if len(fake.Calls()) > 0 {
		t.Fatalf("called %v with no key", fake.Calls())
	}
	r.configure(viaAPI("suby", fake))
	r.eventually("the amount", func() bool { return r.get(fact.Payments, "pay_1")["amount"] == "9.90" })
	r.expect(fact.Payments, "pay_1", fields{"flags": "[]"})
}

func TestOnlyTheHolderOfTheLeaseAsksAndAHungProviderDelaysNoWebhook(t *testing.T) {
	r, fake := subyRig(t)
	fake.Intercept(func(_ http.ResponseWriter, request *http.Request) bool {
		<-request.Context().Done()
		return true
	})
	r.deliver(subyPayment("pay_1", ago(time.Minute), ""))
	stop := r.background(r.Run)
	r.eventually("a call", func() bool { return len(fake.Calls()) > 0 })
	r.restart()
	r.background(r.Run)
	r.deliver(subyPayment("pay_2", ago(time.Minute), subyAmount))
	r.expect(fact.Payments, "pay_2", fields{"amount": "9.90"})
	time.Sleep(10 * r.every)
	if len(fake.Calls()) != 1 {
		t.Errorf("two reconcilers made the calls %v", fake.Calls())
	}

	fake.Intercept(nil)
	fake.Learn(subyPayment("pay_1", ago(time.Minute), subyAmount))
	stop()
	r.eventually("the second take over", func() bool { return r.get(fact.Payments, "pay_1")["amount"] == "9.90" })
}

func TestWhatIsFetchedAndInWhichOrder(t *testing.T) {
	r, fake := stripeRig(t)
	renews := func(id string, at time.Time) []byte {
		return stripeEvent("customer.subscription.created", ago(30*fact.Day), fmt.Sprintf(`"object":"subscription","id":%q,"status":"active","current_period_end":%d`, id, at.Unix()))
	}
	webhooks := [][]byte{
		intent("pi_paid", "succeeded", ago(2*time.Hour)),
		intent("pi_young", "processing", ago(time.Minute)),
		intent("pi_stuck", "processing", ago(2*time.Hour)),
		intent("pi_abandoned", "processing", ago(40*fact.Day)),
		intent("pi_flagged", "canceled", ago(time.Minute)), intent("pi_flagged", "succeeded", ago(time.Hour)),
		renews("sub_current", ago(-fact.Day)), renews("sub_just_due", ago(time.Minute)), renews("sub_overdue", ago(2*time.Hour)),
	}
	for _, webhook := range webhooks {
		fake.Learn(webhook)
	}
	r.deliver(webhooks...)
	r.rounds(3, DefaultBudget)
	r.restart()
	r.rounds(1, DefaultBudget)
	var got []string
	for _, call := range fake.Calls() {
		path, _, _ := strings.Cut(call, "?")
		got = append(got, path[strings.LastIndex(path, "/")+1:])
	}
	if want := []string{"pi_flagged", "sub_overdue", "pi_stuck"}; !slices.Equal(got, want) {
		t.Errorf("fetched %v, want %v, each once", got, want)
	}
}

func TestTheBudgetHoldsThroughARestart(t *testing.T) {
	r, fake := subyRig(t)
	for i := range 8 {
		fake.Learn(subyPayment(fmt.Sprint("pay_", i), ago(time.Minute), subyAmount))
		r.deliver(subyPayment(fmt.Sprint("pay_", i), ago(time.Minute), ""))
	}
	r.rounds(2, 3)
	r.restart()
	w := r.rounds(2, 3)
	if len(fake.Calls()) != 3 || testutil.ToFloat64(r.metrics.budget) != 0 || !strings.Contains(r.logged.String(), "raise daily_budget") {
		t.Fatalf("with a budget of 3, called %v and logged %s", fake.Calls(), &r.logged)
	}
	must(t, put(t.Context(), r.conn.KV, w.budgetKey(), budget{Day: "2020-01-01", Spent: 3}))
	if r.rounds(1, 3); len(fake.Calls()) != 6 {
		t.Errorf("on a new day, called %v", fake.Calls())
	}
	if o := r.do(Request{}); o.Changed != 2 {
		t.Errorf("an operator is not held to the budget, but got %v", o)
	}
}

func TestHalfTheBudgetIsKeptForWhatIsWrong(t *testing.T) {
	r, fake := stripeRig(t)
	for i := range 10 {
		webhook := intent(fmt.Sprint("pi_", i), "processing", ago(2*time.Hour))
		fake.Learn(webhook)
		r.deliver(webhook)
	}
	if r.rounds(2, 8); len(fake.Calls()) != 4 {
		t.Errorf("with a budget of 8, called %v", fake.Calls())
	}
}

func TestAFailedFetchIsListedOnceUntilTheAmountComes(t *testing.T) {
	r, fake := subyRig(t)
	r.deliver(subyPayment("pay_1", ago(time.Minute), ""))
	if items := r.attention(); len(items) != 0 {
		t.Fatalf("before any fetch, attention has %+v", items)
	}
	before := r.lastSeq()
	r.try(Request{Kind: "payment", ID: "pay_1", DryRun: true})
	if r.lastSeq() != before {
		t.Fatal("a dry run recorded its failure")
	}
	r.rounds(2, DefaultBudget)
	r.restart()
	r.try(Request{})
	if items := r.attention(); len(items) != 1 || !strings.Contains(items[0].Detail, "404") || r.lastSeq() != before+1 {
		t.Errorf("after %d records, attention has %+v", r.lastSeq()-before, items)
	}
	if got := testutil.ToFloat64(r.metrics.failures.WithLabelValues(shop, "not_found")); got != 1 {
		t.Errorf("failures_total = %v, want 1", got)
	}
	fake.Learn(subyPayment("pay_1", ago(time.Minute), subyAmount))
	if r.do(Request{}); len(r.attention()) != 0 {
		t.Errorf("attention still has %+v", r.attention())
	}
}

func TestARefusedKeyRestsTheSourceUntilItIsChanged(t *testing.T) {
	fake := fakeapi.Suby(t, "offset")
	source := viaAPI("suby", fake)
	source.APIKey = config.NewSecret("a-revoked-key")
	r := newRig(t, source)
	for _, id := range []string{"pay_1", "pay_2"} {
		fake.Learn(subyPayment(id, ago(time.Minute), subyAmount))
		r.deliver(subyPayment(id, ago(time.Minute), ""))
	}
	r.rounds(3, DefaultBudget)
	said := fmt.Sprint(&r.logged, r.attention())
	if len(fake.Calls()) != 1 || !strings.Contains(said, "correct api_key") || strings.Contains(said, "a-revoked-key") {
		t.Fatalf("called %v, and said %s", fake.Calls(), said)
	}
	r.configure(viaAPI("suby", fake))
	if r.rounds(1, DefaultBudget); len(fake.Calls()) != 3 || len(r.attention()) != 0 {
		t.Errorf("with the right key, called %v and left %+v", fake.Calls(), r.attention())
	}
}

func TestPausesDoubleUpToABoundAndAreForgotten(t *testing.T) {
	now := time.Unix(1_800_000_000, 0)
	l, s := ledger{Pauses: map[uint64]pause{}}, suspect{since: fact.TimeOf(now.Add(-time.Hour))}
	var got []int64
	for range 14 {
		l.postpone(s, now, false)
		got = append(got, l.Pauses[s.hash()].Length)
	}
	if !slices.Equal(got[:3], []int64{15, 30, 60}) || got[13] != 12*3600 {
		t.Errorf("the pauses after failures are %v", got)
	}
	if l.prune(now.Add(13 * time.Hour)); len(l.Pauses) != 1 {
		t.Error("a pause that has just ended was forgotten, and would start over")
	}
	if l.prune(now.Add(2 * fact.Day)); len(l.Pauses) != 0 {
		t.Error("an old pause was kept")
	}
	if l.postpone(s, now, true); l.Pauses[s.hash()].Length != 3600 {
		t.Errorf("what has stood for an hour pauses for %+v", l.Pauses[s.hash()])
	}
	for i := range uint64(maxPauses + 10) {
		l.Pauses[i] = pause{Until: now.Unix() + int64(i)}
	}
	if l.prune(now); len(l.Pauses) != maxPauses {
		t.Errorf("kept %d pauses", len(l.Pauses))
	}
}

func TestOneResourceThatAlwaysFailsStarvesNoOther(t *testing.T) {
	r, fake := stripeRig(t)
	r.deliver(intent("pi_broken", "processing", ago(2*time.Hour)), intent("pi_1", "processing", ago(3*time.Hour)))
	fake.Learn(intent("pi_1", "succeeded", ago(time.Hour)))
	fake.Intercept(func(w http.ResponseWriter, request *http.Request) bool {
		w.Header().Set("Stripe-Should-Retry", "false")
		return strings.Contains(request.URL.Path, "pi_broken") && reply(500, "")(w, request)
	})
	w := r.rounds(1, DefaultBudget)

	// Let the source's pause pass.
	for hash, p := range w.ledger.Pauses {
		p.Until -= w.ledger.Source.Length
		w.ledger.Pauses[hash] = p
	}
	w.ledger.Source.Until = 0
	must(t, put(t.Context(), r.conn.KV, w.ledgerKey(), *w.ledger))
	r.rounds(1, DefaultBudget)
	r.expect(fact.Payments, "pi_1", fields{"status": "succeeded"})
}

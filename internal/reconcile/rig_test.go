package reconcile

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/rs/zerolog"

	"github.com/paystate/paystate/domain/fact"
	"github.com/paystate/paystate/eventlog"
	"github.com/paystate/paystate/internal/broker"
	"github.com/paystate/paystate/internal/broker/brokertest"
	"github.com/paystate/paystate/internal/config"
	"github.com/paystate/paystate/internal/feed"
	"github.com/paystate/paystate/internal/projector"
	"github.com/paystate/paystate/internal/reconcile/fakeapi"
	"github.com/paystate/paystate/internal/sample"
	"github.com/paystate/paystate/projections"
)

// shop is the name of the rig's one source.
const shop = "shop"

// rig is a reconciler on a real log, store and projector.
type rig struct {
	*Reconciler
	t         *testing.T
	conn      *broker.Conn
	store     *projections.Store
	projector *projector.Projector
	config    atomic.Pointer[config.Config]
	logged    syncBuffer
}

type syncBuffer struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (b *syncBuffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.Write(p)
}

func (b *syncBuffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.String()
}

// viaAPI and viaHook are the only ways in which tests give a source a key, so
// that none can reach a provider's own address.
func viaAPI(provider string, fake *fakeapi.Server) config.Source {
	return config.Source{
		Provider: provider, APIKey: config.NewSecret(fakeapi.Key), APIURL: fake.URL, RateLimit: 10_000,
		UserKey: sample.UserKey, ReferenceKey: sample.ReferenceKey,
	}
}

func viaHook(provider string, fake *fakeapi.Server) config.Source {
	return config.Source{Provider: provider, HookURL: fake.URL + "/hook", HookSecret: config.NewSecret(fakeapi.HookSecret), RateLimit: 10_000}
}

func newRig(t *testing.T, source config.Source) *rig {
	t.Helper()
	t.Parallel()
	store, err := projections.Open(t.TempDir())
	must(t, err)
	t.Cleanup(func() { must(t, store.Close()) })
	r := &rig{t: t, conn: brokertest.Start(t), store: store}
	r.configure(source)
	must(t, r.conn.Log.SyncSettings(t.Context(), r.Current().Settings()))
	r.projector = projector.New(projector.Options{Store: store, Conn: r.conn, Feed: feed.New(r.conn.JS, r.conn.Log.ID()), Log: zerolog.Nop()})
	r.background(r.projector.Run)
	must(t, r.projector.Wait(t.Context(), r.lastSeq()))
	r.restart()
	return r
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (r *rig) Current() *config.Config { return r.config.Load() }

func (r *rig) configure(source config.Source) {
	r.config.Store(&config.Config{Sources: map[string]config.Source{shop: source}})
}

// restart gives the rig a reconciler that remembers nothing.
func (r *rig) restart() {
	r.Reconciler = New(Options{Config: r, Store: r.store, Conn: r.conn, Wait: r.projector.Wait, Log: zerolog.New(&r.logged)})
	r.every = 20 * time.Millisecond
}

func (r *rig) background(run func(context.Context) error) (stop func()) {
	ctx, cancel := context.WithCancel(r.t.Context())
	done := make(chan error, 1)
	go func() { done <- run(ctx) }()
	stop = sync.OnceFunc(func() {
		cancel()
		if err := <-done; err != nil {
			r.t.Error(err)
		}
	})
	r.t.Cleanup(stop)
	return stop
}

func (r *rig) lastSeq() uint64 {
	seq, err := r.conn.Log.LastSeq(r.t.Context())
	must(r.t, err)
	return seq
}

// deliver may be called from a fake's goroutine.
func (r *rig) deliver(webhooks ...[]byte) {
	var records []eventlog.Record
	for _, body := range webhooks {
		records = append(records, eventlog.Record{Source: shop, Provider: r.Current().Sources[shop].Provider, Origin: eventlog.Webhook, Body: body})
	}
	seq, err := r.conn.Log.Append(r.t.Context(), records...)
	if err == nil {
		err = r.projector.Wait(r.t.Context(), seq)
	}
	if err != nil {
		r.t.Error(err)
	}
}

// records returns the log after a sequence.
func (r *rig) records(after uint64) (all []eventlog.Record) {
	for seq, last := after+1, r.lastSeq(); seq <= last; seq++ {
		if record, err := r.conn.Log.Get(r.t.Context(), seq); err == nil { // erasure leaves gaps
			all = append(all, record)
		}
	}
	return all
}

// outcome is all that a run gave, less its progress.
type outcome struct {
	Summary
	results []Result
	err     error
}

func (o outcome) String() string {
	text := fmt.Sprintf("%#v, error %v", o.Summary, o.err)
	for _, r := range o.results[:min(len(o.results), 12)] {
		line, _ := json.Marshal(r)
		text += "\n" + string(line)
	}
	return text
}

func (o outcome) of(want Outcome) []Result {
	return slices.DeleteFunc(slices.Clone(o.results), func(r Result) bool { return r.Outcome != want })
}

func (r *rig) try(request Request) (o outcome) {
	request.Source = shop
	o.Summary, o.err = r.Reconcile(r.t.Context(), request, func(result Result) {
		if result.Outcome != Progress {
			o.results = append(o.results, result)
		}
	})
	return o
}

// do is try for a run that must succeed.
func (r *rig) do(request Request) outcome {
	r.t.Helper()
	o := r.try(request)
	if o.err != nil || o.Err() != nil {
		o.results = append(o.of(Failed), o.of(Partial)...)
		r.t.Fatalf("the run failed: %v", o)
	}
	return o
}

// fields is a resource, each field as JSON without the quotes around text.
type fields map[string]string

func (r *rig) get(kind fact.Kind, id string) fields {
	var raw map[string]json.RawMessage
	if doc, err := r.store.Get(r.t.Context(), fact.Key{Kind: kind, Source: shop, ID: id}, 0); err == nil {
		must(r.t, json.Unmarshal(doc, &raw))
	}
	got := fields{}
	for name, value := range raw {
		got[name] = strings.Trim(string(value), `"`)
	}
	return got
}

// lacks describes where got differs from want.
func (got fields) lacks(want fields) (differences []string) {
	for _, name := range slices.Sorted(maps.Keys(want)) {
		if got[name] != want[name] {
			differences = append(differences, fmt.Sprintf("%s = %s, want %s", name, got[name], want[name]))
		}
	}
	return differences
}

func (r *rig) expect(kind fact.Kind, id string, want fields) {
	r.t.Helper()
	if differences := r.get(kind, id).lacks(want); differences != nil {
		r.t.Errorf("%s %s: %s", kind, id, strings.Join(differences, "; "))
	}
}

func (r *rig) eventually(what string, holds func() bool) {
	r.t.Helper()
	for giveUp := time.Now().Add(time.Minute); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(giveUp) {
			r.t.Fatalf("never saw %s; the log says:\n%s", what, &r.logged)
		}
	}
}

func ago(d time.Duration) time.Time { return time.Now().Add(-d).UTC() }

var eventIDs atomic.Int64

func stripeEvent(eventType string, at time.Time, object string) []byte {
	return fmt.Appendf(nil, `{"id":"evt_%d","object":"event","type":%q,"created":%d,"livemode":true,"data":{"object":{%s}}}`,
		eventIDs.Add(1), eventType, at.Unix(), object)
}

func intent(id, status string, at time.Time) []byte {
	return stripeEvent("payment_intent."+status, at, fmt.Sprintf(
		`"object":"payment_intent","id":%q,"status":%q,"amount":1250,"currency":"usd","customer":"cus_1","created":1700000000,"livemode":true`, id, status))
}

// subyPayment has no amount unless more gives one.
func subyPayment(id string, at time.Time, more string) []byte {
	return fmt.Appendf(nil, `{"id":"evt_%d","type":"payment.succeeded","createdAt":%q,"livemode":true,"data":{"object":"payment","id":%q,"status":"completed"%s}}`,
		eventIDs.Add(1), at.Format(time.RFC3339Nano), id, more)
}

const subyAmount = `,"gross_amount_cents":990,"currency":"EUR"`

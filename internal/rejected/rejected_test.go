package rejected

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/paystate/paystate/eventlog"
	"github.com/paystate/paystate/internal/broker"
	"github.com/paystate/paystate/internal/broker/brokertest"
	"github.com/paystate/paystate/internal/config"
	"github.com/paystate/paystate/internal/provider/registry"
)

// lastWeek is when the tests' deliveries arrive, so none is fresh by the clock.
var lastWeek = time.Now().Add(-7 * 24 * time.Hour).UTC()

type rig struct {
	*testing.T
	*Store
	cfg    *config.Config
	server *broker.Server
	keeper *Keeper
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func source(provider, secret string) config.Source {
	return config.Source{Provider: provider, Secrets: []config.Secret{config.NewSecret(secret)}}
}

func start(t *testing.T, size int64) *rig {
	t.Parallel()
	r := &rig{T: t, cfg: brokertest.Config(t)}
	r.cfg.Rejected.MaxSize.Bytes = size
	r.cfg.Sources = map[string]config.Source{
		"shop": source("suby", "shop-secret"), "store": source("suby", "store-secret"), "otc": source("surelink", "otc-secret"),
	}
	r.open()
	return r
}

func (r *rig) open() {
	r.server = brokertest.Serve(r, r.cfg)
	r.Store = New(brokertest.Connect(r, r.cfg))
	r.keeper = r.Keeper(func() *config.Config { return r.cfg })
}

func delivery(to, provider, secret, id string) Delivery {
	p, _ := registry.Get(provider)
	body := fmt.Appendf(nil, `{"id":%q,"type":"payment.succeeded"}`, id)
	return Delivery{Source: to, ReceivedAt: lastWeek, Header: p.Sign(body, secret, lastWeek), Body: body}
}

func late(d Delivery) Delivery {
	d.ReceivedAt = d.ReceivedAt.Add(time.Hour)
	return d
}

func (r *rig) keep(deliveries ...Delivery) {
	r.Helper()
	for _, d := range deliveries {
		must(r, r.keeper.Keep(r.Context(), d))
	}
}

// flood sends n deliveries through a keeper, 5 at a time.
func (r *rig) flood(k *Keeper, n int, next func(int) Delivery) {
	var senders sync.WaitGroup
	for sender := range 5 {
		senders.Go(func() {
			for i := sender; i < n; i += 5 {
				if err := k.Keep(r.Context(), next(i)); err != nil {
					r.Error(err)
				}
			}
		})
	}
	senders.Wait()
}

func (r *rig) list(q Query) Page {
	page, err := r.List(r.Context(), r.cfg, q)
	must(r, err)
	return page
}

func (r *rig) ids(source string) (ids []string) {
	for _, item := range r.list(Query{Source: source, Limit: MaxLimit}).Items {
		ids = append(ids, item.EventID)
	}
	return ids
}

func (r *rig) counts() map[string]Count {
	summary, err := r.Summary(r.Context())
	must(r, err)
	counts := map[string]Count{}
	for _, c := range summary {
		counts[c.Source] = c
	}
	return counts
}

// retry returns what it put in the log, as "source/event id".
func (r *rig) retry(route Route, remaining int) (recovered []string) {
	r.Helper()
	before, err := r.conn.Log.LastSeq(r.Context())
	must(r, err)
	outcome, err := r.Retry(r.Context(), r.cfg, route)
	must(r, err)
	for seq := before + 1; seq <= outcome.LastSeq; seq++ {
		record, err := r.conn.Log.Get(r.Context(), seq)
		must(r, err)
		if record.Source == eventlog.ControlSource {
			continue
		}
		if record.Origin != eventlog.Recovered || !record.ReceivedAt.Equal(lastWeek) || record.Type != "payment.succeeded" {
			r.Errorf("record = %+v", record)
		}
		recovered = append(recovered, record.Source+"/"+record.EventID)
	}
	if outcome.Recovered != len(recovered) || outcome.Remaining != remaining {
		r.Errorf("outcome = %+v, want %d recovered and %d remaining", outcome, len(recovered), remaining)
	}
	return recovered
}

func (r *rig) equal(got []string, want ...string) {
	r.Helper()
	if !reflect.DeepEqual(got, want) {
		r.Errorf("got %q, want %q", got, want)
	}
}

// onDisk reports whether any file of the rejected stream holds text.
func (r *rig) onDisk(text string) (found bool) {
	must(r, filepath.WalkDir(r.cfg.DataDir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && strings.Contains(path, broker.RejectedStream) {
			var content []byte
			content, err = os.ReadFile(path)
			found = found || bytes.Contains(content, []byte(text))
		}
		if errors.Is(err, fs.ErrNotExist) {
			return nil
		}
		return err
	}))
	return found
}

func TestCauses(t *testing.T) {
	r := start(t, 1<<20)
	r.cfg.Sources["gone"] = config.Source{Provider: "suby", Retired: true}
	r.cfg.Sources["twin1"], r.cfg.Sources["twin2"] = source("suby", "twins"), source("suby", "twins")
	malformed := delivery("shop", "suby", "shop-secret", "e")
	malformed.Header.Del("X-Webhook-Timestamp")
	tests := []struct {
		given       Delivery
		cause       Cause
		remedy      string
		recoverable bool
	}{
		{delivery("shop", "suby", "wrong", "e"), WrongSecret, "sources.shop.secrets", false},
		{late(delivery("shop", "suby", "wrong", "e")), WrongSecret, "sources.shop.secrets", false},
		{delivery("shop", "suby", "shop-secret", "e"), VerifiesNow, "rejected retry", true},
		{late(delivery("shop", "suby", "shop-secret", "e")), StaleTimestamp, "clock", false},
		{late(delivery("shpo", "suby", "shop-secret", "e")), StaleTimestamp, "clock", false},
		{delivery("shpo", "suby", "shop-secret", "e"), MistypedSource, "/webhooks/shop,", true},
		{delivery("twin", "suby", "twins", "e"), MistypedSource, "--from twin --into SOURCE", false},
		{delivery("$(id)", "suby", "twins", "e"), MistypedSource, "--from NAME --into SOURCE", false},
		{delivery("shpo", "suby", "wrong", "e"), UnknownSource, "add the source", false},
		{delivery("shop", "suby", "store-secret", "e"), OtherSource, "--from shop --into store", false},
		{delivery("shop", "surelink", "otc-secret", "e"), OtherSource, "--from shop --into otc", false},
		{delivery("shop", "surelink", "shop-secret", "e"), OtherProvider, "headers of surelink", false},
		{delivery("otc", "subotiz", "otc-secret", "e"), OtherProvider, "headers of subotiz", false},
		{delivery("gone", "suby", "old", "e"), RetiredSource, "retired", false},
		{malformed, Malformed, "proxy", false},
	}
	for _, tt := range tests {
		r.keep(tt.given)
	}
	items := r.list(Query{}).Items
	for i, tt := range tests {
		got := items[i]
		if got.Source != tt.given.Source || got.Cause != tt.cause || !strings.Contains(got.Remedy, tt.remedy) || got.Recoverable != tt.recoverable {
			t.Errorf("case %d: %+v, want %s with %q", i, got, tt.cause, tt.remedy)
		}
	}
}

func TestPages(t *testing.T) {
	r := start(t, 1<<20)
	for i := range 4 {
		r.keep(delivery("shop", "suby", "wrong", fmt.Sprint("shop", i)), delivery("store", "suby", "wrong", "other"))
	}
	first := r.list(Query{Source: "shop", Limit: 2})
	second := r.list(Query{Source: "shop", Limit: 2, After: first.NextCursor})
	if len(second.Items) != 2 || first.Items[1].EventID != "shop1" || second.Items[0].EventID != "shop2" || second.NextCursor != 0 {
		t.Errorf("pages: %+v, %+v", first, second)
	}
	for _, name := range []string{"*", "shop.>", "a b", "otc"} {
		r.equal(r.ids(name))
	}
}

func TestRetry(t *testing.T) {
	r := start(t, 1<<20)
	r.keep(
		delivery("shop", "suby", "rotated", "genuine"),
		delivery("shop", "suby", "forged", "forged"),
		late(delivery("shop", "suby", "rotated", "replayed")),
		delivery("sotre", "suby", "store-secret", "mistyped"),
		delivery("shpo", "suby", "rotated", "both"),
		delivery("new", "suby", "new-secret", "early"),
		delivery("shop", "suby", "store-secret", "swapped"),
	)
	r.equal(r.retry(Route{}, 6), "store/mistyped")

	r.cfg.Sources["shop"], r.cfg.Sources["new"] = source("suby", "rotated"), source("suby", "new-secret")
	r.equal(r.retry(Route{}, 3), "shop/genuine", "shop/both", "new/early")
	r.equal(r.retry(Route{}, 3))
	if settings, _, err := r.conn.Log.Settings(t.Context()); err != nil || settings["new"].Provider != "suby" {
		t.Errorf("the log does not know the new source: %v, %v", settings, err)
	}

	r.equal(r.retry(Route{From: "otc", Into: "store"}, 0))
	r.equal(r.retry(Route{From: "shop", Into: "store"}, 2), "store/swapped")
	r.equal(r.ids(""), "forged", "replayed")
	if r.onDisk("genuine") || !r.onDisk("replayed") {
		t.Error("the files should hold only what was not recovered")
	}
	if _, err := r.Retry(t.Context(), r.cfg, Route{Into: "nowhere"}); !errors.Is(err, ErrRoute) {
		t.Errorf("into no source: %v", err)
	}
}

func TestRetryOfEverything(t *testing.T) {
	r := start(t, 64<<20)
	r.flood(r.keeper, retryBatch+50, func(i int) Delivery { return delivery("shop", "suby", "rotated", fmt.Sprint("genuine", i)) })
	r.cfg.Sources["shop"] = source("suby", "rotated")
	if n := len(r.retry(Route{}, 0)); n != retryBatch+50 || len(r.counts()) > 0 {
		t.Errorf("recovered %d, and left %v", n, r.counts())
	}
	for deadline := time.Now().Add(30 * time.Second); r.onDisk("genuine"); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("the recovered deliveries are still in the stream's files")
		}
	}
}

func TestRetryRemovesNothingThatTheLogRefused(t *testing.T) {
	r := start(t, 1<<20)
	must(t, r.conn.Log.SyncSettings(t.Context(), eventlog.Settings{"shop": {Provider: "subotiz"}}))
	r.keep(delivery("shpo", "suby", "shop-secret", "genuine"))
	if _, err := r.Retry(t.Context(), r.cfg, Route{}); !errors.Is(err, eventlog.ErrProviderChanged) {
		t.Errorf("error = %v", err)
	}
	r.equal(r.ids(""), "genuine")
}

func TestRedact(t *testing.T) {
	r := start(t, 1<<20)
	r.keep(
		delivery("shop", "suby", "wrong", "ada@example.com"),
		delivery("shpo", "suby", "shop-secret", "ada@example.com"),
		delivery("shop", "suby", "wrong", "bob@example.com"),
	)
	if n, err := r.Redact(t.Context(), 3, func(string, []byte) bool { return true }); n != 0 || err != nil {
		t.Errorf("after the last, deleted %d, %v", n, err)
	}
	for _, want := range []int{2, 0} {
		n, err := r.Redact(t.Context(), 0, func(source string, body []byte) bool { return source == "shop" && bytes.Contains(body, []byte("ada@")) })
		if n != want || err != nil {
			t.Errorf("deleted %d, %v; want %d", n, err, want)
		}
	}
	r.equal(r.ids(""), "bob@example.com")
	if r.onDisk("ada@example.com") {
		t.Error("the address is still on disk")
	}
}

func TestOnlySignatureHeadersAreStored(t *testing.T) {
	r := start(t, 1<<20)
	d := delivery("otc", "surelink", "wrong", "e")
	for _, name := range []string{"X-Api-Key", "Authorization", "Cookie", jetstream.MsgRollup} {
		d.Header.Set(name, "a-credential")
	}
	r.keep(d)
	if r.onDisk("a-credential") || !r.onDisk(d.Header.Get("X-Signature")) {
		t.Error("want the signature on disk, and no other header")
	}
}

func FuzzFormat(f *testing.F) {
	f.Add("shop", "v1=abc", []byte("{}"))
	f.Add("a.>\r\nNats-Rollup: all", "\xff %&=", []byte{})
	f.Add(strings.Repeat("é", 200), strings.Repeat("\x00", 2000), make([]byte, 5000))
	f.Fuzz(func(t *testing.T, name, signature string, body []byte) {
		l := lane{name: laneName(name)}
		m := encode(Delivery{Source: name, ReceivedAt: lastWeek, Header: http.Header{"X-Signature": {signature}}, Body: body})
		msg := m.in(l)
		got := decode(&jetstream.RawStreamMsg{Subject: msg.Subject, Header: msg.Header, Data: msg.Data})
		if got.lane != l || got.Source != clip(name, maxNameBytes) || got.Header.Get("X-Signature") != clip(signature, maxSignatureBytes) ||
			!got.ReceivedAt.Equal(lastWeek) || !bytes.Equal(got.Body, body) {
			t.Errorf("read back %+v", got)
		}
		if _, weight := parseSubject(msg.Subject); weight < int64(msg.Size()) {
			t.Errorf("%d bytes weigh %d", msg.Size(), weight)
		}
		if text := fmt.Sprint(msg.Subject, msg.Header[sourceHeader], msg.Header[signatureHeader]); strings.ContainsAny(text, "\r\n*>") {
			t.Errorf("unescaped: %q", text)
		}
	})
}

func TestALargeRetryDoesNotWaitForItsOverwrites(t *testing.T) {
	r := start(t, 64<<20)
	r.keep(delivery("shop", "suby", "forged", "forged"))
	r.flood(r.keeper, 2*removedAtOnce, func(i int) Delivery { return delivery("shop", "suby", "rotated", fmt.Sprint("genuine", i)) })
	r.cfg.Sources["shop"] = source("suby", "rotated")
	if n := len(r.retry(Route{}, 1)); n != 2*removedAtOnce {
		t.Errorf("recovered %d", n)
	}
	// However far the overwriting has got, only the forgery shows.
	for deadline, done := time.Now().Add(time.Minute), false; !done; {
		done = len(r.leaving.snapshot()) == 0
		r.equal(r.ids(""), "forged")
		r.equal(r.retry(Route{}, 1))
		if kept := r.counts()["shop"].Kept; kept != 1 || time.Now().After(deadline) {
			t.Fatalf("%d are counted, and %d are leaving", kept, len(r.leaving.snapshot()))
		}
	}
	if r.onDisk("genuine") {
		t.Error("the recovered deliveries are still in the stream's files")
	}
}

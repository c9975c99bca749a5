package ingest

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"net"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/paystate/paystate/eventlog"
	"github.com/paystate/paystate/internal/provider/registry"
	"github.com/paystate/paystate/internal/rejected"
)

func TestAnswers(t *testing.T) {
	t.Parallel()
	const logged, kept, dropped = "logged", "kept", "dropped"
	tests := []struct {
		name, method, path, provider, secret string
		age                                  time.Duration
		body                                 []byte
		chunked                              bool
		status                               int
		fate                                 string
	}{
		{name: "the first secret", secret: "shop-old", status: 200, fate: logged},
		{name: "the second secret", status: 200, fate: logged},
		{name: "a trailing slash", path: "/webhooks/shop/", status: 200, fate: logged},
		{name: "a query", path: "/webhooks/shop?from=suby", status: 200, fate: logged},
		{name: "an unknown type", body: []byte(`{"id":"e","type":"new thing.*.>\r\n"}`), status: 200, fate: logged},
		{name: "an unreadable body", body: []byte("\xff\x00not JSON"), status: 200, fate: logged},
		{name: "absurd nesting", body: bytes.Repeat([]byte("["), MaxBody), status: 200, fate: logged},
		{name: "an empty body", body: []byte{}, status: 200, fate: logged},
		{name: "chunks", chunked: true, status: 200, fate: logged},
		{name: "the largest small body", body: padded(smallBody), status: 200, fate: logged},
		{name: "the smallest large body", body: padded(smallBody + 1), status: 200, fate: logged},
		{name: "chunks that fill a small body", body: bytes.Repeat([]byte("c"), smallBody), chunked: true, status: 200, fate: logged},
		{name: "1 MiB", body: padded(MaxBody), status: 200, fate: logged},
		{name: "1 MiB in chunks", body: bytes.Repeat([]byte("c"), MaxBody), chunked: true, status: 200, fate: logged},
		{name: "a little late", age: 280 * time.Second, status: 200, fate: logged},
		{name: "a provider with no age limit", path: "/webhooks/otc", provider: "surelink", secret: "otc-secret", age: 999 * time.Hour, status: 200, fate: logged},

		{name: "too late", age: 320 * time.Second, status: 401, fate: kept},
		{name: "too early", age: -400 * time.Second, status: 401, fate: kept},
		{name: "a wrong secret", secret: "forged", status: 401, fate: kept},
		{name: "a wrong secret on 1 MiB", secret: "forged", body: padded(MaxBody), status: 401, fate: kept},
		{name: "another source's secret", secret: "otc-secret", status: 401, fate: kept},
		{name: "another provider's signature", provider: "subotiz", status: 401, fate: kept},
		{name: "no signature", provider: "none", status: 401, fate: dropped},

		{name: "an unknown source", path: "/webhooks/shpo", status: 404, fate: kept},
		{name: "a retired source", path: "/webhooks/gone", status: 404, fate: kept},
		{name: "the control source", path: "/webhooks/PAYSTATE", status: 404, fate: kept},
		{name: "no source", path: "/webhooks", status: 404, fate: kept},
		{name: "a mistyped path", path: "/webhook/shop", status: 404, fate: kept},
		{name: "a bare name", path: "/shop", status: 404, fate: kept},
		{name: "a path that a mux would redirect", path: "//webhooks/./shop", status: 404, fate: kept},
		{name: "a name that is no subject", path: "/webhooks/a.%3E%20%0D%0A%FF", status: 404, fate: kept},
		{name: "unsigned to an unknown source", path: "/webhooks/shpo", provider: "none", status: 404, fate: dropped},
		{name: "metrics", method: "GET", path: "/metrics", status: 404, fate: dropped},
		{name: "GET", method: "GET", status: 405, fate: dropped},

		{name: "over 1 MiB", body: padded(MaxBody + 1), status: 413, fate: dropped},
		{name: "over 1 MiB in chunks", body: padded(MaxBody + 1), chunked: true, status: 413, fate: dropped},
		{name: "far over 1 MiB", body: padded(8 * MaxBody), status: 413, fate: dropped},
	}
	r := start(t, threeSources)
	for i, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			if tt.body == nil {
				tt.body = event(i)
			}
			header := http.Header{}
			if tt.provider != "none" {
				header = sign(cmp.Or(tt.provider, "suby"), cmp.Or(tt.secret, "shop-new"), tt.body, tt.age)
			}
			var body io.Reader = bytes.NewReader(tt.body)
			if tt.chunked {
				body = io.MultiReader(body)
			}
			seq, err := r.conn.Log.LastSeq(t.Context())
			must(t, err)
			before := len(r.rejected())

			got := r.do(cmp.Or(tt.method, "POST"), cmp.Or(tt.path, "/webhooks/shop"), header, body)
			if got.status != tt.status {
				t.Fatalf("answer = %d %q, want %d", got.status, got.body, tt.status)
			}
			record, err := r.conn.Log.Get(t.Context(), seq+1)
			if (err == nil) != (tt.fate == logged) || (len(r.rejected()) > before) != (tt.fate == kept) {
				t.Fatalf("log: %v; rejected: %d more; want it %s", err, len(r.rejected())-before, tt.fate)
			}
			if tt.fate == logged && (!bytes.Equal(record.Body, tt.body) || got.header.Get(SeqHeader) != strconv.FormatUint(record.Seq, 10)) {
				t.Errorf("record %d has %d bytes; sent %d, and was told %s", record.Seq, len(record.Body), len(tt.body), got.header.Get(SeqHeader))
			}
		})
	}
}

func TestRecordSaysWhereItCameFrom(t *testing.T) {
	t.Parallel()
	r, before := start(t, threeSources), time.Now()
	r.want(r.post("shop", "shop-new", event(7)), 200)
	got := r.events()[0]
	if got.Source != "shop" || got.Provider != "suby" || got.EventID != "evt_7" || got.Type != "payment.succeeded" ||
		got.Origin != eventlog.Webhook || got.ReceivedAt.Before(before) {
		t.Errorf("record = %+v", got)
	}
}

func TestEveryProviderIsTakenAndRecovered(t *testing.T) {
	t.Parallel()
	var text string
	for _, name := range registry.Names() {
		text += fmt.Sprintf("[sources.%[1]s]\nprovider = %[1]q\nsecrets = [\"first\"]\n", name)
	}
	r := start(t, text)
	for _, name := range registry.Names() {
		r.want(r.do("POST", "/webhooks/"+name, sign(name, "first", event(1), 0), bytes.NewReader(event(1))), 200)
		r.want(r.do("POST", "/webhooks/"+name, sign(name, "second", event(2), 0), bytes.NewReader(event(2))), 401)
		r.want(r.do("POST", "/webhook/"+name, sign(name, "second", event(3), 0), bytes.NewReader(event(3))), 404)
	}
	must(t, r.reload(strings.ReplaceAll(text, "first", "second")))
	_, err := rejected.New(r.conn).Retry(t.Context(), r.settings.Current(), rejected.Route{})
	must(t, err)
	events := r.events()
	if len(events) != 3*len(registry.Names()) || slices.ContainsFunc(events, func(e eventlog.Record) bool { return e.Source != e.Provider }) {
		t.Errorf("log = %+v, want three events from each provider in its own source", events)
	}
}

func TestReplayDoesNotGrowTheLog(t *testing.T) {
	t.Parallel()
	r := start(t, threeSources)
	first, again := r.post("shop", "shop-new", event(1)), r.post("shop", "shop-old", event(1))
	r.want(again, 200)
	if first.header.Get(SeqHeader) != again.header.Get(SeqHeader) || len(r.events()) != 1 {
		t.Errorf("sequences %s and %s, and %d events", first.header.Get(SeqHeader), again.header.Get(SeqHeader), len(r.events()))
	}
	// Being remembered is no way round the signature, and is for one source.
	r.want(r.post("shop", "forged", event(1)), 401)
	r.want(r.do("POST", "/webhooks/otc", sign("surelink", "otc-secret", event(1), 0), bytes.NewReader(event(1))), 200)
	if n := len(r.events()); n != 2 {
		t.Errorf("%d events, want 2", n)
	}
}

func TestRecentIsBounded(t *testing.T) {
	var memory recent
	const n = 3*recentBodies + 1
	for i := range n {
		memory.add(recentKey("shop", event(i)), uint64(i))
	}
	if seq, ok := memory.get(recentKey("shop", event(n-recentBodies))); !ok || seq != n-recentBodies {
		t.Errorf("a recent body gives %d, %v", seq, ok)
	}
	if size := len(memory.newer) + len(memory.older); size > 2*recentBodies {
		t.Errorf("it holds %d bodies", size)
	}
}

func TestConcurrentDeliveriesGetTheirOwnSequences(t *testing.T) {
	t.Parallel()
	r := start(t, threeSources)
	seqs := make([]string, 1280)
	var senders sync.WaitGroup
	for sender := range 64 {
		senders.Go(func() {
			for i := sender; i < len(seqs); i += 64 {
				r.post("shop", "forged", event(i))
				seqs[i] = r.post("shop", "shop-new", event(i)).header.Get(SeqHeader)
			}
		})
	}
	senders.Wait()
	bodies := map[string][]byte{}
	for _, record := range r.events() {
		bodies[strconv.FormatUint(record.Seq, 10)] = record.Body
	}
	for i, seq := range seqs {
		if !bytes.Equal(bodies[seq], event(i)) {
			t.Fatalf("event %d was told sequence %q, which holds %s", i, seq, bodies[seq])
		}
	}
}

// The store has the delivery, but its acknowledgement is held back.
func TestAnswerWaitsForTheStore(t *testing.T) {
	t.Parallel()
	r := start(t, threeSources)
	r.answers.Lock()
	var genuine, forged answer
	var senders sync.WaitGroup
	senders.Go(func() { genuine = r.post("shop", "shop-new", event(1)) })
	senders.Go(func() { forged = r.post("shop", "forged", event(2)) })
	senders.Wait()
	r.answers.Unlock()
	r.want(genuine, 503)
	r.want(forged, 503)
	eventually(t, "the event is stored", func() bool { return len(r.events()) == 1 })

	// What was not acknowledged is not taken for a duplicate.
	r.awaitHealth(200)
	r.want(r.post("shop", "shop-new", event(1)), 200)
	if n := len(r.events()); n != 2 {
		t.Errorf("%d events, want the first attempt and the second", n)
	}
}

// upload sends a request's headers and the start of its body, and no more.
func (r *rig) upload(declared, sent int, extra string) net.Conn {
	conn, err := net.Dial("tcp", strings.TrimPrefix(r.url, "http://"))
	must(r, err)
	r.Cleanup(func() { _ = conn.Close() })
	_, err = fmt.Fprintf(conn, "POST /webhooks/shop HTTP/1.1\r\nHost: x\r\n%sContent-Length: %d\r\n\r\n%s", extra, declared, strings.Repeat(" ", sent))
	must(r, err)
	return conn
}

func statusLine(t *testing.T, conn net.Conn) string {
	line := make([]byte, len("HTTP/1.1 200"))
	_, err := io.ReadFull(conn, line)
	must(t, err)
	return string(line)
}

func TestBrokenUploads(t *testing.T) {
	t.Parallel()
	r := start(t, threeSources)
	cut := r.upload(100, 10, "")
	must(t, cut.(*net.TCPConn).CloseWrite())
	if got := statusLine(t, cut); got != "HTTP/1.1 503" {
		t.Errorf("a body that was cut off got %s, which SureLink would not retry", got)
	}
	if got := statusLine(t, r.upload(MaxBody+1, 0, "Expect: 100-continue\r\n")); got != "HTTP/1.1 413" {
		t.Errorf("asking to send too much got %s", got)
	}
}

func TestStalledUploadsGiveWay(t *testing.T) {
	t.Parallel()
	r := start(t, threeSources)
	answers := make(chan error, 2*largeBudget/MaxBody)
	for range largeBudget/MaxBody + 1 {
		conn := r.upload(MaxBody, smallBody+1, "")
		go func() {
			_, err := conn.Read(make([]byte, 1))
			answers <- err
		}()
	}
	r.want(r.post("shop", "shop-new", event(1)), 200)
	must(t, <-answers) // the budget was spent, and an upload was ended
	eventually(t, "a large body is taken", func() bool { return r.post("shop", "shop-new", padded(MaxBody)).status == 200 })
}

func TestBudgetIsReturned(t *testing.T) {
	t.Parallel()
	r := start(t, threeSources)
	for range largeBudget/MaxBody + 2 {
		// A body of unknown length is charged in full.
		r.want(r.do("POST", "/webhooks/shop", nil, io.MultiReader(bytes.NewReader(padded(smallBody+1)))), 401)
	}
}

package e2e

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"iter"
	"math/rand/v2"
	"net/http"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/paystate/paystate/eventlog"
	"github.com/paystate/paystate/internal/provider/registry"
	"github.com/paystate/paystate/internal/sample"
)

const (
	secret = "whsec_the_webhook_secret_of_the_tests"
	// maxBurst is enough for ingest to write some bursts as atomic batches.
	maxBurst = 48
	// burstPause holds a load to some hundreds of events a second.
	burstPause = 40 * time.Millisecond
	retryPause = 100 * time.Millisecond
)

var web = &http.Client{Timeout: patience, Transport: &http.Transport{MaxIdleConnsPerHost: maxBurst}}

// sources configures a source for each provider, under the provider's name.
var sources = func() (text string) {
	for _, name := range registry.Names() {
		text += fmt.Sprintf("[sources.%s]\nprovider = %[1]q\nsecrets = [%q]\nuser_key = %q\nreference_key = %q\n",
			name, secret, sample.UserKey, sample.ReferenceKey)
	}
	return text
}()

// delivery is an event that was accepted.
type delivery struct {
	sample.Event
	// seq is where the answer said that it is in the log, or zero if none did.
	seq uint64
}

func (d delivery) record() eventlog.Record {
	return eventlog.Record{Source: d.Provider, Provider: d.Provider, Type: d.Type, EventID: d.ID, Origin: eventlog.Webhook, ReceivedAt: time.Now(), Body: d.Body}
}

// history returns n events of the providers, out of order and some repeated.
func history(seed uint64, n int, providers ...string) iter.Seq[sample.Event] {
	end := time.Date(2026, time.January, 1, 0, 0, 0, 0, time.UTC)
	return sample.Disorder(sample.Generate(sample.Options{Seed: seed, Providers: providers, Events: n, End: end}), seed, 200, 0.1)
}

func signed(ctx context.Context, address string, e sample.Event, secret string) *http.Request {
	req, _ := http.NewRequestWithContext(ctx, http.MethodPost, "http://"+address+"/webhooks/"+e.Provider, bytes.NewReader(e.Body))
	p, _ := registry.Get(e.Provider)
	req.Header = p.Sign(e.Body, secret, time.Now())
	return req
}

// answer is what ingest said. Its status is zero if it said nothing.
type answer struct {
	status     int
	seq        uint64
	retryAfter string
}

func post(req *http.Request) answer {
	resp, err := web.Do(req)
	if err != nil {
		return answer{}
	}
	_, _ = io.Copy(io.Discard, resp.Body) // the status is the answer
	_ = resp.Body.Close()
	seq, _ := strconv.ParseUint(resp.Header.Get("Paystate-Seq"), 10, 64) // only a 200 has it
	return answer{resp.StatusCode, seq, resp.Header.Get("Retry-After")}
}

// load sends bursts of webhooks. As a provider does, it sends each again until
// it is acknowledged, so at the end the set of events is known exactly.
type load struct {
	t         *testing.T
	addresses []string
	stopping  atomic.Bool
	stopped   chan struct{}
	// unavailable counts the 503s, and unanswered the requests that got nothing.
	unavailable, unanswered atomic.Int64

	mu    sync.Mutex
	acked []delivery
	grown chan struct{}
}

// startLoad sends to the ingests at those addresses, until stop or the test's end.
func startLoad(t *testing.T, addresses ...string) *load {
	l := &load{t: t, addresses: addresses, stopped: make(chan struct{}), grown: make(chan struct{}, 1)}
	go l.run(random(t))
	t.Cleanup(func() { <-l.stopped })
	return l
}

func (l *load) run(dice *rand.Rand) {
	defer close(l.stopped)
	for {
		for events := slices.Collect(history(dice.Uint64(), 2000)); len(events) > 0; time.Sleep(burstPause) {
			if l.stopping.Load() || l.t.Context().Err() != nil {
				return
			}
			n := min(1+dice.IntN(maxBurst), len(events))
			var burst sync.WaitGroup
			for i, e := range events[:n] {
				burst.Go(func() { l.deliver(e, i) })
			}
			burst.Wait()
			events = events[n:]
		}
	}
}

func (l *load) deliver(e sample.Event, turn int) {
	for ctx := l.t.Context(); ctx.Err() == nil; turn++ {
		switch a := post(signed(ctx, l.addresses[turn%len(l.addresses)], e, secret)); {
		case a.status == http.StatusOK && a.seq > 0:
			l.note(delivery{e, a.seq})
			return
		case a.status == http.StatusServiceUnavailable && a.retryAfter != "":
			l.unavailable.Add(1)
		case a.status == 0:
			l.unanswered.Add(1)
		default:
			l.t.Errorf("event %s was answered with %+v", e.ID, a)
			return
		}
		time.Sleep(retryPause)
	}
}

func (l *load) note(d delivery) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.acked = append(l.acked, d)
	select {
	case l.grown <- struct{}{}:
	default:
	}
}

// sofar returns the deliveries that have been acknowledged.
func (l *load) sofar() []delivery {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.Clip(l.acked)
}

// await returns as soon as n more events are acknowledged, and so most likely
// in the middle of a burst.
func (l *load) await(n int) {
	l.t.Helper()
	for goal := len(l.sofar()) + n; len(l.sofar()) < goal; {
		select {
		case <-l.grown:
		case <-time.After(patience):
			l.t.Fatalf("nothing is acknowledged any more, after %d events", len(l.sofar()))
		}
	}
}

// awaitRefusal returns after the next 503.
func (l *load) awaitRefusal() {
	l.t.Helper()
	before := l.unavailable.Load()
	eventually(l.t, "a 503", func() error { return unless(l.unavailable.Load() > before, "there was none") })
}

// stop finishes the burst in hand, and returns every delivery.
func (l *load) stop() []delivery {
	l.t.Helper()
	l.stopping.Store(true)
	select {
	case <-l.stopped:
	case <-time.After(patience):
		l.t.Fatal("the last burst is not acknowledged")
	}
	return l.sofar()
}

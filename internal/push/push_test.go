package push

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/testutil"
	"github.com/rs/zerolog"
	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"github.com/paystate/paystate/changes"
	"github.com/paystate/paystate/internal/broker"
	"github.com/paystate/paystate/internal/broker/brokertest"
	"github.com/paystate/paystate/internal/feed"
	"github.com/paystate/paystate/internal/feed/feedtest"
)

const secret = "whsec_c2VjcmV0IG9mIHRoZSBwdXNoIHRlc3RzIG9ubHk="

var (
	quick    = schedule{first: 10 * time.Millisecond, longest: 40 * time.Millisecond, giveUp: time.Hour}
	patient  = schedule{first: time.Hour, longest: time.Hour, giveUp: 72 * time.Hour}
	onceOnly = schedule{}
)

// receiver verifies each request with the Standard Webhooks library.
type receiver struct {
	Endpoint
	mu      sync.Mutex
	refused string // the resource that gets a 500; "*" for all
	taken   []changes.Change
}

func newReceiver(t testing.TB, refused string) *receiver {
	verifier, err := standardwebhooks.NewWebhook(secret)
	if err != nil {
		t.Fatal(err)
	}
	r := &receiver{refused: refused}
	r.Endpoint = serve(t, func(w http.ResponseWriter, req *http.Request) {
		body, err := io.ReadAll(req.Body)
		if err != nil {
			return
		}
		var c changes.Change
		if err := errors.Join(verifier.Verify(body, req.Header), json.Unmarshal(body, &c)); err != nil || req.Header.Get("webhook-id") != c.ID {
			t.Errorf("request %s: %v", req.Header.Get("webhook-id"), err)
		}
		r.mu.Lock()
		defer r.mu.Unlock()
		if r.refused == "*" || r.refused == c.ResourceID {
			http.Error(w, "the answer's body", http.StatusInternalServerError)
			return
		}
		r.taken = append(r.taken, c)
	})
	return r
}

func serve(t testing.TB, handler http.HandlerFunc) Endpoint {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return Endpoint{URL: server.URL + "/hook?token=hunter2", Secret: secret}
}

func (r *receiver) mend() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.refused = ""
}

// await returns the changes taken, once there are n.
func (r *receiver) await(t testing.TB, n int) (taken []changes.Change) {
	t.Helper()
	eventually(t, fmt.Sprint(n, " deliveries"), func() bool {
		r.mu.Lock()
		defer r.mu.Unlock()
		taken = slices.Clone(r.taken)
		return len(taken) >= n
	})
	return taken
}

func (r *receiver) want(t *testing.T, seqs ...uint64) {
	t.Helper()
	if got := feedtest.Seqs(r.await(t, len(seqs))); !slices.Equal(got, seqs) {
		t.Fatalf("received %v, want %v", got, seqs)
	}
}

func eventually(t testing.TB, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !done(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("timed out waiting for %s", what)
		}
	}
}

func configured(t testing.TB, conn *broker.Conn, s schedule, endpoints map[string]Endpoint) *Pusher {
	t.Helper()
	p := New(conn, prometheus.NewRegistry(), zerolog.Nop())
	p.schedule = s
	configure(t, p, endpoints)
	return p
}

func configure(t testing.TB, p *Pusher, endpoints map[string]Endpoint) {
	t.Helper()
	if err := p.prepare(t.Context(), endpoints); err != nil {
		t.Fatal(err)
	}
	p.adopt(endpoints)
}

func only(e Endpoint) map[string]Endpoint { return map[string]Endpoint{"app": e} }

func run(t testing.TB, p *Pusher) (stop func()) {
	ctx, cancel := context.WithCancel(t.Context())
	var running sync.WaitGroup
	running.Go(func() { p.Run(ctx) })
	stop = func() { cancel(); running.Wait() }
	t.Cleanup(stop)
	return stop
}

func awaitFailures(t *testing.T, p *Pusher, n int, ready func(Failure) bool) (failures []Failure) {
	t.Helper()
	eventually(t, fmt.Sprint(n, " failures"), func() bool {
		var err error
		if failures, err = p.Failures(t.Context(), ""); err != nil {
			t.Fatal(err)
		}
		return len(failures) == n && !slices.ContainsFunc(failures, func(f Failure) bool { return ready != nil && !ready(f) })
	})
	return failures
}

func resend(t *testing.T, p *Pusher, changeID string, want int) {
	t.Helper()
	if n, err := p.Resend(t.Context(), "", changeID); n != want || err != nil {
		t.Fatalf("Resend = %d, %v, want %d", n, err, want)
	}
}

func pay(seq uint64, id string) changes.Change { return feedtest.Payment(seq, id, "succeeded") }

func TestANewEndpointGetsNewsFromNowOn(t *testing.T) {
	t.Parallel()
	conn := brokertest.Start(t)
	feedtest.Publish(t, conn.JS, pay(1, "a"))
	news, imports := newReceiver(t, ""), newReceiver(t, "")
	imports.Filter = feed.Filter{Causes: []changes.Cause{changes.Import}, Statuses: []string{"succeeded"}}
	p := configured(t, conn, quick, map[string]Endpoint{"news": news.Endpoint, "imports": imports.Endpoint})

	for i, cause := range changes.Causes() {
		c := pay(uint64(2+i), "a")
		c.Cause = cause
		feedtest.Publish(t, conn.JS, c)
	}
	failed, paid := feedtest.Payment(9, "a", "failed"), pay(10, "a")
	failed.Cause, paid.Cause = changes.Import, changes.Import
	feedtest.Publish(t, conn.JS, failed, paid, pay(11, "a"))
	run(t, p)

	news.want(t, 2, 3, 11)
	imports.want(t, 4, 10)
}

func TestAFailingResourceKeepsItsOrderAndBlocksNoOther(t *testing.T) {
	t.Parallel()
	conn, r := brokertest.Start(t), newReceiver(t, "bad")
	p := configured(t, conn, quick, only(r.Endpoint))
	run(t, p)
	feedtest.Publish(t, conn.JS, pay(1, "bad"), pay(2, "good"), pay(3, "bad"))
	r.want(t, 2)
	feedtest.Publish(t, conn.JS, pay(4, "bad"), pay(5, "good"))
	r.want(t, 2, 5)

	failures := awaitFailures(t, p, 3, func(f Failure) bool { return f.FeedSeq > 1 || f.Attempts > 1 })
	if failures[0].Error != "answered 500 Internal Server Error" || failures[1].Attempts+failures[2].Attempts != 0 {
		t.Errorf("failures = %+v", failures)
	}
	r.mend()
	r.want(t, 2, 5, 1, 3, 4)
	awaitFailures(t, p, 0, nil)
	if n := testutil.ToFloat64(p.metrics.attempts.WithLabelValues("app", "delivered")); n != 5 {
		t.Errorf("%v deliveries were counted, want 5", n)
	}
	if n := testutil.CollectAndCount(p.metrics.dropped); n != 1 {
		t.Errorf("%d series count the dropped changes before the first, want 1", n)
	}
}

func TestAnotherProjectorTakesOverRetriesAndRepeatsNothing(t *testing.T) {
	t.Parallel()
	conn, r := brokertest.Start(t), newReceiver(t, "bad")
	first := configured(t, conn, quick, only(r.Endpoint))
	stop := run(t, first)
	feedtest.Publish(t, conn.JS, pay(1, "bad"))
	awaitFailures(t, first, 1, nil)
	second := configured(t, conn, quick, only(r.Endpoint))
	run(t, second)
	feedtest.Publish(t, conn.JS, pay(2, "good"), pay(3, "bad"))
	r.want(t, 2)
	awaitFailures(t, first, 2, func(f Failure) bool { return f.FeedSeq > 1 || f.Attempts > 5 })
	if n := testutil.CollectAndCount(second.metrics.attempts); n != 0 {
		t.Error("the projector on standby has sent something")
	}

	stop()
	feedtest.Publish(t, conn.JS, pay(4, "bad"))
	r.mend()
	r.want(t, 2, 1, 3, 4)
}

func TestPushGoesOnAfterNATSRestarts(t *testing.T) {
	t.Parallel()
	cfg := brokertest.Config(t)
	server := brokertest.Serve(t, cfg)
	conn, failing, idle := brokertest.Connect(t, cfg), newReceiver(t, "*"), newReceiver(t, "")
	feedtest.Publish(t, conn.JS, pay(1, "history"))
	p := configured(t, conn, quick, only(failing.Endpoint))
	run(t, p)
	feedtest.Publish(t, conn.JS, pay(2, "a"))
	awaitFailures(t, p, 1, nil)
	configured(t, conn, quick, map[string]Endpoint{"idle": idle.Endpoint}) // has read nothing before the restart

	server.Close()
	brokertest.Serve(t, cfg)
	feedtest.Publish(t, brokertest.Connect(t, cfg).JS, pay(3, "a"))
	failing.mend()
	failing.want(t, 2, 3)
	configure(t, p, map[string]Endpoint{"idle": idle.Endpoint})
	idle.want(t, 3)
}

func TestChangesTakenByACrashedProjectorGoFirst(t *testing.T) {
	t.Parallel()
	conn, r := brokertest.Start(t), newReceiver(t, "")
	p := configured(t, conn, quick, only(r.Endpoint))
	feedtest.Publish(t, conn.JS, pay(1, "a"), pay(2, "a"), pay(3, "a"))
	consumer, err := p.ensureConsumer(t.Context(), "app")
	if err != nil {
		t.Fatal(err)
	}
	if taken, err := gather(consumer.Fetch(2)); err != nil || len(taken) != 2 {
		t.Fatal(taken, err)
	}
	run(t, p)
	r.want(t, 1, 2, 3)
}

func TestAnOutageLongerThanTheRetryBoundLosesNothing(t *testing.T) {
	t.Parallel()
	conn, r := brokertest.Start(t), newReceiver(t, "*")
	p := configured(t, conn, quick, only(r.Endpoint))
	p.maxRetrying = 10
	const total = 3 * maxRound
	var list []changes.Change
	for seq := range uint64(total) {
		list = append(list, pay(seq+1, fmt.Sprint(seq%7)))
	}
	feedtest.Publish(t, conn.JS, list...)
	run(t, p)
	awaitFailures(t, p, maxRound, func(f Failure) bool { return f.FeedSeq > 1 || f.Attempts > 2 })

	r.mend()
	last := map[string]uint64{}
	for _, c := range r.await(t, total) {
		if c.Position.Seq <= last[c.ResourceID] {
			t.Fatalf("change %d came after %d", c.Position.Seq, last[c.ResourceID])
		}
		last[c.ResourceID] = c.Position.Seq
	}
}

func TestAHangingEndpointDelaysNoOther(t *testing.T) {
	t.Parallel()
	conn, r := brokertest.Start(t), newReceiver(t, "")
	var hung, released atomic.Int32
	hanging := serve(t, func(_ http.ResponseWriter, req *http.Request) {
		_, _ = io.Copy(io.Discard, req.Body)
		hung.Add(1)
		<-req.Context().Done()
		released.Add(1)
	})
	p := configured(t, conn, quick, map[string]Endpoint{"hanging": hanging, "well": r.Endpoint})
	p.client.Timeout = 0
	stop := run(t, p)
	feedtest.Publish(t, conn.JS, pay(1, "a"))
	eventually(t, "a request to hang", func() bool { return hung.Load() == 1 })
	feedtest.Publish(t, conn.JS, pay(2, "a"))
	r.want(t, 1, 2)
	if released.Load() != 0 {
		t.Error("the hanging request had ended")
	}

	stop()
	if f := awaitFailures(t, p, 1, nil)[0]; f.Endpoint != "hanging" || f.Attempts != 0 {
		t.Errorf("the interrupted change was stored as %+v", f)
	}
}

func TestResendByAnotherProjector(t *testing.T) {
	t.Parallel()
	for name, s := range map[string]schedule{"given up": onceOnly, "still retrying": patient} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			conn, r := brokertest.Start(t), newReceiver(t, "*")
			run(t, configured(t, conn, s, only(r.Endpoint)))
			standby := configured(t, conn, s, only(r.Endpoint))
			feedtest.Publish(t, conn.JS, pay(1, "a"), pay(2, "b"))
			failures := awaitFailures(t, standby, 2, func(f Failure) bool { return f.Attempts == 1 && f.GivenUp() == (s == onceOnly) })

			r.mend()
			resend(t, standby, failures[1].ChangeID, 1)
			r.want(t, 2)
			awaitFailures(t, standby, 1, nil)
			resend(t, standby, "", 1)
			r.want(t, 2, 1)

			eventually(t, "the bucket to be clean", func() bool {
				bucket, err := conn.JS.Stream(t.Context(), "KV_"+conn.KV.Bucket())
				if err != nil {
					t.Fatal(err)
				}
				info, err := bucket.Info(t.Context(), jetstream.WithSubjectFilter("$KV.*.push.>"))
				return err == nil && len(info.State.Subjects) == 0
			})
			for _, args := range [][2]string{{"typo.>", ""}, {"app", "chg_unknown"}} {
				if _, err := standby.Resend(t.Context(), args[0], args[1]); !errors.Is(err, ErrNotFound) {
					t.Errorf("Resend%q = %v, want ErrNotFound", args, err)
				}
			}
		})
	}
}

func TestAnErasedChangeIsNeverSent(t *testing.T) {
	t.Parallel()
	conn, r := brokertest.Start(t), newReceiver(t, "*")
	p := configured(t, conn, patient, only(r.Endpoint))
	run(t, p)
	feedtest.Publish(t, conn.JS, pay(1, "a"), pay(2, "a"))
	awaitFailures(t, p, 2, nil)
	if err := feed.New(conn.JS, conn.Log.ID()).Erase(t.Context(), "shop", 2, func(changes.Change) bool { return true }); err != nil {
		t.Fatal(err)
	}

	r.mend()
	resend(t, p, "", 2)
	r.want(t, 2)
	awaitFailures(t, p, 1, func(f Failure) bool { return f.GivenUp() && f.Error == gone })
	resend(t, p, "", 1)
	awaitFailures(t, p, 0, nil)
	r.want(t, 2)
}

func TestFailuresNameTheirCauseAndNoSecret(t *testing.T) {
	t.Parallel()
	conn := brokertest.Start(t)
	target := serve(t, func(http.ResponseWriter, *http.Request) { t.Error("a redirect was followed") })
	untrusted := httptest.NewTLSServer(http.NotFoundHandler())
	t.Cleanup(untrusted.Close)
	p := configured(t, conn, patient, map[string]Endpoint{
		"redirects": serve(t, http.RedirectHandler(target.URL, http.StatusTemporaryRedirect).ServeHTTP),
		"500":       newReceiver(t, "*").Endpoint,
		"HTTP":      serve(t, func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }),
		"TLS":       {URL: untrusted.URL + "/hunter2", Secret: secret},
		"url":       {URL: "://hunter2", Secret: secret},
	})
	var logs bytes.Buffer
	p.log = zerolog.New(zerolog.SyncWriter(&logs))
	stop := run(t, p)
	feedtest.Publish(t, conn.JS, pay(1, "a"))
	failures := awaitFailures(t, p, 5, nil)
	stop()

	for _, f := range failures {
		if !strings.Contains(f.Error, f.Endpoint) {
			t.Errorf("the failure of %s says %q", f.Endpoint, f.Error)
		}
	}
	shown := fmt.Sprint(failures, logs.String())
	for _, hidden := range []string{"hunter2", "127.0.0.1", secret, "the answer's body", "succeeded"} {
		if strings.Contains(shown, hidden) {
			t.Errorf("%q is in %s", hidden, shown)
		}
	}
}

func TestDelayDoublesAndHeedsRetryAfterWithinItsBound(t *testing.T) {
	for _, tt := range []struct {
		attempts         int
		retryAfter, want time.Duration
	}{
		{1, 0, time.Second},
		{4, 0, 8 * time.Second},
		{500, 0, 10 * time.Minute},
		{1, time.Minute, time.Minute},
		{1, 24 * time.Hour, 10 * time.Minute},
	} {
		if got := defaultSchedule.delay(tt.attempts, tt.retryAfter); got < tt.want || got > tt.want+tt.want/8 {
			t.Errorf("delay(%d, %v) = %v, want about %v", tt.attempts, tt.retryAfter, got, tt.want)
		}
	}
}

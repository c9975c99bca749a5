package readapi

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/paystate/paystate/internal/provider"
)

const key = "the-test-key"

func newCaller(t *testing.T, address string) *Caller {
	t.Helper()
	c, err := NewCaller(Account{Key: key, URL: address}, Endpoint{RetryHeader: "Should-Retry", Authorize: func(h http.Header, _ []byte) error {
		h.Set("Authorization", key)
		return nil
	}})
	if err != nil {
		t.Fatal(err)
	}
	return c
}

// script answers without a network, so that a test's clock can be a fake one.
// Its last answer is repeated.
type script struct {
	answers []answer
	times   []time.Time
}

// answer is a status and perhaps a header. The zero status never answers.
type answer struct {
	status        int
	header, value string
}

func (s *script) RoundTrip(r *http.Request) (*http.Response, error) {
	a := s.answers[min(len(s.times), len(s.answers)-1)]
	s.times = append(s.times, time.Now())
	if a.status == 0 {
		<-r.Context().Done()
		return nil, r.Context().Err()
	}
	w := httptest.NewRecorder()
	w.Header().Set(a.header, a.value)
	w.WriteHeader(a.status)
	return w.Result(), nil
}

func scripted(t *testing.T, answers ...answer) (*Caller, *script) {
	c, s := newCaller(t, "http://127.0.0.1:9"), &script{answers: answers}
	c.client.Transport = s
	return c, s
}

func TestRetries(t *testing.T) {
	ok := answer{status: 200}
	for _, tt := range []struct {
		name    string
		answers []answer
		calls   int
		reason  Reason
		// apart is the least time between the first call and the last.
		apart time.Duration
	}{
		{"a 500 clears up", []answer{{status: 500}, {status: 503}, ok}, 3, "", 300 * time.Millisecond},
		{"a 500 stays", []answer{{status: 500}}, maxAttempts, Unavailable, 3 * time.Second},
		{"a 404 is final", []answer{{status: 404}}, 1, NotFound, 0},
		{"Retry-After in seconds", []answer{{429, "Retry-After", "30"}, ok}, 2, "", 30 * time.Second},
		{"Retry-After as a date", []answer{{503, "Retry-After", "Sat, 01 Jan 2000 00:00:40 GMT"}, ok}, 2, "", 40 * time.Second},
		{"Retry-After beyond patience", []answer{{429, "Retry-After", "1e300"}, ok}, 1, Unavailable, 0},
		{"Retry-After unreadable", []answer{{429, "Retry-After", "NaN"}, ok}, 2, "", 0},
		{"the server advises against", []answer{{500, "Should-Retry", "false"}}, 1, Unavailable, 0},
		{"the server advises it", []answer{{409, "Should-Retry", "true"}, ok}, 2, "", 0},
		{"a call hangs", []answer{{}, ok}, 2, "", callTimeout},
		{"every call hangs", []answer{{}}, 3, Unavailable, 2 * callTimeout},
	} {
		t.Run(tt.name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				c, s := scripted(t, tt.answers...)
				reply, err := c.Get(t.Context(), nil, "/x")
				last := s.times[len(s.times)-1]
				if ReasonOf(err) != tt.reason || (err == nil) != (tt.reason == "") || len(s.times) != tt.calls || last.Sub(s.times[0]) < tt.apart {
					t.Errorf("got %v after %d calls in %s", err, len(s.times), last.Sub(s.times[0]))
				}
				if want := last.Add(-Margin).Truncate(time.Millisecond); err == nil && !reply.AsOf.Equal(want) {
					t.Errorf("the reply is dated %s, want %s", reply.AsOf, want)
				}
			})
		})
	}
}

func TestRetryAfterHoldsBackOtherCallsToo(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, s := scripted(t, answer{429, "Retry-After", "600"}, answer{status: 200})
		for range 2 {
			if _, err := c.Get(t.Context(), nil, "/x"); err == nil || !strings.Contains(err.Error(), "until 2000-01-01T00:10:00Z") || len(s.times) != 1 {
				t.Fatalf("got %v after %d calls", err, len(s.times))
			}
		}
		time.Sleep(10 * time.Minute)
		if _, err := c.Get(t.Context(), nil, "/x"); err != nil {
			t.Error(err)
		}
	})
}

func TestTheRateIsKept(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, s := scripted(t, answer{status: 200})
		for range 2*DefaultRate + 1 {
			if _, err := c.Get(t.Context(), nil, "/x"); err != nil {
				t.Fatal(err)
			}
		}
		if took := time.Since(s.times[0]).Round(time.Millisecond); took != 2*time.Second {
			t.Errorf("the calls took %s of the fake clock", took)
		}
	})
}

func TestAMeterCountsRetriesAndCanStopThem(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, s := scripted(t, answer{status: 500})
		spent := errors.New("spent")
		ctx := Metered(t.Context(), func() error {
			if len(s.times) == 2 {
				return spent
			}
			return nil
		})
		if _, err := c.Get(ctx, nil, "/x"); !errors.Is(err, spent) || len(s.times) != 2 {
			t.Errorf("got %v after %d calls", err, len(s.times))
		}
	})
}

func TestACancelledCallIsNotTheProvidersFault(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, _ := scripted(t, answer{})
		ctx, cancel := context.WithCancel(t.Context())
		time.AfterFunc(time.Second, cancel)
		if _, err := c.Get(ctx, nil, "/x"); !errors.Is(err, context.Canceled) {
			t.Errorf("got %v", err)
		}
	})
}

func serve(t *testing.T, handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

func TestARedirectIsNotFollowed(t *testing.T) {
	var reached atomic.Bool
	other := serve(t, func(http.ResponseWriter, *http.Request) { reached.Store(true) })
	c := newCaller(t, serve(t, func(w http.ResponseWriter, r *http.Request) { http.Redirect(w, r, other, http.StatusTemporaryRedirect) }))
	if _, err := c.Get(t.Context(), nil, "/x"); ReasonOf(err) != Rejected || reached.Load() {
		t.Errorf("got %v; the other server was reached: %t", err, reached.Load())
	}
}

func TestAnIDStaysOneSegment(t *testing.T) {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /gateway/things/{id}/parts", func(w http.ResponseWriter, r *http.Request) {
		_, _ = fmt.Fprintf(w, `{"id":%q}`, r.PathValue("id")+r.URL.RawQuery)
	})
	c := newCaller(t, serve(t, mux.ServeHTTP)+"/gateway/")
	c.limiter.SetLimit(1000)
	for _, id := range []string{"a/b", "../../x", "a?b=c", "a#b", "%2e%2e", "%s", "a b", "é"} {
		reply, err := c.Get(t.Context(), nil, "/things/%s/parts", id)
		if err == nil {
			_, err = reply.One(Class{}, "id", id, Bare)
		}
		if err != nil {
			t.Errorf("%q: %v", id, err)
		}
	}
	for _, id := range []string{"", ".", ".."} {
		if _, err := c.Get(t.Context(), nil, "/things/%s/parts", id); err == nil || !strings.Contains(err.Error(), "cannot be an id") {
			t.Errorf("%q: got %v", id, err)
		}
	}
}

func TestAnErrorQuotesNeitherTheKeyNorTheAddress(t *testing.T) {
	address := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if conn, _, err := http.NewResponseController(w).Hijack(); err == nil {
			_, _ = fmt.Fprintf(conn, "%s\r\n\r\n", r.Header.Get("Authorization"))
			_ = conn.Close()
		}
	})
	c := newCaller(t, address+"/hook?token=in-the-address")
	_, _, err := c.attempt(t.Context(), "the hook", http.MethodPost, c.base, []byte("{}"))
	if ReasonOf(err) != Unavailable || strings.Contains(err.Error(), key) || strings.Contains(err.Error(), "in-the-address") {
		t.Errorf("got %v", err)
	}
}

func FuzzReply(f *testing.F) {
	for _, seed := range []string{``, `null`, `{"id":"1"}`, `{"id":1}`, `{"id":{}}`, `{"data":[{"id":"1"},7,null],"has_more":"x"}`} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, body []byte) {
		reply := Reply{body: body}
		if objects, err := reply.One(Class{}, "id", "1", Bare); err == nil && objects[0].Text("id") != "1" || err != nil && ReasonOf(err) == "" {
			t.Errorf("got %v, %v", objects, err)
		}
		_ = reply.Read(func(v provider.Value) error {
			for _, object := range reply.Batch(Class{}, "id", v.Get("data"), v.Get("has_more")).Objects {
				if object.ID != object.Text("id") {
					t.Errorf("%s has the id %q", object.Body, object.ID)
				}
			}
			return nil
		})
	})
}

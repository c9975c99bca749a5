package ingest

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/testutil"
	"github.com/prometheus/common/expfmt"
	"github.com/rs/zerolog"

	"github.com/paystate/paystate/eventlog"
	"github.com/paystate/paystate/internal/broker"
	"github.com/paystate/paystate/internal/broker/brokertest"
	"github.com/paystate/paystate/internal/datadir"
)

func TestLogAwayAndBack(t *testing.T) {
	t.Parallel()
	r := start(t, threeSources)
	r.server.Close()
	r.awaitHealth(503)
	r.want(r.post("shop", "shop-new", event(1)), 503)
	r.want(r.post("shop", "forged", event(2)), 503)
	r.want(r.post("shpo", "shop-new", event(3)), 503)
	r.want(r.do("POST", "/webhooks/shop", nil, nil), 401)
	r.wantMetrics("paystate_ingest_log_writable 0")

	brokertest.Serve(t, r.cfg)
	r.awaitHealth(200)
	r.want(r.post("shop", "shop-new", event(1)), 200)
}

func TestFullLogFailsHealth(t *testing.T) {
	t.Parallel()
	r := start(t, threeSources)
	stream, err := r.conn.JS.Stream(t.Context(), eventlog.Stream)
	must(t, err)
	limit := func(bytes int64) {
		settings := stream.CachedInfo().Config
		settings.MaxBytes = bytes
		_, err := r.conn.JS.UpdateStream(t.Context(), settings)
		must(t, err)
	}
	limit(4096)
	eventually(t, "a refused append fails the health check", func() bool {
		r.want(r.post("shop", "shop-new", padded(8192)), 503)
		return r.do("GET", "/healthz", nil, nil).status == 503
	})
	limit(-1)
	r.awaitHealth(200)
	r.want(r.post("shop", "shop-new", padded(8192)), 200)
}

func TestReplacedLogTakesNothing(t *testing.T) {
	t.Parallel()
	r := start(t, threeSources)
	r.want(r.post("shop", "shop-new", event(1)), 200)
	must(t, r.conn.JS.DeleteStream(t.Context(), eventlog.Stream))
	_, err := r.conn.JS.CreateStream(t.Context(), eventlog.StreamConfig(1))
	must(t, err)
	r.awaitHealth(503)
	r.want(r.post("shop", "shop-new", event(1)), 503)
	r.want(r.post("shop", "shop-new", event(2)), 503)
}

func TestReloadDropsNoRequest(t *testing.T) {
	t.Parallel()
	r := start(t, threeSources)
	var sent atomic.Int64
	var senders sync.WaitGroup
	sending, stop := context.WithCancel(t.Context())
	for range 8 {
		senders.Go(func() {
			for sending.Err() == nil {
				if got := r.post("shop", "shop-new", event(int(sent.Add(1)))); got.status != 200 {
					t.Errorf("answer = %d %q", got.status, got.body)
					return
				}
			}
		})
	}
	for i := range 10 {
		name := fmt.Sprint("added", i)
		must(t, r.reload(strings.Replace(threeSources, "shop-old", name, 1)+"[sources."+name+"]\nprovider = 'suby'\nsecrets = ['s']"))
		settings, _, err := r.conn.Log.Settings(t.Context())
		must(t, err)
		if settings[name].Provider != "suby" {
			t.Errorf("the log's settings lack %s: %v", name, settings)
		}
		r.want(r.post(name, "s", event(0)), 200)
	}
	stop()
	senders.Wait()
	r.want(r.post("shop", "shop-old", event(0)), 401)
	r.want(r.post("added0", "s", event(0)), 404)
	if got, want := len(r.events()), int(sent.Load())+10; got != want {
		t.Errorf("%d events, want %d", got, want)
	}
}

func TestProviderCannotChange(t *testing.T) {
	t.Parallel()
	r, changed := start(t, threeSources), strings.Replace(threeSources, "suby", "subotiz", 1)
	if err := r.reload(changed); !errors.Is(err, eventlog.ErrProviderChanged) {
		t.Errorf("reload: %v", err)
	}
	r.want(r.post("shop", "shop-new", event(1)), 200)

	err := Run(t.Context(), Options{Config: load(t, changed), Conn: r.conn, Registry: prometheus.NewRegistry(), Listener: listenLocal(t)})
	if !errors.Is(err, eventlog.ErrProviderChanged) {
		t.Errorf("start: %v", err)
	}
}

func TestActivityFollowsTheSecret(t *testing.T) {
	t.Parallel()
	r, before := start(t, threeSources), time.Now().Truncate(time.Millisecond)
	used := func() (names []string) {
		uses, err := Activity(t.Context(), r.conn.KV, r.settings.Current())
		must(t, err)
		for _, u := range uses {
			if u.LastVerified != nil && !u.LastVerified.Before(before) {
				names = append(names, fmt.Sprint(u.Source, u.Index))
			}
		}
		return names
	}
	r.want(r.post("shop", "shop-new", event(1)), 200)
	r.want(r.post("shop", "forged", event(2)), 401)
	eventually(t, "the use is saved", func() bool { return fmt.Sprint(used()) == "[shop1]" })

	must(t, r.reload(strings.Replace(threeSources, `"shop-old", "shop-new"`, `"shop-new", "shop-next", "shop-last"`, 1)))
	r.want(r.post("shop", "shop-last", event(3)), 200)
	r.stop()
	if got := fmt.Sprint(used()); got != "[shop0 shop2]" {
		t.Errorf("used after a reload and a stop: %s", got)
	}

	r.run()
	if text := r.metrics(); strings.Contains(text, `timestamp_seconds{source="shop"} 0`) || !strings.Contains(text, `timestamp_seconds{source="otc"} 0`) {
		t.Errorf("after a restart, only otc should look silent:\n%s", text)
	}
}

func (r *rig) metrics() string {
	families, err := r.registry.Gather()
	must(r, err)
	var text strings.Builder
	for _, family := range families {
		_, err := expfmt.MetricFamilyToText(&text, family)
		must(r, err)
	}
	return text.String()
}

func (r *rig) wantMetrics(lines ...string) {
	r.Helper()
	text := r.metrics()
	for _, line := range lines {
		if !strings.Contains(text, "\n"+line+"\n") {
			r.Errorf("no line %q in:\n%s", line, text)
		}
	}
}

func TestMetrics(t *testing.T) {
	t.Parallel()
	r := start(t, threeSources)
	r.post("shop", "shop-new", event(1))
	r.post("shop", "shop-new", event(1))
	r.post("shop", "forged", event(2))
	r.post("shop", "shop-new", padded(MaxBody+1))
	r.post("made-up-1", "forged", event(3))
	r.post("made-up-2", "forged", event(4))
	r.wantMetrics(
		`paystate_ingest_deliveries_total{outcome="accepted",source="shop"} 1`,
		`paystate_ingest_deliveries_total{outcome="duplicate",source="shop"} 1`,
		`paystate_ingest_deliveries_total{outcome="bad_signature",source="shop"} 1`,
		`paystate_ingest_deliveries_total{outcome="too_large",source="shop"} 1`,
		`paystate_ingest_deliveries_total{outcome="unknown_source",source="UNKNOWN"} 2`,
		`paystate_ingest_deliveries_total{outcome="accepted",source="otc"} 0`,
		`paystate_ingest_delivery_duration_seconds_count 2`,
		`paystate_ingest_rejected_deliveries{source="shop"} 1`,
		`paystate_ingest_rejected_deliveries{source="UNKNOWN"} 2`,
		`paystate_ingest_rejected_evictions_total{source="shop"} 0`,
		`paystate_ingest_log_writable 1`,
	)
	if strings.Contains(r.metrics(), "made-up") {
		t.Error("a sender chose a label")
	}
	if problems, err := testutil.GatherAndLint(r.registry); err != nil || len(problems) > 0 {
		t.Errorf("lint: %v %v", problems, err)
	}
}

func freeAddress(t *testing.T) string {
	listener := listenLocal(t)
	must(t, listener.Close())
	return listener.Addr().String()
}

// alone runs the role as cmd/ingest does, and returns clients of its two listeners.
func alone(t *testing.T, nats string) (public, private *rig) {
	listen, metrics := freeAddress(t), freeAddress(t)
	settings := load(t, fmt.Sprintf("[ingest]\nlisten = %q\nmetrics_listen = %q\n[nats]\n%s\n%s", listen, metrics, nats, threeSources))
	done := make(chan error)
	go func() { done <- RunAlone(t.Context(), settings, zerolog.Nop()) }()
	t.Cleanup(func() { must(t, <-done) })
	client := &http.Client{Transport: &http.Transport{}}
	return &rig{TB: t, url: "http://" + listen, client: client, settings: settings}, &rig{TB: t, url: "http://" + metrics, client: client}
}

func TestAloneWithTheEmbeddedServer(t *testing.T) {
	public, private := alone(t, `listen = "127.0.0.1:0"`)
	public.awaitHealth(200)
	public.want(public.post("shop", "shop-new", event(1)), 200)
	if got := private.do("GET", "/metrics", nil, nil); !strings.Contains(got.body, "paystate_ingest_disk_free_bytes") {
		t.Errorf("metrics = %d %s", got.status, got.body)
	}
	if err := RunAlone(t.Context(), public.settings, zerolog.Nop()); !errors.Is(err, datadir.ErrInUse) {
		t.Errorf("a second process: %v", err)
	}
}

func TestAloneBeforeItsServer(t *testing.T) {
	cfg := brokertest.Config(t)
	brokertest.Serve(t, cfg).Close()
	public, _ := alone(t, fmt.Sprintf("url = 'nats://%s'\nuser = %q\npassword = 'file:%s/nats.password'", cfg.NATS.Listen, broker.User, cfg.DataDir))
	public.awaitHealth(503)
	public.want(public.post("shop", "shop-new", event(1)), 503)
	brokertest.Serve(t, cfg)
	public.awaitHealth(200)
	public.want(public.post("shop", "shop-new", event(1)), 200)
}

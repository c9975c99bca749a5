package ingest

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/rs/zerolog"

	"github.com/paystate/paystate/eventlog"
	"github.com/paystate/paystate/internal/broker"
	"github.com/paystate/paystate/internal/broker/brokertest"
	"github.com/paystate/paystate/internal/config"
	"github.com/paystate/paystate/internal/process"
	"github.com/paystate/paystate/internal/provider/registry"
	"github.com/paystate/paystate/internal/rejected"
)

const threeSources = `
[sources.shop]
provider = "suby"
secrets = ["shop-old", "shop-new"]

[sources.otc]
provider = "surelink"
secrets = ["otc-secret"]

[sources.gone]
provider = "suby"
retired = true
`

// rig is a running ingest role, whose way to the server can be held up.
type rig struct {
	testing.TB
	url      string
	client   *http.Client
	settings *process.Reloader
	registry *prometheus.Registry
	server   *broker.Server
	cfg      *config.Config // the server's
	conn     *broker.Conn   // the test's own, straight to the server
	// answers, while locked, keeps what the server says from the role.
	answers sync.RWMutex
	stop    func()
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func eventually(t testing.TB, what string, ok func() bool) {
	t.Helper()
	for deadline := time.Now().Add(30 * time.Second); !ok(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("never happened: " + what)
		}
	}
}

func listenLocal(t testing.TB) net.Listener {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	return listener
}

func load(t testing.TB, text string) *process.Reloader {
	path := filepath.Join(t.TempDir(), "paystate.toml")
	must(t, os.WriteFile(path, []byte(text), 0o600))
	settings, err := process.Load(path, zerolog.Nop())
	must(t, err)
	return settings
}

func newRig(t testing.TB, text string) *rig {
	r := &rig{TB: t, settings: load(t, text)}
	r.cfg = new(*r.settings.Current())
	r.cfg.NATS.Listen = "127.0.0.1:0"
	r.server = brokertest.Serve(t, r.cfg)
	r.conn = brokertest.Connect(t, r.cfg)
	r.client = &http.Client{
		Transport:     &http.Transport{MaxIdleConnsPerHost: 256},
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
	return r
}

func start(t testing.TB, text string) *rig {
	r := newRig(t, text)
	r.run()
	return r
}

func (r *rig) run() {
	relayed := *r.cfg
	relayed.NATS.Listen = r.relay(r.cfg.NATS.Listen)
	r.runOn(brokertest.Connect(r, &relayed))
}

func (r *rig) runOn(conn *broker.Conn) {
	listener := listenLocal(r)
	r.url, r.registry = "http://"+listener.Addr().String(), prometheus.NewRegistry()
	ctx, cancel := context.WithCancel(context.Background())
	done := make(chan error)
	go func() {
		done <- Run(ctx, Options{Config: r.settings, Conn: conn, Registry: r.registry, Log: zerolog.Nop(), Listener: listener})
	}()
	r.stop = sync.OnceFunc(func() {
		r.client.CloseIdleConnections()
		cancel()
		must(r, <-done)
	})
	r.Cleanup(r.stop)
	r.awaitHealth(http.StatusOK)
}

func (r *rig) relay(to string) string {
	listener := listenLocal(r)
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			server, err := net.Dial("tcp", to)
			if err != nil {
				_ = client.Close()
				continue
			}
			go func() { _, _ = io.Copy(server, client); _ = server.Close() }()
			go func() { _, _ = io.Copy(gate{client, &r.answers}, server); _ = client.Close() }()
		}
	}()
	return listener.Addr().String()
}

type gate struct {
	to   io.Writer
	lock *sync.RWMutex
}

func (g gate) Write(p []byte) (int, error) {
	g.lock.RLock()
	defer g.lock.RUnlock()
	return g.to.Write(p)
}

type answer struct {
	status int
	header http.Header
	body   string
}

// do reports a failure of the transport as status 0.
func (r *rig) do(method, path string, header http.Header, body io.Reader) answer {
	req, err := http.NewRequest(method, r.url+path, body)
	must(r, err)
	req.Header = header
	res, err := r.client.Do(req)
	if err != nil {
		return answer{body: err.Error()}
	}
	defer func() { _ = res.Body.Close() }()
	text, _ := io.ReadAll(res.Body)
	return answer{res.StatusCode, res.Header, string(text)}
}

func sign(provider, secret string, body []byte, age time.Duration) http.Header {
	p, _ := registry.Get(provider)
	return p.Sign(body, secret, time.Now().Add(-age))
}

// post sends a body as Suby would.
func (r *rig) post(source, secret string, body []byte) answer {
	return r.do(http.MethodPost, "/webhooks/"+source, sign("suby", secret, body, 0), bytes.NewReader(body))
}

func (r *rig) want(got answer, status int) {
	r.Helper()
	if got.status != status {
		r.Fatalf("answer = %d %q, want %d", got.status, got.body, status)
	}
	if status == http.StatusServiceUnavailable && got.header.Get("Retry-After") == "" {
		r.Fatal("a 503 has no Retry-After")
	}
}

func (r *rig) awaitHealth(status int) {
	r.Helper()
	eventually(r, fmt.Sprint("/healthz answers ", status), func() bool { return r.do(http.MethodGet, "/healthz", nil, nil).status == status })
}

func event(n int) []byte {
	return fmt.Appendf(nil, `{"id":"evt_%d","type":"payment.succeeded","data":{}}`, n)
}

func padded(size int) []byte {
	body := event(size)
	return append(body, strings.Repeat(" ", size-len(body))...)
}

// events returns the log without its control records.
func (r *rig) events() (records []eventlog.Record) {
	last, err := r.conn.Log.LastSeq(r.Context())
	must(r, err)
	must(r, r.conn.Log.Read(r.Context(), 0, last, func(batch []eventlog.Record) error {
		for _, record := range batch {
			if record.Source != eventlog.ControlSource {
				records = append(records, record)
			}
		}
		return nil
	}))
	return records
}

func (r *rig) rejected() []rejected.Item {
	page, err := rejected.New(r.conn).List(r.Context(), r.settings.Current(), rejected.Query{Limit: rejected.MaxLimit})
	must(r, err)
	return page.Items
}

func (r *rig) reload(text string) error {
	must(r, os.WriteFile(r.settings.Current().Path, []byte(text), 0o600))
	_, err := r.settings.Reload(r.Context())
	return err
}

package httpserve

import (
	"bufio"
	"context"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"math/big"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/rs/zerolog"

	"github.com/paystate/paystate/internal/config"
	"github.com/paystate/paystate/internal/process"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// rig is a server whose /wait and /trusted answer once released or ended.
type rig struct {
	*testing.T
	*Server
	dir      string
	sick     atomic.Bool
	entered  chan struct{}
	release  chan struct{}
	stop     context.CancelCauseFunc
	finished func() error
}

func newRig(t *testing.T, dir, text string) (*rig, error) {
	r := &rig{T: t, dir: dir, entered: make(chan struct{}, 100), release: make(chan struct{})}
	path := filepath.Join(dir, "paystate.toml")
	must(t, os.WriteFile(path, []byte("[ingest]\n"+text), 0o600))
	settings, err := process.Load(path, zerolog.Nop())
	must(t, err)
	listener, err := Listen("ingest.listen", "127.0.0.1:0")
	must(t, err)
	r.Server, err = New(t.Context(), Options{
		Name: "ingest", Config: settings, Listener: listener, Handler: http.HandlerFunc(r.handle), Log: zerolog.Nop(),
		Settings: func(cfg *config.Config) config.Listener { return cfg.Ingest.Listener },
		Health: func(context.Context) error {
			if r.sick.Load() {
				return errors.New("sick")
			}
			return nil
		},
	})
	return r, err
}

func (r *rig) handle(w http.ResponseWriter, req *http.Request) {
	if req.URL.Path == "/trusted" {
		Trust(req.Context())
	}
	if req.URL.Path == "/" {
		return
	}
	r.entered <- struct{}{}
	if _, err := io.Copy(io.Discard, req.Body); err != nil {
		w.WriteHeader(http.StatusBadRequest)
		return
	}
	select {
	case <-r.release:
	case <-req.Context().Done():
		w.WriteHeader(http.StatusNoContent)
	}
}

func (r *rig) run() {
	ctx, stop := context.WithCancelCause(r.Context())
	done := make(chan error)
	go func() { done <- r.Serve(ctx) }()
	r.stop, r.finished = stop, sync.OnceValue(func() error { return <-done })
	r.Cleanup(func() { must(r.T, r.finished()) })
}

func start(t *testing.T, text string, adjust func(*Server)) *rig {
	t.Parallel()
	r, err := newRig(t, t.TempDir(), text)
	must(t, err)
	if adjust != nil {
		adjust(r.Server)
	}
	r.run()
	return r
}

// send opens a connection and writes text to it.
func (r *rig) send(text string) net.Conn {
	conn, err := net.Dial("tcp", r.Listener.Addr().String())
	must(r.T, err)
	r.Cleanup(func() { _ = conn.Close() })
	_, err = io.WriteString(conn, text)
	must(r.T, err)
	return conn
}

func get(path string) string { return "GET " + path + " HTTP/1.1\r\nHost: x\r\n\r\n" }

func halfPost(path string) string {
	return "POST " + path + " HTTP/1.1\r\nHost: x\r\nContent-Length: 2\r\n\r\n1"
}

// status is 0 if the connection was closed instead.
func status(conn net.Conn) int {
	res, err := http.ReadResponse(bufio.NewReader(conn), nil)
	if err != nil {
		return 0
	}
	_ = res.Body.Close()
	return res.StatusCode
}

func (r *rig) want(conn net.Conn, want int) {
	r.Helper()
	if got := status(conn); got != want {
		r.Errorf("status = %d, want %d", got, want)
	}
}

func TestHealthAndHeaderBound(t *testing.T) {
	r := start(t, "", nil)
	r.want(r.send(get("/healthz")), 200)
	r.sick.Store(true)
	r.want(r.send(get("/healthz")), 503)
	r.want(r.send(get("/"+strings.Repeat("x", 2*maxHeaderBytes))), 431)
}

func TestSlowClientsGiveWay(t *testing.T) {
	const limit = 8
	r := start(t, "", func(s *Server) { s.conns.limit = limit })
	trusted := r.send(get("/trusted"))
	<-r.entered
	var slow []net.Conn
	for range limit {
		idle := r.send(get("/"))
		r.want(idle, 200)
		slow = append(slow, idle, r.send(""), r.send("GET / HTTP/1.1\r\nHo"), r.send(halfPost("/wait")))
		<-r.entered
	}
	r.want(r.send(get("/")), 200)
	for _, conn := range slow[:limit] {
		r.want(conn, 0)
	}
	close(r.release)
	r.want(trusted, 200)
}

func TestOnlyTrustedRequestsOutlastTheTimeouts(t *testing.T) {
	r := start(t, "", func(s *Server) { s.http.ReadTimeout = 500 * time.Millisecond })
	close(r.release)
	trusted := r.send(halfPost("/trusted"))
	<-r.entered
	r.want(r.send(halfPost("/wait")), 400)
	_, err := io.WriteString(trusted, "2")
	must(t, err)
	r.want(trusted, 200)

	// The trust ended with its request.
	_, err = io.WriteString(trusted, halfPost("/wait"))
	must(t, err)
	r.want(trusted, 400)
}

func TestHealthFailsBeforeTheDrain(t *testing.T) {
	r := start(t, `drain_delay = "2s"`, nil)
	inFlight := r.send(get("/wait"))
	<-r.entered
	r.stop(process.ErrTerminated)
	for status(r.send(get("/healthz"))) != 503 {
		time.Sleep(time.Millisecond)
	}
	r.want(r.send(get("/")), 200)
	close(r.release)
	r.want(inFlight, 200)
}

func TestDrainEndsLongPollsAndUnusedConnections(t *testing.T) {
	r := start(t, "", nil)
	unused, poll := r.send(""), r.send(get("/trusted"))
	<-r.entered
	r.stop(nil)
	r.want(poll, 204)
	r.want(unused, 0)
	must(t, r.finished())
}

func TestListenNamesTheKey(t *testing.T) {
	r := start(t, "", nil)
	if _, err := Listen("api.listen", r.Listener.Addr().String()); !strings.HasPrefix(fmt.Sprint(err), "api.listen: ") {
		t.Errorf("error = %v", err)
	}
}

// writeCertificate writes a new self-signed certificate, and returns a pool of it alone.
func writeCertificate(t *testing.T, dir string) *x509.CertPool {
	public, private, err := ed25519.GenerateKey(rand.Reader)
	must(t, err)
	template := &x509.Certificate{SerialNumber: big.NewInt(1), NotAfter: time.Now().Add(time.Hour), IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}}
	certificate, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	must(t, err)
	key, err := x509.MarshalPKCS8PrivateKey(private)
	must(t, err)
	text := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate})
	must(t, os.WriteFile(filepath.Join(dir, "cert.pem"), text, 0o600))
	must(t, os.WriteFile(filepath.Join(dir, "key.pem"), pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key}), 0o600))
	pool := x509.NewCertPool()
	pool.AppendCertsFromPEM(text)
	return pool
}

func TestCertificateIsReloaded(t *testing.T) {
	const files = "tls_cert = 'cert.pem'\ntls_key = 'key.pem'"
	dir := t.TempDir()
	if _, err := newRig(t, dir, files); !strings.HasPrefix(fmt.Sprint(err), "ingest.tls_cert") {
		t.Errorf("with no files: %v", err)
	}
	first := writeCertificate(t, dir)
	r, err := newRig(t, dir, files)
	must(t, err)
	r.run()
	serves := func(roots *x509.CertPool) {
		t.Helper()
		conn := tls.Client(r.send(""), &tls.Config{RootCAs: roots, ServerName: "127.0.0.1"})
		_, err := io.WriteString(conn, get("/healthz"))
		must(t, err)
		r.want(conn, 200)
	}
	second := writeCertificate(t, dir)
	serves(first)
	_, err = r.Config.Reload(t.Context())
	must(t, err)
	serves(second)

	must(t, os.WriteFile(filepath.Join(dir, "key.pem"), []byte("half written"), 0o600))
	if _, err := r.Config.Reload(t.Context()); err == nil {
		t.Error("a broken key was taken")
	}
	serves(second)
}

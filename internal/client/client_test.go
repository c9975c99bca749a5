package client_test

import (
	"encoding/pem"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/paystate/paystate/internal/client"
	"github.com/paystate/paystate/internal/config"
	"github.com/paystate/paystate/internal/wire"
	"github.com/paystate/paystate/projections"
)

// The client's calls to the real API are tested through package cli. These are
// the answers that only something else, or a dying server, gives.
func serve(t *testing.T, handler http.HandlerFunc) *client.Client {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return client.New(&config.Config{API: config.API{URL: server.URL, AdminToken: config.NewSecret("token")}})
}

func fails(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("error = %v, want it to say %q", err, want)
	}
}

func TestJobThatEndsWithoutResult(t *testing.T) {
	c := serve(t, func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, `{"progress":{"done":7}}`+"\n") })
	var done uint64
	_, err := client.Run(t.Context(), c, wire.Replay, wire.ReplayQuery{}, nil, client.Watcher[projections.Difference]{Progress: func(p wire.Progress) { done = p.Done }})
	if fails(t, err, "broke off"); done != 7 {
		t.Errorf("progress = %d, want 7", done)
	}
}

func TestDownloadThatIsCut(t *testing.T) {
	c := serve(t, func(w http.ResponseWriter, _ *http.Request) {
		_, _ = w.Write(make([]byte, 1<<16))
		panic(http.ErrAbortHandler)
	})
	_, err := client.Download(t.Context(), c, wire.Backup, wire.None{}, io.Discard)
	fails(t, err, "broke off")
}

func TestRedirectIsNotFollowed(t *testing.T) {
	calls := 0
	c := serve(t, func(w http.ResponseWriter, r *http.Request) {
		calls++
		http.Redirect(w, r, "/login", http.StatusFound)
	})
	_, err := client.Call(t.Context(), c, wire.GetStatus, wire.None{})
	if fails(t, err, "api.url"); calls != 1 {
		t.Errorf("%d calls, want 1", calls)
	}
}

func TestLocalListenerWithItsOwnCertificate(t *testing.T) {
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, `{"log_seq":3}`) }))
	defer server.Close()
	listener := config.Listener{Listen: server.Listener.Addr().String(), TLSCert: filepath.Join(t.TempDir(), "cert.pem")}
	cfg := &config.Config{API: config.API{Listener: listener, URL: listener.LocalURL()}}

	_, err := client.Call(t.Context(), client.New(cfg), wire.GetStatus, wire.None{})
	fails(t, err, "certificate")

	if err := os.WriteFile(listener.TLSCert, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}), 0o600); err != nil {
		t.Fatal(err)
	}
	if status, err := client.Call(t.Context(), client.New(cfg), wire.GetStatus, wire.None{}); err != nil || status.LogSeq != 3 {
		t.Errorf("status = %+v, %v", status, err)
	}
}

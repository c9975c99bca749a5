package api

import (
	"bytes"
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"

	"github.com/paystate/paystate/internal/answers"
	"github.com/paystate/paystate/internal/config"
	"github.com/paystate/paystate/internal/wire"
)

var midway = wire.Endpoint{ID: "midway", Method: http.MethodGet, Path: "/midway"}

// call serves the one route that add registers, and calls it.
func call(t *testing.T, add func(*server)) (status int, body string, err error) {
	t.Helper()
	cfg := &config.Config{API: config.API{ReadToken: config.NewSecret("token")}}
	s := &server{mux: http.NewServeMux(), Options: Options{Answers: &answers.Answers{Config: func() *config.Config { return cfg }}}}
	s.huma = humago.New(s.mux, huma.DefaultConfig("test", "0"))
	add(s)
	listener := httptest.NewServer(s.mux)
	defer listener.Close()
	request, _ := http.NewRequestWithContext(t.Context(), midway.Method, listener.URL+midway.Path, nil)
	request.Header.Set("Authorization", "bearer token")
	response, err := listener.Client().Do(request)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = response.Body.Close() }()
	text, err := io.ReadAll(response.Body)
	return response.StatusCode, string(text), err
}

func TestAFailedDownloadNeverLooksWhole(t *testing.T) {
	failAfter := func(n int) func(*server) {
		return func(s *server) {
			download(s, wire.Download[wire.None]{Endpoint: midway}, nil, func(_ context.Context, _ wire.None, f file) error {
				_, _ = f.Write(bytes.Repeat([]byte("row\n"), n))
				return context.Canceled
			})
		}
	}
	if status, body, err := call(t, failAfter(10)); status != http.StatusServiceUnavailable || strings.Contains(body, "row") || err != nil {
		t.Errorf("an early failure gave %d %q, error %v", status, body, err)
	}
	if status, _, err := call(t, failAfter(100_000)); status != http.StatusOK || err == nil {
		t.Errorf("a late failure gave %d, error %v", status, err)
	}
}

func TestAFailedJobEndsWithItsError(t *testing.T) {
	_, body, err := call(t, func(s *server) {
		job(s, wire.Job[wire.None, string, int]{Endpoint: midway}, func(_ context.Context, _ wire.None, r *reporter[string, int]) (int, error) {
			r.item("one")
			return 1, answers.Fail(http.StatusConflict, "no")
		})
	})
	if want := `{"item":"one"}` + "\n" + `{"error":{"title":"Conflict","status":409,"detail":"no"}}` + "\n"; body != want || err != nil {
		t.Errorf("got %q, error %v; want %q", body, err, want)
	}
}

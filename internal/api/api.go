// Package api serves the routes of package wire, their OpenAPI document and the
// projector's metrics.
//
// Every call needs a bearer token, and every error is an RFC 9457 problem
// document. Queries are answered by package answers.
package api

import (
	"encoding/json"
	"net/http"
	"sync"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"github.com/rs/zerolog"

	"github.com/paystate/paystate/internal/answers"
	"github.com/paystate/paystate/internal/process"
	"github.com/paystate/paystate/internal/push"
	"github.com/paystate/paystate/internal/reconcile"
	"github.com/paystate/paystate/internal/subscriber"
)

const documentPath = "/openapi.json"

// Options are what the API works with.
type Options struct {
	*answers.Answers
	Pusher      *push.Pusher
	Reconciler  *reconcile.Reconciler
	Subscribers *subscriber.Registry
	Metrics     prometheus.Gatherer
	// Console, if set, gets the requests that are for no part of the API.
	Console http.Handler
	Log     zerolog.Logger
}

type server struct {
	Options
	mux  *http.ServeMux
	huma huma.API
}

// New returns the handler of the API's listener.
func New(opts Options) http.Handler {
	s := &server{Options: opts, mux: http.NewServeMux()}
	format := huma.Format{Marshal: encode, Unmarshal: json.Unmarshal}
	s.huma = humago.New(s.mux, huma.Config{
		OpenAPI: &huma.OpenAPI{
			Info:     &huma.Info{Title: "paystate", Version: process.Version},
			Security: []map[string][]string{{"token": {}}},
			Components: &huma.Components{
				Schemas:         huma.NewMapRegistry("#/components/schemas/", schemaName),
				SecuritySchemes: map[string]*huma.SecurityScheme{"token": {Type: "http", Scheme: "bearer"}},
			},
		},
		Formats: map[string]huma.Format{jsonType: format, "json": format},
	})
	s.addQueries()
	s.addOperations()

	document := sync.OnceValues(s.huma.OpenAPI().MarshalJSON)
	s.mux.HandleFunc("GET "+documentPath, func(w http.ResponseWriter, _ *http.Request) {
		text, err := document()
		if err != nil {
			WriteProblem(w, s.problem("openapi", err))
			return
		}
		w.Header().Set("Content-Type", jsonType)
		_, _ = w.Write(text) // a client that left needs no answer
	})
	// One collector that fails, as when the log is away, must not hide the others.
	s.mux.Handle("GET /metrics", s.forReaders(promhttp.HandlerFor(s.Metrics, promhttp.HandlerOpts{ErrorHandling: promhttp.ContinueOnError}).ServeHTTP))
	s.mux.Handle("/v1/", s.forReaders(s.unknown))
	s.mux.Handle("/v1", s.forReaders(s.unknown))
	if s.Console == nil {
		s.Console = http.HandlerFunc(s.unknown)
	}
	s.mux.Handle("/", s.Console)
	return s.mux
}

func (s *server) forReaders(next http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if s.admit(w, r, Reader) {
			next(w, r)
		}
	}
}

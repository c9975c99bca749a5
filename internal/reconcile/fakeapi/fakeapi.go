// Package fakeapi stands in for the providers' read APIs in tests, on loopback.
//
// Each fake follows what is known of its provider: paths, wrappers, spelling and
// authentication. It learns its objects from the provider's own webhooks, given
// in their true order, and shares no code with the clients that it judges.
package fakeapi

import (
	"bytes"
	"encoding/json"
	"maps"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"testing"
	"time"
)

// Key is the one API key that the fakes accept.
const Key = "fake-key-4f9c1b7e2d"

// object is a JSON object whose numbers stay as they were written.
type object map[string]any

func (o object) text(key string) string {
	switch v := o[key].(type) {
	case string:
		return v
	case json.Number:
		return v.String()
	}
	return ""
}

func (o object) child(key string) object {
	child, _ := o[key].(map[string]any)
	return child
}

// Server is a fake provider. It is safe for concurrent use.
type Server struct {
	*httptest.Server
	t     testing.TB
	learn func(eventType string, data object)

	mu        sync.Mutex
	objects   map[string]map[string]object // by collection, then id
	ids       map[string][]string          // by collection, newest first
	calls     []string
	intercept func(http.ResponseWriter, *http.Request) bool
}

// start serves routes, which run under the lock, to requests that pass authorized.
func start(t testing.TB, authorized func(*http.Request) bool, routes func(*Server, *http.ServeMux)) *Server {
	s, mux := &Server{t: t, objects: map[string]map[string]object{}, ids: map[string][]string{}}, http.NewServeMux()
	routes(s, mux)
	s.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s.mu.Lock()
		s.calls = append(s.calls, r.URL.RequestURI())
		intercept := s.intercept
		s.mu.Unlock()
		switch {
		case !authorized(r):
			// Real errors repeat the key, which must then go no further.
			answer(w, http.StatusUnauthorized, object{"error": object{"message": "bad key", "headers": r.Header}})
		case intercept == nil || !intercept(w, r):
			s.mu.Lock()
			defer s.mu.Unlock()
			mux.ServeHTTP(w, r)
		}
	}))
	t.Cleanup(s.Close)
	return s
}

func bearer(r *http.Request) bool { return r.Header.Get("Authorization") == "Bearer "+Key }

func answer(w http.ResponseWriter, status int, body object) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body) // the client may have gone
}

func (s *Server) parse(body []byte) (o object) {
	decoder := json.NewDecoder(bytes.NewReader(body))
	decoder.UseNumber()
	if err := decoder.Decode(&o); err != nil {
		s.t.Errorf("fakeapi: %v", err)
	}
	return o
}

// Learn makes what a webhook tells true at the provider.
func (s *Server) Learn(webhook []byte) {
	event := s.parse(webhook)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.learn(event.text("type"), event.child("data"))
}

// Intercept has f see each authorized request first, and answer it by returning
// true. Nil ends that.
func (s *Server) Intercept(f func(http.ResponseWriter, *http.Request) bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.intercept = f
}

// Misbehave makes calls fail with 429 or 500, break off, or come slowly. No two
// in a row do, so a client that retries always gets through.
func (s *Server) Misbehave(seed uint64) {
	random, calm := rand.New(rand.NewPCG(seed, 0)), true
	s.Intercept(func(w http.ResponseWriter, _ *http.Request) bool {
		s.mu.Lock()
		fault := -1
		if calm = !calm || random.IntN(5) > 0; !calm {
			fault = random.IntN(4)
		}
		s.mu.Unlock()
		switch fault {
		case 0:
			w.Header().Set("Retry-After", "0")
			w.WriteHeader(http.StatusTooManyRequests)
		case 1:
			w.WriteHeader(http.StatusInternalServerError)
		case 2:
			w.Header().Set("Content-Length", "1000")
			_, _ = w.Write([]byte(`{"data":`)) // and no more
		case 3:
			time.Sleep(100 * time.Millisecond)
			return false
		}
		return fault >= 0
	})
}

// Calls returns the path and query of every request so far.
func (s *Server) Calls() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.calls)
}

// put lays fields over what is known of an object, and returns the object.
func (s *Server) put(collection, id string, fields object) object {
	if s.objects[collection] == nil {
		s.objects[collection] = map[string]object{}
	}
	if s.objects[collection][id] == nil {
		s.objects[collection][id], s.ids[collection] = object{}, slices.Insert(s.ids[collection], 0, id)
	}
	maps.Copy(s.objects[collection][id], fields)
	return s.objects[collection][id]
}

// list returns a collection's objects that keep wants, newest first, from the
// one that follows the id after. Nil wants all.
func (s *Server) list(collection, after string, keep func(object) bool) []object {
	all, ids := []object{}, s.ids[collection]
	for _, id := range ids[slices.Index(ids, after)+1:] {
		if o := s.objects[collection][id]; o != nil && (keep == nil || keep(o)) {
			all = append(all, o)
		}
	}
	return all
}

// maxPage is below what clients ask for, as a provider's cap may be.
const maxPage = 40

func firstPage(all []object) (page []object, more bool) {
	return all[:min(len(all), maxPage)], len(all) > maxPage
}

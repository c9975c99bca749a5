package fakeapi

import (
	"bytes"
	"io"
	"net/http"
	"testing"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"github.com/paystate/paystate/domain/fact"
)

// HookSecret is the one secret whose signatures the fake hook accepts.
const HookSecret = "whsec_dGhlIHNlY3JldCBvZiB0aGUgZmFrZSBob29rIG9ubHk="

// Hook starts a merchant's hook, which knows what [Server.Hold] gives it.
func Hook(t testing.TB) *Server {
	verifier, err := standardwebhooks.NewWebhook(HookSecret)
	if err != nil {
		t.Fatal(err)
	}
	signed := func(r *http.Request) bool { return verifier.Verify(bodyOf(r), r.Header) == nil }
	return start(t, signed, func(s *Server, mux *http.ServeMux) {
		mux.HandleFunc("POST /", func(w http.ResponseWriter, r *http.Request) {
			asked := s.parse(bodyOf(r))
			switch o := s.objects[asked.text("kind")][asked.text("id")]; {
			case o != nil:
				answer(w, http.StatusOK, o)
			case asked.text("id") != "":
				w.WriteHeader(http.StatusNotFound)
			default:
				page, more := firstPage(s.list(asked.text("kind"), asked.text("cursor"), nil))
				reply := object{"items": page, "next_cursor": nil}
				if more {
					reply["next_cursor"] = page[len(page)-1]["id"]
				}
				answer(w, http.StatusOK, reply)
			}
		})
	})
}

// bodyOf leaves the body to be read again.
func bodyOf(r *http.Request) []byte {
	body, _ := io.ReadAll(r.Body) // a short one fails its signature
	r.Body = io.NopCloser(bytes.NewReader(body))
	return body
}

// Hold gives a hook a resource's fields, as JSON in paystate's vocabulary.
func (s *Server) Hold(kind fact.Kind, fields string) {
	o := s.parse([]byte(fields))
	s.mu.Lock()
	defer s.mu.Unlock()
	s.put(string(kind), o.text("id"), o)
}

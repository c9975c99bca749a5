package fakeapi

import (
	"maps"
	"net/http"
	"net/url"
	"strings"
	"testing"
)

// Stripe starts a fake of Stripe's API.
func Stripe(t testing.TB) *Server {
	return start(t, bearer, func(s *Server, mux *http.ServeMux) {
		s.learn = s.learnStripe
		for _, name := range strings.Fields("payment_intent charge refund dispute checkout.session subscription invoice payout customer payment_method") {
			path := "GET /v1/" + strings.ReplaceAll(name, ".", "/") + "s"
			mux.HandleFunc(path+"/{id}", func(w http.ResponseWriter, r *http.Request) {
				if o := s.objects[name][r.PathValue("id")]; o != nil {
					answer(w, http.StatusOK, s.expand(o, r.URL.Query().Get("expand[]")))
					return
				}
				answer(w, http.StatusNotFound, object{"error": object{"type": "invalid_request_error", "code": "resource_missing"}})
			})
			mux.HandleFunc(path, func(w http.ResponseWriter, r *http.Request) {
				query := r.URL.Query()
				page, more := firstPage(s.list(name, query.Get("starting_after"), func(o object) bool { return stripeLists(name, o, query) }))
				for i, o := range page {
					page[i] = s.expand(o, strings.TrimPrefix(query.Get("expand[]"), "data."))
				}
				answer(w, http.StatusOK, object{"object": "list", "data": page, "has_more": more})
			})
		}
	})
}

func stripeLists(name string, o object, query url.Values) bool {
	for _, link := range []string{"payment_intent", "charge"} {
		if query.Has(link) && query.Get(link) != o.text(link) {
			return false
		}
	}
	return o["deleted"] == nil && (name != "subscription" || o.text("status") != "canceled" || query.Get("status") == "all")
}

func (s *Server) learnStripe(eventType string, data object) {
	told := data.child("object")
	name, id := told.text("object"), told.text("id")
	o := s.put(name, id, told)
	switch {
	case eventType == "customer.deleted":
		s.objects[name][id] = object{"id": id, "object": name, "deleted": true}
	case eventType == "invoice.deleted":
		delete(s.objects[name], id)
	case name == "dispute" && s.objects["charge"][o.text("charge")] != nil:
		s.put("charge", o.text("charge"), object{"disputed": true})
	}
}

func (s *Server) expand(o object, link string) object {
	o = maps.Clone(o)
	switch charge := s.objects["charge"][o.text(link)]; {
	case link == "latest_charge" && charge != nil:
		o[link] = charge
	case link == "payments":
		o[link] = object{"object": "list", "data": s.list("invoice_payment", "", func(p object) bool { return p["invoice"] == o["id"] })}
	}
	return o
}

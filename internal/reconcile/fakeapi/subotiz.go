package fakeapi

import (
	"math/big"
	"net/http"
	"strings"
	"testing"
)

// Subotiz starts a fake of Subotiz's API, whose lists go on after the id in pageParam.
func Subotiz(t testing.TB, pageParam string) *Server {
	return start(t, bearer, func(s *Server, mux *http.ServeMux) {
		s.learn = s.learnSubotiz
		wrap := func(w http.ResponseWriter, data object) {
			answer(w, http.StatusOK, object{"code": "", "message": "", "data": data})
		}
		list := func(w http.ResponseWriter, r *http.Request, name string, keep func(object) bool) {
			page, more := firstPage(s.list(name, r.URL.Query().Get(pageParam), keep))
			wrap(w, object{"list": page, "has_more": more})
		}
		// What is not found comes as a success with no data.
		mux.HandleFunc("GET /api/v1/{name}/{id}", func(w http.ResponseWriter, r *http.Request) {
			wrap(w, s.objects[r.PathValue("name")][r.PathValue("id")])
		})
		mux.HandleFunc("GET /api/v1/{name}", func(w http.ResponseWriter, r *http.Request) { list(w, r, r.PathValue("name"), nil) })
		mux.HandleFunc("GET /api/v1/trades/{id}/refunds", func(w http.ResponseWriter, r *http.Request) {
			list(w, r, "refunds", func(o object) bool { return o.text("trade_id") == r.PathValue("id") })
		})
	})
}

// learnSubotiz also changes what Subotiz changes with no event: a trade at its
// refund, and a subscription at its renewal.
func (s *Server) learnSubotiz(eventType string, o object) {
	switch name, _, _ := strings.Cut(strings.TrimPrefix(eventType, "v2."), "."); name {
	case "trades":
		s.put(name, o.text("trade_id"), o)
	case "subscription":
		s.put(name, o.text("id"), o)
	case "invoice":
		s.put("invoices", o.text("id"), o)
		if plan := s.objects["subscription"][o.text("subscription_id")]; plan != nil && o.text("status") == "success" {
			plan["status"], plan["cycle_index"], plan["current_period_end"] = "active", o["cycle_index"], o["cycle_end"]
		}
	case "refunds":
		s.put(name, o.text("refund_id"), o)
		trade := s.objects["trades"][o.text("trade_id")]
		total := new(big.Rat).Add(decimal(trade, "total_refunded_amount"), decimal(o, "refund_amount"))
		trade["total_refunded_amount"], trade["refund_status"] = total.FloatString(2), "partially_refunded"
		if total.Cmp(decimal(trade, "amount")) >= 0 {
			trade["refund_status"] = "refunded"
		}
	}
}

func decimal(o object, key string) *big.Rat {
	number, _ := new(big.Rat).SetString(o.text(key))
	return number
}

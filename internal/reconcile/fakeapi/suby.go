package fakeapi

import (
	"net/http"
	"strconv"
	"strings"
	"testing"
)

// subyNames gives the API's name for each field of a webhook's object that it has.
var subyNames = map[string]string{
	"id": "id", "currency": "currency", "rail": "rail", "email": "email", "customer": "customer",
	"gross_amount_cents": "grossAmountCents", "refunded_amount_cents": "refundedAmountCents",
	"customer_id": "customerId", "subscription_id": "subscriptionId",
	"expires_at": "currentCycleDueAt", "cancel_at_period_end": "cancelAtPeriodEnd",
}

// Suby starts a fake of Suby's API. Its lists skip as many as pageParam says, and
// never tell whether there are more. It has no list of subscriptions.
func Suby(t testing.TB, pageParam string) *Server {
	authorized := func(r *http.Request) bool { return r.Header.Get("X-Suby-Api-Key") == Key }
	return start(t, authorized, func(s *Server, mux *http.ServeMux) {
		s.learn = s.learnSuby
		for name, path := range map[string]string{"payment": "payments", "subscription": "subscriptions", "checkout": "checkout/sessions"} {
			mux.HandleFunc("GET /v3/"+path+"/{id}", func(w http.ResponseWriter, r *http.Request) {
				switch o := s.objects[name][r.PathValue("id")]; {
				case o == nil:
					answer(w, http.StatusNotFound, object{"success": false, "error": object{"message": "not found"}})
				case name == "subscription":
					answer(w, http.StatusOK, object{"success": true, "data": object{"subscription": o, "scheduledChange": nil}})
				default:
					answer(w, http.StatusOK, object{"success": true, "data": o})
				}
			})
		}
		for _, name := range []string{"payment", "customer"} {
			mux.HandleFunc("GET /v3/"+name+"s", func(w http.ResponseWriter, r *http.Request) {
				all := s.list(name, "", nil)
				skip, _ := strconv.Atoi(r.URL.Query().Get(pageParam)) // none is zero
				page, _ := firstPage(all[min(skip, len(all)):])
				answer(w, http.StatusOK, object{"success": true, "data": object{"items": page}})
			})
		}
	})
}

func (s *Server) learnSuby(_ string, told object) {
	if told.text("id") == "" {
		return
	}
	o := s.put(told.text("object"), told.text("id"), nil)
	for from, to := range subyNames {
		if value, ok := told[from]; ok {
			o[to] = value
		}
	}
	if status := told.text("status"); status != "" {
		o["status"] = strings.ToUpper(status)
	}
	if product := told.child("product"); product != nil {
		o["productId"] = product["id"]
	}
}

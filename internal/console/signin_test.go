package console_test

import (
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/paystate/paystate/internal/app/apptest"
)

func TestSignIn(t *testing.T) {
	p := apptest.Start(t, shop)
	token := url.Values{"token": {apptest.ReadToken}}

	t.Run("pages need a session, and are returned to", func(t *testing.T) {
		for _, target := range []string{"/", "/attention", "/search?q=a%26b", "/payments?status=failed", "/payments/shop/a%2F%2Fb", "/customers/shop/c", "/events/shop/e"} {
			v := &visitor{t: t, origin: p.API}
			form, err := v.see(target, http.StatusSeeOther).Location()
			if err != nil || form.Path != "/signin" {
				t.Fatalf("%s leads to %v, %v", target, form, err)
			}
			v.see(form.RequestURI(), http.StatusOK, "Sign in", "read token")
			got := v.do("POST", "/signin", url.Values{"token": {" " + apptest.AdminToken + "\n"}, "next": {form.Query().Get("next")}})
			if back := got.Header.Get("Location"); back != target {
				t.Errorf("signing in leads to %q, want %q", back, target)
			}
		}
	})
	t.Run("a wrong token is refused and not shown", func(t *testing.T) {
		for _, wrong := range []string{"", apptest.ReadToken + "x", strings.Repeat("x", 100_000)} {
			v := &visitor{t: t, origin: p.API}
			if got := v.do("POST", "/signin", url.Values{"token": {wrong}}); got.StatusCode != http.StatusForbidden || v.cookie != nil || strings.Contains(got.HTML, apptest.ReadToken) {
				t.Errorf("status %d, cookie %v: %s", got.StatusCode, v.cookie, got.text())
			}
		}
	})
	t.Run("a token in the address does not count", func(t *testing.T) {
		v := &visitor{t: t, origin: p.API}
		if v.do("POST", "/signin?"+token.Encode(), nil); v.cookie != nil {
			t.Error("it signed in")
		}
	})
	t.Run("the cookie is strict, and no key to the API", func(t *testing.T) {
		v := signedIn(t, p.API)
		if c := v.cookie; !c.HttpOnly || c.SameSite != http.SameSiteStrictMode || c.Secure || c.MaxAge <= 0 || strings.Contains(c.Value, apptest.ReadToken) {
			t.Errorf("cookie = %v", c)
		}
		if got := v.do("GET", "/v1/status", nil, "Authorization", "Bearer "+v.cookie.Value); got.StatusCode != http.StatusUnauthorized {
			t.Errorf("the API answers %d", got.StatusCode)
		}
		if v.do("POST", "/signin", token, "X-Forwarded-Proto", "https"); !v.cookie.Secure {
			t.Error("the cookie is not Secure behind a TLS proxy")
		}
	})
	t.Run("forms of other sites are refused", func(t *testing.T) {
		v := signedIn(t, p.API)
		for _, target := range []string{"/signin", "/signout"} {
			for _, header := range [][]string{{"Sec-Fetch-Site", "cross-site"}, {"Origin", "http://other.invalid"}} {
				if got := v.do("POST", target, token, header...); got.StatusCode != http.StatusForbidden || len(got.Cookies()) > 0 {
					t.Errorf("POST %s with %v = %d", target, header, got.StatusCode)
				}
			}
		}
	})
	t.Run("signing out ends that session alone", func(t *testing.T) {
		v, other := signedIn(t, p.API), signedIn(t, p.API)
		copied := *v
		if v.do("POST", "/signout", nil); v.cookie.MaxAge >= 0 {
			t.Errorf("cookie = %v", v.cookie)
		}
		copied.see("/", http.StatusSeeOther)
		other.see("/", http.StatusOK)
	})
	t.Run("every answer has the protective headers", func(t *testing.T) {
		v := signedIn(t, p.API)
		for _, target := range []string{"/", "/signin", "/nowhere", "/static/console.css"} {
			h := v.do("GET", target, nil).Header
			policy := h.Get("Content-Security-Policy")
			if !strings.Contains(policy, "default-src 'none'") || !strings.Contains(policy, "frame-ancestors 'none'") || strings.Contains(policy, "unsafe") ||
				h.Get("Cache-Control") != "no-store" || h.Get("X-Content-Type-Options") != "nosniff" {
				t.Errorf("%s has %v", target, h)
			}
		}
	})
}

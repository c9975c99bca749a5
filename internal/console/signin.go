package console

import (
	"net/http"
	"net/url"
	"path"
	"strings"
	"time"

	"github.com/paystate/paystate/internal/api"
	"github.com/paystate/paystate/internal/config"
)

const (
	signInPath   = "/signin"
	cookieName   = "paystate_session"
	maxFormBytes = 64 << 10
)

type signInView struct {
	Next, TokenFile string
	Refused         bool
}

func signInPage(next string, refused bool) page {
	p := page{Template: "signin", Title: "Sign in", View: signInView{next, config.ReadTokenFile, refused}}
	if refused {
		p.Status = http.StatusForbidden
	}
	return p
}

func signInLink(next string) string {
	if next == "/" {
		return signInPath
	}
	return link(signInPath, url.Values{"next": {next}})
}

func (c *console) signInForm(w http.ResponseWriter, r *http.Request) {
	next := local(r.URL.Query().Get("next"))
	if c.signedIn(r) {
		http.Redirect(w, r, next, http.StatusSeeOther)
		return
	}
	// A link in a ticket or a chat comes without the strict cookie. Asked for
	// again from here, the page comes with it, if there is one.
	if r.Header.Get("Sec-Fetch-Site") == "cross-site" {
		w.Header().Set("Refresh", "0; url="+next)
	}
	c.render(w, r, signInPage(next, false))
}

func (c *console) signIn(w http.ResponseWriter, r *http.Request) {
	r.Body = http.MaxBytesReader(w, r.Body, maxFormBytes)
	token, next := strings.TrimSpace(r.PostFormValue("token")), local(r.PostFormValue("next"))
	if api.RoleOf(c.Config().API, token) == api.Nobody {
		c.render(w, r, signInPage(next, true))
		return
	}
	setCookie(w, r, c.sessions.start(token, time.Now()), int(sessionLife.Seconds()))
	http.Redirect(w, r, next, http.StatusSeeOther)
}

func (c *console) signOut(w http.ResponseWriter, r *http.Request) {
	if c.signedIn(r) {
		c.sessions.end(sessionOf(r), time.Now())
	}
	setCookie(w, r, "", -1)
	http.Redirect(w, r, signInPath, http.StatusSeeOther)
}

func (c *console) signedIn(r *http.Request) bool {
	return c.sessions.valid(sessionOf(r), c.Config().API, time.Now())
}

func sessionOf(r *http.Request) string {
	cookie, err := r.Cookie(cookieName)
	if err != nil {
		return ""
	}
	return cookie.Value
}

func setCookie(w http.ResponseWriter, r *http.Request, session string, maxAge int) {
	// The Origin tells of a TLS proxy that sets no header. To lie in either only
	// makes one's own cookie stricter.
	secure := r.TLS != nil || strings.HasPrefix(r.Header.Get("X-Forwarded-Proto"), "https") || strings.HasPrefix(r.Header.Get("Origin"), "https:")
	http.SetCookie(w, &http.Cookie{
		Name: cookieName, Value: session, Path: "/", MaxAge: maxAge,
		HttpOnly: true, Secure: secure, SameSite: http.SameSiteStrictMode,
	})
}

// local returns next if it is a path on this origin, and else the overview's.
func local(next string) string {
	u, err := url.Parse(next)
	if err != nil || u.Scheme != "" || u.Host != "" || !strings.HasPrefix(next, "/") {
		return "/"
	}
	// Escaping takes away the backslash, which browsers read as a slash.
	escaped := u.EscapedPath()
	if clean := path.Clean(escaped); escaped != clean && escaped != clean+"/" || strings.HasPrefix(escaped, "//") {
		return "/"
	}
	return link(escaped, u.Query())
}

// Package console serves a read-only web console for support staff, from the
// answers that the API gives.
//
// Pages are HTML drawn on the server. They run no script and load nothing from
// another origin, and their content security policy holds the browser to that.
// Every page but the sign-in form needs a session, which either token starts.
package console

import (
	"context"
	"embed"
	"net/http"
	"net/url"
	"time"

	"github.com/rs/zerolog"

	"github.com/paystate/paystate/domain/fact"
	"github.com/paystate/paystate/internal/answers"
)

const (
	policy = "default-src 'none'; style-src 'self'; img-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
	// pageTimeout leaves time to say so before the listener cuts the connection.
	pageTimeout = 20 * time.Second
	// pageSize is the number of rows on a page of a list.
	pageSize = 50
)

//go:embed static templates
var files embed.FS

type console struct {
	*answers.Answers
	log      zerolog.Logger
	sessions sessions
}

// New returns the handler of every path that is no part of the API.
func New(a *answers.Answers, log zerolog.Logger) http.Handler {
	c, mux := &console{Answers: a, log: log}, http.NewServeMux()
	mux.HandleFunc("GET /static/{file}", func(w http.ResponseWriter, r *http.Request) { http.ServeFileFS(w, r, files, r.URL.Path) })
	mux.HandleFunc("GET "+signInPath, c.signInForm)
	mux.HandleFunc("POST "+signInPath, c.signIn)
	mux.HandleFunc("POST /signout", c.signOut)
	mux.Handle("GET /{$}", c.private(c.overview))
	mux.Handle("GET /search", c.private(c.search))
	mux.Handle("GET /attention", c.private(c.attention))
	mux.Handle("GET /events/{source}/{id...}", c.private(c.event))
	for _, kind := range fact.Kinds {
		one := c.resource(kind)
		if kind == fact.Customers {
			one = c.customer
		}
		mux.Handle("GET /"+string(kind), c.private(c.list(kind)))
		mux.Handle("GET /"+string(kind)+"/{source}/{id...}", c.private(one))
	}
	mux.Handle("/", c.refuse(http.StatusNotFound, "there is no page at this address. The API is under /v1, and webhooks go to the ingest listener"))

	origins := http.NewCrossOriginProtection()
	origins.SetDenyHandler(c.refuse(http.StatusForbidden,
		"the form was sent from another site. If it was not, have the proxy in front of the console pass the Host header on unchanged"))
	guarded := origins.Handler(mux)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		h := w.Header()
		h.Set("Content-Security-Policy", policy)
		h.Set("Cache-Control", "no-store")
		h.Set("X-Content-Type-Options", "nosniff")
		// Under no-referrer, browsers would hide the Origin of the console's own forms.
		h.Set("Referrer-Policy", "same-origin")
		guarded.ServeHTTP(w, r)
	})
}

// builder gathers what a page shows.
type builder func(*http.Request) (page, error)

// private shows a page to those who are signed in, and the form to others.
func (c *console) private(build builder) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if !c.signedIn(r) {
			http.Redirect(w, r, signInLink(r.URL.RequestURI()), http.StatusSeeOther)
			return
		}
		if _, err := url.ParseQuery(r.URL.RawQuery); err != nil {
			c.fail(w, r, answers.Invalid("address", "%v; percent-encode each value", err))
			return
		}
		ctx, cancel := context.WithTimeout(r.Context(), pageTimeout)
		defer cancel()
		if p, err := build(r.WithContext(ctx)); err != nil {
			c.fail(w, r, err)
		} else {
			c.render(w, r, p)
		}
	}
}

func (c *console) refuse(status int, detail string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) { c.fail(w, r, answers.Fail(status, "%s", detail)) }
}

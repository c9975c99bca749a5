package console

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"html/template"
	"net/http"
	"strconv"

	"github.com/dustin/go-humanize"

	"github.com/paystate/paystate/domain/fact"
	"github.com/paystate/paystate/internal/answers"
	"github.com/paystate/paystate/internal/wire"
)

// retrySeconds is how soon a page that is unavailable loads itself again.
const retrySeconds = 5

var templates = template.Must(template.New("").Funcs(template.FuncMap{
	"ago": ago, "amount": amount, "badge": badge, "changes": changesOf, "clip": clip, "count": count, "comma": comma,
	"keyLink": keyLink, "eventLink": eventLink, "instant": instant, "label": label, "noun": noun,
	"dotted": dotted, "minute": minute, "ordinal": humanize.Ordinal, "prose": prose, "sentence": sentence,
}).ParseFS(files, "templates/*.html"))

// page is what a handler has to show.
type page struct {
	Template, Title string
	// Section is the path of the navigation's current entry.
	Section string
	// Status is 200 when zero.
	Status int
	// Search is the text in the search box.
	Search string
	// View is the template's data.
	View any
}

// frame is a page and what surrounds it.
type frame struct {
	page
	SignedIn bool
	Kinds    []fact.Kind
	// Stale says why the page may be behind the log.
	Stale string
}

func (c *console) render(w http.ResponseWriter, r *http.Request, p page) {
	f := frame{page: p, SignedIn: c.signedIn(r), Kinds: fact.Kinds}
	if err := c.Projector.Fresh(); err != nil && f.SignedIn && p.Status != http.StatusServiceUnavailable {
		f.Stale = err.Error()
	}
	var html bytes.Buffer
	if err := errors.Join(
		templates.ExecuteTemplate(&html, "top", f),
		templates.ExecuteTemplate(&html, p.Template, p.View),
		templates.ExecuteTemplate(&html, "bottom", f),
	); err != nil {
		c.log.Error().Err(err).Str("page", r.Pattern).Msg("the console could not draw a page")
		http.Error(w, "The page could not be drawn. The projector's log says why.", http.StatusInternalServerError)
		return
	}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.WriteHeader(cmp.Or(p.Status, http.StatusOK))
	_, _ = html.WriteTo(w) // a client that left needs no answer
}

type problemView struct {
	*wire.Problem
	Heading string
	Retries bool
	Rebuild *wire.Progress
}

var headings = map[int]string{
	http.StatusBadRequest:         "This address has a mistake in it",
	http.StatusForbidden:          "Refused",
	http.StatusNotFound:           "Not found",
	http.StatusServiceUnavailable: "Not available just now",
}

func (c *console) fail(w http.ResponseWriter, r *http.Request, err error) {
	if errors.Is(err, context.DeadlineExceeded) {
		err = answers.Fail(http.StatusServiceUnavailable, "the answer took too long; the server may be busy")
	}
	v := problemView{Problem: answers.Problem(err)}
	v.Heading = cmp.Or(headings[v.Status], "Something went wrong")
	switch v.Status {
	case http.StatusServiceUnavailable:
		v.Retries = true
		w.Header().Set("Retry-After", strconv.Itoa(retrySeconds))
		w.Header().Set("Refresh", strconv.Itoa(retrySeconds))
		if !c.Store.Ready() {
			status, _ := c.Status(r.Context()) // what it does know is enough here
			v.Heading, v.Rebuild = "Rebuilding from the log", status.Rebuild
		}
	case http.StatusInternalServerError:
		c.log.Error().Err(err).Str("page", r.Pattern).Msg("the console could not answer")
	}
	c.render(w, r, page{Template: "problem", Title: v.Heading, Status: v.Status, View: v})
}

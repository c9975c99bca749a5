package console

import (
	"maps"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"github.com/paystate/paystate/domain/fact"
	"github.com/paystate/paystate/internal/answers"
	"github.com/paystate/paystate/internal/wire"
	"github.com/paystate/paystate/projections"
)

// link joins an escaped path and the parameters that have a value.
func link(path string, query url.Values) string {
	query = maps.Clone(query)
	maps.DeleteFunc(query, func(name string, _ []string) bool { return query.Get(name) == "" })
	if len(query) == 0 {
		return path
	}
	return path + "?" + query.Encode()
}

// with returns the request's own address with one parameter changed.
func with(r *http.Request, name, value string) string {
	query := r.URL.Query()
	query.Set(name, value)
	return link(r.URL.EscapedPath(), query)
}

func searchLink(text string) string { return link("/search", url.Values{"q": {text}}) }

func keyLink(key fact.Key) string { return keyLinkWith(key, url.Values{}) }

// eventLink names the record too, since one event id can come with two contents.
func eventLink(source, id string, seq uint64) string {
	return keyLinkWith(fact.Key{Kind: projections.Events, Source: source, ID: id}, url.Values{"seq": {strconv.FormatUint(seq, 10)}})
}

func keyLinkWith(key fact.Key, query url.Values) string {
	path := "/" + string(key.Kind) + "/" + wire.Segment(key.Source) + "/"
	// Browsers resolve a segment of dots however it is escaped.
	if strings.Trim(key.ID, "./") == "" {
		query.Set("id", key.ID)
		return link(path, query)
	}
	return link(path+wire.Segment(key.ID), query)
}

// refOf reads what keyLink wrote.
func refOf(r *http.Request) wire.Ref {
	ref := wire.Ref{Source: r.PathValue("source"), ID: r.PathValue("id")}
	if ref.ID == "" {
		ref.ID = r.URL.Query().Get("id")
	}
	return ref
}

// number reads a parameter that counts from 1. It is zero when left out.
func number(r *http.Request, name string) (uint64, error) {
	text := r.URL.Query().Get(name)
	if text == "" {
		return 0, nil
	}
	n, err := strconv.ParseUint(text, 10, 63)
	if err != nil || n == 0 {
		return 0, answers.Invalid(name, "%q is not a whole number from 1", text)
	}
	return n, nil
}

// pager holds the links below a list. Each is empty if it leads nowhere.
type pager struct{ First, Next string }

func pagerOf(r *http.Request, next *string) (p pager) {
	if r.URL.Query().Get("cursor") != "" {
		p.First = with(r, "cursor", "")
	}
	if next != nil {
		p.Next = with(r, "cursor", *next)
	}
	return p
}

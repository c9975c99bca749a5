package readapi

import (
	"bytes"
	"net/http"
	"time"

	"github.com/paystate/paystate/internal/provider"
)

// Margin is how long before its request a reply is dated. An event that happens
// during the request must sort after it, though the provider cuts event times
// to whole seconds and may answer from a copy that lags.
const Margin = 3 * time.Second

// Reply is a successful answer.
type Reply struct {
	// AsOf is a time by which all that had happened is in the reply.
	AsOf time.Time

	body          []byte
	call, setting string
}

// asOf goes by the server's clock where that is the earlier one: it is the clock
// that dates the events. Date is cut to the second, which Margin allows for.
func asOf(began time.Time, header http.Header) time.Time {
	if date, err := http.ParseTime(header.Get("Date")); err == nil {
		if theirs := date.Add(time.Second - time.Since(began)); theirs.Before(began) {
			began = theirs
		}
	}
	return began.Add(-Margin).UTC().Truncate(time.Millisecond)
}

// Read parses the reply, and returns read's error or the reply's own fault.
func (r Reply) Read(read func(provider.Value) error) (err error) {
	if len(bytes.TrimSpace(r.body)) == 0 {
		return r.Malformed("it is empty")
	}
	if fault := provider.Read(r.body, func(v provider.Value) { err = read(v) }); fault != nil {
		return r.Malformed(fault.Error())
	}
	return err
}

// Malformed returns the error of a reply that is not what was asked for.
func (r Reply) Malformed(why string) error {
	return Errorf(Malformed, "%s gave an answer that cannot be used: %s; check %s, or try again later", r.call, why, r.setting)
}

// Object returns v, a part of the reply, as an object with its id in idKey.
func (r Reply) Object(class Class, idKey string, v provider.Value) Object {
	return Object{Class: class, ID: v.Lenient().Get(idKey).Text(), AsOf: r.AsOf, Body: v.JSON()}
}

// One returns the one object that pick finds in the reply. Its field idKey must
// be the id that was asked for.
func (r Reply) One(class Class, idKey, id string, pick func(provider.Value) provider.Value) (objects []Object, err error) {
	err = r.Read(func(root provider.Value) error {
		v := pick(root)
		switch v.Get(idKey).Text() {
		case id:
			objects = []Object{r.Object(class, idKey, v)}
			return nil
		case "":
			return Errorf(NotFound, "%s answered with no %s; check the id, and that the source's settings are those of its account and mode", r.call, class.Kind.Singular())
		}
		return r.Malformed("it holds an object with another id")
	})
	return objects, err
}

// Bare picks an object that has no wrapper.
func Bare(root provider.Value) provider.Value { return root }

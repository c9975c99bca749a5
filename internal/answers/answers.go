// Package answers answers the questions of the HTTP API and the console, from
// the models, the log and the feed.
//
// Its methods take and return the types of package wire, and check their input.
// They fail rather than answer from half a model or give a stale no. [Problem]
// says what any of their errors means to the caller.
package answers

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"sync"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/paystate/paystate/internal/broker"
	"github.com/paystate/paystate/internal/config"
	"github.com/paystate/paystate/internal/feed"
	"github.com/paystate/paystate/internal/projector"
	"github.com/paystate/paystate/internal/rejected"
	"github.com/paystate/paystate/internal/wire"
	"github.com/paystate/paystate/projections"
)

const (
	// logTimeout bounds one request to NATS.
	logTimeout = 3 * time.Second
	// projectTimeout bounds the wait for a record to reach the models.
	projectTimeout = 10 * time.Second
)

// Answers is safe for concurrent use.
type Answers struct {
	// Config returns the configuration in effect.
	Config    func() *config.Config
	Store     *projections.Store
	Conn      *broker.Conn
	Feed      *feed.Feed
	Projector *projector.Projector

	openRejected sync.Once
	rejected     *rejected.Store
}

// Rejected returns the one store of rejected deliveries, which knows those that
// a retry has recovered and is still removing.
func (a *Answers) Rejected() *rejected.Store {
	a.openRejected.Do(func() { a.rejected = rejected.New(a.Conn) })
	return a.rejected
}

// Await returns once queries show the log up to seq, or fails after a while.
func (a *Answers) Await(ctx context.Context, seq uint64) error {
	waiting, cancel := context.WithTimeout(ctx, projectTimeout)
	defer cancel()
	err := a.Projector.Wait(waiting, seq)
	if err != nil && ctx.Err() == nil {
		return Fail(http.StatusServiceUnavailable, "record %d is in the log, but the projector has not reached it; see `paystate status`", seq)
	}
	return err
}

// Reach fails unless the log answers.
func (a *Answers) Reach(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, logTimeout)
	defer cancel()
	_, err := a.Conn.Log.LastSeq(ctx)
	return LogFailed(err)
}

// Fail returns a problem with that status.
func Fail(status int, format string, args ...any) *wire.Problem {
	return &wire.Problem{Title: http.StatusText(status), Status: status, Detail: fmt.Sprintf(format, args...)}
}

// Problem returns err as its caller should be told it.
func Problem(err error) *wire.Problem {
	if p, ok := errors.AsType[*wire.Problem](err); ok {
		return p
	}
	_, invalid := errors.AsType[*projections.InvalidError](err)
	cursor, refused := errors.AsType[feed.CursorError](err)
	switch {
	case invalid:
		return Fail(http.StatusBadRequest, "%v", err)
	case refused && (cursor == feed.ErrMalformedCursor || cursor == feed.ErrOtherLog):
		return Fail(http.StatusBadRequest, "after: %v", cursor)
	case refused:
		return Fail(http.StatusGone, "after: %v", cursor)
	case errors.Is(err, projections.ErrNotFound):
		return notFound("%v", err)
	case errors.Is(err, projections.ErrNotReady), errors.Is(err, projector.ErrStale):
		return Fail(http.StatusServiceUnavailable, "%v", err)
	case errors.Is(err, context.Canceled): // or the caller has left, and reads nothing
		return Fail(http.StatusServiceUnavailable, "the server is stopping; try again once it is back")
	}
	return Fail(http.StatusInternalServerError, "%v", err)
}

// LogFailed returns the problem of a request to NATS that failed, or nil for nil.
func LogFailed(err error) error {
	if err == nil || Problem(err).Status != http.StatusInternalServerError {
		return err
	}
	if errors.Is(err, nats.ErrReconnectBufExceeded) { // what the client says of any request while it is disconnected
		err = nats.ErrDisconnected
	}
	return Fail(http.StatusServiceUnavailable, "the log did not answer (%v); check that ingest, or your own NATS server, is running and has disk space", err)
}

func notFound(format string, args ...any) *wire.Problem {
	return Fail(http.StatusNotFound, format, args...)
}

// orMissing returns err, with [projections.ErrNotFound] put into words.
func (a *Answers) orMissing(err error, what string, ref wire.Ref) error {
	if !errors.Is(err, projections.ErrNotFound) {
		return err
	}
	return a.missing(ref.Source, "source %s has no %s %q; a search finds an id of any kind and source", ref.Source, what, ref.ID)
}

// missing returns a 404, unless the models are too stale to know.
func (a *Answers) missing(source, format string, args ...any) error {
	if err := a.Projector.Fresh(); err != nil {
		return err
	}
	if err := a.CheckSource(source); err != nil {
		return notFound("%v", err)
	}
	return notFound(format, args...)
}

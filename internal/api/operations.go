package api

import (
	"context"
	"net/http"
	"strings"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"github.com/paystate/paystate/eventlog"
	"github.com/paystate/paystate/internal/answers"
	"github.com/paystate/paystate/internal/backup"
	"github.com/paystate/paystate/internal/push"
	"github.com/paystate/paystate/internal/rejected"
	"github.com/paystate/paystate/internal/subscriber"
	"github.com/paystate/paystate/internal/wire"
	"github.com/paystate/paystate/projections"
)

const (
	binaryType    = "application/octet-stream"
	appendTimeout = 5 * time.Second
)

func (s *server) addOperations() {
	route(s, wire.Link, s.link)
	route(s, wire.Dismiss, s.dismiss)

	job(s, wire.Import, s.importFile)
	s.huma.OpenAPI().Paths[wire.Import.Path].Post.RequestBody = &huma.RequestBody{
		Required: true, Content: map[string]*huma.MediaType{binaryType: {Schema: opaque}},
	}
	job(s, wire.Replay, s.replay)
	job(s, wire.Reconcile, s.reconcile)
	job(s, wire.Erase, s.erase)
	download(s, wire.Backup, map[string]*huma.Schema{binaryType: opaque}, func(ctx context.Context, _ wire.None, f file) error {
		f.name("paystate-"+time.Now().UTC().Format("20060102-150405")+".backup", binaryType)
		return backup.Write(ctx, s.Conn, f)
	})

	route(s, wire.ListRejected, s.listRejected)
	route(s, wire.RetryRejected, s.retryRejected)

	route(s, wire.AddSubscriber, func(ctx context.Context, in wire.With[wire.SubscriberRequest]) (subscriber.Connection, error) {
		return s.Subscribers.Add(ctx, subscriber.Spec(in.Body))
	})
	route(s, wire.ListSubscribers, func(ctx context.Context, _ wire.None) (wire.Items[subscriber.Subscriber], error) {
		return items(s.Subscribers.List(ctx))
	})
	route(s, wire.RemoveSubscriber, func(ctx context.Context, ref wire.SubscriberRef) (wire.None, error) {
		return wire.None{}, s.Subscribers.Remove(ctx, ref.Name)
	})

	route(s, wire.PushFailures, func(ctx context.Context, q wire.PushQuery) (wire.Items[push.Failure], error) {
		return items(s.Pusher.Failures(ctx, q.Endpoint))
	})
	route(s, wire.PushResend, func(ctx context.Context, in wire.With[wire.ResendRequest]) (wire.Resent, error) {
		count, err := s.Pusher.Resend(ctx, in.Body.Endpoint, in.Body.ChangeID)
		return wire.Resent{Count: count}, err
	})
}

// items wraps a list, so that an empty one is [] and not null.
func items[T any](list []T, err error) (wire.Items[T], error) {
	return wire.Items[T]{Items: append([]T{}, list...)}, err
}

// write appends control records, and returns once queries show them.
func (s *server) write(ctx context.Context, controls ...eventlog.Control) (seq uint64, err error) {
	records := make([]eventlog.Record, len(controls))
	for i, c := range controls {
		records[i] = eventlog.ControlRecord(c)
	}
	appending, cancel := context.WithTimeout(ctx, appendTimeout)
	defer cancel()
	if seq, err = s.Conn.Log.Append(appending, records...); err != nil {
		return 0, answers.LogFailed(err)
	}
	return seq, s.Await(ctx, seq)
}

func (s *server) link(ctx context.Context, in wire.With[wire.LinkRequest]) (wire.Written, error) {
	link := eventlog.Link(in.Body)
	if err := s.CheckSource(link.Source); err != nil {
		return wire.Written{}, err
	}
	if link.Remove {
		linked, err := s.Store.Linked(ctx, link)
		if err != nil {
			return wire.Written{}, err
		} else if !linked {
			return wire.Written{}, answers.Fail(http.StatusNotFound,
				"customer %q of source %s has no such link to user %q; a user id in a payment's metadata cannot be unlinked", link.Customer, link.Source, link.User)
		}
	} else if _, erased := s.Store.Erased().Redact(link); erased {
		return wire.Written{}, answers.Fail(http.StatusConflict, "customer %q of source %s was erased, and can be linked to no user", link.Customer, link.Source)
	} else if err := s.CheckCustomer(ctx, link.Source, link.Customer); err != nil {
		return wire.Written{}, err
	}
	seq, err := s.write(ctx, link)
	return wire.Written{Seq: seq}, err
}

func (s *server) dismiss(ctx context.Context, in wire.With[wire.DismissRequest]) (dismissed wire.Items[projections.Item], err error) {
	note := strings.TrimSpace(in.Body.Note)
	if note == "" {
		return dismissed, answers.Invalid("note", "say why the item needs no more attention")
	}
	if dismissed.Items, err = s.Listed(ctx, in.Body); err != nil {
		return dismissed, err
	}
	var controls []eventlog.Control
	for i, item := range dismissed.Items {
		dismissed.Items[i].Note = note
		controls = append(controls, eventlog.Dismiss{
			Source: item.Source, Kind: string(item.Kind), ID: item.ID, Reason: item.Reason, Evidence: item.Evidence, Note: note,
		})
	}
	_, err = s.write(ctx, controls...)
	return dismissed, err
}

func (s *server) listRejected(ctx context.Context, q wire.RejectedQuery) (list wire.RejectedList, err error) {
	list.Page, err = s.Rejected().List(ctx, s.Config(), rejected.Query{Source: q.Source, After: q.Cursor, Limit: q.Limit})
	if err == nil {
		list.Sources, err = s.Rejected().Summary(ctx)
	}
	return list, err
}

func (s *server) retryRejected(ctx context.Context, q wire.RetryQuery) (rejected.Outcome, error) {
	outcome, err := s.Rejected().Retry(ctx, s.Config(), rejected.Route(q))
	if err != nil {
		return outcome, err
	}
	return outcome, s.Await(ctx, outcome.LastSeq)
}

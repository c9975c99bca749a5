package answers

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"time"

	"github.com/paystate/paystate/domain/fact"
	"github.com/paystate/paystate/domain/report"
	"github.com/paystate/paystate/internal/wire"
	"github.com/paystate/paystate/projections"
)

// Get returns a resource's JSON.
func (a *Answers) Get(ctx context.Context, kind fact.Kind, q wire.GetQuery) (json.RawMessage, error) {
	at, err := parseTime("at", q.At, time.UTC)
	if err != nil {
		return nil, err
	}
	doc, err := a.Store.Get(ctx, fact.Key{Kind: kind, Source: q.Source, ID: q.ID}, at)
	if errors.Is(err, projections.ErrNotFound) && at != 0 {
		return nil, a.missing(q.Source, "no %s %q at source %s had been told of by %s", kind.Singular(), q.ID, q.Source, at)
	}
	return doc, a.orMissing(err, kind.Singular(), q.Ref)
}

// History returns a resource's facts in fold order.
func (a *Answers) History(ctx context.Context, kind fact.Kind, ref wire.Ref) (wire.Items[projections.HistoryItem], error) {
	items, err := a.Store.History(ctx, fact.Key{Kind: kind, Source: ref.Source, ID: ref.ID})
	return wire.Items[projections.HistoryItem]{Items: items}, a.orMissing(err, kind.Singular(), ref)
}

// List returns a page of resources.
func (a *Answers) List(ctx context.Context, kind fact.Kind, q wire.ListQuery) (wire.Page[json.RawMessage], error) {
	filter, err := a.filter(ctx, kind, q.Filter)
	if err != nil {
		return wire.Page[json.RawMessage]{}, err
	}
	page, err := a.Store.List(ctx, filter, projections.Paging{Limit: q.Limit, Cursor: q.Cursor, OldestFirst: q.Order == "oldest"})
	return wire.Page[json.RawMessage]{Items: page.Items, NextCursor: fact.OrNull(page.Next)}, err
}

// Export returns resources as JSON Lines, which the caller closes, and the
// cursor after which the feed holds every change that they lack.
func (a *Answers) Export(ctx context.Context, kind fact.Kind, f wire.Filter) (lines io.ReadCloser, cursor string, err error) {
	filter, err := a.filter(ctx, kind, f)
	if err != nil {
		return nil, "", err
	}
	cursor, announced, err := a.Feed.Head(ctx)
	if err != nil {
		return nil, "", LogFailed(err)
	}
	// Another projector may have announced what this one has yet to apply.
	if err := a.Await(ctx, announced); err != nil {
		return nil, "", err
	}
	lines, err = a.Store.Export(ctx, filter)
	return lines, cursor, err
}

// Report sums money and counts subscriptions by period.
func (a *Answers) Report(ctx context.Context, q wire.ReportQuery) (report.Report, error) {
	query, err := parseReport(q)
	if err != nil {
		return report.Report{}, err
	}
	return a.Store.Report(ctx, query)
}

// ReportLines returns JSON Lines of the [report.Line]s that Report sums. The caller closes it.
func (a *Answers) ReportLines(ctx context.Context, q wire.ReportQuery) (io.ReadCloser, error) {
	query, err := parseReport(q)
	if err != nil {
		return nil, err
	}
	return a.Store.ReportLines(ctx, query)
}

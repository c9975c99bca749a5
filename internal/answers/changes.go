package answers

import (
	"context"

	"github.com/paystate/paystate/internal/feed"
	"github.com/paystate/paystate/internal/wire"
)

// Changes returns a page of the feed, and may wait for a first match.
func (a *Answers) Changes(ctx context.Context, q wire.ChangesQuery) (wire.ChangePage, error) {
	wait, err := parseWait(q.Wait)
	if err != nil {
		return wire.ChangePage{}, err
	}
	filter, err := feed.ParseFilter(q.Kinds, q.Sources, q.Statuses, q.Causes)
	if err != nil {
		return wire.ChangePage{}, Invalid("filter", "%v", err)
	}
	for _, source := range q.Sources {
		if err := a.CheckSource(source); err != nil {
			return wire.ChangePage{}, err
		}
	}
	ctx, cancel := context.WithTimeout(ctx, wait+2*logTimeout)
	defer cancel()
	a.awaitFeed(ctx)
	if q.After == wire.AfterNow {
		if q.After, _, err = a.Feed.Head(ctx); err != nil {
			return wire.ChangePage{}, LogFailed(err)
		}
	}
	page, err := a.Feed.Read(ctx, feed.Query{After: q.After, Filter: filter, Limit: q.Limit, Wait: wait})
	return wire.ChangePage{Items: page.Items, NextCursor: page.Next, More: page.More}, LogFailed(err)
}

// awaitFeed gives the publisher a moment, so that a caller who has seen a
// record projected finds its changes.
func (a *Answers) awaitFeed(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, logTimeout)
	defer cancel()
	_ = a.Feed.Wait(ctx, a.Store, a.Store.Meta().Checkpoint.Seq) // what is late comes on the next page
}

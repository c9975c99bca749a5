package feed_test

import (
	"slices"
	"testing"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/paystate/paystate/changes"
	"github.com/paystate/paystate/internal/feed"
	"github.com/paystate/paystate/internal/feed/feedtest"
)

func erase(t *testing.T, f *feed.Feed, before uint64, seqs ...uint64) {
	t.Helper()
	err := f.Erase(t.Context(), "shop", before, func(c changes.Change) bool { return slices.Contains(seqs, c.Position.Seq) })
	if err != nil {
		t.Fatal(err)
	}
}

func TestEraseSparesOtherSourcesLaterChangesAndTheLast(t *testing.T) {
	conn, f := start(t)
	erase(t, f, 100, 1)
	list := feedtest.Payments(1, 6)
	list[2].Source = "workshop"
	feedtest.Publish(t, conn.JS, list...)

	erase(t, f, 5, 2, 3, 4, 5, 6)
	wantSeqs(t, f, "", 1, 3, 5, 6)
	erase(t, f, 100, 2, 3, 4, 5, 6)
	wantSeqs(t, f, "", 1, 3, 6)
}

func TestErasedHolesAreNotTooOld(t *testing.T) {
	conn, f := start(t)
	origin := read(t, f, feed.Query{}).Next
	feedtest.Publish(t, conn.JS, feedtest.Payments(1, 9)...)
	first := cursorAfter(t, f, 1)

	erase(t, f, 100, 3, 7)
	erase(t, f, 100, 1, 2)
	wantSeqs(t, f, origin, 4, 5, 6, 8, 9)
	erase(t, f, 100, 4)
	wantSeqs(t, f, origin, 5, 6, 8, 9)
	wantSeqs(t, f, first, 5, 6, 8, 9)

	reconfigure(t, conn, func(c *jetstream.StreamConfig) { c.MaxMsgs = 3 })
	wantRefusal(t, f, first, feed.ErrCursorTooOld)
}

func TestErasureDoesNotHideWhatTheSizeLimitDropped(t *testing.T) {
	conn, f := start(t)
	feedtest.Publish(t, conn.JS, feedtest.Payments(1, 6)...)
	first, second := cursorAfter(t, f, 1), cursorAfter(t, f, 2)
	reconfigure(t, conn, func(c *jetstream.StreamConfig) { c.MaxMsgs = 4 })

	erase(t, f, 100, 3, 4)
	wantRefusal(t, f, first, feed.ErrCursorTooOld)
	wantSeqs(t, f, second, 5, 6)
}

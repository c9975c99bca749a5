package feed_test

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/paystate/paystate/changes"
	"github.com/paystate/paystate/domain/fact"
	"github.com/paystate/paystate/internal/broker"
	"github.com/paystate/paystate/internal/feed"
	"github.com/paystate/paystate/internal/feed/feedtest"
)

func read(t *testing.T, f *feed.Feed, q feed.Query) feed.Page {
	t.Helper()
	page, err := f.Read(t.Context(), q)
	if err != nil {
		t.Fatal(err)
	}
	if page.Next == "" || page.Items == nil {
		t.Fatalf("page = %+v, want a cursor and a list", page)
	}
	return page
}

func readAll(t *testing.T, f *feed.Feed, q feed.Query) (all []changes.Change) {
	t.Helper()
	for {
		page := read(t, f, q)
		all, q.After = append(all, page.Items...), page.Next
		if !page.More {
			return all
		}
	}
}

// cursorAfter returns the cursor that follows the feed's first n changes.
func cursorAfter(t *testing.T, f *feed.Feed, n int) string {
	t.Helper()
	return read(t, f, feed.Query{Limit: n}).Next
}

func wantSeqs(t *testing.T, f *feed.Feed, after string, want ...uint64) {
	t.Helper()
	if got := feedtest.Seqs(readAll(t, f, feed.Query{After: after})); !slices.Equal(got, want) {
		t.Errorf("read %v, want %v", got, want)
	}
}

func wantRefusal(t *testing.T, f *feed.Feed, after string, want feed.CursorError) {
	t.Helper()
	if _, err := f.Read(t.Context(), feed.Query{After: after}); !errors.Is(err, want) {
		t.Errorf("reading after %q: %v, want %v", after, err, want)
	}
}

func reconfigure(t *testing.T, conn *broker.Conn, change func(*jetstream.StreamConfig)) {
	t.Helper()
	info, err := conn.Changes.Info(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	change(&info.Config)
	if _, err := conn.JS.UpdateStream(t.Context(), info.Config); err != nil {
		t.Fatal(err)
	}
}

func TestPagesOfAnySizeGiveTheWholeFeed(t *testing.T) {
	conn, f := start(t)
	empty := read(t, f, feed.Query{})
	want := feedtest.Payments(1, 250)
	feedtest.Publish(t, conn.JS, want...)

	for _, limit := range []int{0, 7, 250, 5000} {
		if got := readAll(t, f, feed.Query{After: empty.Next, Limit: limit}); !reflect.DeepEqual(got, want) {
			t.Errorf("limit %d gave %v", limit, feedtest.Seqs(got))
		}
	}
	if page := read(t, f, feed.Query{Limit: 7}); len(page.Items) != 7 || !page.More {
		t.Errorf("limit 7 gave %d changes, more = %v", len(page.Items), page.More)
	}
}

func TestFilters(t *testing.T) {
	conn, f := start(t)
	list := feedtest.Payments(1, 6)
	list[1].Kind, list[2].Source, list[3].Cause = fact.Payouts, "other", changes.Import
	list[4], list[5].State = feedtest.Payment(5, "pay_5", "failed"), nil
	feedtest.Publish(t, conn.JS, list...)
	head, _, err := f.Head(t.Context())
	if err != nil {
		t.Fatal(err)
	}

	for name, tt := range map[string]struct {
		filter feed.Filter
		want   []uint64
	}{
		"kind":           {feed.Filter{Kinds: []fact.Kind{fact.Payouts}}, []uint64{2}},
		"source":         {feed.Filter{Sources: []string{"other"}}, []uint64{3}},
		"cause":          {feed.Filter{Causes: []changes.Cause{changes.Import, changes.Replay}}, []uint64{4}},
		"status":         {feed.Filter{Statuses: []string{"failed"}}, []uint64{5}},
		"all must match": {feed.Filter{Sources: []string{"other"}, Statuses: []string{"failed"}}, nil},
	} {
		t.Run(name, func(t *testing.T) {
			page := read(t, f, feed.Query{Filter: tt.filter, Limit: 2})
			if got := feedtest.Seqs(page.Items); !slices.Equal(got, tt.want) {
				t.Errorf("read %v, want %v", got, tt.want)
			}
			if page.Next != head || page.More {
				t.Error("the cursor has not passed the changes that were left out")
			}
		})
	}
}

func TestLongPollOutlastsChangesThatDoNotMatch(t *testing.T) {
	_, f := start(t)
	o := newOutbox()
	publish(t, f, o)
	q := feed.Query{Filter: feed.Filter{Statuses: []string{"refunded"}}, Wait: 20 * time.Millisecond}
	if page := read(t, f, q); len(page.Items) != 0 {
		t.Fatalf("an empty feed gave %v", page.Items)
	}

	o.commit(feedtest.Payment(1, "pay", "succeeded"))
	time.AfterFunc(100*time.Millisecond, func() { o.commit(feedtest.Payment(2, "pay", "refunded")) })
	q.Wait = time.Minute
	if got := feedtest.Seqs(read(t, f, q).Items); !slices.Equal(got, []uint64{2}) {
		t.Errorf("read %v, want [2]", got)
	}
}

func TestHeadIsFollowedByExactlyWhatComesLater(t *testing.T) {
	conn, f := start(t)
	feedtest.Publish(t, conn.JS, feedtest.Payments(11, 13)...)
	head, logSeq, err := f.Head(t.Context())
	if err != nil || logSeq != 13 {
		t.Fatalf("Head is at record %d, %v", logSeq, err)
	}
	feedtest.Publish(t, conn.JS, feedtest.Payments(14, 15)...)
	wantSeqs(t, f, head, 14, 15)
}

func TestStrangeCursorsAreRefused(t *testing.T) {
	conn, f := start(t)
	feedtest.Publish(t, conn.JS, feedtest.Payments(1, 5)...)
	good := cursorAfter(t, f, 1)
	for _, bad := range []string{"1", "not a cursor", good[1:], good + "A", "B" + good[1:], strings.Repeat("A", len(good))} {
		wantRefusal(t, f, bad, feed.ErrMalformedCursor)
	}
	_, other := start(t)
	wantRefusal(t, f, read(t, other, feed.Query{}).Next, feed.ErrOtherLog)
}

func TestACursorBehindTheSizeLimitIsTooOld(t *testing.T) {
	conn, f := start(t)
	feedtest.Publish(t, conn.JS, feedtest.Payments(1, 5)...)
	second, third := cursorAfter(t, f, 2), cursorAfter(t, f, 3)
	reconfigure(t, conn, func(c *jetstream.StreamConfig) { c.MaxMsgs = 2 })

	wantRefusal(t, f, second, feed.ErrCursorTooOld)
	wantSeqs(t, f, third, 4, 5)
	wantSeqs(t, f, "", 4, 5)
}

func TestACursorFromBeyondARestoreIsRefused(t *testing.T) {
	// Two servers with one log id stand for a feed and its restored backup.
	original, lost := start(t)
	restored, _ := start(t)
	f := feed.New(restored.JS, original.Log.ID())
	setEpochs := func(conn *broker.Conn, more string) {
		reconfigure(t, conn, func(c *jetstream.StreamConfig) {
			c.Metadata["paystate.epochs"] = fmt.Sprintf(`[{"id":"first","from":1}%s]`, more)
		})
	}
	setEpochs(original, "")
	feedtest.Publish(t, original.JS, feedtest.Payments(1, 5)...)
	feedtest.Publish(t, restored.JS, feedtest.Payments(1, 3)...)
	setEpochs(restored, `,{"id":"second","from":4}`)
	atBackup, beyond := cursorAfter(t, lost, 3), cursorAfter(t, lost, 4)

	wantRefusal(t, f, beyond, feed.ErrBeyondRestore)
	feedtest.Publish(t, restored.JS, feedtest.Payments(14, 16)...)
	wantRefusal(t, f, beyond, feed.ErrBeyondRestore) // although its sequence exists again
	wantSeqs(t, f, atBackup, 14, 15, 16)

	inSecond := cursorAfter(t, f, 4)
	wantSeqs(t, f, inSecond, 15, 16)
	setEpochs(restored, `,{"id":"third","from":4}`) // the same backup, restored again
	wantRefusal(t, f, inSecond, feed.ErrBeyondRestore)
}

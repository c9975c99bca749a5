package feed_test

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/rs/zerolog"

	"github.com/paystate/paystate/changes"
	"github.com/paystate/paystate/internal/broker"
	"github.com/paystate/paystate/internal/broker/brokertest"
	"github.com/paystate/paystate/internal/feed"
	"github.com/paystate/paystate/internal/feed/feedtest"
)

// outbox never drops a change, like a projector that keeps crashing before it does.
type outbox struct {
	mu        sync.Mutex
	all       []changes.Announcement
	published changes.Position
	committed chan struct{}
}

func newOutbox() *outbox { return &outbox{committed: make(chan struct{})} }

func (o *outbox) commit(list ...changes.Change) {
	o.mu.Lock()
	defer o.mu.Unlock()
	for _, c := range list {
		o.all = append(o.all, c.Announcement())
	}
	close(o.committed)
	o.committed = make(chan struct{})
}

func (o *outbox) Outbox(_ context.Context, after changes.Position, limit int) ([]changes.Announcement, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	i, found := slices.BinarySearchFunc(o.all, after, func(a changes.Announcement, p changes.Position) int { return a.Position.Compare(p) })
	if found {
		i++
	}
	return o.all[i:min(i+limit, len(o.all))], nil
}

func (o *outbox) Published(through changes.Position) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.published = through
}

func (o *outbox) Committed() <-chan struct{} {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.committed
}

func start(t testing.TB) (*broker.Conn, *feed.Feed) {
	conn := brokertest.Start(t)
	return conn, feed.New(conn.JS, conn.Log.ID())
}

func publish(t testing.TB, f *feed.Feed, o *outbox) (stop func()) {
	ctx, cancel := context.WithCancel(t.Context())
	var running sync.WaitGroup
	running.Go(func() { f.Publish(ctx, o, zerolog.Nop()) })
	stop = func() { cancel(); running.Wait() }
	t.Cleanup(stop)
	return stop
}

func wait(t testing.TB, f *feed.Feed, o *outbox, logSeq uint64) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	if err := f.Wait(ctx, o, logSeq); err != nil {
		t.Fatal(err)
	}
}

func TestRivalPublishersThatKeepStoppingStoreEachChangeOnce(t *testing.T) {
	conn, f := start(t)
	rival := feed.New(conn.JS, conn.Log.ID())
	ours, theirs := newOutbox(), newOutbox()
	publish(t, rival, theirs)

	var want []changes.Change
	for i, size := range []uint64{1, 3, 40, 11, 12, 1500, 2, 300, 7, 90} {
		last := uint64(len(want))
		batch := feedtest.Payments(last+1, last+size)
		want = append(want, batch...)
		ours.commit(batch...)
		stop := publish(t, f, ours)
		theirs.commit(batch...)
		time.Sleep(time.Duration(i) * 2 * time.Millisecond) // varies where the stop lands
		stop()
	}
	wait(t, f, ours, uint64(len(want)))

	if got := readAll(t, f, feed.Query{Limit: 1000}); !slices.Equal(feedtest.Seqs(got), feedtest.Seqs(want)) {
		t.Errorf("the feed holds %v, want 1 to %d", feedtest.Seqs(got), len(want))
	}
}

func TestPublisherGoesOnInsideARecordsChanges(t *testing.T) {
	conn, f := start(t)
	list := feedtest.Payments(1, 3)
	for i := range list {
		list[i].Position = changes.Position{Seq: 7, Index: i}
	}
	feedtest.Publish(t, conn.JS, list[:2]...)
	o := newOutbox()
	o.commit(list...)
	stop := publish(t, f, o)
	wait(t, f, o, 7)
	stop()

	if got := readAll(t, f, feed.Query{}); len(got) != 3 || got[2].ResourceID != "pay_3" {
		t.Errorf("the feed holds %v", got)
	}
	if o.published.Seq != 7 {
		t.Errorf("the outbox was released through %v", o.published)
	}
}

func TestLargeChangesAreSplitIntoBatches(t *testing.T) {
	_, f := start(t)
	list := feedtest.Payments(1, 20)
	for i := range list {
		list[i].State = []byte(`"` + strings.Repeat("x", 900<<10) + `"`)
	}
	o := newOutbox()
	o.commit(list...)
	publish(t, f, o)
	wait(t, f, o, 20)
	if got := readAll(t, f, feed.Query{}); !slices.Equal(feedtest.Seqs(got), feedtest.Seqs(list)) {
		t.Errorf("the feed holds %v", feedtest.Seqs(got))
	}
}

func TestWaitBlocksOnlyOnUnpublishedChanges(t *testing.T) {
	_, f := start(t)
	o := newOutbox()
	o.commit(feedtest.Payment(5, "pay", "succeeded"))
	wait(t, f, o, 4)

	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	if err := f.Wait(ctx, o, 5); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("Wait with no publisher = %v, want a timeout", err)
	}
}

func TestLast(t *testing.T) {
	conn, f := start(t)
	if last, err := f.Last(t.Context()); last != nil || err != nil {
		t.Fatalf("Last of a new feed = %v, %v", last, err)
	}
	feedtest.Publish(t, conn.JS, feedtest.Payments(1, 3)...)
	if last, err := f.Last(t.Context()); err != nil || last.ResourceID != "pay_3" {
		t.Fatalf("Last = %v, %v", last, err)
	}

	if err := conn.Changes.Purge(t.Context()); err != nil {
		t.Fatal(err)
	}
	if _, err := f.Last(t.Context()); !errors.Is(err, feed.ErrPurged) {
		t.Fatalf("Last of a purged feed: %v", err)
	}
	o := newOutbox()
	o.commit(feedtest.Payment(4, "next", "pending"))
	publish(t, f, o)
	wait(t, f, o, 4)
	if last, err := f.Last(t.Context()); err != nil || last.ResourceID != "next" {
		t.Errorf("Last after publishing again = %v, %v", last, err)
	}
}

func BenchmarkPublish(b *testing.B) {
	_, f := start(b)
	list := feedtest.Payments(1, uint64(b.N))
	state := []byte(`"` + strings.Repeat("x", 400) + `"`)
	for i := range list {
		list[i].State = state
	}
	o := newOutbox()
	o.commit(list...)
	b.ResetTimer()
	publish(b, f, o)
	wait(b, f, o, uint64(b.N))
}

package feed_test

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/paystate/paystate/changes"
	"github.com/paystate/paystate/internal/feed/feedtest"
	"github.com/paystate/paystate/internal/subscriber"
)

// BenchmarkOutboxToSubscriber commits 1,000 changes a second, and reports how
// long they take to reach a subscriber with default settings.
func BenchmarkOutboxToSubscriber(b *testing.B) {
	conn, f := start(b)
	added, err := subscriber.New(conn.JS, subscriber.Server{URL: conn.NC.ConnectedUrl()}).Add(b.Context(), subscriber.Spec{Name: "app"})
	if err != nil {
		b.Fatal(err)
	}
	nc, err := nats.Connect(added.URL, nats.UserInfo(added.User, added.Password))
	if err != nil {
		b.Fatal(err)
	}
	defer nc.Close()
	o := newOutbox()
	publish(b, f, o)

	b.ResetTimer()
	began := time.Now()
	due := func(seq uint64) time.Time { return began.Add(time.Duration(seq) * time.Millisecond) }
	go func() {
		for seq := uint64(1); seq <= uint64(b.N); seq++ {
			time.Sleep(time.Until(due(seq)))
			o.commit(feedtest.Payment(seq, strconv.FormatUint(seq, 10), "succeeded"))
		}
	}()

	var delays []time.Duration
	ctx, done := context.WithCancel(b.Context())
	defer done()
	err = changes.Subscribe(ctx, nc, added.Consumer, func(_ context.Context, c changes.Change) error {
		if delays = append(delays, time.Since(due(c.Position.Seq))); len(delays) == b.N {
			done()
		}
		return nil
	})
	if !errors.Is(err, context.Canceled) {
		b.Fatal(err)
	}
	slices.Sort(delays)
	b.ReportMetric(delays[b.N*99/100].Seconds()*1000, "p99-ms")
}

package changes_test

import (
	"context"
	"errors"
	"slices"
	"testing"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/paystate/paystate/changes"
	"github.com/paystate/paystate/internal/broker/brokertest"
	"github.com/paystate/paystate/internal/feed/feedtest"
	"github.com/paystate/paystate/internal/subscriber"
)

func TestSubscribeGoesOnInOrderAfterFailuresAndStops(t *testing.T) {
	conn := brokertest.Start(t)
	added, err := subscriber.New(conn.JS, subscriber.Server{URL: conn.NC.ConnectedUrl()}).Add(t.Context(), subscriber.Spec{Name: "receipts"})
	if err != nil {
		t.Fatal(err)
	}
	nc, err := nats.Connect(added.URL, nats.UserInfo(added.User, added.Password))
	if err != nil {
		t.Fatal(err)
	}
	defer nc.Close()
	published := feedtest.Payments(1, 30)
	feedtest.Publish(t, conn.JS, published...)

	var handled []changes.Change
	errMailer := errors.New("the mailer is down")
	follow := func(failAt, stopAfter uint64) error {
		// Shorter than the consumer's AckWait: a change that was not handed back fails the test.
		ctx, cancel := context.WithTimeout(t.Context(), 20*time.Second)
		defer cancel()
		return changes.Subscribe(ctx, nc, "receipts", func(_ context.Context, c changes.Change) error {
			if c.Position.Seq == failAt {
				return errMailer
			}
			if handled = append(handled, c); c.Position.Seq == stopAfter {
				cancel()
			}
			return nil
		})
	}
	if err := follow(10, 0); !errors.Is(err, errMailer) {
		t.Fatalf("error = %v, want the handler's", err)
	}
	for _, stopAfter := range []uint64{20, 30} {
		if err := follow(0, stopAfter); !errors.Is(err, context.Canceled) {
			t.Fatalf("error = %v, want context.Canceled", err)
		}
	}
	if got, want := feedtest.Seqs(handled), feedtest.Seqs(published); !slices.Equal(got, want) {
		t.Errorf("handled %v, want %v", got, want)
	}
}

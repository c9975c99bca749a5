package main

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/paystate/paystate/changes"
	"github.com/paystate/paystate/internal/broker/brokertest"
	"github.com/paystate/paystate/internal/feed/feedtest"
	"github.com/paystate/paystate/internal/subscriber"
)

// firstLine ends the run at its first line of output.
type firstLine struct {
	text string
	stop context.CancelFunc
}

func (w *firstLine) Write(line []byte) (int, error) {
	w.text += string(line)
	w.stop()
	return len(line), nil
}

func TestOnlyANewlyPaidPaymentGetsAReceipt(t *testing.T) {
	conn := brokertest.Start(t)
	added, err := subscriber.New(conn.JS, subscriber.Server{URL: conn.NC.ConnectedUrl()}).Add(t.Context(), subscriber.Spec{Name: "receipts"})
	if err != nil {
		t.Fatal(err)
	}
	t.Setenv("NATS_URL", added.URL)
	t.Setenv("NATS_USER", added.User)
	t.Setenv("NATS_PASSWORD", added.Password)

	imported, settled := feedtest.Payment(1, "imported", "succeeded"), feedtest.Payment(2, "settled", "succeeded")
	imported.Cause, settled.PreviousStatus = changes.Import, new("succeeded")
	feedtest.Publish(t, conn.JS, imported, settled, feedtest.Payment(3, "declined", "failed"), feedtest.Payment(4, "paid", "succeeded"))

	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	out := &firstLine{stop: cancel}
	if err := run(ctx, out); !errors.Is(err, context.Canceled) {
		t.Fatal(err)
	}
	if !strings.HasPrefix(out.text, `receipt for payment "paid" of shop`) {
		t.Errorf("output = %q", out.text)
	}
}

// Command subscriber follows paystate's change feed with a durable consumer,
// and says which payments deserve a receipt.
//
//	paystate subscriber add receipts
//	NATS_URL=... NATS_USER=receipts NATS_PASSWORD=... go run ./examples/subscriber
//
// Stopped and started again, it goes on from where it was.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"syscall"

	"github.com/nats-io/nats.go"

	"github.com/paystate/paystate/changes"
	"github.com/paystate/paystate/domain/fact"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx, os.Stdout)
	stop()
	if err != nil && !errors.Is(err, context.Canceled) {
		fmt.Fprintln(os.Stderr, "subscriber:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, out io.Writer) error {
	name := os.Getenv("NATS_USER")
	nc, err := nats.Connect(os.Getenv("NATS_URL"), nats.UserInfo(name, os.Getenv("NATS_PASSWORD")), nats.MaxReconnects(-1))
	if err != nil {
		return fmt.Errorf("connect: %w; set NATS_URL, NATS_USER and NATS_PASSWORD as `paystate subscriber add` printed them", err)
	}
	defer nc.Close()

	return changes.Subscribe(ctx, nc, name, func(_ context.Context, c changes.Change) error {
		if !newlyPaid(c) {
			return nil
		}
		// A change can come twice, so a real mailer takes c.ID as its idempotency key.
		_, err := fmt.Fprintf(out, "receipt for payment %q of %s (change %s)\n", c.ResourceID, c.Source, c.ID)
		return err
	})
}

func newlyPaid(c changes.Change) bool {
	wasPaid := c.PreviousStatus != nil && (*c.PreviousStatus == "succeeded" || *c.PreviousStatus == "disputed")
	return c.Cause.News() && c.Kind == fact.Payments && c.Status() == "succeeded" && !wasPaid
}

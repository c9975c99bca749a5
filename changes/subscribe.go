package changes

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

// prefetch bounds the changes that wait in memory for the handler.
const prefetch = 64

// Subscribe calls handle with each change that the named subscriber has not
// handled yet, one at a time, until ctx ends or handle fails. It returns the
// reason. The subscriber is one made by `paystate subscriber add`, and nc is
// connected with its credential.
//
// A change is acknowledged once handle returns nil. Otherwise, and after a
// crash, it is delivered again. Changes come in the feed's order unless the
// subscriber was added with more than one in flight.
func Subscribe(ctx context.Context, nc *nats.Conn, subscriber string, handle func(context.Context, Change) error) error {
	js, err := jetstream.New(nc)
	if err != nil {
		return fmt.Errorf("subscribe as %s: %w", subscriber, err)
	}
	consumer, err := js.Consumer(ctx, Stream, subscriber)
	if err != nil {
		return fmt.Errorf("subscribe as %s: %w; check the name against `paystate subscriber list`", subscriber, err)
	}
	// A missed heartbeat is no error here: the client asks again by itself.
	messages, err := consumer.Messages(jetstream.PullMaxMessages(prefetch), jetstream.WithMessagesErrOnMissingHeartbeat(false))
	if err != nil {
		return fmt.Errorf("subscribe as %s: %w", subscriber, err)
	}
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	context.AfterFunc(ctx, messages.Drain)

	// Messages are read to the end of the drain and handed back, so that the
	// next run need not wait for their acknowledgements to time out.
	var unhandled []jetstream.Msg
	for {
		msg, err := messages.Next()
		switch {
		case err != nil:
			stop(fmt.Errorf("read changes as %s: %w", subscriber, err))
			return errors.Join(context.Cause(ctx), handBack(unhandled))
		case ctx.Err() != nil:
			unhandled = append(unhandled, msg)
		default:
			if err := deliver(ctx, msg, handle); err != nil {
				stop(err)
				unhandled = append(unhandled, msg)
			}
		}
	}
}

func deliver(ctx context.Context, msg jetstream.Msg, handle func(context.Context, Change) error) error {
	var c Change
	if err := json.Unmarshal(msg.Data(), &c); err != nil {
		return fmt.Errorf("read a change on %s: %w", msg.Subject(), err)
	}
	if err := handle(ctx, c); err != nil {
		return fmt.Errorf("handle change %s: %w", c.ID, err)
	}
	if err := msg.Ack(); err != nil {
		return fmt.Errorf("acknowledge change %s: %w", c.ID, err)
	}
	return nil
}

func handBack(messages []jetstream.Msg) error {
	for _, msg := range messages {
		if err := msg.Nak(); err != nil {
			return fmt.Errorf("hand back a change: %w", err)
		}
	}
	return nil
}

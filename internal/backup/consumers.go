package backup

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"

	snapshot "github.com/nats-io/jsm.go/backup"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/paystate/paystate/eventlog"
)

// consumer is a durable consumer, as a snapshot holds one.
type consumer struct {
	Config jetstream.ConsumerConfig `json:"config"`
	State  struct {
		Delivered jetstream.SequenceInfo `json:"delivered"`
		AckFloor  jetstream.SequenceInfo `json:"ack_floor"`
	} `json:"state"`
}

// durables returns the subscribers and push endpoints of a stream.
//
// The server can put consumers into a snapshot itself, but only all of them. A
// cluster then fails the snapshot whenever a reader of the log has just left,
// and for as long as the one server that had a reader is down.
func durables(ctx context.Context, js jetstream.JetStream, name string) ([]consumer, error) {
	stream, err := js.Stream(ctx, name)
	if err != nil {
		return nil, err
	}
	var all []consumer
	names := stream.ConsumerNames(ctx)
	for name := range names.Name() {
		if strings.HasPrefix(name, eventlog.ReaderPrefix) {
			continue
		}
		found, err := stream.Consumer(ctx, name)
		if errors.Is(err, jetstream.ErrConsumerNotFound) || errors.Is(err, jetstream.ErrNotPullConsumer) {
			continue
		}
		if err != nil {
			return nil, fmt.Errorf("look up its consumer %s: %w", name, err)
		}
		if info := found.CachedInfo(); info.Config.Durable != "" {
			c := consumer{Config: info.Config}
			c.State.AckFloor = place(info, stream.CachedInfo().State)
			c.State.Delivered = c.State.AckFloor
			all = append(all, c)
		}
	}
	return all, names.Err()
}

// place returns where a consumer is to go on, so that what is in flight comes again.
func place(info *jetstream.ConsumerInfo, stream jetstream.StreamState) jetstream.SequenceInfo {
	if info.NumAckPending == 0 {
		return info.Delivered
	}
	if info.AckFloor.Stream > 0 || info.Config.DeliverPolicy != jetstream.DeliverNewPolicy {
		return info.AckFloor
	}
	// A cluster does not tell where a consumer began until it has acknowledged
	// something, and zero would send a new endpoint the whole history.
	passed := info.Delivered.Consumer + uint64(stream.NumDeleted)
	return jetstream.SequenceInfo{Stream: info.Delivered.Stream - min(passed, info.Delivered.Stream)}
}

// copySnapshot adds consumers to a snapshot that has none. Reading each message
// on the way also shows a chunk that a reconnect has dropped.
func copySnapshot(dst io.Writer, src io.Reader, consumers []consumer) (err error) {
	decoder, encoder := snapshot.NewDecoder(src), snapshot.NewEncoder(dst)
	// Close also waits for the encoder's goroutines, which write to dst.
	defer func() { err = cmp.Or(err, encoder.Close()) }()
	for err == nil {
		var item snapshot.Item
		item, err = decoder.Next()
		switch item := item.(type) {
		case *snapshot.State:
			err = writeHead(encoder, item, consumers)
		case *snapshot.Message:
			err = encoder.WriteMessage(item)
		case snapshot.End:
			return encoder.WriteEnd()
		}
	}
	return err
}

func writeHead(encoder *snapshot.Encoder, head *snapshot.State, consumers []consumer) error {
	head.State.Consumers = len(consumers)
	if err := encoder.WriteState(head.Ts, head.State); err != nil {
		return err
	}
	for _, c := range consumers {
		text, err := json.Marshal(c)
		if err == nil {
			err = encoder.WriteConsumer(c.Config.Durable, head.Ts, text)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

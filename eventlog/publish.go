package eventlog

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"strconv"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/synadia-io/orbit.go/jetstreamext"
)

const (
	// minBatch is where an atomic batch, which syncs six times whatever its
	// size, gets cheaper than a sync for each message.
	minBatch = 10
	// maxBatch is the server's default limit.
	maxBatch      = 1000
	maxBatchBytes = 4 << 20
)

// PublishBatch stores msgs in order in one stream, with as few syncs as it
// can, and returns the sequence of the last. If expect is set, it must be the
// stream's last sequence and nobody may publish in between, or the error is
// [ErrConflict]. After any error, some leading part of msgs may be stored.
func PublishBatch(ctx context.Context, js jetstream.JetStream, msgs []*nats.Msg, expect *uint64) (last uint64, err error) {
	for len(msgs) > 0 {
		n, _ := fit(msgs)
		if n < minBatch {
			n = 1
		}
		if last, err = publish(ctx, js, msgs[:n], expect); err != nil {
			return 0, fmt.Errorf("publish: %w", conflict(err))
		}
		if msgs = msgs[n:]; expect != nil {
			expect = new(last)
		}
	}
	return last, nil
}

// fit returns how many of the first messages one batch holds, and their size.
func fit(msgs []*nats.Msg) (n, bytes int) {
	for n < min(len(msgs), maxBatch) && (n == 0 || bytes+len(msgs[n].Data) <= maxBatchBytes) {
		bytes += len(msgs[n].Data)
		n++
	}
	return n, bytes
}

// publish stores all of msgs or none.
func publish(ctx context.Context, js jetstream.JetStream, msgs []*nats.Msg, expect *uint64) (uint64, error) {
	if expect != nil {
		// The caller may publish its messages again, expecting another sequence.
		first := nats.NewMsg(msgs[0].Subject)
		first.Data = msgs[0].Data
		maps.Copy(first.Header, msgs[0].Header)
		first.Header.Set(jetstream.ExpectedLastSeqHeader, strconv.FormatUint(*expect, 10))
		msgs = append([]*nats.Msg{first}, msgs[1:]...)
	}
	if len(msgs) == 1 {
		ack, err := js.PublishMsg(ctx, msgs[0])
		if err != nil {
			return 0, err
		}
		return ack.Sequence, nil
	}
	// No flow control: the batch is bounded, and its commit reports any loss.
	ack, err := jetstreamext.PublishMsgBatch(ctx, js, msgs, jetstreamext.BatchFlowControl{})
	if err != nil {
		return 0, err
	}
	return ack.Sequence, nil
}

// errCodeWrongLastSequenceInFlight is what a cluster answers when the message
// that got ahead is not stored yet.
const errCodeWrongLastSequenceInFlight jetstream.ErrorCode = 10164

// IsConflict reports whether err is the server's refusal of a compare-and-set,
// on any stream or bucket.
func IsConflict(err error) bool {
	api, ok := errors.AsType[*jetstream.APIError](err)
	return ok && (api.ErrorCode == jetstream.JSErrCodeStreamWrongLastSequence || api.ErrorCode == errCodeWrongLastSequenceInFlight)
}

func conflict(err error) error {
	if IsConflict(err) {
		return ErrConflict
	}
	return err
}

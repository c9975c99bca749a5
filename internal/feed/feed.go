// Package feed publishes changes to their stream, reads them back by cursor,
// and erases them.
//
// Any number of projectors may publish at once. They all make the same changes
// in the same order, and each write states the stream's last sequence, so every
// change is stored once. A reader either gets every change after its cursor
// that erasure has left, or an error.
package feed

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/goccy/go-json"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/synadia-io/orbit.go/jetstreamext"

	"github.com/paystate/paystate/changes"
)

const (
	// fetchMessages and fetchBytes bound one read of the stream.
	fetchMessages = 1000
	fetchBytes    = 4 << 20
	// recheck bounds a wait for changes that another projector publishes.
	recheck = 200 * time.Millisecond
)

// ErrPurged means that the stream's last change was deleted behind paystate's
// back, so the stream no longer says what has been announced.
var ErrPurged = errors.New("the last change has been deleted from " + changes.Stream)

// Feed is the change feed of one log. It is safe for concurrent use.
type Feed struct {
	js     jetstream.JetStream
	logID  string
	holdup atomic.Pointer[error]

	mu    sync.Mutex
	grown chan struct{} // closed when the publisher sees the stream grow
}

// New returns the feed of the log with the given id.
func New(js jetstream.JetStream, logID string) *Feed {
	return &Feed{js: js, logID: logID, grown: make(chan struct{})}
}

// Last returns the feed's last change, or nil if there has been none.
// It can fail with [ErrPurged].
func (f *Feed) Last(ctx context.Context) (*changes.Change, error) {
	stream, err := f.stream(ctx)
	if err != nil {
		return nil, err
	}
	return lastChange(ctx, stream)
}

// stream returns a handle whose cached info is as of now. Handles are not
// shared, since refreshing one is not safe for concurrent use.
func (f *Feed) stream(ctx context.Context) (jetstream.Stream, error) {
	stream, err := f.js.Stream(ctx, changes.Stream)
	if err != nil {
		return nil, fmt.Errorf("look up %s: %w", changes.Stream, err)
	}
	return stream, nil
}

func lastChange(ctx context.Context, stream jetstream.Stream) (*changes.Change, error) {
	state := stream.CachedInfo().State
	if state.LastSeq == 0 {
		return nil, nil
	}
	if state.Msgs == 0 {
		return nil, fmt.Errorf("%w; restore a backup if the database is lost too", ErrPurged)
	}
	msg, err := stream.GetMsg(ctx, state.LastSeq)
	if err != nil {
		return nil, fmt.Errorf("read the last change, message %d of %s: %w", state.LastSeq, changes.Stream, err)
	}
	c, err := Decode(msg.Sequence, msg.Data)
	return &c, err
}

// lastPosition is zero for a purged stream as for a new one: all that an outbox
// still holds is then yet to be published.
func lastPosition(ctx context.Context, stream jetstream.Stream) (changes.Position, error) {
	last, err := lastChange(ctx, stream)
	switch {
	case errors.Is(err, ErrPurged):
		return changes.Position{}, nil
	case err != nil || last == nil:
		return changes.Position{}, err
	}
	return last.Position, nil
}

// Decode reads the change that is stored at a sequence of the stream.
func Decode(seq uint64, data []byte) (changes.Change, error) {
	var c changes.Change
	if err := json.Unmarshal(data, &c); err != nil {
		// The decoder's own message may quote a customer's data.
		return c, fmt.Errorf("message %d of %s is not a change; let nothing but paystate publish there", seq, changes.Stream)
	}
	return c, nil
}

// fetch returns up to limit of the messages that follow a stream sequence. A
// replica may answer, so getting none does not prove that there are none.
func (f *Feed) fetch(ctx context.Context, after uint64, limit int) ([]*jetstream.RawStreamMsg, error) {
	batch, err := jetstreamext.GetBatch(ctx, f.js, changes.Stream, limit,
		jetstreamext.GetBatchSeq(after+1), jetstreamext.GetBatchMaxBytes(fetchBytes))
	if err != nil {
		return nil, fmt.Errorf("read %s: %w", changes.Stream, err)
	}
	var msgs []*jetstream.RawStreamMsg
	for msg, err := range batch {
		if errors.Is(err, jetstreamext.ErrNoMessages) {
			break
		}
		if err != nil {
			return nil, fmt.Errorf("read %s: %w", changes.Stream, err)
		}
		msgs = append(msgs, msg)
	}
	return msgs, nil
}

func (f *Feed) growth() <-chan struct{} {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.grown
}

func (f *Feed) signalGrowth() {
	f.mu.Lock()
	defer f.mu.Unlock()
	close(f.grown)
	f.grown = make(chan struct{})
}

// pause waits for d, or until wake is closed.
func pause(ctx context.Context, d time.Duration, wake <-chan struct{}) error {
	select {
	case <-time.After(d):
	case <-wake:
	case <-ctx.Done():
	}
	return ctx.Err()
}

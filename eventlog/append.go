package eventlog

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

const (
	maxQueued      = 16 * maxBatch
	maxQueuedBytes = 16 * maxBatchBytes
	// crowd is a number of callers that only a sender in a hurry makes.
	crowd = 32
	// commitTimeout frees the writer from a server that never answers.
	commitTimeout = 5 * time.Second
)

// Append stores records in order and returns the sequence of the last. A
// record with no ID or ReceivedAt is stored with a new id and the present time.
// Concurrent calls share their syncs.
//
// It fails with [ErrOverloaded] rather than queue without bound. After an
// error, some leading part of records may be stored, even later, and the
// caller must not reuse their bodies.
func (l *Log) Append(ctx context.Context, records ...Record) (last uint64, err error) {
	msgs := make([]*nats.Msg, len(records))
	for i, r := range records {
		if msgs[i], err = l.encode(r); err != nil {
			return 0, fmt.Errorf("append to the log: %w", err)
		}
	}
	for len(msgs) > 0 {
		n, bytes := fit(msgs)
		if last, err = l.writer.write(ctx, msgs[:n], bytes); err != nil {
			return 0, fmt.Errorf("append to the log: %w", err)
		}
		msgs = msgs[n:]
	}
	return last, nil
}

// writer commits whatever is waiting whenever the previous commit ends. With
// no timer, a lone caller waits for nobody and a slow disk makes larger groups.
type writer struct {
	js jetstream.JetStream

	mu      sync.Mutex
	running bool
	queue   []*request
	count   int // messages in queue
	bytes   int
	// gathered, if set, is closed when count reaches goal.
	gathered chan struct{}
	goal     int
}

// request is at most one batch of messages from one caller.
type request struct {
	ctx   context.Context
	msgs  []*nats.Msg
	bytes int

	done chan struct{} // closed once last and err are set
	last uint64
	err  error
}

func (w *writer) write(ctx context.Context, msgs []*nats.Msg, bytes int) (uint64, error) {
	r := &request{ctx: ctx, msgs: msgs, bytes: bytes, done: make(chan struct{})}
	if !w.enqueue(r) {
		return 0, ErrOverloaded
	}
	select {
	case <-r.done:
		return r.last, r.err
	case <-ctx.Done():
		return 0, ctx.Err()
	}
}

func (w *writer) enqueue(r *request) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.count+len(r.msgs) > maxQueued || w.bytes+r.bytes > maxQueuedBytes {
		return false
	}
	w.queue = append(w.queue, r)
	w.count += len(r.msgs)
	w.bytes += r.bytes
	w.signal()
	if !w.running {
		w.running = true
		go w.run()
	}
	return true
}

func (w *writer) run() {
	for group := w.take(); len(group) > 0; group = w.take() {
		began := time.Now()
		w.commit(group)
		if len(group) >= crowd {
			w.regather(len(group), time.Since(began))
		}
	}
}

// regather waits for the callers that were just answered to come back, but no
// longer than their commit took. Otherwise those who came meanwhile would start
// a batch at once, and the crowd would stay split in two, each paying for its syncs.
func (w *writer) regather(answered int, limit time.Duration) {
	gathered := make(chan struct{})
	w.mu.Lock()
	w.goal, w.gathered = min(w.count+answered*7/8, maxBatch), gathered
	w.signal()
	w.mu.Unlock()
	select {
	case <-gathered:
	case <-time.After(limit):
	}
}

func (w *writer) signal() {
	if w.gathered != nil && w.count >= w.goal {
		close(w.gathered)
		w.gathered = nil
	}
}

// take returns the next group: enough for an atomic batch, whose sequences are
// consecutive, or else one request, so that the rest can gather meanwhile.
func (w *writer) take() []*request {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.queue = slices.DeleteFunc(w.queue, func(r *request) bool {
		abandoned := r.ctx.Err() != nil
		if abandoned {
			w.forget(r)
		}
		return abandoned
	})
	var n, count, bytes int
	for _, r := range w.queue {
		if count+len(r.msgs) > maxBatch || bytes+r.bytes > maxBatchBytes {
			break
		}
		n, count, bytes = n+1, count+len(r.msgs), bytes+r.bytes
	}
	if count < minBatch {
		n = min(n, 1)
	}
	group := slices.Clone(w.queue[:n])
	for _, r := range group {
		w.forget(r)
	}
	w.queue = slices.Delete(w.queue, 0, n)
	w.running = n > 0
	return group
}

func (w *writer) forget(r *request) {
	w.count -= len(r.msgs)
	w.bytes -= r.bytes
}

func (w *writer) commit(group []*request) {
	ctx, cancel := context.WithTimeout(context.Background(), commitTimeout)
	defer cancel()
	msgs := make([]*nats.Msg, 0, len(group))
	for _, r := range group {
		msgs = append(msgs, r.msgs...)
	}
	last, err := PublishBatch(ctx, w.js, msgs, nil)
	after := len(msgs)
	for _, r := range group {
		after -= len(r.msgs)
		if r.err = err; err == nil {
			r.last = last - uint64(after)
		}
		close(r.done)
	}
}

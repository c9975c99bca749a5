package eventlog

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"time"

	"github.com/nats-io/nats.go/jetstream"
	"golang.org/x/sync/semaphore"
)

const (
	// pullBytes bounds what is on its way from the server. Half of it must
	// hold the largest record, because the client asks again at half.
	pullBytes = 2*MaxBody + 1<<20
	// consumerIdle is when the server removes the consumer of a reader that died.
	consumerIdle = 30 * time.Second
)

// ReaderPrefix begins the name of each consumer behind [Log.Read]. Those have
// one replica and hold nothing worth keeping.
const ReaderPrefix = "READER_"

var errDeliveryLost = errors.New("a delivery was lost on its way")

// consumer decodes records ahead of its reader. It gives up at the first
// irregularity: the client's ordered consumer would start again by itself,
// without looking whether the stream is still the same.
type consumer struct {
	ctx     context.Context // ends, with the cause, when no more records will come
	cancel  context.CancelCauseFunc
	stop    func()
	records chan Record
	room    *semaphore.Weighted // for the bodies in records
	count   uint64              // of deliveries
}

func (l *Log) consume(ctx context.Context, from uint64) (*consumer, error) {
	remote, err := l.js.CreateConsumer(ctx, Stream, jetstream.ConsumerConfig{
		Name:              ReaderPrefix + rand.Text(),
		DeliverPolicy:     jetstream.DeliverByStartSequencePolicy,
		OptStartSeq:       from,
		AckPolicy:         jetstream.AckNonePolicy,
		MemoryStorage:     true,
		Replicas:          1,
		InactiveThreshold: consumerIdle,
	})
	if err != nil {
		return nil, fmt.Errorf("read the log: %w", err)
	}
	c := &consumer{records: make(chan Record, MaxReadBatch), room: semaphore.NewWeighted(MaxReadBytes)}
	c.ctx, c.cancel = context.WithCancelCause(ctx)
	pulling, err := remote.Consume(c.receive, jetstream.PullMaxBytes(pullBytes),
		jetstream.ConsumeErrHandler(func(_ jetstream.ConsumeContext, err error) { c.cancel(err) }))
	if err != nil {
		c.cancel(err)
		return nil, fmt.Errorf("read the log: %w", err)
	}
	c.stop = func() {
		c.cancel(nil)
		pulling.Stop()
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), retryPause)
		defer cancel()
		_ = l.js.DeleteConsumer(ctx, Stream, remote.CachedInfo().Name) // or the server does, after consumerIdle
	}
	return c, nil
}

func (c *consumer) receive(msg jetstream.Msg) {
	if err := c.accept(msg); err != nil {
		c.cancel(err)
	}
}

func (c *consumer) accept(msg jetstream.Msg) error {
	meta, err := msg.Metadata()
	if err != nil {
		return err
	}
	if c.count++; meta.Sequence.Consumer != c.count {
		return errDeliveryLost
	}
	r, err := Decode(meta.Sequence.Stream, msg.Subject(), msg.Headers(), msg.Data())
	if err != nil {
		return err
	}
	if err := c.room.Acquire(c.ctx, int64(len(r.Body))); err != nil {
		return err
	}
	select {
	case c.records <- r:
	case <-c.ctx.Done():
	}
	return nil
}

// batch returns first and the records waiting behind it.
func (c *consumer) batch(first Record) []Record {
	batch := make([]Record, min(1+len(c.records), MaxReadBatch))
	batch[0] = first
	bytes := len(first.Body)
	for i := 1; i < len(batch); i++ {
		batch[i] = <-c.records
		bytes += len(batch[i].Body)
	}
	c.room.Release(int64(bytes))
	return batch
}

package push

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/paystate/paystate/internal/feed"
)

// When a worker is stopped, requests in flight have requestGrace to finish, and
// the round has stopGrace to record what it did.
const (
	requestGrace = time.Second
	stopGrace    = 3 * time.Second
)

const (
	notTried = "not tried yet"
	gone     = "no longer in the feed: erased, dropped for changes.max_size, or lost in a restore"
)

// delivery is a change on its way to an endpoint.
type delivery struct {
	Failure
	// body is set only in the round that read the change, and means that no
	// failure is stored yet. A retry reads the feed again, and so sends nothing
	// that has been erased since.
	body []byte
}

// queue holds the undelivered changes of one resource.
type queue struct {
	waiting []delivery // in the feed's order
	givenUp []Failure  // in this round
}

// add ignores a change that is queued already, as after a crash between storing
// its failure and acknowledging it.
func (q *queue) add(d delivery) {
	i, found := slices.BinarySearchFunc(q.waiting, d, func(a, b delivery) int { return byFeedOrder(a.Failure, b.Failure) })
	if !found || q.waiting[i].ChangeID != d.ChangeID {
		q.waiting = slices.Insert(q.waiting, i, d)
	}
}

func (q *queue) due() time.Time { return *q.waiting[0].NextAttempt }

// work sends a queue's changes in order until one has to wait, and stores a
// failure for each new one that is left.
func (w *worker) work(ctx, keep context.Context, q *queue) error {
	for len(q.waiting) > 0 && ctx.Err() == nil && !q.due().After(time.Now()) {
		d := &q.waiting[0]
		finished, err := w.attempt(ctx, keep, d)
		if err != nil {
			return err
		}
		if !finished && !d.GivenUp() {
			break
		}
		if !finished {
			q.givenUp = append(q.givenUp, d.Failure)
		}
		q.waiting = q.waiting[1:]
	}
	for i := range q.waiting {
		if d := &q.waiting[i]; d.body != nil {
			if err := w.setAside(keep, d); err != nil {
				return err
			}
		}
	}
	return nil
}

// attempt tries a delivery once, and reports whether nothing remains of it.
func (w *worker) attempt(ctx, keep context.Context, d *delivery) (finished bool, err error) {
	body := d.body
	if body == nil {
		if body, err = w.reread(keep, d.Failure); err != nil {
			return false, err
		}
	}
	if body == nil {
		// The operator sees it listed once. A resend that still finds nothing ends it.
		if d.Error == gone {
			return true, w.drop(keep, d.Failure, gone)
		}
		d.Error, d.NextAttempt = gone, nil
		return false, w.setAside(keep, d)
	}

	request, cancel := outlive(ctx, requestGrace)
	defer cancel()
	refused := w.endpoint.post(request, w.client, d.ChangeID, body)
	switch {
	case refused == nil:
		w.metrics.attempts.WithLabelValues(w.name, "delivered").Inc()
		if d.body != nil {
			return true, nil
		}
		return true, w.store.remove(keep, d.key())
	case request.Err() != nil:
		return false, nil // we hung up, so it is not the endpoint's failure
	}
	w.noteRefusal(d, refused)
	return false, w.setAside(keep, d)
}

func (w *worker) noteRefusal(d *delivery, r *refusal) {
	w.metrics.attempts.WithLabelValues(w.name, "failed").Inc()
	d.Attempts++
	d.Error = r.reason
	now := time.Now().UTC()
	if now.Sub(d.Since) >= w.schedule.giveUp {
		d.NextAttempt = nil
		w.log.Error().Str("change", d.ChangeID).Str("cause", d.Error).Msg("push has given up a change; mend the endpoint, then run `paystate push resend`")
		return
	}
	d.NextAttempt = new(now.Add(w.schedule.delay(d.Attempts, r.retryAfter)))
	if d.Attempts == 1 {
		w.log.Warn().Str("change", d.ChangeID).Str("cause", d.Error).Msg("push failed and will be retried; see `paystate push failures`")
	}
}

func (w *worker) setAside(ctx context.Context, d *delivery) error {
	d.body = nil
	return w.store.save(ctx, d.Failure)
}

func (w *worker) drop(ctx context.Context, f Failure, why string) error {
	w.metrics.dropped.WithLabelValues(w.name).Inc()
	w.log.Error().Str("change", f.ChangeID).Str("cause", why).Msg("an undelivered change is dropped; bring the receiver up to date from an export")
	return w.store.remove(ctx, f.key())
}

// reread returns a failure's change from the feed, or nil if it is gone.
func (w *worker) reread(ctx context.Context, f Failure) ([]byte, error) {
	msg, err := w.stream.GetMsg(ctx, f.FeedSeq)
	if errors.Is(err, jetstream.ErrMsgNotFound) {
		return nil, nil
	}
	if err != nil {
		return nil, fmt.Errorf("read change %s: %w", f.ChangeID, err)
	}
	// After a restore another change may have its sequence.
	if c, err := feed.Decode(msg.Sequence, msg.Data); err != nil || c.ID != f.ChangeID {
		return nil, nil
	}
	return msg.Data, nil
}

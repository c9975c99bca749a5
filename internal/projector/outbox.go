package projector

import (
	"context"
	"encoding/json"
	"math"
	"sync/atomic"

	"github.com/rs/zerolog"

	"github.com/paystate/paystate/changes"
	"github.com/paystate/paystate/eventlog"
	"github.com/paystate/paystate/internal/feed"
	"github.com/paystate/paystate/projections"
)

const (
	// headroom is for the subject and the headers of a change's message.
	headroom = 4 << 10
	// hugeField is the size from which a field is left out of a change that would not fit.
	hugeField = 32 << 10
)

// outbox is the store's, as the feed may have it.
type outbox struct {
	*projections.Store
	maxPayload func() int64
	logger     zerolog.Logger
	// announced is a record up to which an erasure saw every change in the feed.
	// Whoever reads that far afterwards meets holes, and makes other changes.
	announced atomic.Uint64
}

// Outbox implements [feed.Outbox].
func (o *outbox) Outbox(ctx context.Context, after changes.Position, limit int) ([]changes.Announcement, error) {
	announced := o.announced.Load()
	if after.Seq <= announced {
		after = changes.Position{Seq: announced, Index: math.MaxInt32}
	}
	batch, err := o.Store.Outbox(ctx, after, limit)
	if o.announced.Load() != announced {
		return o.Outbox(ctx, after, limit)
	}
	room := max(o.maxPayload(), 1<<20) - headroom
	for i := 0; i < len(batch) && err == nil; i++ {
		if int64(len(batch[i].JSON)) > room {
			batch[i], err = o.shrink(batch[i])
		}
	}
	return batch, err
}

// shrink nulls the huge fields of a change that NATS would refuse, which would
// hold up every change behind it for ever.
func (o *outbox) shrink(a changes.Announcement) (changes.Announcement, error) {
	c, err := feed.Decode(0, a.JSON)
	if err != nil {
		return a, err
	}
	var state map[string]json.RawMessage
	if err := json.Unmarshal(c.State, &state); err != nil {
		return a, err
	}
	for field, value := range state {
		if len(value) > hugeField {
			state[field] = nil
			o.logger.Warn().Str("source", c.Source).Str("id", c.ResourceID).Str("field", field).Msg("a field is too large for the feed, and is null there")
		}
	}
	c.State, err = json.Marshal(state)
	return c.Announcement(), err
}

// noteErasures must come before records with a hole among them are applied.
func (p *Projector) noteErasures(ctx context.Context) error {
	return eachControl(ctx, p.log, math.MaxUint64, func(_ uint64, e eventlog.Erased) {
		p.outbox.announced.Store(max(p.outbox.announced.Load(), e.Announced))
	})
}

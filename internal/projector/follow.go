package projector

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/paystate/paystate/eventlog"
	"github.com/paystate/paystate/internal/provider/registry"
	"github.com/paystate/paystate/projections"
)

// follower keeps the live model at the log's end, and replaces it when asked.
type follower struct {
	*Projector
	next *shadow // nil unless a replay is under way
}

// errSwapped ends the reading for one model: the next may have other settings.
var errSwapped = errors.New("a new model is live")

func (p *Projector) follow(ctx context.Context) error {
	f := &follower{Projector: p}
	defer func() { f.next.discard() }()
	for {
		f.replayIfAsked(ctx)
		err := p.pump(ctx, p.store.Meta(), 0, func(entries []projections.Entry) error { return f.apply(ctx, entries) })
		if !errors.Is(err, errSwapped) {
			return err
		}
	}
}

func (f *follower) apply(ctx context.Context, entries []projections.Entry) error {
	if entries[len(entries)-1].Record.Seq > f.checkpoint()+uint64(len(entries)) {
		if err := f.noteErasures(ctx); err != nil {
			return err
		}
	}
	builtFor := f.store.Meta().BuiltFor
	due := slices.IndexFunc(entries, func(e projections.Entry) bool {
		swap, ok := e.Control.(eventlog.Swap)
		return ok && swap.Request > builtFor
	})
	if due < 0 {
		due = len(entries)
	}
	f.writing.Lock()
	err := f.store.Live().Apply(entries[:due])
	f.writing.Unlock()
	if err != nil {
		return err
	}
	f.stalled.set(nil)
	if due < len(entries) {
		return f.swap(ctx, entries[due].Record, entries[due].Control.(eventlog.Swap))
	}
	f.replayIfAsked(ctx)
	return nil
}

func (f *follower) replayIfAsked(ctx context.Context) {
	if meta := f.store.Meta(); meta.Outdated() && f.next == nil {
		f.next = f.startShadow(ctx, meta.Requested)
	}
}

// swap moves to the model that the record names. If another projector wrote
// it, that model may not be ready here, and the live one waits for it.
func (f *follower) swap(ctx context.Context, record eventlog.Record, swap eventlog.Swap) error {
	if swap.Version > registry.Version {
		return fmt.Errorf("%w: record %d moves to translation %d, and it has %d; upgrade paystate", ErrUpgrade, record.Seq, swap.Version, registry.Version)
	}
	if f.next == nil || f.next.request != swap.Request {
		f.next.discard()
		f.next = f.startShadow(ctx, swap.Request)
	}
	model, err := f.next.await(ctx)
	if err != nil {
		return err
	}
	if err := f.extend(ctx, model, record.Seq, nil); err != nil {
		return err
	}
	f.writing.Lock()
	defer f.writing.Unlock()
	if f.swapped, err = model.Promote(record); err != nil {
		return err
	}
	f.next.discard()
	f.next = nil
	f.logger.Info().Int64("resources", f.swapped.Resources).Int("differing", f.swapped.Differing).Msg("replayed the log")
	return errSwapped
}

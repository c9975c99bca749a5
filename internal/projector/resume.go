package projector

import (
	"context"
	"errors"

	"github.com/paystate/paystate/changes"
	"github.com/paystate/paystate/eventlog"
	"github.com/paystate/paystate/internal/feed"
	"github.com/paystate/paystate/internal/provider/registry"
	"github.com/paystate/paystate/projections"
)

// resume leaves a live model whose checkpoint is in this log.
func (p *Projector) resume(ctx context.Context) error {
	if err := p.reopen(); err != nil {
		return err
	}
	if p.store.Live() == nil {
		return p.inWorkshop(ctx, projections.Next, func() error { return p.recover(ctx) })
	}
	meta := p.store.Meta()
	if meta.LogID != p.log.ID() {
		return eventlog.Damaged("%s was built from log %s, not from log %s", projections.FileName, meta.LogID, p.log.ID())
	}
	if err := p.log.Verify(ctx, meta.Checkpoint); err != nil {
		return err
	}
	if err := p.noteErasures(ctx); err != nil {
		return err
	}
	if meta.Version != registry.Version && !meta.Outdated() {
		p.logger.Info().Msg("this release reads events differently; replaying the log while the old models serve")
		_, err := p.append(ctx, eventlog.Replay{})
		return err
	}
	return nil
}

// reopen forgets a transaction that failed, and a database that cannot be trusted.
func (p *Projector) reopen() error {
	p.writing.Lock()
	defer p.writing.Unlock()
	if !p.store.Broken() {
		return p.store.Reload()
	}
	return p.store.Reset()
}

// recover builds the first model of an empty database. It announces nothing
// that the feed has already: the rest of the log is left to the live model.
func (p *Projector) recover(ctx context.Context) error {
	defer p.building.Store(nil)
	last, err := p.feed.Last(ctx)
	purged := errors.Is(err, feed.ErrPurged)
	if err != nil && !purged {
		return err
	}
	head, err := p.log.LastSeq(ctx)
	if err != nil {
		return err
	}
	silent := head
	if !purged {
		if silent, err = p.announced(ctx, last, head); err != nil {
			return err
		}
	}
	if silent > 0 {
		p.logger.Info().Uint64("records", head).Msg("rebuilding " + projections.FileName + " from the log")
	}
	model, err := p.build(ctx, projections.Next, head, silent, p.noteProgress)
	if err != nil {
		return err
	}
	// What a replay had still to announce was known only to the lost database.
	if purged || last != nil && (last.Model != model.Meta().Name() || last.More && last.Cause == changes.Replay) {
		if _, err := p.append(ctx, eventlog.Resync{}); err != nil {
			return err
		}
	}
	_, err = model.Promote(eventlog.Record{})
	return err
}

// announced returns a sequence up to which the feed has every change.
func (p *Projector) announced(ctx context.Context, last *changes.Change, head uint64) (through uint64, err error) {
	switch {
	case last == nil:
	case last.Position.Seq > head:
		return 0, eventlog.Damaged("it ends at record %d, but the feed has announced record %d", head, last.Position.Seq)
	case last.Cause == changes.Resync && !last.More:
		through = last.Position.Seq
	default:
		through = last.Position.Seq - 1 // that record may have more changes
	}
	// Up to there the log has holes, which make it tell another story.
	err = eachControl(ctx, p.log, head, func(_ uint64, e eventlog.Erased) { through = max(through, e.Announced) })
	return through, err
}

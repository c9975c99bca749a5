package projector

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/paystate/paystate/eventlog"
	"github.com/paystate/paystate/internal/wait"
	"github.com/paystate/paystate/projections"
)

// pollEvery is how often a caller looks at a job that it waits for.
const pollEvery = 50 * time.Millisecond

// ErrNoRoom means that the disk would not hold a second model.
var ErrNoRoom = errors.New("too little disk space for a replay")

// Replay has every projector rebuild its models from the log, and returns what
// that changed here. Once asked for, a replay goes on even if ctx ends.
func (p *Projector) Replay(ctx context.Context, progress func(Progress)) (projections.Comparison, error) {
	if err := p.checkRoom(ctx); err != nil {
		return projections.Comparison{}, err
	}
	p.buildFailed.set(nil)
	request, err := p.append(ctx, eventlog.Replay{})
	var shown *Progress
	for err == nil && (p.store.Meta().BuiltFor < request || !p.store.Ready()) {
		if now := p.building.Load(); now != nil && now != shown {
			progress(*now)
			shown = now
		}
		wait.For(ctx, pollEvery)
		err = errors.Join(ctx.Err(), p.buildFailed.get(), p.heldUp())
	}
	if err != nil {
		return projections.Comparison{}, err
	}
	p.writing.Lock()
	defer p.writing.Unlock()
	return p.swapped, nil
}

// DryRun returns what a replay would change, and changes nothing.
func (p *Projector) DryRun(ctx context.Context, progress func(Progress)) (c projections.Comparison, err error) {
	if !p.store.Ready() {
		return c, projections.ErrNotReady
	}
	err = p.inWorkshop(ctx, projections.Trial, func() error {
		model, err := p.rebuild(ctx, projections.Trial, p.checkpoint(), progress)
		if err != nil {
			return err
		}
		p.writing.Lock()
		resume := sync.OnceFunc(p.writing.Unlock)
		defer resume()
		if err := p.extend(ctx, model, p.checkpoint(), nil); err != nil {
			return err
		}
		c, err = model.Compare(ctx, resume)
		return err
	})
	return c, err
}

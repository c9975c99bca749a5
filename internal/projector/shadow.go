package projector

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/paystate/paystate/eventlog"
	"github.com/paystate/paystate/internal/provider/registry"
	"github.com/paystate/paystate/internal/wait"
	"github.com/paystate/paystate/projections"
)

// rebuildRetry is the wait after a replay that failed, most likely for space.
const rebuildRetry = 30 * time.Second

// shadow is the model that a replay builds beside the live one.
type shadow struct {
	request uint64
	built   chan *projections.Model
	// awaited says that the log already has a swap record for the request.
	awaited atomic.Bool
	cancel  context.CancelFunc
	ended   chan struct{}
}

// startShadow builds the model that a record asked for, and then asks every
// projector to swap. It tries until it succeeds or is discarded.
func (p *Projector) startShadow(ctx context.Context, request uint64) *shadow {
	ctx, cancel := context.WithCancel(ctx)
	s := &shadow{request: request, built: make(chan *projections.Model), cancel: cancel, ended: make(chan struct{})}
	go func() {
		defer close(s.ended)
		for {
			err := p.inWorkshop(ctx, projections.Next, func() error { return p.offer(ctx, s) })
			if ctx.Err() != nil {
				return
			}
			p.buildFailed.set(err)
			p.logger.Error().Err(err).Msg("the replay failed; the old models still serve, and it will be tried again")
			wait.For(ctx, rebuildRetry)
		}
	}()
	return s
}

// offer builds the model, and keeps it until the shadow is discarded.
func (p *Projector) offer(ctx context.Context, s *shadow) error {
	p.buildFailed.set(nil)
	defer p.building.Store(nil)
	model, err := p.rebuild(ctx, projections.Next, s.request, p.noteProgress)
	if err != nil {
		return err
	}
	if !s.awaited.Load() {
		if _, err := p.append(ctx, eventlog.Swap{Request: s.request, Version: registry.Version}); err != nil {
			return err
		}
	}
	select {
	case s.built <- model:
	case <-ctx.Done():
	}
	<-ctx.Done()
	return ctx.Err()
}

func (s *shadow) await(ctx context.Context) (*projections.Model, error) {
	s.awaited.Store(true)
	select {
	case model := <-s.built:
		return model, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// discard stops the shadow, if there is one, and drops what is left in its slot.
func (s *shadow) discard() {
	if s != nil {
		s.cancel()
		<-s.ended
	}
}

// inWorkshop gives fn the use of a slot, and empties it afterwards.
func (p *Projector) inWorkshop(ctx context.Context, slot projections.Slot, fn func() error) error {
	if err := p.workshop.Acquire(ctx, 1); err != nil {
		return err
	}
	defer p.workshop.Release(1)
	defer func() {
		if err := p.store.Drop(slot); err != nil {
			p.logger.Warn().Err(err).Msg("could not drop an unfinished model; the next start or replay will")
		}
	}()
	return fn()
}

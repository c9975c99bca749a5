package projector

import (
	"context"
	"fmt"
	"path/filepath"

	"github.com/dustin/go-humanize"

	"github.com/paystate/paystate/eventlog"
	"github.com/paystate/paystate/internal/datadir"
	"github.com/paystate/paystate/internal/provider/registry"
	"github.com/paystate/paystate/projections"
)

// Stage is a step in building a model.
type Stage string

// The stages, in order.
const (
	Reading   Stage = "reading"
	Indexing  Stage = "indexing"
	Comparing Stage = "comparing"
)

// Progress says how many of the log's records a new model has taken in.
type Progress struct {
	Stage Stage  `json:"stage" enum:"reading,indexing,comparing"`
	Done  uint64 `json:"done"`
	Total uint64 `json:"total"`
}

func (p *Projector) noteProgress(progress Progress) { p.building.Store(&progress) }

// journalRoom is for the journal of a rebuild's largest transactions.
const journalRoom = 16 << 20

// checkRoom makes sure that a second model fits, for the log shares the disk.
func (p *Projector) checkRoom(ctx context.Context) error {
	used, reusable, err := p.store.Size(ctx)
	if err != nil {
		return err
	}
	free, _, err := datadir.Space(filepath.Dir(p.store.Path()))
	if need := used + used/4 + journalRoom; err == nil && need > free+reusable {
		return fmt.Errorf("%w: it needs %s in data_dir, which has %s; free some space",
			ErrNoRoom, humanize.IBytes(need-reusable), humanize.IBytes(free))
	}
	return err
}

// rebuild makes the model that a record asked for, as far as the live one has got.
func (p *Projector) rebuild(ctx context.Context, slot projections.Slot, request uint64, report func(Progress)) (*projections.Model, error) {
	if err := p.checkRoom(ctx); err != nil {
		return nil, err
	}
	model, err := p.build(ctx, slot, request, p.checkpoint(), report)
	if err != nil {
		return nil, err
	}
	through := p.checkpoint()
	report(Progress{Comparing, through, through})
	return model, p.extend(ctx, model, through, nil)
}

// build makes a model with the settings that the log had at request, and gives
// it the records up to through.
func (p *Projector) build(ctx context.Context, slot projections.Slot, request, through uint64, report func(Progress)) (*projections.Model, error) {
	report(Progress{Reading, 0, through})
	var seen projections.Meta
	err := eachControl(ctx, p.log, request, func(seq uint64, s eventlog.Settings) { seen = seen.After(seq, s) })
	if err != nil {
		return nil, err
	}
	var erased []eventlog.Erase
	if err := eachControl(ctx, p.log, through, func(_ uint64, e eventlog.Erase) { erased = append(erased, e) }); err != nil {
		return nil, err
	}
	model, err := p.store.Begin(slot, projections.Meta{
		LogID: p.log.ID(), Version: registry.Version,
		Settings: seen.Latest, Latest: seen.Latest, Shaped: seen.Requested, BuiltFor: request, Requested: request,
	}, erased)
	if err != nil {
		return nil, err
	}
	if err := p.extend(ctx, model, through, func(done uint64) { report(Progress{Reading, done, through}) }); err != nil {
		return nil, err
	}
	report(Progress{Indexing, through, through})
	return model, model.Index(ctx)
}

// extend gives a model that is not live the records up to through.
func (p *Projector) extend(ctx context.Context, model *projections.Model, through uint64, reached func(seq uint64)) error {
	if model.Meta().Checkpoint.Seq >= through {
		return nil
	}
	return p.pump(ctx, model.Meta(), through, func(entries []projections.Entry) error {
		err := model.Apply(entries)
		if reached != nil {
			reached(model.Meta().Checkpoint.Seq)
		}
		return err
	})
}

// eachControl calls fn with the control records of one type up to through.
func eachControl[C eventlog.Control](ctx context.Context, log *eventlog.Log, through uint64, fn func(seq uint64, c C)) error {
	var zero C
	records, err := log.Controls(ctx, zero.ControlType())
	if err != nil {
		return err
	}
	for _, r := range records {
		control, err := r.Control()
		if err != nil {
			return fmt.Errorf("%w: %w", ErrUpgrade, err)
		}
		if r.Seq <= through {
			fn(r.Seq, control.(C))
		}
	}
	return nil
}

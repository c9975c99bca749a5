package api

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/paystate/paystate/internal/answers"
	"github.com/paystate/paystate/internal/importer"
	"github.com/paystate/paystate/internal/projector"
	"github.com/paystate/paystate/internal/reconcile"
	"github.com/paystate/paystate/internal/wire"
	"github.com/paystate/paystate/projections"
)

// maxImportLag is how far an import may run ahead of the projector. Live
// webhooks queue behind it, so this bounds how late they show.
const maxImportLag = 10_000

func (s *server) importFile(ctx context.Context, q wire.ImportQuery, r *reporter[wire.BadLine, wire.Imported]) (wire.Imported, error) {
	format, err := importer.ParseFormat(q)
	if err != nil {
		return wire.Imported{}, answers.Fail(http.StatusBadRequest, "%v", err)
	}
	if err := s.CheckSource(q.Source); err != nil {
		return wire.Imported{}, err
	}
	source := importer.Source{Name: q.Source, Settings: s.Store.Meta().Latest[q.Source]}
	imported, err := importer.Run(ctx, s.Conn.Log, source, r.upload, format, func(p importer.Progress) error {
		for _, line := range p.Bad {
			r.item(line)
		}
		if p.Appended > 0 { // until then, a file that cannot be read still gets its 4xx
			r.progress(wire.Progress{Phase: "importing", Done: uint64(p.Appended)})
		}
		return s.Projector.Wait(ctx, max(p.Seq, maxImportLag)-maxImportLag)
	})
	if err != nil && imported.Appended > 0 {
		return imported, fmt.Errorf("%w; %d were imported before that, and importing them again is harmless", err, imported.Appended)
	} else if err != nil {
		return imported, err
	}
	return imported, s.Projector.Wait(ctx, imported.LastSeq)
}

func (s *server) replay(ctx context.Context, q wire.ReplayQuery, r *reporter[projections.Difference, wire.Replayed]) (wire.Replayed, error) {
	run, start := s.Projector.Replay, time.Now()
	if q.DryRun {
		run = s.Projector.DryRun
	}
	comparison, err := run(ctx, func(p projector.Progress) { r.progress(answers.Progress(p)) })
	for _, difference := range comparison.Differences {
		r.item(difference)
	}
	return wire.Replayed{
		Resources: comparison.Resources, Differences: comparison.Differing,
		Seconds: float64(time.Since(start).Milliseconds()) / 1000,
	}, err
}

func (s *server) reconcile(ctx context.Context, in wire.With[reconcile.Request], r *reporter[reconcile.Result, reconcile.Summary]) (reconcile.Summary, error) {
	if err := s.Reconciler.Validate(in.Body); err != nil {
		return reconcile.Summary{}, err
	}
	summary, err := s.Reconciler.Reconcile(ctx, in.Body, func(result reconcile.Result) {
		if result.Outcome == reconcile.Progress {
			r.progress(wire.Progress{Phase: result.Detail, Done: uint64(result.Checked)})
		} else {
			r.item(result)
		}
	})
	if err != nil && summary.Checked > 0 {
		err = fmt.Errorf("%w. Until then: %s", err, summary)
	}
	return summary, err
}

func (s *server) erase(ctx context.Context, in wire.With[wire.EraseRequest], r *reporter[wire.None, wire.Erased]) (wire.Erased, error) {
	source, customer := in.Body.Source, in.Body.Customer
	if err := s.CheckSource(source); err != nil {
		return wire.Erased{}, err
	}
	if (customer == "") == (in.Body.Guest == "") {
		return wire.Erased{}, answers.Invalid("customer", "give either the provider's id of a customer, or a guest's email as guest")
	}
	progress := func(step string) { r.progress(wire.Progress{Phase: step}) }
	if customer == "" {
		return s.eraseGuest(ctx, source, strings.TrimSpace(in.Body.Guest), progress)
	}
	// Erasure takes any text that an unapplied event mentions, and the log would keep it.
	if err := s.CheckCustomer(ctx, source, customer); err != nil {
		return wire.Erased{}, fmt.Errorf("nothing was erased: %w. A buyer with no customer id is erased as a guest, by email", err)
	}
	erasure, err := s.Projector.Erase(ctx, source, customer, progress)
	if errors.Is(err, projections.ErrNotFound) {
		err = answers.Fail(http.StatusNotFound, "source %s has no customer %q, so nothing was erased; a search for their email finds the id", source, customer)
	}
	return wire.Erased{Source: source, Customer: customer, Records: erasure.Records}, err
}

func (s *server) eraseGuest(ctx context.Context, source, email string, progress func(string)) (wire.Erased, error) {
	erasure, err := s.Projector.EraseGuest(ctx, source, email, progress)
	if errors.Is(err, projections.ErrNotFound) {
		remedy := "check it with a search"
		if len(erasure.Customers) > 0 {
			remedy = "erase customer " + strings.Join(erasure.Customers, " and ") + " instead"
		}
		err = answers.Fail(http.StatusNotFound, "source %s has no guest with that email, so nothing was erased; %s", source, remedy)
	}
	return wire.Erased{Source: source, Records: erasure.Records, Spared: erasure.Customers}, err
}

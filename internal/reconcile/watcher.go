package reconcile

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/rs/zerolog"

	"github.com/paystate/paystate/domain/fact"
	"github.com/paystate/paystate/internal/provider/readapi"
	"github.com/paystate/paystate/projections"
)

const (
	// roundSize is how many resources are fetched before the most urgent are looked for again.
	roundSize = 50
	// scanShare keeps the search for suspects to a fiftieth of one core.
	scanShare = 50
)

var errBudgetSpent = errors.New("today's budget of calls is spent")

// watcher looks after one source. It holds the lease, so what it has loaded stays true.
type watcher struct {
	*Reconciler
	name   string
	log    zerolog.Logger
	budget budget
	ledger *ledger
}

func (w *watcher) budgetKey() string { return "reconcile.budget." + w.name }
func (w *watcher) ledgerKey() string { return "reconcile.pauses." + w.name }

// watch returns when the source no longer asks for it.
func (w *watcher) watch(ctx context.Context) {
	defer w.metrics.budget.DeleteLabelValues(w.name)
	var complaint string
	for ctx.Err() == nil {
		settings := w.opts.Config.Current().Sources[w.name]
		if !asksForIt(settings) || settings.Retired {
			return
		}
		pause := w.every
		src, err := w.source(w.name, settings)
		if err == nil {
			pause, err = w.round(ctx, src, cmp.Or(settings.DailyBudget, DefaultBudget))
		}
		switch {
		case err == nil || ctx.Err() != nil || errors.Is(err, projections.ErrNotReady) || errors.Is(err, errNewSource):
			complaint = ""
		case err.Error() != complaint:
			complaint = err.Error()
			w.log.Warn().Err(err).Msg("cannot reconcile")
		}
		_ = readapi.Sleep(ctx, max(pause, w.every)) // the loop's condition sees the end
	}
}

// round fetches the most urgent suspects that are due, and says how long to rest.
func (w *watcher) round(ctx context.Context, src *source, allowed int) (rest time.Duration, err error) {
	if err := w.restore(ctx, src); err != nil {
		return 0, err
	}
	w.budget = w.budget.on(time.Now())
	w.metrics.budget.WithLabelValues(w.name).Set(float64(max(0, allowed-w.budget.Spent)))
	if w.budget.Spent >= allowed || !w.ledger.Source.over(time.Now()) {
		return 0, nil
	}
	run, err := w.begin(ctx, src, false, w.record)
	if err != nil {
		return 0, err
	}
	began := time.Now()
	due, err := w.due(ctx, run, allowed)
	if rest = scanShare * time.Since(began); err != nil || len(due) == 0 {
		return rest, err
	}
	err = w.fetch(readapi.Metered(ctx, func() error { return w.spend(ctx, allowed) }), run, due, allowed)
	if errors.Is(err, errBudgetSpent) {
		err = nil
	}
	w.ledger.prune(time.Now())
	return 0, cmp.Or(err, put(context.WithoutCancel(ctx), w.opts.Conn.KV, w.ledgerKey(), *w.ledger))
}

func (w *watcher) restore(ctx context.Context, src *source) (err error) {
	if w.ledger == nil {
		if w.budget, err = load[budget](ctx, w.opts.Conn.KV, w.budgetKey()); err != nil {
			return err
		}
		stored, err := load[ledger](ctx, w.opts.Conn.KV, w.ledgerKey())
		if err != nil {
			return err
		}
		w.ledger = &stored
	}
	if w.ledger.Print != src.print {
		w.ledger = &ledger{Print: src.print, Pauses: map[uint64]pause{}}
	}
	return nil
}

// affords keeps half of the day's calls for what is flagged or overdue.
func (w *watcher) affords(s suspect, allowed int) bool {
	return !s.waiting || 2*w.budget.Spent < allowed
}

func (w *watcher) due(ctx context.Context, run *run, allowed int) (due []suspect, err error) {
	now := time.Now()
	for s, err := range suspects(ctx, w.opts.Store, w.name, now) {
		if err != nil || len(due) == roundSize || !w.affords(s, allowed) {
			return due, err
		}
		if !run.src.fetches(s.Kind) || !w.ledger.Pauses[s.hash()].over(now) {
			continue
		}
		// While a resource's events are still coming, they may settle it for free.
		if known, err := run.known(ctx, s.Key); err != nil {
			return nil, err
		} else if unsettled(known) == 0 {
			due = append(due, s)
		}
	}
	return due, nil
}

func (w *watcher) fetch(ctx context.Context, run *run, due []suspect, allowed int) error {
	answers := map[fact.Key]error{}
	for _, s := range due {
		answer, asked := answers[s.Key]
		if !asked {
			if !w.affords(s, allowed) {
				return nil
			}
			if answer = run.fetch(ctx, s.Key); readapi.ReasonOf(answer) != "" {
				run.fail(s.Key, answer)
			} else if answer != nil {
				return answer
			}
			answers[s.Key] = answer
		}
		now, reason := time.Now(), readapi.ReasonOf(answer)
		if reason == readapi.Refused || reason == readapi.Unavailable {
			w.ledger.Source = w.ledger.Source.longer(now, 0, maxSourcePause)
			w.ledger.postpone(s, now, false)
			return nil
		}
		confirmed := answer == nil && !run.has(s.Key, changed|outranked)
		w.ledger.Source = pause{}
		w.ledger.postpone(s, now, confirmed || reason == readapi.Unsupported)
	}
	return nil
}

// spend saves the count before the call, so that no crash can make one free.
func (w *watcher) spend(ctx context.Context, allowed int) error {
	if w.budget = w.budget.on(time.Now()); w.budget.Spent >= allowed {
		return errBudgetSpent
	}
	if w.budget.Spent++; w.budget.Spent == allowed {
		w.log.Warn().Int("daily_budget", allowed).Msg("automatic reconciliation rests until 00:00 UTC; raise daily_budget, or run paystate reconcile")
	}
	return put(ctx, w.opts.Conn.KV, w.budgetKey(), w.budget)
}

// record logs the names of fields and not their values, which may be personal.
func (w *watcher) record(result Result) {
	if result.Outcome == Failed {
		w.log.Warn().Str("kind", string(result.Kind)).Str("id", result.ID).Str("error", result.Detail).Msg("cannot fetch")
		return
	}
	fields := make([]string, len(result.Fields))
	for i, f := range result.Fields {
		fields[i] = f.Field
	}
	w.log.Info().Str("kind", string(result.Kind)).Str("id", result.ID).Strs("fields", fields).Msg("reconciled")
}

package reconcile

import (
	"context"
	"sync"

	"github.com/paystate/paystate/internal/provider/readapi"
)

// lease keeps two projectors from asking the same questions.
const lease = "reconcile"

// Run reconciles automatically until ctx ends, and then returns nil. It looks
// after each source that has a key or a hook, apart from the others, and is
// idle while there is none.
func (r *Reconciler) Run(ctx context.Context) error {
	for ctx.Err() == nil {
		if len(r.watched()) > 0 {
			if err := r.opts.Conn.Lease(ctx, lease, r.lead); err != nil && ctx.Err() == nil {
				r.opts.Log.Warn().Err(err).Msg("automatic reconciliation is interrupted")
			}
		}
		_ = readapi.Sleep(ctx, r.every) // the loop's condition sees the end
	}
	return nil
}

func (r *Reconciler) watched() (names []string) {
	for name, s := range r.opts.Config.Current().Sources {
		if asksForIt(s) && !s.Retired {
			names = append(names, name)
		}
	}
	return names
}

// lead keeps one watcher running for each source, for as long as there is any.
func (r *Reconciler) lead(ctx context.Context) error {
	var watchers sync.WaitGroup
	defer watchers.Wait()
	var running sync.Map
	for names := r.watched(); len(names) > 0; names = r.watched() {
		for _, name := range names {
			if _, already := running.LoadOrStore(name, true); !already {
				w := &watcher{Reconciler: r, name: name, log: r.opts.Log.With().Str("source", name).Logger()}
				watchers.Go(func() {
					defer running.Delete(name)
					w.watch(ctx)
				})
			}
		}
		if err := readapi.Sleep(ctx, r.every); err != nil {
			return err
		}
	}
	return nil
}

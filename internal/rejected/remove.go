package rejected

import (
	"context"
	"maps"
	"sync"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/paystate/paystate/eventlog"
)

// removedAtOnce is how many deliveries a retry overwrites before it returns.
// For each, the server writes a whole block of the stream again.
const removedAtOnce = 50

// leaving holds the recovered deliveries that have yet to be overwritten.
type leaving struct {
	// mu is held across each deletion, so that a count sees both or neither.
	mu    sync.Mutex
	lanes map[uint64]lane // by sequence
}

func (l *leaving) snapshot() map[uint64]lane {
	l.mu.Lock()
	defer l.mu.Unlock()
	return maps.Clone(l.lanes)
}

// remove leaves no bytes behind, since a later erasure could not find them.
// What would take long goes on after it returns, and this Store shows it no
// more. If that fails, the deliveries show again, for the next retry.
// all says that no other delivery came before the last of them.
func (s *Store) remove(ctx context.Context, recovered []stored, all bool) error {
	if len(recovered) == 0 {
		return nil
	}
	state, err := s.state(ctx)
	if err != nil {
		return err
	}
	// Emptying the stream drops its files.
	if last := recovered[len(recovered)-1].seq; all && last == state.LastSeq {
		return s.conn.Rejected.Purge(ctx, jetstream.WithPurgeSequence(last+1))
	}
	s.leaving.mu.Lock()
	for _, d := range recovered {
		s.leaving.lanes[d.seq] = d.lane
	}
	s.leaving.mu.Unlock()
	ctx = context.WithoutCancel(ctx)
	if len(recovered) <= removedAtOnce {
		return s.overwrite(ctx, recovered)
	}
	go func() { _ = s.overwrite(ctx, recovered) }()
	return nil
}

// overwrite deletes until one fails, and forgets them all.
func (s *Store) overwrite(ctx context.Context, recovered []stored) (err error) {
	for _, d := range recovered {
		s.leaving.mu.Lock()
		if err == nil {
			err = eventlog.SecureDelete(ctx, s.conn.Rejected, d.seq)
		}
		delete(s.leaving.lanes, d.seq)
		s.leaving.mu.Unlock()
	}
	return err
}

// waiting is [Store.usage] without the deliveries that are leaving.
func (s *Store) waiting(ctx context.Context) (map[lane]uint64, error) {
	s.leaving.mu.Lock()
	defer s.leaving.mu.Unlock()
	lanes, err := s.usage(ctx)
	counts := map[lane]uint64{}
	for l, used := range lanes {
		counts[l] = used.count
	}
	for _, l := range s.leaving.lanes {
		if counts[l] <= 1 {
			delete(counts, l)
		} else {
			counts[l]--
		}
	}
	return counts, err
}

package eventlog

import (
	"context"
	"errors"
	"fmt"
	"time"
)

// Damaged returns an [ErrDamaged] with a cause and the remedy.
func Damaged(format string, args ...any) error {
	return fmt.Errorf("%w: %s; check data_dir and nats.url, or run `paystate restore` with the latest backup into an empty data directory",
		ErrDamaged, fmt.Sprintf(format, args...))
}

// confirm believes damage only when check finds it twice, because a server
// that is shutting down says "not found" of streams and messages it has.
func confirm(ctx context.Context, check func() error) error {
	if err := check(); !errors.Is(err, ErrDamaged) {
		return err
	}
	if err := pause(ctx); err != nil {
		return err
	}
	return check()
}

func pause(ctx context.Context) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(retryPause):
		return nil
	}
}

// Verify returns [ErrDamaged] unless the log holds the record that at names,
// or an [Erased] record vouches for it. The zero Position is in every log.
func (l *Log) Verify(ctx context.Context, at Position) error {
	return confirm(ctx, func() error {
		if _, err := l.reach(ctx, at.Seq); err != nil {
			return err
		}
		return l.match(ctx, at)
	})
}

// reach returns the log's last sequence, which must be at least seq.
func (l *Log) reach(ctx context.Context, seq uint64) (uint64, error) {
	stream, err := l.lookup(ctx)
	if err != nil {
		return 0, err
	}
	last := stream.CachedInfo().State.LastSeq
	if last < seq {
		return 0, Damaged("it ends at record %d, but had reached %d", last, seq)
	}
	return last, nil
}

func (l *Log) match(ctx context.Context, at Position) error {
	if at.Seq == 0 {
		return nil
	}
	r, err := l.Get(ctx, at.Seq)
	hash := r.Position().Hash
	if errors.Is(err, ErrNotFound) {
		hash, err = (&erasures{log: l}).hash(ctx, at.Seq)
	}
	if err == nil && hash != at.Hash {
		return Damaged("record %d is not the one that was read before", at.Seq)
	}
	return err
}

// erasures knows which records were deleted on purpose.
type erasures struct {
	log     *Log
	through uint64 // the last Erased record taken in
	hashes  map[uint64]uint64
}

// hash returns the hash that the missing record at seq had, or ErrDamaged.
// An Erased record is appended before its deletions, so whoever sees the gap
// can find it.
func (e *erasures) hash(ctx context.Context, seq uint64) (uint64, error) {
	if hash, ok := e.hashes[seq]; ok {
		return hash, nil
	}
	records, err := e.log.controlsAfter(ctx, Erased{}.ControlType(), e.through)
	if err != nil {
		return 0, err
	}
	if e.hashes == nil {
		e.hashes = map[uint64]uint64{}
	}
	for _, r := range records {
		erased, err := controlBody[Erased](r)
		if err != nil {
			return 0, err
		}
		for _, p := range erased.Records {
			e.hashes[p.Seq] = p.Hash
		}
		e.through = r.Seq
	}
	hash, ok := e.hashes[seq]
	if !ok {
		return 0, Damaged("record %d is missing, and no erasure accounts for it", seq)
	}
	return hash, nil
}

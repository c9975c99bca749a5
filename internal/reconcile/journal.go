package reconcile

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/fxamacker/cbor/v2"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/paystate/paystate/internal/broker"
)

const (
	// resumeWithin is how long after its last step a run is still worth resuming.
	resumeWithin = 24 * time.Hour
	// stepSize is how many resources fetched one by one make a step.
	stepSize = 25
)

// journal keeps the steps of a run over everything, one key each, so that
// another can go on from the last. A nil journal keeps nothing.
type journal struct {
	run    *run
	steps  int
	places map[string]step // the last step of each listing
	// appended is how many snapshots the steps so far account for.
	appended int
}

// step is what was done since the step before.
type step struct {
	// Print is the source's. Cursors mean nothing under other settings.
	Print    string
	Listing  string
	Cursor   string
	Done     bool
	Marks    map[uint64]mark
	Appended int
	// Faults are reported again, so that a resumed run does not pass for a clean one.
	Faults []Result
}

// openJournal brings the run to where an interrupted one stopped.
func (r *run) openJournal(ctx context.Context, restart bool) (*journal, error) {
	j := &journal{run: r, places: map[string]step{}}
	steps, written, err := j.read(ctx)
	if err != nil {
		return nil, err
	}
	if restart || time.Since(written) > resumeWithin || steps[0].Print != r.src.print {
		steps, err = nil, j.clear(ctx)
	}
	for _, s := range steps {
		for hash, m := range s.Marks {
			r.mark(hash, m)
		}
		for _, fault := range s.Faults {
			r.tell(fault)
		}
		j.places[s.Listing] = step{Cursor: s.Cursor, Done: s.Done}
		j.appended += s.Appended
	}
	j.steps, r.fresh = len(steps), map[uint64]mark{}
	r.summary.Resumed, r.summary.Appended = len(steps) > 0, j.appended
	return j, err
}

func (j *journal) prefix() string { return "reconcile.all." + j.run.src.name + "." }

// read returns the steps, and when the last was written.
func (j *journal) read(ctx context.Context) (steps []step, written time.Time, err error) {
	for {
		var s step
		entry, err := j.run.Conn.KV.Get(ctx, j.prefix()+strconv.Itoa(len(steps)))
		if errors.Is(err, jetstream.ErrKeyNotFound) {
			return steps, written, nil
		} else if err != nil {
			return nil, written, fmt.Errorf("read the run's progress: %w", err)
		}
		if cbor.Unmarshal(entry.Value(), &s) != nil {
			return nil, time.Time{}, nil // another release's: start over
		}
		steps, written = append(steps, s), entry.Created()
	}
}

// place says where a listing goes on.
func (j *journal) place(listing string) (cursor string, done bool) {
	if j == nil {
		return "", false
	}
	return j.places[listing].Cursor, j.places[listing].Done
}

func (j *journal) write(ctx context.Context, s step) error {
	if j == nil {
		return nil
	}
	r := j.run
	s.Print, s.Marks, s.Appended = r.src.print, r.fresh, r.summary.Appended-j.appended
	if err := put(ctx, r.Conn.KV, j.prefix()+strconv.Itoa(j.steps), s); err != nil {
		return fmt.Errorf("save the run's progress: %w", err)
	}
	j.steps, j.appended, r.fresh = j.steps+1, r.summary.Appended, map[uint64]mark{}
	return nil
}

// catchUp writes a step once that many resources are not in one. Writing none
// for no progress lets a run that is stuck expire.
func (j *journal) catchUp(ctx context.Context, resources int) error {
	if j == nil || len(j.run.fresh) < resources {
		return nil
	}
	return j.write(ctx, step{})
}

// clear purges the stream, since deleting keys would leave a marker for each.
func (j *journal) clear(ctx context.Context) error {
	stream, err := j.run.Conn.JS.Stream(ctx, broker.StateStream)
	if err == nil {
		err = stream.Purge(ctx, jetstream.WithPurgeSubject("$KV."+broker.StateBucket+"."+j.prefix()+">"))
	}
	if err != nil {
		return fmt.Errorf("clear the run's progress: %w", err)
	}
	return nil
}

func put[T step | budget | ledger](ctx context.Context, kv jetstream.KeyValue, key string, value T) error {
	encoded, err := cbor.Marshal(value)
	if err == nil {
		_, err = kv.Put(ctx, key, encoded)
	}
	return err
}

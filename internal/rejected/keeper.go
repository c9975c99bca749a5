package rejected

import (
	"context"
	"errors"
	"maps"
	"sync"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/paystate/paystate/eventlog"
	"github.com/paystate/paystate/internal/config"
)

const (
	// What may wait for one source, and for all unknown names together.
	maxWaiting      = 1000
	maxWaitingBytes = 8 << 20

	roundTimeout = 2 * time.Second
	// After each round the keeper rests for restFactor times as long as it took,
	// which leaves most of the disk and the processor to genuine deliveries.
	restFactor = 4
	maxRest    = 250 * time.Millisecond
)

// ErrBusy means that too many deliveries to one source are waiting to be kept.
var ErrBusy = errors.New("too many rejected deliveries are waiting for the disk")

// Keeper writes deliveries to the store, in rounds that share their syncs.
type Keeper struct {
	store  *Store
	config func() *config.Config
	// evicted is what is not yet in the durable count. Only run uses it.
	evicted map[string]uint64

	mu      sync.Mutex
	running bool
	next    *round
}

// round is the deliveries that are written together.
type round struct {
	messages []message
	waiting  map[lane]use // by the share they were sent to
	done     chan struct{}
	err      error
}

// Keeper returns a writer that divides the room by the configuration in effect.
func (s *Store) Keeper(current func() *config.Config) *Keeper {
	return &Keeper{store: s, config: current, evicted: map[string]uint64{}}
}

// Keep returns once d is on disk, or is counted as evicted because it would
// take over half of its share. The caller must not change d afterwards.
func (k *Keeper) Keep(ctx context.Context, d Delivery) error {
	r, err := k.enqueue(encode(d))
	if err != nil {
		return err
	}
	select {
	case <-r.done:
		return r.err
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (k *Keeper) enqueue(m message) (*round, error) {
	cfg := k.config()
	share := shareOf(cfg, lane{name: m.Source})
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.next == nil {
		k.next = &round{waiting: map[lane]use{}, done: make(chan struct{})}
	}
	waiting := k.next.waiting[share]
	if waiting.count >= maxWaiting || waiting.count > 0 && waiting.weight+m.weight > min(maxWaitingBytes, roundLimit(cfg)) {
		return nil, ErrBusy
	}
	k.next.waiting[share] = use{count: waiting.count + 1, weight: waiting.weight + m.weight}
	k.next.messages = append(k.next.messages, m)
	if !k.running {
		k.running = true
		go k.run()
	}
	return k.next, nil
}

func (k *Keeper) run() {
	for r := k.take(); r != nil; r = k.take() {
		began := time.Now()
		r.err = k.write(r.messages)
		close(r.done)
		time.Sleep(min(restFactor*time.Since(began), maxRest))
	}
}

func (k *Keeper) take() (r *round) {
	k.mu.Lock()
	defer k.mu.Unlock()
	r, k.next = k.next, nil
	k.running = r != nil
	return r
}

func (k *Keeper) write(messages []message) error {
	ctx, cancel := context.WithTimeout(context.Background(), roundTimeout)
	defer cancel()
	lanes, err := k.store.usage(ctx)
	if err != nil {
		return err
	}
	r := &room{store: k.store, cfg: k.config(), lanes: lanes, evicted: k.evicted}
	msgs, incoming := r.place(messages)
	err = r.clear(ctx, incoming)
	if err := errors.Join(err, k.recordEvictions(ctx)); err != nil {
		return err
	}
	_, err = eventlog.PublishBatch(ctx, k.store.conn.JS, msgs, nil)
	return err
}

// place gives each delivery its lane, and returns the weight for each share.
func (r *room) place(messages []message) (msgs []*nats.Msg, incoming map[lane]int64) {
	sources, incoming := newJudge(r.cfg), map[lane]int64{}
	for _, m := range messages {
		l := lane{name: laneName(m.Source)}
		if signers := sources.examine(m.Delivery).signers; len(signers) > 0 {
			l = lane{name: signers[0], signed: true}
		}
		share := shareOf(r.cfg, l)
		if m.weight > roundLimit(r.cfg) || incoming[share]+m.weight > shareSize(r.cfg) {
			r.evicted[share.name]++
			continue
		}
		incoming[share] += m.weight
		msgs = append(msgs, m.in(r.admit(l)))
	}
	return msgs, incoming
}

func (k *Keeper) recordEvictions(ctx context.Context) error {
	maps.DeleteFunc(k.evicted, func(_ string, n uint64) bool { return n == 0 })
	if len(k.evicted) == 0 {
		return nil
	}
	if err := k.store.addEvictions(ctx, k.evicted); err != nil {
		return err
	}
	clear(k.evicted)
	return nil
}

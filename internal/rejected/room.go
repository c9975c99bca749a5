package rejected

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/paystate/paystate/eventlog"
	"github.com/paystate/paystate/internal/broker"
	"github.com/paystate/paystate/internal/config"
)

const (
	// maxUnknownNames bounds the names that are no source and have their own lane.
	maxUnknownNames = 32
	// spare is the part of a full share that is cleared beyond the need, so that
	// not every delivery pays for an eviction. The same part of the stream is in
	// no share, for when several processes fill the same room at once.
	spare = 8

	evictionsKey = "rejected.evictions"
)

// use is what a lane holds.
type use struct {
	count  uint64
	weight int64
}

func (s *Store) usage(ctx context.Context) (map[lane]use, error) {
	state, err := s.state(ctx, jetstream.WithSubjectFilter(allSubjects))
	if err != nil {
		return nil, fmt.Errorf("count the rejected deliveries: %w", err)
	}
	lanes := map[lane]use{}
	for subject, count := range state.Subjects {
		l, weight := parseSubject(subject)
		lanes[l] = use{count: lanes[l].count + count, weight: lanes[l].weight + weight*int64(count)}
	}
	return lanes, nil
}

// room is the stream's use, divided by one configuration.
type room struct {
	store *Store
	cfg   *config.Config
	lanes map[lane]use
	// evicted is added to by name, for the caller to record.
	evicted map[string]uint64
}

// shareOf names a lane's share by its first lane.
func shareOf(cfg *config.Config, l lane) lane {
	if _, ok := cfg.Sources[l.name]; ok {
		return l
	}
	return lane{name: Unknown}
}

func capacity(cfg *config.Config) int64 {
	size := cfg.Rejected.MaxSize.Bytes
	return size - size/spare
}

func shareSize(cfg *config.Config) int64 { return capacity(cfg) / int64(2*len(cfg.Sources)+1) }

// roundLimit is what one round may bring to a share. Making room for more would
// empty its small lanes along with the large.
func roundLimit(cfg *config.Config) int64 { return shareSize(cfg) / 2 }

// admit returns the lane to use in place of l, which the sender may have made up.
func (r *room) admit(l lane) lane {
	if _, open := r.lanes[l]; !open && shareOf(r.cfg, l) != l && len(r.members(lane{name: Unknown})) >= maxUnknownNames {
		l = lane{name: Unknown}
	}
	if _, open := r.lanes[l]; !open {
		r.lanes[l] = use{}
	}
	return l
}

func (r *room) members(share lane) []lane {
	return slices.DeleteFunc(slices.Collect(maps.Keys(r.lanes)), func(l lane) bool { return shareOf(r.cfg, l) != share })
}

func (r *room) weight(lanes []lane) (sum int64) {
	for _, l := range lanes {
		sum += r.lanes[l].weight
	}
	return sum
}

// clear makes room for the weights that are about to be added to some shares.
func (r *room) clear(ctx context.Context, incoming map[lane]int64) error {
	var total int64
	for share, weight := range incoming {
		if err := r.trim(ctx, share, shareSize(r.cfg)-weight); err != nil {
			return err
		}
		total += weight
	}
	// A share outgrows its size when sources are added, or the stream is made
	// smaller. It keeps what it has until the stream is short of room.
	for _, l := range slices.Collect(maps.Keys(r.lanes)) {
		if total+r.weight(slices.Collect(maps.Keys(r.lanes))) <= capacity(r.cfg) {
			break
		}
		share := shareOf(r.cfg, l)
		if err := r.trim(ctx, share, shareSize(r.cfg)-incoming[share]); err != nil {
			return err
		}
	}
	return nil
}

// trim drops the oldest deliveries of a share's largest lanes, if the share
// weighs more than limit.
func (r *room) trim(ctx context.Context, share lane, limit int64) error {
	target := max(0, limit-shareSize(r.cfg)/spare)
	for {
		lanes := r.members(share)
		weight := r.weight(lanes)
		if weight <= limit {
			return nil
		}
		largest := slices.MaxFunc(lanes, func(a, b lane) int { return cmp.Compare(r.lanes[a].weight, r.lanes[b].weight) })
		used := r.lanes[largest]
		// At most half goes at once, since another lane may then be the largest.
		keep := float64(used.count) * max(0.5, 1-float64(weight-target)/float64(used.weight))
		purged, err := r.store.purge(ctx, largest, uint64(keep))
		if err != nil {
			return fmt.Errorf("evict rejected deliveries: %w", err)
		}
		r.evicted[share.name] += purged
		if r.lanes, err = r.store.usage(ctx); err != nil {
			return err
		}
	}
}

// purge calls the server's API itself, because the client's Purge drops the
// count, and only the server knows it when two processes purge at once.
func (s *Store) purge(ctx context.Context, l lane, keep uint64) (uint64, error) {
	request, err := json.Marshal(jetstream.StreamPurgeRequest{Subject: l.prefix() + "*", Keep: keep})
	if err != nil {
		return 0, err
	}
	msg, err := s.conn.NC.RequestWithContext(ctx, jetstream.DefaultAPIPrefix+"STREAM.PURGE."+broker.RejectedStream, request)
	if err != nil {
		return 0, err
	}
	var reply struct {
		Error  *jetstream.APIError `json:"error"`
		Purged uint64              `json:"purged"`
	}
	if err := json.Unmarshal(msg.Data, &reply); err != nil {
		return 0, err
	}
	if reply.Error != nil {
		return 0, reply.Error
	}
	return reply.Purged, nil
}

func (s *Store) evictions(ctx context.Context) (counts map[string]uint64, revision uint64, err error) {
	counts = map[string]uint64{}
	entry, err := s.conn.KV.Get(ctx, evictionsKey)
	if errors.Is(err, jetstream.ErrKeyNotFound) {
		return counts, 0, nil
	}
	if err == nil {
		revision, err = entry.Revision(), json.Unmarshal(entry.Value(), &counts)
	}
	if err != nil {
		return nil, 0, fmt.Errorf("read the count of evictions: %w", err)
	}
	return counts, revision, nil
}

func (s *Store) addEvictions(ctx context.Context, more map[string]uint64) error {
	for {
		counts, revision, err := s.evictions(ctx)
		if err != nil {
			return err
		}
		for name, n := range more {
			counts[name] += n
		}
		value, err := json.Marshal(counts)
		if err != nil {
			return err
		}
		if _, err = s.conn.KV.Update(ctx, evictionsKey, value, revision); !eventlog.IsConflict(err) {
			return err
		}
	}
}

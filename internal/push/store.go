package push

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/nats-io/nats.go/jetstream"
)

const storeTimeout = 10 * time.Second

var errWatchEnded = errors.New("NATS ended the watch")

// store keeps failures and requests to resend them. Only an endpoint's worker
// writes its failures, so a resend is a request that the worker carries out.
type store struct {
	js jetstream.JetStream
	kv jetstream.KeyValue
}

func failurePrefix(endpoint string) string { return "push." + endpoint + ".failure." }
func resendPrefix(endpoint string) string  { return "push." + endpoint + ".resend." }

func (f Failure) key() string { return failurePrefix(f.Endpoint) + f.ChangeID }

func (s store) save(ctx context.Context, f Failure) error {
	value, err := json.Marshal(f)
	if err == nil {
		_, err = s.kv.Put(ctx, f.key(), value)
	}
	if err != nil {
		return fmt.Errorf("record the failure of change %s: %w", f.ChangeID, err)
	}
	return nil
}

// remove leaves no marker behind, as the bucket's own Delete would for ever.
func (s store) remove(ctx context.Context, key string) error {
	stream, err := s.js.Stream(ctx, "KV_"+s.kv.Bucket())
	if err == nil {
		err = stream.Purge(ctx, jetstream.WithPurgeSubject("$KV."+s.kv.Bucket()+"."+key))
	}
	if err != nil {
		return fmt.Errorf("remove %s: %w", key, err)
	}
	return nil
}

// failures returns an endpoint's failures in the feed's order.
func (s store) failures(ctx context.Context, endpoint string) ([]Failure, error) {
	ctx, cancel := context.WithTimeout(ctx, storeTimeout)
	defer cancel()
	watcher, err := s.kv.Watch(ctx, failurePrefix(endpoint)+"*", jetstream.IgnoreDeletes())
	if err != nil {
		return nil, fmt.Errorf("list the failures of push.%s: %w", endpoint, err)
	}
	latest := map[string]Failure{}
	for entry := range watcher.Updates() {
		if entry == nil { // marks the end of what is stored
			return slices.SortedFunc(maps.Values(latest), byFeedOrder), nil
		}
		var f Failure
		if err := json.Unmarshal(entry.Value(), &f); err != nil {
			return nil, fmt.Errorf("read %s: %w; delete that key from the bucket %s", entry.Key(), err, s.kv.Bucket())
		}
		latest[f.ChangeID] = f
	}
	return nil, fmt.Errorf("list the failures of push.%s: %w", endpoint, cmp.Or(ctx.Err(), errWatchEnded))
}

func byFeedOrder(a, b Failure) int { return cmp.Compare(a.FeedSeq, b.FeedSeq) }

// requestResend stores the id of the change to resend, or nothing for all.
func (s store) requestResend(ctx context.Context, endpoint, changeID string) error {
	if _, err := s.kv.PutString(ctx, resendPrefix(endpoint)+rand.Text(), changeID); err != nil {
		return fmt.Errorf("ask push.%s to resend: %w", endpoint, err)
	}
	return nil
}

func (s store) watchResends(ctx context.Context, endpoint string) (<-chan jetstream.KeyValueEntry, error) {
	watcher, err := s.kv.Watch(ctx, resendPrefix(endpoint)+"*", jetstream.IgnoreDeletes())
	if err != nil {
		return nil, fmt.Errorf("watch for resends: %w", err)
	}
	return watcher.Updates(), nil
}

package ingest

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/paystate/paystate/internal/config"
)

// saveEvery bounds how often one secret's use is written.
const saveEvery = 10 * time.Second

// SecretUse says when one of a source's secrets last verified a webhook.
type SecretUse struct {
	Source string `json:"source"`
	// Index is the secret's place in the source's list, from 0.
	Index int `json:"index"`
	// LastVerified is nil if it never has. It may be ten seconds behind.
	LastVerified *time.Time `json:"last_verified"`
}

// Activity returns the use of each secret in cfg, by any ingest of this log.
func Activity(ctx context.Context, kv jetstream.KeyValue, cfg *config.Config) ([]SecretUse, error) {
	uses := []SecretUse{}
	for _, name := range slices.Sorted(maps.Keys(cfg.Sources)) {
		for i, secret := range cfg.Sources[name].RevealSecrets() {
			at, err := lastVerified(ctx, kv, activityKey(name, secret))
			if err != nil {
				return nil, err
			}
			uses = append(uses, SecretUse{Source: name, Index: i, LastVerified: at})
		}
	}
	return uses, nil
}

// activityKey follows a secret wherever it moves in the list. Its 32 bits tell a
// source's few secrets apart, and are too few to give one away.
func activityKey(source, secret string) string {
	sum := sha256.Sum256([]byte("paystate secret of " + source + "\n" + secret))
	return fmt.Sprintf("ingest.verified.%s.%x", source, sum[:4])
}

func lastVerified(ctx context.Context, kv jetstream.KeyValue, key string) (*time.Time, error) {
	entry, err := kv.Get(ctx, key)
	if errors.Is(err, jetstream.ErrKeyNotFound) {
		return nil, nil
	}
	var at time.Time
	if err == nil {
		err = at.UnmarshalText(entry.Value())
	}
	if err != nil {
		return nil, fmt.Errorf("read when a secret last verified: %w", err)
	}
	return &at, nil
}

// use is one secret's activity in this process.
type use struct {
	key      string
	verified atomic.Int64 // in Unix milliseconds

	// Only saveActivity touches these.
	saved   int64
	savedAt time.Time
}

// loadActivity keeps a restart from making every source look silent.
func (h *handler) loadActivity(ctx context.Context) error {
	for _, source := range h.sources.Load().byName {
		for _, u := range source.uses {
			at, err := lastVerified(ctx, h.conn.KV, u.key)
			if err != nil {
				return err
			}
			if at != nil && at.UnixMilli() > source.last.Load() {
				source.last.Store(at.UnixMilli())
			}
		}
	}
	return nil
}

// saveActivity writes the uses that are new, and were last written at least gap
// ago. What fails is left for the next call, and the probe reports why.
func (h *handler) saveActivity(ctx context.Context, gap time.Duration) {
	if !h.isOpen() {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	h.saveRepeats(ctx)
	for _, source := range h.sources.Load().byName {
		for _, u := range source.uses {
			verified := u.verified.Load()
			if verified == u.saved || time.Since(u.savedAt) < gap {
				continue
			}
			if saveUse(ctx, h.conn.KV, u.key, time.UnixMilli(verified)) != nil {
				return
			}
			u.saved, u.savedAt = verified, time.Now()
		}
	}
}

func saveUse(ctx context.Context, kv jetstream.KeyValue, key string, at time.Time) error {
	// Another ingest may have seen a later delivery.
	stored, err := lastVerified(ctx, kv, key)
	if err != nil || stored != nil && stored.After(at) {
		return err
	}
	_, err = kv.PutString(ctx, key, at.UTC().Format(time.RFC3339Nano))
	return err
}

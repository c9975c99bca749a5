package ingest

import (
	"context"
	"errors"
	"fmt"
	"strconv"

	"github.com/nats-io/nats.go/jetstream"
)

const repeatsPrefix = "ingest.repeats."

// Repeats returns how many of a source's deliveries any ingest has answered from
// memory, which the log never sees. It may be a second behind, and a crash loses
// that second.
func Repeats(ctx context.Context, kv jetstream.KeyValue, source string) (int64, error) {
	n, _, err := repeats(ctx, kv, source)
	return n, err
}

func repeats(ctx context.Context, kv jetstream.KeyValue, source string) (n int64, revision uint64, err error) {
	entry, err := kv.Get(ctx, repeatsPrefix+source)
	if errors.Is(err, jetstream.ErrKeyNotFound) {
		return 0, 0, nil
	}
	if err == nil {
		n, err = strconv.ParseInt(string(entry.Value()), 10, 64)
	}
	if err != nil {
		return 0, 0, fmt.Errorf("read the count of repeats: %w", err)
	}
	return n, entry.Revision(), nil
}

// saveRepeats leaves for the next call what it cannot add, as when another
// ingest has written meanwhile.
func (h *handler) saveRepeats(ctx context.Context) {
	for name, source := range h.sources.Load().byName {
		unsaved := source.repeats.Load()
		if unsaved == 0 {
			continue
		}
		n, revision, err := repeats(ctx, h.conn.KV, name)
		if err == nil {
			_, err = h.conn.KV.Update(ctx, repeatsPrefix+name, strconv.AppendInt(nil, n+unsaved, 10), revision)
		}
		if err == nil {
			source.repeats.Add(-unsaved)
		}
	}
}

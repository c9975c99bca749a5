package feed

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/paystate/paystate/changes"
	"github.com/paystate/paystate/internal/broker"
)

// erasedKey holds an [erasedStart] in the stream's metadata, which travels with
// it in a backup.
const erasedKey = "paystate.erased"

// epoch is the run of sequences from the stream's creation, or from a restore,
// to the next restore. A restored stream reuses sequences, but not epochs.
type epoch struct {
	ID   string `json:"id"`
	From uint64 `json:"from"`
}

// erasedStart says that erasure, not the size limit, moved the stream's first
// sequence from From to To.
type erasedStart struct {
	From uint64 `json:"from"`
	To   uint64 `json:"to"`
}

// extent is what the stream holds at one moment.
type extent struct {
	stream jetstream.Stream
	log    uint32
	epochs []epoch
	// dropped is the last sequence lost to the size limit, or 0.
	dropped uint64
	last    uint64
}

func (f *Feed) extent(ctx context.Context) (extent, error) {
	stream, err := f.stream(ctx)
	if err != nil {
		return extent{}, err
	}
	info := stream.CachedInfo()
	e := extent{stream: stream, log: digest(f.logID), last: info.State.LastSeq}
	if err := json.Unmarshal([]byte(info.Config.Metadata[broker.EpochsKey]), &e.epochs); err != nil || len(e.epochs) == 0 {
		return extent{}, damagedMetadata(broker.EpochsKey)
	}

	first := max(info.State.FirstSeq, 1)
	if text, ok := info.Config.Metadata[erasedKey]; ok {
		var erased erasedStart
		if err := json.Unmarshal([]byte(text), &erased); err != nil {
			return extent{}, damagedMetadata(erasedKey)
		}
		if erased.From <= first && first <= erased.To {
			first = erased.From
		}
	}
	e.dropped = first - 1
	return e, nil
}

func damagedMetadata(key string) error {
	return fmt.Errorf("the metadata key %s of %s is missing or unreadable; put it back, or restore a backup", key, changes.Stream)
}

// cursorAt returns the cursor that follows a sequence.
func (e extent) cursorAt(seq uint64) cursor {
	owner := e.epochs[0]
	for _, next := range e.epochs[1:] {
		if next.From <= seq {
			owner = next
		}
	}
	return cursor{log: e.log, epoch: digest(owner.ID), seq: seq}
}

// check returns why the stream cannot be followed from c, if it cannot.
func (e extent) check(c cursor) error {
	switch {
	case c.log != e.log:
		return ErrOtherLog
	case c.seq > e.last || c != e.cursorAt(c.seq):
		return ErrBeyondRestore
	case c.seq < e.dropped:
		return ErrCursorTooOld
	}
	return nil
}

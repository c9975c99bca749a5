package feed

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"strings"

	"github.com/paystate/paystate/changes"
)

// Erase overwrites and deletes a source's changes that match and were made by
// log records before beforeLogSeq. It is safe to repeat after a failure, but
// not to run twice at once.
//
// It spares the stream's last change, which says what has been announced, so
// publish the erasure's own changes first.
func (f *Feed) Erase(ctx context.Context, source string, beforeLogSeq uint64, match func(changes.Change) bool) error {
	e, err := f.extent(ctx)
	if err != nil {
		return err
	}
	doomed, firstKept, err := f.findErasable(ctx, e, source, beforeLogSeq, match)
	if err != nil {
		return err
	}
	if len(doomed) > 0 && doomed[0] < firstKept {
		if err := f.noteErasedStart(ctx, doomed[0], firstKept); err != nil {
			return err
		}
	}
	for _, seq := range doomed {
		if err := e.stream.SecureDeleteMsg(ctx, seq); err != nil {
			return fmt.Errorf("erase message %d of %s: %w", seq, changes.Stream, err)
		}
	}
	return nil
}

// findErasable returns the sequences to delete, and the first that will remain.
func (f *Feed) findErasable(ctx context.Context, e extent, source string, beforeLogSeq uint64, match func(changes.Change) bool) (doomed []uint64, firstKept uint64, err error) {
	firstKept = e.last
	for after := e.dropped; after+1 < e.last; {
		msgs, err := f.fetch(ctx, after, fetchMessages)
		if err != nil {
			return nil, 0, err
		}
		if len(msgs) == 0 {
			return nil, 0, fmt.Errorf("%s gave nothing after message %d of %d; try again", changes.Stream, after, e.last)
		}
		for _, msg := range msgs {
			after = msg.Sequence
			if after < e.last && strings.HasSuffix(msg.Subject, "."+source) {
				c, err := Decode(msg.Sequence, msg.Data)
				if err != nil {
					return nil, 0, err
				}
				if c.Position.Seq >= beforeLogSeq {
					return doomed, min(firstKept, after), nil
				}
				if match(c) {
					doomed = append(doomed, after)
					continue
				}
			}
			firstKept = min(firstKept, after)
		}
	}
	return doomed, firstKept, nil
}

// noteErasedStart records that the stream is about to start at to rather than
// from, so that cursors in between are not taken for too old.
func (f *Feed) noteErasedStart(ctx context.Context, from, to uint64) error {
	e, err := f.extent(ctx)
	if err != nil {
		return err
	}
	info := e.stream.CachedInfo()
	if info.State.FirstSeq == from {
		from = e.dropped + 1 // takes in earlier erasures at the start
	}
	text, _ := json.Marshal(erasedStart{From: from, To: to}) // holds only numbers
	config := info.Config
	config.Metadata = maps.Clone(config.Metadata)
	config.Metadata[erasedKey] = string(text)
	if _, err := f.js.UpdateStream(ctx, config); err != nil {
		return fmt.Errorf("note the erased start of %s: %w", changes.Stream, err)
	}
	return nil
}

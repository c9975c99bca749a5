// Package rejected keeps the deliveries that looked signed and did not verify,
// so that a wrong secret or a mistyped URL can be mended afterwards. Nothing
// here touches state until it verifies.
//
// Anyone can send such a delivery, so the stream's room is divided into fixed
// shares. Each source has one for what was sent to it, and one for what its
// secret really signed, which a stranger cannot fill. All unknown names
// together have one. A full share drops its own oldest deliveries, and counts
// them. The stream itself holds all the bookkeeping, so several processes can
// share it.
package rejected

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"maps"
	"net/http"
	"slices"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/paystate/paystate/eventlog"
	"github.com/paystate/paystate/internal/broker"
	"github.com/paystate/paystate/internal/config"
)

// Unknown stands for the names that are not sources, where they cannot be
// told apart. It is upper case, so no source has it.
const Unknown = "UNKNOWN"

// The bounds of a [Page].
const (
	DefaultLimit = 100
	MaxLimit     = 1000
)

// Delivery is a request as it arrived.
type Delivery struct {
	// Source is the name in the URL, which may be any text.
	Source     string
	ReceivedAt time.Time
	// Header is stored only as far as it holds a signature.
	Header http.Header
	Body   []byte
}

// Store is the stream of rejected deliveries. It is safe for concurrent use.
type Store struct {
	conn    *broker.Conn
	leaving leaving
}

// New returns the store that conn reaches.
func New(conn *broker.Conn) *Store {
	return &Store{conn: conn, leaving: leaving{lanes: map[uint64]lane{}}}
}

// Query selects a page of deliveries.
type Query struct {
	// Source, if set, is a name that [Store.Summary] shows.
	Source string
	// After is the NextCursor of the page before.
	After uint64
	Limit int
}

// Page is some deliveries, oldest first.
type Page struct {
	Items []Item `json:"items"`
	// NextCursor is absent from the last page.
	NextCursor uint64 `json:"next_cursor,omitempty,string"`
}

// Item describes a delivery. Its source, event id and type are the sender's
// unverified text.
type Item struct {
	Seq        uint64    `json:"seq"`
	Source     string    `json:"source"`
	ReceivedAt time.Time `json:"received_at"`
	EventID    string    `json:"event_id"`
	Type       string    `json:"type"`
	Bytes      int       `json:"bytes"`
	Cause      Cause     `json:"cause"`
	Remedy     string    `json:"remedy"`
	// Recoverable says that a plain retry would recover it now.
	Recoverable bool `json:"recoverable"`
}

// List returns deliveries with their likely causes, as cfg explains them.
func (s *Store) List(ctx context.Context, cfg *config.Config, q Query) (Page, error) {
	page := Page{Items: []Item{}}
	if q.Source != "" && laneName(q.Source) != q.Source {
		return page, nil
	}
	limit, sources := min(cmp.Or(max(q.Limit, 0), DefaultLimit), MaxLimit), newJudge(cfg)
	leaving := s.leaving.snapshot()
	for d, err := range s.scan(ctx, broker.RejectedPrefix+cmp.Or(q.Source, "*")+".>", q.After) {
		if err != nil {
			return Page{}, err
		}
		if _, gone := leaving[d.seq]; gone {
			continue
		}
		if len(page.Items) == limit {
			page.NextCursor = page.Items[limit-1].Seq
			break
		}
		v := sources.examine(d.Delivery)
		item := Item{
			Seq: d.seq, Source: d.Source, ReceivedAt: d.ReceivedAt, Bytes: len(d.Body),
			Cause: v.cause, Remedy: sources.remedy(d.Delivery, v), Recoverable: v.recoverable(),
		}
		if v.looksLike != nil {
			id, eventType := v.looksLike.Envelope(d.Body)
			item.EventID, item.Type = clip(id, maxNameBytes), clip(eventType, maxNameBytes)
		}
		page.Items = append(page.Items, item)
	}
	return page, nil
}

// Count is how many deliveries are filed under one name: that of the source
// whose secret signed them, or else the one they were sent to.
type Count struct {
	Source string `json:"source"`
	Kept   uint64 `json:"kept"`
	// Evicted is how many were ever dropped for lack of room.
	Evicted uint64 `json:"evicted"`
}

// Summary counts the deliveries by name, in order, and reads none of them.
func (s *Store) Summary(ctx context.Context) ([]Count, error) {
	lanes, err := s.waiting(ctx)
	if err != nil {
		return nil, err
	}
	evicted, _, err := s.evictions(ctx)
	if err != nil {
		return nil, err
	}
	byName := map[string]Count{}
	for name, n := range evicted {
		byName[name] = Count{Source: name, Evicted: n}
	}
	for l, n := range lanes {
		byName[l.name] = Count{Source: l.name, Kept: byName[l.name].Kept + n, Evicted: evicted[l.name]}
	}
	counts := slices.AppendSeq([]Count{}, maps.Values(byName))
	slices.SortFunc(counts, func(a, b Count) int { return cmp.Compare(a.Source, b.Source) })
	return counts, nil
}

// Redact deletes the deliveries after a sequence of the stream that match,
// overwrites them on disk, and returns how many. They go whole, because a
// changed body could never verify.
// match is asked with the name a delivery was sent to, which may be no source,
// and also with the source that signed it, if that is another.
func (s *Store) Redact(ctx context.Context, after uint64, match func(source string, body []byte) bool) (deleted int, err error) {
	for d, err := range s.scan(ctx, allSubjects, after) {
		if err != nil {
			return deleted, err
		}
		if match(d.Source, d.Body) || d.lane.signed && d.lane.name != d.Source && match(d.lane.name, d.Body) {
			if err := eventlog.SecureDelete(ctx, s.conn.Rejected, d.seq); err != nil {
				return deleted, fmt.Errorf("erase a rejected delivery: %w", err)
			}
			deleted++
		}
	}
	return deleted, nil
}

// scan yields, in order, the deliveries that were there when it began.
func (s *Store) scan(ctx context.Context, subjects string, after uint64) iter.Seq2[stored, error] {
	return func(yield func(stored, error) bool) {
		state, err := s.state(ctx)
		for err == nil && after < state.LastSeq {
			var msg *jetstream.RawStreamMsg
			msg, err = s.conn.Rejected.GetMsg(ctx, after+1, jetstream.WithGetMsgSubject(subjects))
			if errors.Is(err, jetstream.ErrMsgNotFound) || err == nil && !yield(decode(msg), nil) {
				return
			}
			if err == nil {
				after = msg.Sequence
			}
		}
		if err != nil {
			yield(stored{}, fmt.Errorf("read the rejected deliveries: %w", err))
		}
	}
}

// state takes a handle of its own, because Info writes to the one it is called on.
func (s *Store) state(ctx context.Context, opts ...jetstream.StreamInfoOpt) (jetstream.StreamState, error) {
	stream, err := s.conn.JS.Stream(ctx, broker.RejectedStream)
	if err != nil {
		return jetstream.StreamState{}, err
	}
	info := stream.CachedInfo()
	if len(opts) > 0 {
		if info, err = stream.Info(ctx, opts...); err != nil {
			return jetstream.StreamState{}, err
		}
	}
	return info.State, nil
}

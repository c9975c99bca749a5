package feed

import (
	"cmp"
	"context"
	"time"

	"github.com/paystate/paystate/changes"
)

// The bounds of a [Query].
const (
	DefaultLimit = 100
	MaxLimit     = 1000
	MaxWait      = time.Minute

	// maxScan bounds the changes that one call looks through for its filter.
	maxScan = 100_000
	// maxPageBytes ends a page of unusually large changes early.
	maxPageBytes = 16 << 20
)

// Query asks for a page of the feed.
type Query struct {
	// After is a page's Next or the cursor from [Feed.Head]. Empty means the
	// oldest change that is kept.
	After  string
	Filter Filter
	// Limit is [DefaultLimit] when zero, and at most [MaxLimit].
	Limit int
	// Wait is how long to wait for a first match, and at most [MaxWait].
	Wait time.Duration
}

// Page is a run of changes in the feed's order.
type Page struct {
	Items []changes.Change // never nil
	// Next follows all that was looked at, whether it matched or not.
	Next string
	// More says that the feed goes on beyond Next. A filtered page can be
	// empty and still have more.
	More bool
}

// Read returns the changes that match q. A refused cursor is a [CursorError].
func (f *Feed) Read(ctx context.Context, q Query) (Page, error) {
	deadline := time.Now().Add(min(q.Wait, MaxWait))
	s := scan{filter: q.Filter, limit: min(cmp.Or(max(q.Limit, 0), DefaultLimit), MaxLimit), items: []changes.Change{}}
	if q.After != "" {
		at, err := parseCursor(q.After)
		if err != nil {
			return Page{}, err
		}
		s.at, s.placed = at, true
	}
	for {
		grown := f.growth()
		more, err := f.advance(ctx, &s)
		if err != nil {
			return Page{}, err
		}
		if more && !s.full() {
			continue
		}
		left := time.Until(deadline)
		if len(s.items) > 0 || s.full() || left <= 0 {
			return Page{Items: s.items, Next: s.at.String(), More: more}, nil
		}
		if err := pause(ctx, min(left, recheck), grown); err != nil {
			return Page{}, err
		}
	}
}

// scan is a page in the making.
type scan struct {
	filter Filter
	limit  int

	at      cursor
	placed  bool // false while at stands for the start, wherever that is
	items   []changes.Change
	bytes   int
	scanned int
}

func (s *scan) full() bool {
	return len(s.items) >= s.limit || s.bytes >= maxPageBytes || s.scanned >= maxScan
}

// advance reads once from the stream, and reports whether to read on at once.
func (f *Feed) advance(ctx context.Context, s *scan) (bool, error) {
	// Reads grow with what has been scanned, so that a small page reads little
	// and a selective filter takes few round trips.
	msgs, err := f.fetch(ctx, s.at.seq, min(max(s.limit, s.scanned), fetchMessages))
	if err != nil {
		return false, err
	}
	// The cursor is judged after the read, so that changes dropped during it
	// are not taken for an erasure's hole.
	e, err := f.extent(ctx)
	if err != nil {
		return false, err
	}
	if !s.placed {
		s.at, s.placed = e.cursorAt(e.dropped), true
	} else if err := e.check(s.at); err != nil {
		return false, err
	}

	for _, msg := range msgs {
		if s.full() {
			break
		}
		c, err := Decode(msg.Sequence, msg.Data)
		if err != nil {
			return false, err
		}
		s.at = e.cursorAt(msg.Sequence)
		s.scanned++
		if s.filter.Match(c) {
			s.items = append(s.items, c)
			s.bytes += len(msg.Data)
		}
	}
	return len(msgs) > 0 && s.at.seq < e.last, nil
}

// Head returns the cursor at the feed's end, and the log sequence of the last
// change before it. An export that starts once that sequence is projected
// leaves no gap before the cursor.
func (f *Feed) Head(ctx context.Context) (next string, logSeq uint64, err error) {
	e, err := f.extent(ctx)
	if err != nil {
		return "", 0, err
	}
	at, err := lastPosition(ctx, e.stream)
	return e.cursorAt(e.last).String(), at.Seq, err
}

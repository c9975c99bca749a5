package projections

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/paystate/paystate/domain/access"
	"github.com/paystate/paystate/domain/fact"
)

// unfetched is the trouble of a payment whose amount was untold and whose fetch failed.
const unfetched fact.Trouble = "unfetched"

// Events is the kind of an attention item that is an event, not a resource.
const Events fact.Kind = "events"

// Item is something that needs attention.
type Item struct {
	Reason string `json:"reason"`
	fact.Key
	At     *fact.Time `json:"at" doc:"The deadline, or since when it has been so."`
	Detail string     `json:"detail"`
	Action string     `json:"action" doc:"What to do."`
	// Evidence is how much was known of it. A dismissal holds until this grows.
	Evidence uint64 `json:"evidence"`
	Seq      uint64 `json:"seq,omitempty" doc:"The record of the log, for an event."`
	Note     string `json:"note,omitempty" doc:"Why it was dismissed."`
}

// window says when a concern's time puts it on the list.
type window int

const (
	always window = iota
	ahead
	passed
	passedGrace
	passedRetries
)

// queue is one part of the list. In an action, KIND SOURCE ID stands for the item.
type queue struct {
	trouble        fact.Trouble
	reason         string
	window         window
	detail, action string
}

const fetchIt = "Ask the provider: paystate reconcile SOURCE KIND ID"

func flagged(f fact.Flag, detail, action string) queue {
	return queue{fact.Trouble(f), string(f), always, detail, action}
}

func unapplied(v fact.Verdict, action string) queue {
	return queue{trouble: fact.Trouble(v), reason: string(v), action: action}
}

// queues is the list's order, most urgent first. Within one, the earliest is first.
var queues = []queue{
	{fact.OverduePayout, "overdue", passed, "The payout is unfinished past its deadline.", "Check it in the provider's portal, then: paystate reconcile SOURCE KIND ID"},
	{fact.AwaitingMerchant, "awaiting_merchant", ahead, "The trader says the money was sent.", "Check that it arrived, then release or dispute the payout in the provider's portal before the deadline."},
	{fact.OpenDispute, "open_dispute", always, "A dispute is open.", "Answer it in the provider's portal."},
	flagged(fact.Reversal, "It failed after it had succeeded.", "Check whether the money came back, and whether goods went out: paystate history KIND SOURCE ID"),
	flagged(fact.Contradiction, "An event disagrees with a final status, which was kept.", fetchIt),
	unapplied(fact.Unreadable, "Read it: paystate event SOURCE ID. It is kept, and applied once a release can read it."),
	unapplied(fact.WrongMode, "Point the provider's test and live endpoints at separate sources, or correct this source's mode."),
	unapplied(fact.FutureTime, "Check this machine's clock, then fetch what the event speaks of: paystate event SOURCE ID"),
	{fact.OverdueRenewal, "overdue", passedGrace, "No renewal came, and access has lapsed.", fetchIt},
	{fact.OverdueRecovery, "overdue", passedRetries, "It is still past due after the retries, and access has lapsed.", fetchIt},
	{fact.OverdueAuthorization, "overdue", passed, "The hold is over 7 days old.", "Capture or cancel it in the provider's portal, or: paystate reconcile SOURCE KIND ID"},
	flagged(fact.UncertainOrder, "Events of one instant disagree, and nothing proves their order.", fetchIt),
	flagged(fact.ConflictingDuplicate, "One event id came with two contents.", fetchIt),
	flagged(fact.UnknownStatus, "The provider sent a status that paystate does not know.", "See what it was: paystate history KIND SOURCE ID"),
	flagged(fact.Incomplete, "No event has told its amount, or its period's end.", fetchIt),
	{unfetched, string(fact.Incomplete), always, "Its amount could not be fetched:", fetchIt},
}

// AttentionQuery picks a page of the attention list.
type AttentionQuery struct {
	Source, Reason string
	// Only narrows the list to one resource or event, if its ID is set.
	Only fact.Key
	// Dismissed lists the dismissed items instead of the others.
	Dismissed bool
	Limit     int
	Cursor    string

	Now    fact.Time
	Policy access.Policy
}

// AttentionReasons lists the reasons that the store's items can have.
func AttentionReasons() []string {
	var reasons []string
	for _, q := range queues {
		if !slices.Contains(reasons, q.reason) {
			reasons = append(reasons, q.reason)
		}
	}
	return reasons
}

// Attention returns a page of what needs attention, most urgent first, and the
// next page's cursor if there is one.
func (s *Store) Attention(ctx context.Context, q AttentionQuery) (items []Item, next string, err error) {
	limit, err := limitOf(q.Limit)
	if err != nil {
		return nil, "", err
	}
	if _, err := s.sources(q.Source, true); err != nil {
		return nil, "", err
	}
	if reasons := AttentionReasons(); q.Reason != "" && !slices.Contains(reasons, q.Reason) {
		return nil, "", &InvalidError{"reason", fmt.Sprintf("unknown reason %q; use one of %s", q.Reason, strings.Join(reasons, ", "))}
	}
	first, from := 0, cursor{At: -1}
	if q.Cursor != "" {
		if from, err = parseCursor(q.Cursor, func(of string) bool {
			first = slices.IndexFunc(queues, func(q queue) bool { return string(q.trouble) == of })
			return first >= 0
		}); err != nil {
			return nil, "", err
		}
	}
	items = []Item{}
	var last cursor
	for _, queue := range queues[first:] {
		if next != "" || q.Reason != "" && q.Reason != queue.reason {
			continue
		}
		err := s.readQueue(ctx, queue, q, from, limit+1-len(items), func(item Item, at cursor) {
			if len(items) == limit {
				next = last.String()
			} else {
				items, last = append(items, item), at
			}
		})
		if err != nil {
			return nil, "", err
		}
		from = cursor{At: -1}
	}
	return items, next, nil
}

func (s *Store) readQueue(ctx context.Context, queue queue, q AttentionQuery, from cursor, limit int, fn func(Item, cursor)) error {
	after, before, wait := queue.bounds(q)
	at := cursor{Of: string(queue.trouble)}
	var item Item
	return s.each(ctx, `SELECT i.at, i.source, i.kind, i.id, i.detail, i.seq, i.evidence, coalesce(d.note, '') FROM `+queue.tables()+`
		WHERE i.trouble = ?2 AND (i.at, i.source, i.id, i.kind) > (?3, ?4, ?5, ?6) AND +i.at > ?7 AND i.at <= ?8
			AND ?9 IN ('', i.source) AND ?10 IN ('', i.id) AND ?11 IN ('', i.kind) AND (d.note IS NOT NULL) = ?12
		ORDER BY i.at, i.source, i.id LIMIT ?13`,
		[]any{queue.reason, at.Of, from.At, from.Source, from.ID, string(from.Kind), int64(after), int64(before),
			q.Source, q.Only.ID, string(q.Only.Kind), q.Dismissed, limit},
		[]any{&at.At, &at.Source, &at.Kind, &at.ID, &item.Detail, &item.Seq, &item.Evidence, &item.Note}, func() error {
			item.Reason, item.Key, item.At = queue.reason, fact.Key{Kind: at.Kind, Source: at.Source, ID: at.ID}, nil
			if t := fact.Time(at.At); t != 0 && t != fact.EndOfTime {
				item.At = new(t.Add(wait))
			}
			item.Detail = strings.TrimSpace(queue.detail + " " + item.Detail)
			item.Action = strings.NewReplacer("KIND", at.Kind.Singular(), "SOURCE", at.Source, "ID", shellWord(at.ID)).Replace(queue.action)
			fn(item, at)
			return nil
		})
}

// tables joins the queue's kind of items, as i, to their dismissals for the reason ?1, as d.
func (queue queue) tables() string {
	items := `(SELECT c.trouble, c.at, c.source, c.kind, c.id, coalesce(c.detail, '') AS detail, 0 AS seq, r.doc ->> 'version' AS evidence
		FROM concerns c CROSS JOIN resources r USING (id, source, kind))`
	if queue.detail == "" {
		items = `(SELECT trouble, at, source, 'events' AS kind, id, detail, seq, 1 AS evidence FROM unapplied)`
	}
	return items + ` i LEFT JOIN dismissals d ON (d.source, d.kind, d.id, d.reason) = (i.source, i.kind, i.id, ?1) AND d.evidence >= i.evidence`
}

// AttentionCounts returns how many items the list has of each reason.
func (s *Store) AttentionCounts(ctx context.Context, now fact.Time, policy access.Policy) (map[string]int, error) {
	counts := map[string]int{}
	for _, queue := range queues {
		after, through, _ := queue.bounds(AttentionQuery{Now: now, Policy: policy})
		var n int
		err := s.each(ctx, `SELECT count(*) FROM `+queue.tables()+` WHERE i.trouble = ?2 AND i.at > ?3 AND i.at <= ?4 AND d.note IS NULL`,
			[]any{queue.reason, string(queue.trouble), int64(after), int64(through)}, []any{&n}, func() error { return nil })
		if err != nil {
			return nil, err
		}
		counts[queue.reason] += n
	}
	return counts, nil
}

// bounds returns the times between which a concern is listed, and how long after its own time it falls due.
func (queue queue) bounds(q AttentionQuery) (after, through fact.Time, wait time.Duration) {
	switch queue.window {
	case always:
		return -1, fact.EndOfTime, 0
	case ahead:
		return q.Now, fact.EndOfTime, 0
	case passedGrace:
		wait = q.Policy.Grace
	case passedRetries:
		wait = q.Policy.PastDue
	}
	return -1, q.Now.Add(-wait), wait
}

// shellWord keeps a provider's id one word in a command that someone may paste.
func shellWord(id string) string {
	if strings.Trim(id, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-.:") == "" {
		return id
	}
	return "'" + strings.ReplaceAll(id, "'", `'\''`) + "'"
}

// Dismissal returns the evidence and note with which an item was last
// dismissed, for items that the store does not list itself. Zero is never.
func (s *Store) Dismissal(ctx context.Context, key fact.Key, reason string) (evidence uint64, note string, err error) {
	err = s.each(ctx, `SELECT evidence, note FROM dismissals WHERE (source, kind, id, reason) = (?, ?, ?, ?)`,
		[]any{key.Source, string(key.Kind), key.ID, reason}, []any{&evidence, &note}, func() error { return nil })
	return evidence, note, err
}

// Troubled returns up to limit of a source's resources that have the trouble
// with a time before the given one, latest first. Pass the last one's time and
// id to go on, or an empty id to start.
func (s *Store) Troubled(ctx context.Context, source string, trouble fact.Trouble, before fact.Time, beforeID string, limit int) ([]TroubledResource, error) {
	var all []TroubledResource
	r := TroubledResource{Key: fact.Key{Source: source}}
	err := s.each(ctx, `SELECT at, kind, id FROM concerns WHERE trouble = ?1 AND (at, source, id) < (?2, ?3, ?4) AND source = ?3
		ORDER BY at DESC, source DESC, id DESC LIMIT ?5`, []any{string(trouble), int64(before), source, beforeID, limit},
		[]any{&r.At, &r.Kind, &r.ID}, func() error {
			all = append(all, r)
			return nil
		})
	return all, err
}

// TroubledResource is a resource and the time of one of its concerns.
type TroubledResource struct {
	fact.Key
	At fact.Time
}

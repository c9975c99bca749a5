package projections

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/paystate/paystate/domain/checkout"
	"github.com/paystate/paystate/domain/fact"
	"github.com/paystate/paystate/domain/invoice"
	"github.com/paystate/paystate/domain/payment"
	"github.com/paystate/paystate/domain/resource"
	"github.com/paystate/paystate/eventlog"
)

// Erased holds the erased customers and their resources. It is safe for
// concurrent use.
type Erased struct {
	mu   sync.RWMutex
	keys map[fact.Key]bool
	// ids holds the same, by source and whatever their kind.
	ids map[string]map[string]bool
}

func newErased() *Erased {
	return &Erased{keys: map[fact.Key]bool{}, ids: map[string]map[string]bool{}}
}

// Erased returns what the live model knows to be erased.
func (s *Store) Erased() *Erased {
	if m := s.Live(); m != nil {
		return m.erased
	}
	return newErased()
}

func (e *Erased) add(key fact.Key) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.ids[key.Source] == nil {
		e.ids[key.Source] = map[string]bool{}
	}
	e.keys[key], e.ids[key.Source][key.ID] = true, true
}

// Has reports whether the resource is an erased customer, or one of theirs.
func (e *Erased) Has(key fact.Key) bool {
	e.mu.RLock()
	defer e.mu.RUnlock()
	return e.keys[key]
}

// Any reports whether the source has an erased customer; any source, if it is empty.
func (e *Erased) Any(source string) bool {
	e.mu.RLock()
	defer e.mu.RUnlock()
	return len(e.ids[source]) > 0 || source == "" && len(e.ids) > 0
}

// Concerns reports whether a fact is about an erased customer or one of their resources.
func (e *Erased) Concerns(source string, f fact.Fact) bool {
	has := func(kind fact.Kind, id string) bool { return e.Has(fact.Key{Kind: kind, Source: source, ID: id}) }
	h := f.Common()
	paidBy, subscription := ties(f)
	return has(f.Kind(), h.ID) || has(fact.Customers, fact.Value(h.Customer)) ||
		has(fact.Payments, paidBy) || has(fact.Subscriptions, subscription)
}

// ties returns the payment and the subscription that f is part of one purchase with.
func ties(f fact.Fact) (paidBy, subscription string) {
	switch f := f.(type) {
	case *payment.Fact:
		return "", fact.Value(f.Subscription)
	case *checkout.Fact:
		return fact.Value(f.Payment), fact.Value(f.Subscription)
	case *invoice.Fact:
		return fact.Value(f.Payment), fact.Value(f.Subscription)
	}
	return "", ""
}

// erasedNote takes the place of a dismissal's note.
const erasedNote = "(erased)"

// Redact returns a control record without what an operator wrote of an erased
// customer: a link's user id, which is often an email, or a dismissal's note.
func (e *Erased) Redact(control eventlog.Control) (redacted eventlog.Control, changed bool) {
	switch c := control.(type) {
	case eventlog.Link:
		if c.User != "" && e.Has(fact.Key{Kind: fact.Customers, Source: c.Source, ID: c.Customer}) {
			c.User = ""
			return c, true
		}
	case eventlog.Dismiss:
		if c.Note != erasedNote && e.Has(fact.Key{Kind: fact.Kind(c.Kind), Source: c.Source, ID: c.ID}) {
			c.Note = erasedNote
			return c, true
		}
	}
	return control, false
}

// Mentioned reports whether a body that gave no facts has one of the source's
// erased ids. With no source it looks for every source's, short numbers aside.
func (e *Erased) Mentioned(source string, body []byte) bool {
	e.mu.RLock()
	defer e.mu.RUnlock()
	for name, ids := range e.ids {
		if (source == "" || source == name) && Mentions(body, func(id string) bool { return ids[id] && (source != "" || !shortNumber(id)) }) {
			return true
		}
	}
	return false
}

// idKey matches the name of a field that may hold an id.
var idKey = regexp.MustCompile(`(?i)(?:ids?|customer|payment|subscription|invoice|checkout|order)$`)

// shortNumber reports whether an id could as well be an amount, a count or a time.
func shortNumber(id string) bool { return len(id) <= 13 && strings.Trim(id, "0123456789") == "" }

// Mentions reports whether a body, readable or not, has a wanted id as a string
// or a number. A short number counts only in a field that may hold an id.
func Mentions(body []byte, wanted func(id string) bool) bool {
	var key string
	for piece := range strings.SplitSeq(string(body), `"`) {
		bare := strings.Trim(piece, ":,{}[] \t\r\n")
		if bare == "" {
			continue
		}
		if (wanted(piece) || wanted(bare)) && (!shortNumber(bare) || idKey.MatchString(key)) {
			return true
		}
		key = piece
	}
	return false
}

// covers reports whether the resource is erased, or will be once it has f.
func (e *Erased) covers(t *resource.Timeline, f fact.Fact) bool {
	source := t.Key.Source
	return e.Any(source) && (e.Concerns(source, f) ||
		slices.ContainsFunc(t.Facts(), func(known fact.Fact) bool { return e.Concerns(source, known) }))
}

func (m *Model) markErased(t *txn, key fact.Key) {
	// An empty id would match every fact that names no customer.
	if key.ID != "" && !m.erased.Has(key) {
		t.exec(`INSERT OR IGNORE INTO @erased VALUES (?, ?, ?)`, key.Source, string(key.Kind), key.ID)
		m.erased.add(key)
	}
}

// erase removes a customer's or a guest's personal data from the rows. The log, the
// feed and the file's free space are left to the projector: see [Store.ScrubDue].
func (b *batch) erase(seq uint64, c eventlog.Erase) {
	b.askScrub(seq, 1)
	for _, named := range c.Resources {
		b.strip(seq, fact.Key{Kind: fact.Kind(named.Kind), Source: c.Source, ID: named.ID})
	}
	if c.Customer == "" || b.model.places != nil {
		return // a rebuild knows its erased customers from the start
	}
	b.model.markErased(b.txn, fact.Key{Kind: fact.Customers, Source: c.Source, ID: c.Customer})
	b.exec(`DELETE FROM @links WHERE customer_id = ? AND source = ?`, c.Customer, c.Source)
	b.writeRows()
	var keys []fact.Key
	key := fact.Key{Source: c.Source}
	b.each(`SELECT kind, id FROM @resources WHERE customer_id = ?2 AND +source = ?1
		UNION SELECT kind, id FROM @resources WHERE +source = ?1 AND subscription_id IN (
			SELECT id FROM @resources WHERE customer_id = ?2 AND kind = 'subscriptions' AND +source = ?1)
		ORDER BY 1, 2`, []any{c.Source, c.Customer}, []any{&key.Kind, &key.ID}, func() error {
		keys = append(keys, key)
		return nil
	})
	for _, key := range keys {
		b.strip(seq, key)
	}
	b.meta.Traces = seq
}

// strip erases a resource because of a record, and with it the payments that it names.
func (b *batch) strip(seq uint64, key fact.Key) {
	r := b.row(key, b.meta.Settings[key.Source].Provider)
	b.model.markErased(b.txn, key)
	b.exec(`UPDATE @dismissals SET note = ? WHERE (source, kind, id) = (?, ?, ?)`, erasedNote, key.Source, string(key.Kind), key.ID)
	for _, f := range r.Facts() {
		if !f.Common().Personal.IsZero() {
			b.meta.Traces = seq
		}
		b.stripPayment(seq, key.Source, f)
	}
	if len(r.Facts()) > 0 {
		r.Erase()
		b.touch(r)
	}
}

// stripPayment erases the payment that f names, which may know nothing of its buyer.
func (b *batch) stripPayment(seq uint64, source string, f fact.Fact) {
	id, _ := ties(f)
	if key := (fact.Key{Kind: fact.Payments, Source: source, ID: id}); id != "" && !b.model.erased.Has(key) {
		if b.strip(seq, key); len(b.rows[key].Facts()) > 0 {
			b.askScrub(seq, 1)
		}
	}
}

// enforceErasure keeps the personal data of f, a fact of r, out of the model if
// its customer is erased, and reports whether that is so.
func (b *batch) enforceErasure(record eventlog.Record, r *row, f fact.Fact) bool {
	if !b.model.erased.covers(r.Timeline, f) {
		return false
	}
	f.Common().Personal = fact.Personal{}
	original := record.Replaces == 0
	switch known := b.model.erased.Has(r.Key); {
	case !known && (len(r.Facts()) > 0 || original && r.Key.Kind == fact.Subscriptions):
		// Only now is it known whose the earlier events were, or those that name the subscription.
		b.strip(record.Seq, r.Key)
		b.askScrub(record.Seq, 1)
	case original:
		b.askScrub(record.Seq, record.Seq)
		fallthrough
	default:
		b.model.markErased(b.txn, r.Key)
	}
	b.stripPayment(record.Seq, record.Source, f)
	return true
}

// WithEmail returns the source's resources that have the email and no customer,
// and the customers of those that have both.
func (s *Store) WithEmail(ctx context.Context, source, email string) (guest []eventlog.Resource, customers []string, err error) {
	var r eventlog.Resource
	var customer string
	err = s.each(ctx, `SELECT kind, id, coalesce(customer_id, '') FROM resources WHERE email = ? AND +source = ? ORDER BY 1, 2`,
		[]any{strings.ToLower(email), source}, []any{&r.Kind, &r.ID, &customer}, func() error {
			if customer == "" {
				guest = append(guest, r)
			} else if !slices.Contains(customers, customer) {
				customers = append(customers, customer)
			}
			return nil
		})
	return guest, customers, err
}

// askScrub notes that, because of one record, the log from since on may hold
// something to erase.
func (b *batch) askScrub(seq, since uint64) {
	b.exec(`INSERT INTO @scrub VALUES (?, ?) ON CONFLICT DO UPDATE SET since = min(since, excluded.since)`, seq, since)
}

// ScrubDue returns the first record that may hold personal data of an erased
// customer, or zero if the log is clean up to the checkpoint.
func (s *Store) ScrubDue(ctx context.Context) (since uint64, err error) {
	err = s.each(ctx, `SELECT coalesce(min(since), 0) FROM scrub`, nil, []any{&since}, func() error { return nil })
	return since, err
}

// Vacuum rewrites the file and empties its journal, so that neither keeps what
// was erased. The feed must have every change so far, no other model
// may be in the making, and the live one must not be written meanwhile.
func (m *Model) Vacuum() error {
	if err := m.write(func(t *txn) { t.exec(`DELETE FROM outbox`) }); err != nil {
		return err
	}
	f := m.store.files.Load()
	_, err := f.writer.Exec(`VACUUM`)
	if err == nil {
		err = f.journal.truncate()
	}
	if err != nil {
		return fmt.Errorf("rewrite %s: %w", FileName, m.store.judge(err))
	}
	meta := m.Meta()
	meta.Traces = 0
	if err := m.write(func(t *txn) { m.advance(t, meta) }); err != nil {
		return err
	}
	m.meta.Store(&meta)
	m.store.notify()
	return nil
}

package projections

import (
	"errors"
	"slices"
	"strings"

	"github.com/cespare/xxhash/v2"
	"github.com/fxamacker/cbor/v2"
	json "github.com/goccy/go-json"

	"github.com/paystate/paystate/domain/fact"
	"github.com/paystate/paystate/domain/payment"
	"github.com/paystate/paystate/domain/resource"
	"github.com/paystate/paystate/eventlog"
)

// row is a resource that a batch has in hand.
type row struct {
	*resource.Timeline
	n      int64 // zero until stored
	filed  filing
	status fact.Status
	doc    []byte
	// view is nil when the facts have changed since doc was rendered.
	view           fact.View
	dirty, touched bool
}

// filing is where a stored row is indexed, so that a write can leave alone the
// indexes that stay as they are.
type filing struct {
	_        struct{} `cbor:",toarray"`
	Handles  uint64
	Concerns []fact.Concern
}

// handles are the values by which a resource is looked up.
type handles struct{ customer, subscription, reference, email, user string }

func handlesOf(v fact.View) handles {
	r := v.Common()
	h := handles{
		customer: fact.Value(r.CustomerID), reference: fact.Value(r.Reference),
		email: strings.ToLower(fact.Value(r.Email)), user: fact.Value(r.UserID),
	}
	if p, ok := v.(*payment.Payment); ok {
		h.subscription = fact.Value(p.SubscriptionID)
	}
	return h
}

func (h handles) hash() uint64 {
	return xxhash.Sum64String(h.customer + "\x00" + h.subscription + "\x00" + h.reference + "\x00" + h.email + "\x00" + h.user)
}

func (r *row) render() (err error) {
	r.view = r.View()
	r.status = fact.Value(r.view.Common().Status)
	r.doc, err = json.Marshal(r.view)
	return err
}

func decodeFacts(key fact.Key, settings eventlog.Settings, stored []byte) (*resource.Timeline, error) {
	t, err := resource.Decode(key, settings[key.Source].Provider, stored)
	if err != nil {
		return nil, errors.Join(errCorrupt, err)
	}
	return t, nil
}

func (b *batch) touch(r *row) {
	r.view = nil
	if !r.touched {
		r.touched, b.touched = true, append(b.touched, r)
	}
	if !r.dirty {
		r.dirty, b.dirty = true, append(b.dirty, r)
	}
}

// writeRows stores each changed resource once, however many records changed it.
func (b *batch) writeRows() {
	for _, r := range b.dirty {
		if r.view == nil {
			b.fail(r.render())
		}
		b.writeRow(r)
		r.dirty = false
	}
	b.dirty = b.dirty[:0]
}

func (b *batch) writeRow(r *row) {
	common, h := r.view.Common(), handlesOf(r.view)
	was := r.filed
	r.filed = filing{Handles: h.hash(), Concerns: common.Concerns}
	filed, err := cbor.Marshal(&r.filed)
	b.fail(err)
	var lines []byte
	if len(common.Lines) > 0 {
		lines, err = cbor.Marshal(common.Lines)
		b.fail(err)
	}
	if r.n == 0 {
		r.n = b.nextRow(r.Key)
		b.exec(`INSERT INTO @resources VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, CAST(? AS TEXT), ?)`,
			r.n, string(r.Key.Kind), r.Key.Source, r.Key.ID, string(r.status), int64(common.UpdatedAt),
			orNull(h.customer), orNull(h.subscription), orNull(h.reference), orNull(h.email), orNull(h.user),
			filed, lines, r.doc, r.Encode(&b.encoded))
	} else {
		b.exec(`UPDATE @resources SET status = ?, updated_at = ?, filed = ?, lines = ?, doc = CAST(? AS TEXT), facts = ? WHERE n = ?`,
			string(r.status), int64(common.UpdatedAt), filed, lines, r.doc, r.Encode(&b.encoded), r.n)
		if was.Handles != r.filed.Handles {
			b.exec(`UPDATE @resources SET customer_id = ?, subscription_id = ?, reference = ?, email = ?, user_id = ? WHERE n = ?`,
				orNull(h.customer), orNull(h.subscription), orNull(h.reference), orNull(h.email), orNull(h.user), r.n)
		}
	}
	b.refile(r.Key, was.Concerns, common.Concerns)
}

func (b *batch) nextRow(key fact.Key) int64 {
	b.meta.Rows++
	if p := b.model.places; p != nil {
		p.rows[p.hash(key)] = b.meta.Rows
	}
	return b.meta.Rows
}

// refile brings the concerns table in step with a row.
func (b *batch) refile(key fact.Key, was, now []fact.Concern) {
	const remove = `DELETE FROM @concerns WHERE trouble = ? AND at = ? AND source = ? AND id = ? AND kind = ?`
	for _, c := range was {
		if !slices.Contains(now, c) {
			b.exec(remove, string(c.Trouble), int64(c.At), key.Source, key.ID, string(key.Kind))
		}
	}
	if amountUntold(was) && !amountUntold(now) {
		b.exec(remove, string(unfetched), 0, key.Source, key.ID, string(key.Kind))
	}
	for _, c := range now {
		if !slices.Contains(was, c) {
			b.exec(`INSERT OR IGNORE INTO @concerns VALUES (?, ?, ?, ?, ?, NULL)`, string(c.Trouble), int64(c.At), key.Source, key.ID, string(key.Kind))
		}
	}
}

func amountUntold(concerns []fact.Concern) bool {
	return slices.ContainsFunc(concerns, func(c fact.Concern) bool { return c.Trouble == fact.AmountUntold })
}

// fetchFailed lists a payment whose amount neither webhooks nor the API would tell.
func (b *batch) fetchFailed(c eventlog.FetchFailed) {
	if fact.Kind(c.Kind) != fact.Payments {
		return
	}
	r := b.row(fact.Key{Kind: fact.Payments, Source: c.Source, ID: c.ID}, b.meta.Settings[c.Source].Provider)
	if v := r.View(); v != nil && amountUntold(v.Common().Concerns) {
		b.writeRows() // so that a later amount finds the concern that it ends
		b.exec(`INSERT OR REPLACE INTO @concerns VALUES (?, 0, ?, ?, ?, ?)`, string(unfetched), c.Source, c.ID, c.Kind, c.Cause)
	}
}

package projections

import (
	"database/sql"
	"errors"
	"hash/maphash"

	"github.com/fxamacker/cbor/v2"

	"github.com/paystate/paystate/domain/fact"
	"github.com/paystate/paystate/domain/resource"
)

// places stands in for the index by id during the bulk of a rebuild, which
// would rewrite most of that index with every batch. It holds row numbers by a
// hash of the key. Should two keys share a hash, building the unique index
// fails, and the next try has another seed.
type places struct {
	seed maphash.Seed
	rows map[uint64]int64
}

func newPlaces() *places { return &places{maphash.MakeSeed(), map[uint64]int64{}} }

func (p *places) hash(key fact.Key) uint64 { return maphash.Comparable(p.seed, key) }

// prefetch reads, in one query, the rows that the entries speak of.
func (b *batch) prefetch(entries []Entry) {
	keys := make([]fact.Key, 0, len(entries))
	for i := range entries {
		for _, f := range entries[i].Event.Facts {
			key := fact.Key{Kind: f.Kind(), Source: entries[i].Record.Source, ID: f.Common().ID}
			if _, asked := b.rows[key]; !asked {
				b.rows[key], keys = nil, append(keys, key)
			}
		}
	}
	b.fetch(keys)
}

// row returns the resource, which is empty if nothing has spoken of it.
func (b *batch) row(key fact.Key, provider string) *row {
	if _, asked := b.rows[key]; !asked {
		b.rows[key] = nil
		b.fetch([]fact.Key{key})
	}
	r := b.rows[key]
	if r == nil {
		r = &row{Timeline: resource.New(key, provider)}
		b.rows[key] = r
	}
	return r
}

// fetch takes in hand those of the resources that are stored.
func (b *batch) fetch(keys []fact.Key) {
	var ids []string
	var numbers []int64
	for _, key := range keys {
		if p := b.model.places; p == nil {
			ids = append(ids, key.ID)
		} else if n, stored := p.rows[p.hash(key)]; stored {
			numbers = append(numbers, n)
		}
	}
	if ids != nil {
		b.load("id", list(ids))
	} else if numbers != nil {
		b.load("n", list(numbers))
	}
}

// load reads the rows that have one of the values, and keeps those that were asked for.
func (b *batch) load(column, values string) {
	doc := "doc"
	if b.feed == nil {
		doc = "NULL" // only a change needs the old one
	}
	var (
		next               row
		kind, status       string
		key                fact.Key
		filed, storedFacts sql.RawBytes
	)
	b.each(`SELECT n, kind, source, id, status, filed, `+doc+`, facts FROM @resources WHERE `+column+` IN (SELECT value FROM json_each(?))`,
		[]any{values}, []any{&next.n, &kind, &key.Source, &key.ID, &status, &filed, &next.doc, &storedFacts}, func() (err error) {
			key.Kind = fact.Kind(kind)
			if held, asked := b.rows[key]; held != nil || !asked {
				return nil
			}
			r := new(next)
			r.status = fact.Status(status)
			if err := cbor.Unmarshal(filed, &r.filed); err != nil {
				return errors.Join(errCorrupt, err)
			}
			if r.Timeline, err = decodeFacts(key, b.meta.Settings, storedFacts); err == nil {
				b.rows[key] = r
			}
			return err
		})
}

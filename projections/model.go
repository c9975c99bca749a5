package projections

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"sync/atomic"

	"github.com/paystate/paystate/domain/fact"
	"github.com/paystate/paystate/eventlog"
)

// Slot is a place for a model beside the live one.
type Slot string

// A replay builds in Next, and a dry run in Trial.
const (
	Next  Slot = "next_"
	Trial Slot = "trial_"
)

// Model is one set of tables. One goroutine at a time may write to it.
type Model struct {
	store *Store
	// slot is empty for the live model, the only one that announces changes.
	slot   Slot
	meta   atomic.Pointer[Meta]
	erased *Erased
	// places is set until the model has its indexes.
	places *places
}

// Live returns the model that answers queries, or nil if none has been built.
func (s *Store) Live() *Model { return s.live.Load() }

// Meta returns the live model's, or the zero Meta if there is none.
func (s *Store) Meta() Meta {
	if m := s.Live(); m != nil {
		return m.Meta()
	}
	return Meta{}
}

// Ready reports whether there is a whole model to answer from.
func (s *Store) Ready() bool {
	m := s.Live()
	if m == nil || s.corrupt.Load() {
		return false
	}
	meta := m.meta.Load()
	return meta.Checkpoint.Seq >= meta.BuiltFor
}

// Reload reads the live model from the file, forgetting a batch that failed.
func (s *Store) Reload() error {
	var m *Model
	err := s.write(func(t *txn) {
		var exists bool
		t.each(`SELECT count(*) FROM sqlite_schema WHERE name = 'model'`, nil, []any{&exists}, func() error { return nil })
		if !exists {
			return
		}
		m = &Model{store: s, erased: newErased()}
		var text []byte
		t.each(`SELECT meta FROM model`, nil, []any{&text}, func() error { return nil })
		var meta Meta
		if err := json.Unmarshal(text, &meta); err != nil {
			t.fail(errors.Join(errCorrupt, err))
		}
		m.meta.Store(&meta)
		var key fact.Key
		t.each(`SELECT source, kind, id FROM erased`, nil, []any{&key.Source, &key.Kind, &key.ID}, func() error {
			m.erased.add(key)
			return nil
		})
	})
	if err == nil {
		s.live.Store(m)
	}
	return err
}

// Begin starts an empty model in the slot. erased names the customers erased
// by the records that it will be given before [Model.Index].
func (s *Store) Begin(slot Slot, meta Meta, erased []eventlog.Erase) (*Model, error) {
	m := &Model{store: s, slot: slot, erased: newErased(), places: newPlaces()}
	m.meta.Store(&meta)
	return m, m.write(func(t *txn) {
		dropModel(t, t.prefix)
		t.script(named(createTables))
		t.exec(`INSERT INTO @model VALUES (0, '')`)
		for _, e := range erased {
			m.markErased(t, fact.Key{Kind: fact.Customers, Source: e.Source, ID: e.Customer})
		}
		m.advance(t, meta)
	})
}

// Meta says how far the model has got.
func (m *Model) Meta() Meta { return *m.meta.Load() }

// Index builds the indexes that queries need, letting the live model write between them.
func (m *Model) Index(ctx context.Context) error {
	for _, statement := range createIndexes {
		if err := errors.Join(m.write(func(t *txn) { t.script(named(statement)) }), ctx.Err()); err != nil {
			return fmt.Errorf("index the new model: %w", err)
		}
	}
	m.places = nil
	return nil
}

// Drop deletes the model in a slot, if there is one.
func (s *Store) Drop(slot Slot) error {
	return s.write(func(t *txn) { dropModel(t, string(slot)) })
}

func (m *Model) write(fn func(*txn)) error {
	return m.store.write(func(t *txn) {
		t.prefix = string(m.slot)
		fn(t)
	})
}

// advance shares its transaction with the batch's rows, so both commit or neither does.
func (m *Model) advance(t *txn, to Meta) {
	text, _ := json.Marshal(to) // strings and numbers only
	from := m.Meta().Checkpoint.Seq
	if !t.affects(`UPDATE @model SET seq = ?, meta = ? WHERE seq = ?`, to.Checkpoint.Seq, string(text), from) {
		t.fail(fmt.Errorf("the checkpoint is no longer at %d; stop any other writer of %s", from, FileName))
	}
}

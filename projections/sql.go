package projections

import (
	"context"
	"database/sql"
	"errors"
	"strings"

	json "github.com/goccy/go-json"
)

// txn is a write transaction. Its first error sticks and skips all later
// statements, so a run of them needs one check. In a statement, @ before a
// table's name stands for the prefix of the model being written.
type txn struct {
	tx         *sql.Tx
	prefix     string
	statements map[string]*sql.Stmt
	err        error
}

// write runs fn in a transaction, and commits unless a statement failed.
func (s *Store) write(fn func(*txn)) error {
	f := s.files.Load()
	defer f.journal.grown()
	tx, err := f.writer.Begin()
	if err != nil {
		return s.judge(err)
	}
	t := &txn{tx: tx, statements: map[string]*sql.Stmt{}}
	fn(t)
	if t.err != nil {
		_ = tx.Rollback() // SQLite may have rolled back already
		return s.judge(t.err)
	}
	return s.judge(tx.Commit())
}

func (t *txn) fail(err error) {
	if t.err == nil {
		t.err = err
	}
}

func (t *txn) prepared(query string) *sql.Stmt {
	stmt := t.statements[query]
	if stmt == nil && t.err == nil {
		stmt, t.err = t.tx.Prepare(strings.ReplaceAll(query, "@", t.prefix))
		t.statements[query] = stmt
	}
	return stmt
}

// exec runs one statement.
func (t *txn) exec(query string, args ...any) {
	if stmt := t.prepared(query); t.err == nil {
		_, t.err = stmt.Exec(args...)
	}
}

// affects runs one statement and reports whether it changed a row.
func (t *txn) affects(query string, args ...any) bool {
	stmt := t.prepared(query)
	if t.err != nil {
		return false
	}
	result, err := stmt.Exec(args...)
	if t.fail(err); err != nil {
		return false
	}
	n, _ := result.RowsAffected() // the driver always knows
	return n > 0
}

// script runs statements that take no arguments.
func (t *txn) script(statements string) {
	if t.err == nil {
		_, t.err = t.tx.Exec(strings.ReplaceAll(statements, "@", t.prefix))
	}
}

// each runs a query, and calls fn after scanning each row into dest.
func (t *txn) each(query string, args, dest []any, fn func() error) {
	if t.err == nil {
		t.fail(scan(context.Background(), t.tx, strings.ReplaceAll(query, "@", t.prefix), args, dest, fn))
	}
}

type querier interface {
	Query(query string, args ...any) (*sql.Rows, error)
}

// scan checks ctx between rows itself: given one that can be canceled, the
// driver would start a goroutine for every row.
func scan(ctx context.Context, q querier, query string, args, dest []any, fn func() error) error {
	rows, err := q.Query(query, args...)
	if err != nil {
		return err
	}
	for err == nil && rows.Next() {
		if err = errors.Join(rows.Scan(dest...), ctx.Err()); err == nil {
			err = fn()
		}
	}
	return errors.Join(err, rows.Close(), rows.Err())
}

// each is [txn.each] for a query of the live model. fn must not query.
func (s *Store) each(ctx context.Context, query string, args, dest []any, fn func() error) error {
	if !s.Ready() {
		return ErrNotReady
	}
	f := s.files.Load()
	err := s.judge(scan(ctx, f.readers, query, args, dest, fn))
	if err != nil && (s.Broken() || !s.Ready()) {
		return ErrNotReady
	}
	return err
}

// maxLongReads leaves connections for quick queries, however many exports and
// reports are asked for at once.
const maxLongReads = 2

// eachOfMany is [Store.each] for a query that may read a whole kind.
func (s *Store) eachOfMany(ctx context.Context, query string, args, dest []any, fn func() error) error {
	select {
	case s.long <- struct{}{}:
		defer func() { <-s.long }()
		return s.each(ctx, query, args, dest, fn)
	case <-ctx.Done():
		return ctx.Err()
	}
}

// list renders values for "IN (SELECT value FROM json_each(?))".
func list[T any](values []T) string {
	text, _ := json.Marshal(values) // strings and numbers only
	return string(text)
}

// orNull stores an empty string as NULL, which partial indexes leave out.
func orNull(s string) any {
	if s == "" {
		return nil
	}
	return s
}

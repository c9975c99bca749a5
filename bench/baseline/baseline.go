// Package baseline is the webhook handler that a careful team would write for
// itself. It verifies the signature, and then stores the event and upserts its
// object in one durable SQLite transaction. An older event never overwrites a
// newer one.
package baseline

import (
	"context"
	"database/sql"
	"errors"
	"io"
	"net/http"
	"sync"
	"time"

	"github.com/goccy/go-json"
	_ "github.com/mattn/go-sqlite3" // the driver that paystate uses

	"github.com/paystate/paystate/internal/provider/stripe"
)

const (
	settings = "?_journal_mode=WAL&_synchronous=FULL&_txlock=immediate&_cache_size=-65536"
	schema   = `
CREATE TABLE IF NOT EXISTS events (id TEXT PRIMARY KEY, type TEXT NOT NULL, body BLOB NOT NULL);
CREATE TABLE IF NOT EXISTS objects (id TEXT PRIMARY KEY, as_of INTEGER NOT NULL, body BLOB NOT NULL);`
	insertEvent  = `INSERT INTO events VALUES (?, ?, ?) ON CONFLICT DO NOTHING`
	upsertObject = `INSERT INTO objects VALUES (?, ?, ?)
ON CONFLICT DO UPDATE SET as_of = excluded.as_of, body = excluded.body WHERE excluded.as_of >= as_of`

	maxBody = 1 << 20
)

type handler struct {
	secrets []string

	// turn queues the writers fairly, which the pool of sql.DB does not.
	turn           sync.Mutex
	db             *sql.DB
	insert, upsert *sql.Stmt
}

type event struct {
	ID      string `json:"id"`
	Type    string `json:"type"`
	Created int64  `json:"created"`
	Data    struct {
		Object json.RawMessage `json:"object"`
	} `json:"data"`
}

// Serve takes Stripe's webhooks into the database at path until ctx ends.
func Serve(ctx context.Context, address, path, secret string) (err error) {
	h := &handler{secrets: []string{secret}}
	if h.db, err = sql.Open("sqlite3", path+settings); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, h.db.Close()) }()
	h.db.SetMaxOpenConns(1)
	if _, err := h.db.Exec(schema); err != nil {
		return err
	}
	if h.insert, err = h.db.Prepare(insertEvent); err != nil {
		return err
	}
	if h.upsert, err = h.db.Prepare(upsertObject); err != nil {
		return err
	}

	routes := http.NewServeMux()
	routes.Handle("POST /webhooks/{source}", h)
	routes.HandleFunc("GET /healthz", func(http.ResponseWriter, *http.Request) {})
	server := &http.Server{Addr: address, Handler: routes, ReadTimeout: time.Minute}
	defer context.AfterFunc(ctx, func() { _ = server.Close() })()
	if err := server.ListenAndServe(); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}

func (h *handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxBody))
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	if _, err := (stripe.Provider{}).Verify(r.Header, body, h.secrets, time.Now()); err != nil {
		http.Error(w, err.Error(), http.StatusUnauthorized)
		return
	}
	var e event
	var object struct {
		ID string `json:"id"`
	}
	if err := errors.Join(json.Unmarshal(body, &e), json.Unmarshal(e.Data.Object, &object)); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	if err := h.store(e, object.ID, body); err != nil {
		http.Error(w, err.Error(), http.StatusServiceUnavailable)
	}
}

func (h *handler) store(e event, objectID string, body []byte) error {
	h.turn.Lock()
	defer h.turn.Unlock()
	tx, err := h.db.Begin()
	if err != nil {
		return err
	}
	defer func() { _ = tx.Rollback() }() // does nothing after a commit
	inserted, err := tx.Stmt(h.insert).Exec(e.ID, e.Type, body)
	if err != nil {
		return err
	}
	if n, err := inserted.RowsAffected(); err != nil || n == 0 {
		return err // a repeat needs no write, and so no sync
	}
	if _, err := tx.Stmt(h.upsert).Exec(objectID, e.Created, []byte(e.Data.Object)); err != nil {
		return err
	}
	return tx.Commit()
}

// Stored counts the events in the database at path, and returns its objects.
func Stored(ctx context.Context, path string) (events int, objects [][]byte, err error) {
	db, err := sql.Open("sqlite3", path)
	if err != nil {
		return 0, nil, err
	}
	defer func() { err = errors.Join(err, db.Close()) }()
	if err := db.QueryRowContext(ctx, `SELECT count(*) FROM events`).Scan(&events); err != nil {
		return 0, nil, err
	}
	rows, err := db.QueryContext(ctx, `SELECT body FROM objects`)
	if err != nil {
		return 0, nil, err
	}
	defer func() { err = errors.Join(err, rows.Close()) }()
	for rows.Next() {
		var body []byte
		if err := rows.Scan(&body); err != nil {
			return 0, nil, err
		}
		objects = append(objects, body)
	}
	return events, objects, rows.Err()
}

// Package projections keeps paystate's models in SQLite: it applies batches of
// translated records, builds new models beside the live one, and answers queries.
//
// The database is derived. Facts, rows, pending changes and the checkpoint
// commit together, so a crash loses only work that the log will bring again,
// and a lost or corrupt file is simply built anew. Queries are safe for
// concurrent use and never see half a model: they fail with [ErrNotReady].
package projections

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"runtime"
	"sync"
	"sync/atomic"

	"github.com/mattn/go-sqlite3"

	"github.com/paystate/paystate/changes"
)

// FileName is the database's name in the data directory.
const FileName = "state.db"

// checkAtStart is the largest file that is checked whole on opening. Damage in
// a larger one is found by the first query or write that meets it.
const checkAtStart = 64 << 20

var (
	// ErrNotFound means that no fact speaks of the resource.
	ErrNotFound = errors.New("not found")
	// ErrNotReady means that the models are being built from the log.
	ErrNotReady = errors.New("the models are being rebuilt from the log; try again shortly")

	errCorrupt = errors.New("the database is corrupt")
)

// InvalidError is a query that names something that does not exist.
type InvalidError struct{ Parameter, Problem string }

func (e *InvalidError) Error() string { return e.Parameter + ": " + e.Problem }

// Store is the database.
type Store struct {
	path  string
	files atomic.Pointer[files]
	live  atomic.Pointer[Model]
	// corrupt is set by whichever query or write first meets damage.
	corrupt   atomic.Bool
	published atomic.Pointer[changes.Position]

	// long holds a token for each long read under way.
	long chan struct{}

	mu        sync.Mutex
	committed chan struct{}
}

// files are the connections to one incarnation of the file.
type files struct {
	writer, readers *sql.DB
	journal         *journal
	identity        fs.FileInfo
}

const (
	writerDriver = "paystate-writer"
	readerDriver = "paystate-reader"
)

func init() {
	register := func(name, pragmas string) {
		sql.Register(name, &sqlite3.SQLiteDriver{ConnectHook: func(c *sqlite3.SQLiteConn) error {
			_, err := c.Exec(pragmas, nil)
			return err
		}})
	}
	register(writerDriver, `PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; PRAGMA cache_size = -32768;
		PRAGMA threads = 2; PRAGMA wal_autocheckpoint = 0; PRAGMA journal_size_limit = 134217728`)
	register(readerDriver, `PRAGMA query_only = ON; PRAGMA cache_size = -2048`)
}

// Open opens the database in dir. One that is corrupt, or has another
// release's schema, is replaced by an empty one.
func Open(dir string) (*Store, error) {
	path, err := filepath.Abs(filepath.Join(dir, FileName))
	if err != nil {
		return nil, err
	}
	s := &Store{path: path, long: make(chan struct{}, maxLongReads), committed: make(chan struct{})}
	s.published.Store(new(changes.Position))
	if _, err = os.Stat(path); errors.Is(err, fs.ErrNotExist) {
		return s, s.Reset() // a journal left beside a deleted file must go too
	}
	if err = s.open(); isCorrupt(err) {
		err = s.Reset()
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("open %s: %w", path, err), s.Close())
	}
	return s, nil
}

func (s *Store) open() error {
	// Made here so that it and its journals are private.
	file, err := os.OpenFile(s.path, os.O_CREATE|os.O_RDWR, 0o600)
	if err != nil {
		return err
	}
	f := &files{}
	f.identity, err = file.Stat()
	if err = errors.Join(err, file.Close()); err != nil {
		return err
	}
	dsn := (&url.URL{Scheme: "file", Path: s.path, RawQuery: "mode=rw&_busy_timeout=10000&_mutex=no&_stmt_cache_size=64"}).String()
	f.writer, _ = sql.Open(writerDriver, dsn+"&_txlock=immediate") // fails only for an unknown driver
	f.readers, _ = sql.Open(readerDriver, dsn)
	f.writer.SetMaxOpenConns(1)
	f.readers.SetMaxOpenConns(4 + 2*runtime.GOMAXPROCS(0))
	f.readers.SetMaxIdleConns(4 + 2*runtime.GOMAXPROCS(0))
	f.journal = keepJournal(s.path+"-wal", f.readers, f.writer)
	s.files.Store(f)

	if f.identity.Size() <= checkAtStart {
		var verdict string
		if err := f.writer.QueryRow(`PRAGMA quick_check(1)`).Scan(&verdict); err != nil {
			return err
		} else if verdict != "ok" {
			return errCorrupt
		}
	}
	if err := s.write(prepareSchema); err != nil {
		return err
	}
	return s.Reload()
}

// Path is where the file is.
func (s *Store) Path() string { return s.path }

// Broken reports whether the file has been found corrupt, or is gone.
func (s *Store) Broken() bool {
	now, err := os.Stat(s.path)
	return s.corrupt.Load() || errors.Is(err, fs.ErrNotExist) || err == nil && !os.SameFile(now, s.files.Load().identity)
}

// Reset deletes the database and starts an empty one.
func (s *Store) Reset() error {
	s.live.Store(nil)
	_ = s.Close() // its files are about to go
	for _, suffix := range []string{"", "-wal", "-shm"} {
		if err := os.Remove(s.path + suffix); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	s.corrupt.Store(false)
	return s.open()
}

// Close closes the database.
func (s *Store) Close() error {
	f := s.files.Load()
	if f == nil {
		return nil
	}
	f.journal.stop()
	return errors.Join(f.readers.Close(), f.writer.Close())
}

// Size returns the bytes that the database has in use, and those it holds free.
func (s *Store) Size(ctx context.Context) (used, free uint64, err error) {
	const q = `SELECT (page_count - freelist_count) * page_size, freelist_count * page_size
		FROM pragma_page_count, pragma_freelist_count, pragma_page_size`
	err = s.judge(s.files.Load().readers.QueryRowContext(ctx, q).Scan(&used, &free))
	return used, free, err
}

// Committed returns a channel that is closed at the live model's next commit.
func (s *Store) Committed() <-chan struct{} {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.committed
}

func (s *Store) notify() {
	s.mu.Lock()
	defer s.mu.Unlock()
	close(s.committed)
	s.committed = make(chan struct{})
}

func isCorrupt(err error) bool {
	code, ok := errors.AsType[sqlite3.Error](err)
	return errors.Is(err, errCorrupt) || ok && (code.Code == sqlite3.ErrCorrupt || code.Code == sqlite3.ErrNotADB)
}

// judge notes damage, so that the projector rebuilds and queries say so.
func (s *Store) judge(err error) error {
	if isCorrupt(err) {
		s.corrupt.Store(true)
		return fmt.Errorf("%w (%w)", ErrNotReady, err)
	}
	return err
}

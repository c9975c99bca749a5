package projections

import (
	"context"
	"database/sql"
	"errors"
	"os"
	"sync"
)

// journalPages is the length at which the journal is copied into the file.
const journalPages = 8192

// journal copies SQLite's write-ahead log into the database while the writer
// goes on. SQLite would do so inside a commit, which then waits for the disk.
type journal struct {
	path            string
	readers, writer *sql.DB
	// copying is held for a checkpoint, since SQLite refuses a second.
	copying sync.Mutex
	growth  chan struct{}
	stop    func()
}

func keepJournal(path string, readers, writer *sql.DB) *journal {
	ctx, cancel := context.WithCancel(context.Background())
	var keeper sync.WaitGroup
	j := &journal{path: path, readers: readers, writer: writer, growth: make(chan struct{}, 1), stop: func() {
		cancel()
		keeper.Wait()
	}}
	keeper.Go(func() {
		for {
			select {
			case <-j.growth:
				j.flush()
				j.shorten()
			case <-ctx.Done():
				return
			}
		}
	})
	return j
}

// grown says that there has been a commit.
func (j *journal) grown() {
	select {
	case j.growth <- struct{}{}:
	default:
	}
}

// flush writes each commit out as it comes. Nothing relies on that, but a
// checkpoint would write them all at once, and webhooks would wait for the disk.
// SQLite holds no lock on this file that closing it could release.
func (j *journal) flush() {
	if file, err := os.Open(j.path); err == nil {
		_, _ = file.Sync(), file.Close()
	}
}

// shorten ignores errors: the journal is then left whole, and the next commit tries again.
func (j *journal) shorten() {
	j.copying.Lock()
	defer j.copying.Unlock()
	if c, _ := checkpoint(j.readers, "NOOP"); c.pages < journalPages || c.copied == c.pages {
		return
	}
	_, _ = checkpoint(j.readers, "PASSIVE")
	// The journal starts over only when all of it is copied, so the writer
	// waits for the little that came meanwhile.
	_, _ = checkpoint(j.writer, "PASSIVE")
}

// truncate leaves nothing in the journal's file.
func (j *journal) truncate() error {
	j.copying.Lock()
	defer j.copying.Unlock()
	c, err := checkpoint(j.writer, "TRUNCATE")
	if err == nil && c.busy {
		err = errors.New("a long read holds the journal open; close other programs that have the file open")
	}
	return err
}

type checkpointResult struct {
	busy          bool
	pages, copied int
}

func checkpoint(db *sql.DB, mode string) (c checkpointResult, err error) {
	err = db.QueryRow(`PRAGMA wal_checkpoint(`+mode+`)`).Scan(&c.busy, &c.pages, &c.copied)
	return c, err
}

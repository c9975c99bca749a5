// Package importer appends a merchant's existing data to the log: webhook
// bodies from JSON, or dated snapshots from the rows of a CSV table.
//
// A file is streamed in constant memory. A bad line is reported by number and
// the lines around it are kept. Importing a file twice changes no state, since
// the projector knows each event by its id and each snapshot by its date.
package importer

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/cenkalti/backoff/v5"
	"golang.org/x/sync/errgroup"

	"github.com/paystate/paystate/domain/fact"
	"github.com/paystate/paystate/eventlog"
	"github.com/paystate/paystate/internal/provider"
	"github.com/paystate/paystate/internal/provider/registry"
	"github.com/paystate/paystate/internal/textfile"
	"github.com/paystate/paystate/internal/wire"
)

const (
	// MaxLine bounds a body or a row, as ingest bounds a webhook.
	MaxLine = 1 << 20

	// A live webhook waits behind at most one batch.
	batchLines   = 1000
	batchBytes   = 2 << 20
	overloadWait = time.Minute
	bufferBytes  = 64 << 10
)

// ErrFile means that the file as a whole cannot be read. It is the caller's to mend.
var ErrFile = errors.New("cannot import the file")

// Source is the source that a file is imported into.
type Source struct {
	Name     string
	Settings eventlog.Source
}

// Progress says how far an import has got.
type Progress struct {
	// Appended counts the bodies or rows that are on disk, and Seq is the last of them.
	Appended int
	Seq      uint64
	// Bad holds the lines left out since the Progress before.
	Bad []wire.BadLine
}

// Log is where an import appends: an [eventlog.Log].
type Log interface {
	Append(ctx context.Context, records ...eventlog.Record) (last uint64, err error)
}

// Run imports r. It calls progress from one other goroutine after each batch
// is on disk, and appends no more until that returns; its error ends the
// import. Bad lines are no error. The summary holds with an error too.
func Run(ctx context.Context, log Log, source Source, r io.Reader, format Format, progress func(Progress) error) (wire.Imported, error) {
	adapter, ok := registry.Get(source.Settings.Provider)
	if !ok {
		return wire.Imported{}, fmt.Errorf("import into %s: this release does not know its provider, %q", source.Name, source.Settings.Provider)
	}
	group, ctx := errgroup.WithContext(ctx)
	j := &job{ctx: ctx, source: source, adapter: adapter, batches: make(chan batch, 1)}
	var done Progress
	group.Go(func() error {
		for b := range j.batches {
			seq, err := appendPatiently(ctx, log, b.records)
			if err != nil {
				return err
			}
			done = Progress{Appended: done.Appended + len(b.records), Seq: max(seq, done.Seq), Bad: b.bad}
			if err := progress(done); err != nil {
				return err
			}
		}
		return nil
	})
	readErr := j.read(r, format)
	flushErr := j.flush()
	close(j.batches)
	err := group.Wait()
	j.summary.Appended, j.summary.LastSeq = done.Appended, done.Seq
	return j.summary, cmp.Or(err, readErr, flushErr)
}

// appendPatiently gives way while webhooks fill the log's queue.
func appendPatiently(ctx context.Context, log Log, records []eventlog.Record) (uint64, error) {
	return backoff.Retry(ctx, func() (uint64, error) {
		seq, err := log.Append(ctx, records...)
		if err != nil && !errors.Is(err, eventlog.ErrOverloaded) {
			return 0, backoff.Permanent(err)
		}
		return seq, err
	}, backoff.WithMaxElapsedTime(overloadWait))
}

// batch is what some lines of the file came to.
type batch struct {
	records []eventlog.Record
	bytes   int
	bad     []wire.BadLine
}

// job is the reading half of an import.
type job struct {
	ctx     context.Context
	source  Source
	adapter provider.Provider
	summary wire.Imported

	batch   batch
	batches chan batch
}

func (j *job) read(r io.Reader, format Format) error {
	text := bufio.NewReaderSize(textfile.NewReader(r), bufferBytes)
	head, err := text.Peek(bufferBytes)
	if err != nil && !errors.Is(err, io.EOF) {
		return fmt.Errorf("read the file: %w", err)
	}
	first, _ := cutLine(bytes.TrimSpace(head), true)
	first = bytes.TrimSpace(first)
	switch {
	case len(first) == 0 && err != nil:
		return fileError("it is empty; check the export that made it")
	case bytes.IndexByte(head[:min(len(head), 16)], 0) >= 0:
		return fileError("it is not text; unpack an archive, and save a workbook as CSV UTF-8")
	case format.Kind != "":
		return j.readTable(newLines(text), format)
	case bytes.HasPrefix(first, []byte("[")) || string(first) == "{": // laid out freely
		return j.readBodies(newValues(text))
	}
	return j.readBodies(newLines(text))
}

func fileError(format string, args ...any) error {
	return fmt.Errorf("%w: %s", ErrFile, fmt.Sprintf(format, args...))
}

// keep queues a record for the log, unless the projector could not read it.
func (j *job) keep(line int, record eventlog.Record) error {
	record.Origin, record.ReceivedAt = eventlog.Import, time.Now()
	switch event := registry.Translate(record, j.source.Settings); event.Verdict {
	case fact.Applied:
	case fact.Unreadable:
		return j.refuse(line, unreadable(record, event))
	default:
		if j.summary.Unapplied == nil {
			j.summary.Unapplied = map[fact.Verdict]int{}
		}
		j.summary.Unapplied[event.Verdict]++
	}
	j.batch.records = append(j.batch.records, record)
	j.batch.bytes += len(record.Body)
	return j.flushIfFull()
}

func (j *job) refuse(line int, why error) error {
	j.summary.Bad++
	j.batch.bad = append(j.batch.bad, wire.BadLine{Line: line, Problem: why.Error()})
	return j.flushIfFull()
}

func (j *job) flushIfFull() error {
	if len(j.batch.records)+len(j.batch.bad) < batchLines && j.batch.bytes < batchBytes {
		return nil
	}
	return j.flush()
}

func (j *job) flush() error {
	select {
	case j.batches <- j.batch:
		j.batch = batch{records: make([]eventlog.Record, 0, len(j.batch.records))}
		return nil
	case <-j.ctx.Done():
		return j.ctx.Err()
	}
}

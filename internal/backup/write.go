// Package backup copies everything that cannot be rebuilt into one file, and
// brings it back on the embedded server or on a cluster.
//
// [Write] runs under load. Its file holds every event that was acknowledged
// before it began, and no change whose event it lacks. [Restore] reads the whole
// file before it touches anything, and what it leaves is complete or unusable,
// never a shorter log. The database is not in the file: the projector rebuilds it.
package backup

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/nats-io/jsm.go"
	snapshot "github.com/nats-io/jsm.go/backup"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/paystate/paystate/changes"
	"github.com/paystate/paystate/eventlog"
	"github.com/paystate/paystate/internal/broker"
)

// streams are in the order of their snapshots. Each snapshot ends at the last
// message of the moment it begins, so the log comes last: it then has the event
// behind every change, and every rejected delivery that was recovered meanwhile.
var streams = []string{changes.Stream, broker.StateStream, broker.RejectedStream, eventlog.Stream}

// patience is how long the server may stay silent in a snapshot or a restore.
const patience = 30 * time.Second

var errSilent = errors.New("the server stopped sending")

// Write writes a backup to w, once no erasure is running. After an error, w
// holds a part that [Verify] and [Restore] refuse. The server gives up on a w
// that takes nothing for five seconds.
func Write(ctx context.Context, conn *broker.Conn, w io.Writer) error {
	manager, err := jsm.New(conn.NC, jsm.WithTimeout(patience))
	if err != nil {
		return fmt.Errorf("back up: %w", err)
	}
	var file *fileWriter
	err = conn.Lease(ctx, broker.Maintenance, func(ctx context.Context) (err error) {
		if file, err = newFileWriter(w); err != nil {
			return fmt.Errorf("write the backup: %w", err)
		}
		for _, name := range streams {
			if err := writeStream(ctx, conn.JS, manager, name, file); err != nil {
				return fmt.Errorf("back up %s: %w; check NATS and the space for the file, and run it again", name, err)
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	// Only now is it known that no erasure got in between.
	return file.seal()
}

func writeStream(ctx context.Context, js jetstream.JetStream, manager *jsm.Manager, name string, file *fileWriter) error {
	stream, err := manager.LoadStream(name)
	if err != nil {
		return err
	}
	entry, err := file.create(name, snapshot.DataFile)
	if err != nil {
		return err
	}
	consumers, err := durables(ctx, js, name)
	if err != nil {
		return err
	}

	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	silence := time.AfterFunc(patience, func() { stop(errSilent) })
	defer silence.Stop()
	data, pipe := io.Pipe()
	defer func() { _ = data.Close() }() // never fails
	var description bytes.Buffer
	go func() {
		_, err := stream.SnapshotToBuffer(ctx, sink{pipe, silence}, sink{&description, silence})
		pipe.CloseWithError(cmp.Or(context.Cause(ctx), err))
	}()

	if err := copySnapshot(entry, data, consumers); err != nil {
		return err
	}
	// The description is whole once the pipe is closed.
	if _, err := io.Copy(io.Discard, data); err != nil {
		return err
	}
	if entry, err = file.create(name, snapshot.MetaFile); err == nil {
		_, err = description.WriteTo(entry)
	}
	return err
}

// sink takes a snapshot from the NATS client's goroutine, which would block for
// ever on an error.
type sink struct {
	w       io.Writer
	silence *time.Timer
}

func (s sink) Write(p []byte) (int, error) {
	s.silence.Reset(patience)
	_, _ = s.w.Write(p) // fails only once the reader has an error of its own
	return len(p), nil
}

func (sink) Close() error { return nil }

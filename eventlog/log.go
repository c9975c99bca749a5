// Package eventlog is paystate's log: one JetStream stream that holds every
// event, snapshot and operator's action, in the order they were accepted.
//
// [Log.Append] returns only once the server has stored the records, which
// means on disk when it syncs every write. The log may hold duplicates: an
// append that failed may have been stored all the same.
//
// [Log.Read] delivers records in order and never passes over one silently. A
// record may be missing only if an [Erased] record vouches for it; any other
// gap, and a stream that is missing, shortened or replaced, is [ErrDamaged].
package eventlog

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

// Stream is the name of the log's stream.
const Stream = "PAYSTATE_EVENTS"

// IDKey is the key of the log's id in the stream's metadata.
const IDKey = "paystate.id"

// The errors a caller can branch on.
var (
	// ErrDamaged means that the stream is not the log that was read before.
	ErrDamaged = errors.New("the log is damaged")
	// ErrAltered means that the stream was given settings that lose records.
	ErrAltered = errors.New("the log's stream can lose records")
	// ErrNotFound means that there is no record at a sequence.
	ErrNotFound = errors.New("no such record")
	// ErrOverloaded means that too much is waiting to be appended. Nothing was stored.
	ErrOverloaded = errors.New("too many records are waiting for the disk; try again shortly")
	// ErrConflict means that the stream's last sequence was not the one expected.
	ErrConflict = errors.New("another writer published first")
	// ErrFormat means that a message is not a record this release can read.
	ErrFormat = errors.New("unreadable record")
)

// retryPause separates two attempts to reach the server.
const retryPause = 250 * time.Millisecond

// Log is an open log. It is safe for concurrent use and needs no closing.
type Log struct {
	js       jetstream.JetStream
	stream   jetstream.Stream
	id       string
	subjects *subjects
	writer   *writer
}

// StreamConfig describes a new, empty log with a fresh id.
func StreamConfig(replicas int) jetstream.StreamConfig {
	return jetstream.StreamConfig{
		Name:               Stream,
		Subjects:           []string{subjectPrefix + ">"},
		Storage:            jetstream.FileStorage,
		Replicas:           replicas,
		Discard:            jetstream.DiscardNew,
		DenyPurge:          true,
		AllowAtomicPublish: true,
		Metadata:           map[string]string{IDKey: rand.Text()},
	}
}

// Open opens the log that nc can reach. It never creates one, because an
// empty new stream would hide a lost log.
func Open(ctx context.Context, nc *nats.Conn) (*Log, error) {
	js, err := jetstream.New(nc)
	if err != nil {
		return nil, fmt.Errorf("open the log: %w", err)
	}
	l := &Log{js: js, writer: &writer{js: js}}
	err = confirm(ctx, func() (err error) {
		l.stream, err = l.lookup(ctx)
		return err
	})
	if err != nil {
		return nil, err
	}
	info, err := l.stream.Info(ctx, jetstream.WithSubjectFilter(subjectPrefix+">"))
	if err != nil {
		return nil, fmt.Errorf("list the log's subjects: %w", err)
	}
	if err := checkConfig(info.Config); err != nil {
		return nil, err
	}
	l.id, l.subjects = info.Config.Metadata[IDKey], newSubjects(info.State.Subjects)
	return l, nil
}

// checkConfig refuses a stream that would drop records by itself.
func checkConfig(c jetstream.StreamConfig) error {
	switch {
	case c.Metadata[IDKey] == "":
		return Damaged("stream %s was not created by paystate", Stream)
	case c.Storage != jetstream.FileStorage, c.Retention != jetstream.LimitsPolicy, !c.AllowAtomicPublish,
		c.MaxAge > 0, c.MaxMsgsPerSubject > 0, c.Discard != jetstream.DiscardNew && (c.MaxBytes > 0 || c.MaxMsgs > 0):
		return fmt.Errorf("%w; with `nats stream edit %s`, remove its limits of age, count and size, and allow atomic publishing",
			ErrAltered, Stream)
	}
	return nil
}

// ID returns the log's random id, which survives a backup and restore.
func (l *Log) ID() string { return l.id }

// LastSeq asks the server for the sequence of the newest record.
func (l *Log) LastSeq(ctx context.Context) (uint64, error) {
	state, err := l.State(ctx)
	return state.LastSeq, err
}

// State asks the server for the log's extent and size.
func (l *Log) State(ctx context.Context) (state jetstream.StreamState, err error) {
	err = confirm(ctx, func() error {
		stream, err := l.lookup(ctx)
		if err == nil {
			state = stream.CachedInfo().State
		}
		return err
	})
	return state, err
}

// lookup fetches the stream's description from its leader.
func (l *Log) lookup(ctx context.Context) (jetstream.Stream, error) {
	stream, err := l.js.Stream(ctx, Stream)
	if errors.Is(err, jetstream.ErrStreamNotFound) {
		return nil, Damaged("stream %s is missing", Stream)
	}
	if err != nil {
		return nil, fmt.Errorf("reach the log: %w", err)
	}
	info := stream.CachedInfo()
	if info.Config.Replicas > 1 && (info.Cluster == nil || info.Cluster.Leader == "") {
		// A replica answers when there is no leader, and may be behind.
		return nil, errors.New("reach the log: its stream has no leader; bring a majority of the NATS servers back")
	}
	if id := info.Config.Metadata[IDKey]; l.id != "" && id != l.id {
		return nil, Damaged("stream %s is now log %q, not %s", Stream, id, l.id)
	}
	return stream, nil
}

// Get returns the record at seq, or [ErrNotFound]. It makes the server load a
// whole block of the stream: use [Log.Read] for more than a few records.
func (l *Log) Get(ctx context.Context, seq uint64) (Record, error) {
	if seq == 0 {
		return Record{}, ErrNotFound
	}
	return stored(l.stream.GetMsg(ctx, seq))
}

func stored(msg *jetstream.RawStreamMsg, err error) (Record, error) {
	if errors.Is(err, jetstream.ErrMsgNotFound) {
		return Record{}, ErrNotFound
	}
	if err != nil {
		return Record{}, fmt.Errorf("get a record: %w", err)
	}
	return Decode(msg.Sequence, msg.Subject, msg.Header, msg.Data)
}

// Delete removes a record and overwrites its bytes on disk. Append an [Erased]
// record for it first, or readers take the gap for damage. A record that is
// already gone is no error.
func (l *Log) Delete(ctx context.Context, seq uint64) error {
	return SecureDelete(ctx, l.stream, seq)
}

// SecureDelete is [Log.Delete] for any stream.
func SecureDelete(ctx context.Context, stream jetstream.Stream, seq uint64) error {
	err := stream.SecureDeleteMsg(ctx, seq)
	if err == nil {
		return nil
	}
	// The server's refusal has the same code whatever the reason.
	if _, gone := stream.GetMsg(ctx, seq); errors.Is(gone, jetstream.ErrMsgNotFound) {
		return nil
	}
	return fmt.Errorf("delete message %d: %w", seq, err)
}

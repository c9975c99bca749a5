package backup_test

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/rs/zerolog"

	"github.com/paystate/paystate/changes"
	"github.com/paystate/paystate/eventlog"
	"github.com/paystate/paystate/internal/backup"
	"github.com/paystate/paystate/internal/broker"
	"github.com/paystate/paystate/internal/broker/brokertest"
	"github.com/paystate/paystate/internal/config"
	"github.com/paystate/paystate/internal/feed"
	"github.com/paystate/paystate/internal/feed/feedtest"
	"github.com/paystate/paystate/internal/subscriber"
)

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// events returns records whose bodies hardly compress, so that a few hundred
// make a snapshot of several chunks.
func events(n int) []eventlog.Record {
	records := make([]eventlog.Record, n)
	for i := range records {
		body := make([]byte, 500)
		_, _ = rand.Read(body) // never fails
		records[i] = eventlog.Record{Source: "shop", Provider: "suby", Type: "PAYMENT_SUCCESS", Origin: eventlog.Webhook, Body: body}
	}
	return records
}

// filled returns a server with n events, a change for each, and something in
// the other two streams.
func filled(t testing.TB, n int) *broker.Conn {
	t.Helper()
	conn := brokertest.Start(t)
	last, err := conn.Log.Append(t.Context(), events(n)...)
	check(t, err)
	feedtest.Publish(t, conn.JS, feedtest.Payments(1, last)...)
	_, err = conn.KV.PutString(t.Context(), "reconcile.shop", "page 7")
	check(t, err)
	_, err = conn.JS.Publish(t.Context(), broker.RejectedPrefix+"shop", []byte("forged"))
	check(t, err)
	return conn
}

func take(t testing.TB, conn *broker.Conn) []byte {
	t.Helper()
	var file bytes.Buffer
	check(t, backup.Write(t.Context(), conn, &file))
	return file.Bytes()
}

func save(t testing.TB, file []byte) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "backup")
	check(t, os.WriteFile(path, file, 0o600))
	return path
}

func restored(t testing.TB, file []byte) (*broker.Conn, *config.Config) {
	t.Helper()
	cfg := brokertest.Config(t)
	check(t, backup.Restore(t.Context(), cfg, save(t, file), zerolog.Nop()))
	brokertest.Serve(t, cfg)
	return brokertest.Connect(t, cfg), cfg
}

// messages returns all that the four streams hold.
func messages(t testing.TB, conn *broker.Conn) (all []*jetstream.RawStreamMsg) {
	t.Helper()
	for _, name := range []string{eventlog.Stream, changes.Stream, broker.StateStream, broker.RejectedStream} {
		stream, err := conn.JS.Stream(t.Context(), name)
		check(t, err)
		for seq := range stream.CachedInfo().State.LastSeq {
			msg, err := stream.GetMsg(t.Context(), seq+1)
			if !errors.Is(err, jetstream.ErrMsgNotFound) {
				check(t, err)
				all = append(all, msg)
			}
		}
	}
	return all
}

func TestRestoreBringsBackEveryMessage(t *testing.T) {
	conn := filled(t, 600)
	largest := events(1)[0]
	largest.Body = bytes.Repeat([]byte("x"), 1<<20)
	_, err := conn.Log.Append(t.Context(), largest, events(1)[0])
	check(t, err)
	for _, erased := range []uint64{1, 300, 602} {
		check(t, conn.Log.Delete(t.Context(), erased))
	}
	file := take(t, conn)

	summary, err := backup.Verify(save(t, file))
	check(t, err)
	want := backup.Summary{LogID: conn.Log.ID(), TakenAt: summary.TakenAt, LogSeq: 602, Records: 599, Changes: 600, Rejected: 1, Bytes: int64(len(file))}
	if summary != want || summary.TakenAt.IsZero() {
		t.Errorf("summary = %+v, want %+v", summary, want)
	}

	copied, _ := restored(t, file)
	if copied.Log.ID() != conn.Log.ID() {
		t.Errorf("log id = %s, want %s", copied.Log.ID(), conn.Log.ID())
	}
	if got, want := messages(t, copied), messages(t, conn); !reflect.DeepEqual(got, want) {
		t.Errorf("the %d restored messages differ from the %d backed up", len(got), len(want))
	}
	if next, err := copied.Log.Append(t.Context(), events(1)...); next != 603 {
		t.Errorf("the next record is %d (%v), want 603: an erased sequence is never used again", next, err)
	}
}

func TestAnUnusedLogRestores(t *testing.T) {
	conn, _ := restored(t, take(t, brokertest.Start(t)))
	if first, err := conn.Log.Append(t.Context(), events(1)...); first != 1 {
		t.Errorf("the first record is %d (%v), want 1", first, err)
	}
	feedtest.Publish(t, conn.JS, feedtest.Payments(1, 2)...)
	page, err := feed.New(conn.JS, conn.Log.ID()).Read(t.Context(), feed.Query{})
	if got := feedtest.Seqs(page.Items); !slices.Equal(got, []uint64{1, 2}) {
		t.Errorf("changes = %v (%v), want 1 and 2", got, err)
	}
}

func TestABackupUnderLoadIsConsistent(t *testing.T) {
	conn := filled(t, 500)
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	var acknowledged atomic.Uint64
	acknowledged.Store(500)
	writing := make(chan error, 1)
	go func() { // a reader, as a projector is, and a writer of both streams
		writing <- conn.Log.Read(ctx, 499, 0, func([]eventlog.Record) error {
			seq, err := conn.Log.Append(ctx, events(1)...)
			if err == nil {
				acknowledged.Store(seq)
				c := feedtest.Payment(seq, "pay", "succeeded")
				_, err = conn.JS.Publish(ctx, changes.Subject(c.Kind, c.Source), c.AppendJSON(nil))
			}
			return err
		})
	}()
	files := map[uint64][]byte{}
	for len(files) < 3 && len(writing) == 0 {
		before := acknowledged.Load()
		files[before] = take(t, conn)
	}
	stop()
	if err := <-writing; !errors.Is(err, context.Canceled) {
		t.Fatal(err)
	}

	for before, file := range files {
		copied, _ := restored(t, file)
		last, err := copied.Log.LastSeq(t.Context())
		check(t, err)
		check(t, copied.Log.Read(t.Context(), 0, last, func([]eventlog.Record) error { return nil }))
		change, err := feed.New(copied.JS, copied.Log.ID()).Last(t.Context())
		check(t, err)
		if last < before || last < change.Position.Seq {
			t.Errorf("the log ends at %d, but %d was acknowledged and %d announced", last, before, change.Position.Seq)
		}
	}
}

func TestCursorsFromBeyondTheBackupAreRefused(t *testing.T) {
	conn := filled(t, 5)
	settings := conn.Changes.CachedInfo().Config
	settings.Metadata["note"] = "kept"
	_, err := conn.JS.UpdateStream(t.Context(), settings)
	check(t, err)
	original := feed.New(conn.JS, conn.Log.ID())
	within, _, err := original.Head(t.Context())
	check(t, err)
	file := take(t, conn)
	feedtest.Publish(t, conn.JS, feedtest.Payments(6, 6)...)
	beyond, _, err := original.Head(t.Context())
	check(t, err)

	copied, _ := restored(t, file)
	feedtest.Publish(t, copied.JS, feedtest.Payments(16, 18)...)
	restoredFeed := feed.New(copied.JS, copied.Log.ID())
	if _, err := restoredFeed.Read(t.Context(), feed.Query{After: beyond}); !errors.Is(err, feed.ErrBeyondRestore) {
		t.Errorf("a cursor from after the backup: %v, want %v", err, feed.ErrBeyondRestore)
	}
	page, err := restoredFeed.Read(t.Context(), feed.Query{After: within})
	if got := feedtest.Seqs(page.Items); !slices.Equal(got, []uint64{16, 17, 18}) {
		t.Errorf("a cursor from before the backup gives %v (%v), want 16 to 18", got, err)
	}
	if got := copied.Changes.CachedInfo().Config.Metadata["note"]; got != "kept" {
		t.Errorf("other metadata = %q, want it kept", got)
	}
}

func TestSubscribersKeepTheirPasswordAndPlace(t *testing.T) {
	conn := filled(t, 5)
	var logins []subscriber.Connection
	for _, stream := range []subscriber.Stream{subscriber.Changes, subscriber.Events} {
		name := fmt.Sprint("follows-", stream)
		login, err := subscriber.New(conn.JS, subscriber.Server{URL: conn.NC.ConnectedUrl()}).Add(t.Context(), subscriber.Spec{Name: name, Stream: stream})
		check(t, err)
		logins = append(logins, login)
		next(t, conn.JS, login.Stream, name)
	}

	_, cfg := restored(t, take(t, conn))
	for _, login := range logins {
		nc, err := nats.Connect("nats://"+cfg.NATS.Listen, nats.UserInfo(login.User, login.Password))
		check(t, err)
		t.Cleanup(nc.Close)
		js, err := jetstream.New(nc)
		check(t, err)
		if got := next(t, js, login.Stream, login.User); got != 2 {
			t.Errorf("%s goes on with message %d, want 2", login.User, got)
		}
	}
}

// next acknowledges a consumer's next message, and returns its sequence.
func next(t testing.TB, js jetstream.JetStream, stream, name string) uint64 {
	t.Helper()
	consumer, err := js.Consumer(t.Context(), stream, name)
	check(t, err)
	msg, err := consumer.Next()
	check(t, err)
	check(t, msg.DoubleAck(t.Context()))
	metadata, err := msg.Metadata()
	check(t, err)
	return metadata.Sequence.Stream
}

func TestWriteWaitsForAnErasure(t *testing.T) {
	conn := filled(t, 1)
	check(t, conn.Lease(t.Context(), broker.Maintenance, func(ctx context.Context) error {
		ctx, cancel := context.WithTimeout(ctx, 600*time.Millisecond)
		defer cancel()
		var file bytes.Buffer
		if err := backup.Write(ctx, conn, &file); !errors.Is(err, context.DeadlineExceeded) || file.Len() > 0 {
			t.Errorf("wrote %d bytes (%v), want it to wait", file.Len(), err)
		}
		return nil
	}))
}

// fullDisk takes room bytes.
type fullDisk struct {
	bytes.Buffer
	room int
}

var errFull = errors.New("no space left")

func (d *fullDisk) Write(p []byte) (int, error) {
	if d.Len()+len(p) > d.room {
		return 0, errFull
	}
	return d.Buffer.Write(p)
}

func TestAFailedWriteIsReportedAndLeavesNoBackup(t *testing.T) {
	conn := filled(t, 600)
	size := len(take(t, conn))
	for _, room := range []int{0, size / 2, size - 40} {
		disk := &fullDisk{room: room}
		if err := backup.Write(t.Context(), conn, disk); !errors.Is(err, errFull) {
			t.Errorf("with room for %d of %d bytes: %v, want %v", room, size, err, errFull)
		}
		if _, err := backup.Verify(save(t, disk.Bytes())); err == nil {
			t.Errorf("the first %d of %d bytes pass for a backup", disk.Len(), size)
		}
	}
}

func TestAChangeInFlightComesAgainAndOlderOnesDoNot(t *testing.T) {
	conn := filled(t, 5)
	inFlight(t, conn)
	copied, _ := restored(t, take(t, conn))
	if got := next(t, copied.JS, changes.Stream, "late"); got != 6 {
		t.Errorf("it goes on with change %d, want 6", got)
	}
}

// inFlight adds the consumer "late" at the feed's end, and leaves the next
// change delivered to it but not acknowledged.
func inFlight(t testing.TB, conn *broker.Conn) {
	t.Helper()
	late, err := conn.Changes.CreateConsumer(t.Context(), jetstream.ConsumerConfig{Durable: "late", DeliverPolicy: jetstream.DeliverNewPolicy})
	check(t, err)
	feedtest.Publish(t, conn.JS, feedtest.Payments(1001, 1002)...)
	_, err = late.Next()
	check(t, err)
}

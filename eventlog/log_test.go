package eventlog_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/oklog/ulid/v2"

	"github.com/paystate/paystate/eventlog"
	"github.com/paystate/paystate/internal/broker"
	"github.com/paystate/paystate/internal/broker/brokertest"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t testing.TB, err, want error) {
	t.Helper()
	if !errors.Is(err, want) {
		t.Fatalf("error = %v, want %v", err, want)
	}
}

func event(body string) eventlog.Record {
	return eventlog.Record{Source: "shop", Provider: "suby", Type: "payment.succeeded", Origin: eventlog.Webhook, Body: []byte(body)}
}

func fill(t testing.TB, l *eventlog.Log, n int) uint64 {
	t.Helper()
	records := make([]eventlog.Record, n)
	for i := range records {
		records[i] = event("event-" + strconv.Itoa(i+1) + ".")
	}
	last, err := l.Append(t.Context(), records...)
	must(t, err)
	return last
}

func read(t testing.TB, l *eventlog.Log, after, through uint64) (all []eventlog.Record, err error) {
	err = l.Read(t.Context(), after, through, func(batch []eventlog.Record) error {
		all = append(all, batch...)
		return nil
	})
	return all, err
}

func seqs(records []eventlog.Record) (s []uint64) {
	for _, r := range records {
		s = append(s, r.Seq)
	}
	return s
}

func position(t testing.TB, l *eventlog.Log, seq uint64) eventlog.Position {
	t.Helper()
	r, err := l.Get(t.Context(), seq)
	must(t, err)
	return r.Position()
}

// follow reads for ever, and returns the records and the error that ends it.
func follow(t testing.TB, l *eventlog.Log) (<-chan eventlog.Record, <-chan error) {
	records, ended := make(chan eventlog.Record, 1000), make(chan error, 1)
	go func() {
		ended <- l.Read(t.Context(), 0, 0, func(batch []eventlog.Record) error {
			for _, r := range batch {
				records <- r
			}
			return nil
		})
	}()
	return records, ended
}

func TestRecordComesBackWhole(t *testing.T) {
	t.Parallel()
	l := brokertest.Start(t).Log
	want := eventlog.Record{
		Seq: 1, ID: ulid.Make(), Source: "shop", Provider: "suby", Origin: eventlog.Import,
		Type: " a.*.> \r\nNats-Rollup: all\r\n", EventID: "é;\x00\xff%41+ ",
		ReceivedAt: time.Date(2026, 1, 2, 3, 4, 5, 6, time.UTC), AsOf: time.Date(1600, 1, 1, 0, 0, 0, 0, time.UTC),
		Replaces: 7, Body: bytes.Repeat([]byte{0, 0xff}, eventlog.MaxBody/2),
	}
	_, err := l.Append(t.Context(), want, want, want, want, want, want)
	must(t, err)
	got, err := l.Get(t.Context(), 1)
	must(t, err)
	all, err := read(t, l, 0, 6)
	must(t, err)
	if len(all) != 6 || !reflect.DeepEqual(got, want) || !reflect.DeepEqual(all[0], want) {
		t.Errorf("read %d records, and the first differs from what was appended", len(all))
	}
	_, err = l.Get(t.Context(), 7)
	wantError(t, err, eventlog.ErrNotFound)
}

func TestAppendRefusesWhatCouldNotBeRead(t *testing.T) {
	t.Parallel()
	l := brokertest.Start(t).Log
	for name, r := range map[string]eventlog.Record{
		"wildcard source": {Source: "a.>"},
		"year 10000":      {Source: "shop", AsOf: time.Date(10000, 1, 1, 0, 0, 0, 0, time.UTC)},
		"huge body":       {Source: "shop", Body: make([]byte, eventlog.MaxBody+1)},
	} {
		if _, err := l.Append(t.Context(), event("fine"), r); err == nil {
			t.Errorf("%s was accepted", name)
		}
	}
	if last, err := l.LastSeq(t.Context()); last != 0 || err != nil {
		t.Errorf("LastSeq = %d, %v; want an empty log", last, err)
	}
}

func TestConcurrentAppendsShareCommitsAndLearnTheirOwnSequence(t *testing.T) {
	t.Parallel()
	conn := brokertest.Start(t)
	const callers = 300
	got := make([]uint64, callers)
	var wg sync.WaitGroup
	for i := range callers {
		wg.Go(func() {
			var err error
			if got[i], err = conn.Log.Append(t.Context(), event("first"), event(strconv.Itoa(i))); err != nil {
				t.Error(err)
			}
		})
	}
	wg.Wait()
	all, err := read(t, conn.Log, 0, 2*callers)
	must(t, err)
	stream, err := conn.JS.Stream(t.Context(), eventlog.Stream)
	must(t, err)
	batched := 0
	for i, seq := range got {
		if body := string(all[seq-1].Body); body != strconv.Itoa(i) {
			t.Fatalf("caller %d was told sequence %d, which holds %q", i, seq, body)
		}
		msg, err := stream.GetMsg(t.Context(), seq)
		must(t, err)
		if msg.Header.Get("Nats-Batch-Id") != "" {
			batched++
		}
	}
	if batched == 0 {
		t.Error("no two callers shared a commit")
	}
}

func TestReadIsBoundedAndInOrder(t *testing.T) {
	t.Parallel()
	l := brokertest.Start(t).Log
	last := fill(t, l, 3*eventlog.MaxReadBatch)
	next := uint64(6)
	must(t, l.Read(t.Context(), 5, last-5, func(batch []eventlog.Record) error {
		if len(batch) > eventlog.MaxReadBatch {
			t.Errorf("a batch of %d", len(batch))
		}
		for _, r := range batch {
			if r.Seq != next || string(r.Body) != fmt.Sprintf("event-%d.", next) {
				return fmt.Errorf("got %d %s, want record %d", r.Seq, r.Body, next)
			}
			next++
		}
		return nil
	}))
	if next != last-4 {
		t.Errorf("stopped before %d, want %d", next, last-4)
	}
	wantError(t, l.Read(t.Context(), 0, 0, func([]eventlog.Record) error { return fs.ErrClosed }), fs.ErrClosed)
}

func TestErasedRecordsLeaveNoBytesAndNoDamage(t *testing.T) {
	t.Parallel()
	cfg := brokertest.Config(t)
	brokertest.Serve(t, cfg)
	l := brokertest.Connect(t, cfg).Log
	fill(t, l, 20)
	gone := []eventlog.Position{position(t, l, 1), position(t, l, 3), position(t, l, 4)}
	_, err := l.Append(t.Context(), eventlog.ControlRecord(eventlog.Erased{Records: gone}))
	must(t, err)
	for _, p := range slices.Concat(gone, gone) {
		must(t, l.Delete(t.Context(), p.Seq))
		must(t, l.Verify(t.Context(), p))
	}
	for through, want := range map[uint64][]uint64{1: nil, 3: {2}, 6: {2, 5, 6}} {
		if got, err := read(t, l, 0, through); err != nil || !slices.Equal(seqs(got), want) {
			t.Errorf("through %d: %v, %v; want %v", through, seqs(got), err, want)
		}
	}
	wantError(t, l.Verify(t.Context(), eventlog.Position{Seq: 3, Hash: 1}), eventlog.ErrDamaged)

	var disk []byte
	must(t, filepath.WalkDir(cfg.DataDir, func(path string, _ fs.DirEntry, err error) error {
		text, _ := os.ReadFile(path) // directories have none
		disk = append(disk, text...)
		return err
	}))
	if bytes.Contains(disk, []byte("event-3.")) || !bytes.Contains(disk, []byte("event-2.")) {
		t.Error("want the erased body gone from the disk, and its neighbour there")
	}
}

func TestDamageIsNoticed(t *testing.T) {
	t.Parallel()
	replace := func(t *testing.T, conn *broker.Conn, id string, records int) {
		must(t, conn.JS.DeleteStream(t.Context(), eventlog.Stream))
		config := eventlog.StreamConfig(1)
		config.Metadata[eventlog.IDKey] = id
		_, err := conn.JS.CreateStream(t.Context(), config)
		must(t, err)
		fill(t, conn.Log, records)
	}
	for name, harm := range map[string]func(*testing.T, *broker.Conn){
		"missing":           func(t *testing.T, c *broker.Conn) { must(t, c.JS.DeleteStream(t.Context(), eventlog.Stream)) },
		"another log":       func(t *testing.T, c *broker.Conn) { replace(t, c, "other", 20) },
		"shortened":         func(t *testing.T, c *broker.Conn) { replace(t, c, c.Log.ID(), 2) },
		"sequences re-used": func(t *testing.T, c *broker.Conn) { replace(t, c, c.Log.ID(), 20) },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			conn := brokertest.Start(t)
			at := position(t, conn.Log, fill(t, conn.Log, 3))
			records, ended := follow(t, conn.Log)
			for range 3 {
				<-records
			}
			harm(t, conn)
			wantError(t, <-ended, eventlog.ErrDamaged)
			wantError(t, conn.Log.Verify(t.Context(), at), eventlog.ErrDamaged)
			if len(records) > 0 {
				t.Errorf("followed the new stream to record %d", (<-records).Seq)
			}
		})
	}
}

func TestGapWithoutErasureIsDamage(t *testing.T) {
	t.Parallel()
	for lost, want := range map[uint64][]uint64{1: nil, 2: {1}, 3: {1, 2}} {
		t.Run(fmt.Sprint("record ", lost), func(t *testing.T) {
			t.Parallel()
			l := brokertest.Start(t).Log
			fill(t, l, 3)
			must(t, l.Delete(t.Context(), lost))
			got, err := read(t, l, 0, 0)
			wantError(t, err, eventlog.ErrDamaged)
			if !slices.Equal(seqs(got), want) {
				t.Errorf("read %v, want %v", seqs(got), want)
			}
		})
	}
}

func TestReadOutlastsARestart(t *testing.T) {
	t.Parallel()
	cfg := brokertest.Config(t)
	server := brokertest.Serve(t, cfg)
	l := brokertest.Connect(t, cfg).Log
	records, ended := follow(t, l)
	for want := uint64(1); want <= 30; want++ {
		if want%15 == 1 {
			server.Close()
			server = brokertest.Serve(t, cfg)
			fill(t, brokertest.Connect(t, cfg).Log, 15)
		}
		select {
		case r := <-records:
			if r.Seq != want {
				t.Fatalf("got record %d, want %d", r.Seq, want)
			}
		case err := <-ended:
			t.Fatal(err)
		}
	}
}

func TestNewerFormatStopsTheReader(t *testing.T) {
	t.Parallel()
	conn := brokertest.Start(t)
	fill(t, conn.Log, 2)
	_, err := conn.JS.PublishMsg(t.Context(), &nats.Msg{Subject: "paystate.events.shop.x", Header: nats.Header{eventlog.Header: {"2;unknown"}}})
	must(t, err)
	got, err := read(t, conn.Log, 0, 0)
	wantError(t, err, eventlog.ErrFormat)
	if len(got) != 2 || !strings.Contains(err.Error(), "upgrade paystate") {
		t.Errorf("read %d records, then %v", len(got), err)
	}
}

func TestSubjectsStayBoundedAcrossOpens(t *testing.T) {
	t.Parallel()
	conn := brokertest.Start(t)
	for round := range 2 {
		l, err := eventlog.Open(t.Context(), conn.NC)
		must(t, err)
		records := make([]eventlog.Record, 700)
		for i := range records {
			records[i] = eventlog.Record{Source: "shop", Type: fmt.Sprint("type.", round, i)}
		}
		last, err := l.Append(t.Context(), records...)
		must(t, err)
		if r, err := l.Get(t.Context(), last); err != nil || r.Type != records[699].Type {
			t.Errorf("type = %q, %v; want it kept whatever the subject", r.Type, err)
		}
	}
	if state, err := conn.Log.State(t.Context()); err != nil || state.NumSubjects != 513 {
		t.Errorf("%d subjects, %v; want 512 and one for the rest", state.NumSubjects, err)
	}
}

func TestSyncSettings(t *testing.T) {
	t.Parallel()
	l := brokertest.Start(t).Log
	var wg sync.WaitGroup
	for range 8 {
		wg.Go(func() {
			if err := l.SyncSettings(t.Context(), eventlog.Settings{"a": {Provider: "suby"}}); err != nil {
				t.Error(err)
			}
		})
	}
	wg.Wait()
	fill(t, l, 1)
	must(t, l.SyncSettings(t.Context(), eventlog.Settings{"b": {Provider: "stripe", Test: true}}))
	wantError(t, l.SyncSettings(t.Context(), eventlog.Settings{"a": {Provider: "stripe"}}), eventlog.ErrProviderChanged)

	records, err := l.Controls(t.Context(), eventlog.Settings{}.ControlType())
	must(t, err)
	latest, _, err := l.Settings(t.Context())
	must(t, err)
	want := eventlog.Settings{"a": {Provider: "suby"}, "b": {Provider: "stripe", Test: true}}
	if !slices.Equal(seqs(records), []uint64{1, 3}) || !reflect.DeepEqual(latest, want) {
		t.Errorf("settings at %v, the latest %v", seqs(records), latest)
	}
}

func TestPublishBatchComparesTheLastSequence(t *testing.T) {
	t.Parallel()
	js, last := brokertest.Start(t).JS, uint64(0)
	for _, n := range []int{1, 5, 50, 2003} {
		msgs := slices.Repeat([]*nats.Msg{{Subject: "paystate.changes.payments.shop"}}, n)
		_, err := eventlog.PublishBatch(t.Context(), js, msgs, new(last+1))
		wantError(t, err, eventlog.ErrConflict)
		got, err := eventlog.PublishBatch(t.Context(), js, msgs, &last)
		if last += uint64(n); err != nil || got != last {
			t.Fatalf("%d messages: last = %d, %v; want %d", n, got, err, last)
		}
	}
}

func TestOpenRefusesAStreamThatExpires(t *testing.T) {
	t.Parallel()
	conn := brokertest.Start(t)
	config := eventlog.StreamConfig(1)
	config.MaxAge = time.Hour
	_, err := conn.JS.UpdateStream(t.Context(), config)
	must(t, err)
	_, err = eventlog.Open(t.Context(), conn.NC)
	wantError(t, err, eventlog.ErrAltered)
}

func TestAppendIsRefusedWhenTooMuchWaits(t *testing.T) {
	t.Parallel()
	conn := brokertest.Start(t)
	// A subscriber that never answers is a server that has stopped syncing.
	must(t, conn.JS.DeleteStream(t.Context(), eventlog.Stream))
	_, err := conn.NC.Subscribe("paystate.events.>", func(*nats.Msg) {})
	must(t, err)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	const callers = 80
	errs, large := make(chan error, callers), event(strings.Repeat("x", 1<<20))
	for range callers {
		go func() {
			_, err := conn.Log.Append(ctx, large)
			errs <- err
		}()
	}
	wantError(t, <-errs, eventlog.ErrOverloaded)
}

func BenchmarkAppend(b *testing.B) {
	l, r := brokertest.Start(b).Log, event(strings.Repeat("x", 720))
	b.SetParallelism(128)
	b.ResetTimer()
	b.RunParallel(func(pb *testing.PB) {
		for pb.Next() {
			if _, err := l.Append(b.Context(), r); err != nil {
				b.Error(err)
			}
		}
	})
}

func BenchmarkRead(b *testing.B) {
	l := brokertest.Start(b).Log
	const n = 100_000
	_, err := l.Append(b.Context(), slices.Repeat([]eventlog.Record{event(strings.Repeat("x", 720))}, n)...)
	must(b, err)
	for b.Loop() {
		must(b, l.Read(b.Context(), 0, n, func([]eventlog.Record) error { return nil }))
	}
	b.ReportMetric(float64(n*b.N)/b.Elapsed().Seconds(), "records/s")
}

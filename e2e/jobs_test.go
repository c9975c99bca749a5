package e2e

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/paystate/paystate/changes"
	"github.com/paystate/paystate/domain/fact"
	"github.com/paystate/paystate/eventlog"
	"github.com/paystate/paystate/internal/client"
	"github.com/paystate/paystate/internal/cluster"
	"github.com/paystate/paystate/internal/wire"
)

// eachRole runs a test with each role as the victim: once, or in a soak many times.
func eachRole(t *testing.T, test func(t *testing.T, s *site, victim *cluster.Process)) {
	for range max(1, rounds/25) {
		for i, role := range []string{"ingest", "projector"} {
			t.Run(role, func(t *testing.T) {
				t.Parallel()
				s := newSite(t).start()
				test(t, s, []*cluster.Process{s.ingest, s.projector}[i])
			})
		}
	}
}

// archive returns n events of one source, and the same as JSON Lines.
func archive(t *testing.T, source string, n int) (deliveries []delivery, lines []byte) {
	for e := range history(random(t).Uint64(), n, source) {
		deliveries, lines = append(deliveries, delivery{Event: e}), append(append(lines, e.Body...), '\n')
	}
	return deliveries, lines
}

func TestAKillDuringAnImport(t *testing.T) {
	t.Parallel()
	eachRole(t, func(t *testing.T, s *site, victim *cluster.Process) {
		imported, lines := archive(t, "subotiz", 6000)
		before, log := s.settle().LogSeq, s.connect().Log
		cmd, output := s.command("import", "subotiz", "-"), new(bytes.Buffer)
		cmd.Stdout, cmd.Stderr = output, output
		input, err := cmd.StdinPipe()
		must(t, errors.Join(err, cmd.Start()))

		// The rest is held back, so the import cannot end before the kill.
		cut := len(lines) * 3 / 4
		_, err = input.Write(lines[:cut])
		must(t, err)
		eventually(t, "the import to begin", func() error {
			last, err := log.LastSeq(t.Context())
			return errors.Join(err, unless(last > before, "the log has not grown"))
		})
		victim.Kill()
		_, _ = input.Write(lines[cut:]) // the command may have given up already
		_ = input.Close()
		if cmd.Wait() == nil {
			t.Fatalf("the interrupted import exited with 0:\n%s", output)
		}

		file := filepath.Join(t.TempDir(), "events.jsonl")
		must(t, os.WriteFile(file, lines, 0o600))
		s.start().settle()
		s.run("import", "subotiz", file)
		s.verify(imported)
		feed, _, err := s.changes("")
		must(t, err)
		if i := slices.IndexFunc(feed, func(c changes.Change) bool { return c.Cause != changes.Import }); i >= 0 {
			t.Errorf("change %s has the cause %s", feed[i].ID, feed[i].Cause)
		}
	})
}

// watchFor returns a function that waits until the log stores a control record
// of that type.
func (s *site) watchFor(control eventlog.Control) (await func()) {
	s.t.Helper()
	consumer, err := s.connect().JS.CreateConsumer(s.t.Context(), eventlog.Stream, jetstream.ConsumerConfig{
		FilterSubject: "paystate.events." + eventlog.ControlSource + "." + control.ControlType(),
		DeliverPolicy: jetstream.DeliverNewPolicy, AckPolicy: jetstream.AckNonePolicy, InactiveThreshold: patience,
	})
	must(s.t, err)
	return func() {
		s.t.Helper()
		_, err := consumer.Next(jetstream.FetchMaxWait(patience))
		must(s.t, err)
	}
}

// interrupt runs a command, kills the victim up to delay after the command has
// put a control record in the log, and starts the victim again.
func (s *site) interrupt(victim *cluster.Process, at eventlog.Control, delay time.Duration, command ...string) {
	s.t.Helper()
	await, cmd := s.watchFor(at), s.command(command...)
	must(s.t, cmd.Start())
	await()
	time.Sleep(time.Duration(random(s.t).Int64N(int64(delay))))
	victim.Kill()
	s.start()
	_ = cmd.Wait() // it may outlast ingest, and may have been quicker than the kill
}

func TestAKillDuringAReplay(t *testing.T) {
	t.Parallel()
	eachRole(t, func(t *testing.T, s *site, victim *cluster.Process) {
		earlier, _ := archive(t, "suby", 10_000) // so that a replay takes a moment
		s.appendToLog(earlier)
		s.settle()
		l := s.load()
		s.interrupt(victim, eventlog.Replay{}, 100*time.Millisecond, "replay")
		if _, err := client.Call(t.Context(), s.api, wire.List(fact.Payments), wire.ListQuery{}); err != nil {
			t.Errorf("the old model does not serve after the kill: %v", err)
		}
		eventually(t, "the replay to end unasked", func() error { return unless(s.logged(s.projector, "replayed the log") > 0, "it has not") })

		s.interrupt(victim, eventlog.Swap{}, 10*time.Millisecond, "replay")
		l.await(100)
		s.verify(append(l.stop(), earlier...))
	})
}

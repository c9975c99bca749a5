package e2e

import (
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"sync"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/paystate/paystate/eventlog"
	"github.com/paystate/paystate/internal/broker"
	"github.com/paystate/paystate/internal/cluster"
)

func TestAFullDisk(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	if err := unix.Mount("tmpfs", s.cfg.DataDir, "tmpfs", 0, "size=64m,mode=700"); err != nil {
		t.Skipf("needs the right to mount a tmpfs: %v", err)
	}
	t.Cleanup(func() { must(t, unix.Unmount(s.cfg.DataDir, unix.MNT_DETACH)) })
	l := s.start().load()
	fill := func() (free func()) {
		filler, err := os.Create(s.dataFile("filler"))
		must(t, err)
		for block := make([]byte, 64<<10); err == nil; {
			_, err = filler.Write(block)
		}
		must(t, errors.Join(unless(errors.Is(err, unix.ENOSPC), "filling the disk: %v", err), filler.Close()))
		s.awaitOutage(l)
		return func() { must(t, os.Remove(filler.Name())) }
	}
	l.await(200)
	free := fill()
	free()
	acked := s.verifyRecovery(l)

	// A start on a full disk may fail, but must not take the log for a lost one.
	l = s.load()
	l.await(200)
	free = fill()
	s.ingest.Kill()
	s.projector.Kill()
	must(t, errors.Join(s.ingest.Start(), s.projector.Start()))
	eventually(t, "ingest to refuse or exit", func() error {
		if !s.ingest.Running() {
			return nil
		}
		return s.wantHealth(s.ingest, http.StatusServiceUnavailable)
	})
	free()
	eventually(t, "both roles to be healthy, restarted as a service manager would", func() error {
		return errors.Join(s.ingest.Start(), s.projector.Start(), s.wantHealth(s.ingest, http.StatusOK), s.wantHealth(s.projector, http.StatusOK))
	})
	l.await(200)
	s.verify(append(acked, l.stop()...))
	if s.logged(s.ingest, "paystate restore")+s.logged(s.projector, "paystate restore") > 0 {
		t.Error("a full disk was reported as damage")
	}
}

// A limit on the size of files fails every write as a full disk does, and needs no privilege.
func TestWritesThatFail(t *testing.T) {
	t.Parallel()
	s := newSite(t).start()
	var usual unix.Rlimit
	must(t, unix.Getrlimit(unix.RLIMIT_FSIZE, &usual))
	limit := func(p *cluster.Process, size uint64) {
		must(t, unix.Prlimit(p.PID(), unix.RLIMIT_FSIZE, &unix.Rlimit{Cur: size, Max: usual.Max}, nil))
	}
	l := s.load()
	l.await(200)
	limit(s.projector, 0)
	l.await(200)
	limit(s.ingest, 0)
	s.awaitOutage(l)
	limit(s.ingest, usual.Cur)
	limit(s.projector, usual.Cur)
	s.verifyRecovery(l)
}

// A kill cannot show this, since the kernel keeps what was written.
func TestThe200WaitsForTheSync(t *testing.T) {
	t.Parallel()
	if out, err := exec.Command("strace", "-D", "-o", os.DevNull, "true").CombinedOutput(); err != nil {
		t.Skipf("needs strace: %v %s", err, out)
	}
	s := newSite(t).start()
	acked, plain := s.fill(10), s.ingest
	block := s.dataFile(broker.StoreDir, "jetstream", broker.Account, "streams", eventlog.Stream, "msgs", "1.blk")

	// burst restarts ingest with a fault in each sync of the log's own file, and
	// sends enough at once for some to go alone and some in an atomic batch.
	burst := func(fault string, check func(answer, time.Duration) error) {
		s.ingest.Kill()
		s.ingest = s.process("ingest", "strace", "-D", "-f", "--seccomp-bpf", "-o", filepath.Join(t.TempDir(), "trace"),
			"-P", block, "-e", "trace=fsync,fdatasync", "-e", "inject=fsync,fdatasync:"+fault)
		s.start()
		deliveries, _ := archive(t, "suby", maxBurst)
		var sent sync.WaitGroup
		for i := range deliveries {
			sent.Go(func() {
				// Repeats are told apart, so that each needs a sync of its own.
				d := &deliveries[i]
				d.Body = fmt.Appendf(slices.Clip(d.Body), "%*s", i, "")
				began := time.Now()
				a := post(signed(t.Context(), s.cfg.Ingest.Listen, d.Event, secret))
				if err := check(a, time.Since(began)); err != nil {
					t.Errorf("with %s: %v", fault, err)
				}
				d.seq = a.seq
			})
		}
		sent.Wait()
		acked = append(acked, deliveries...)
	}

	const delay = 200 * time.Millisecond
	burst(fmt.Sprint("delay_enter=", delay.Microseconds()), func(a answer, took time.Duration) error {
		return unless(took >= delay, "the answer %d came after %s", a.status, took)
	})
	burst("error=EIO", func(a answer, _ time.Duration) error {
		return unless(a.status == http.StatusServiceUnavailable, "the answer is %d, want 503", a.status)
	})

	s.ingest.Kill()
	s.ingest = plain
	s.start()
	for i, d := range acked {
		if d.seq == 0 {
			acked[i].seq = s.send(d.Event, secret, http.StatusOK).seq
		}
	}
	s.verify(acked)
}

package e2e

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptrace"
	"os"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/paystate/paystate/internal/cluster"
)

// reload gives both roles a new file, and waits for each to log its verdict.
func (s *site) reload(text []byte, verdict string) {
	s.t.Helper()
	must(s.t, os.WriteFile(s.cfg.Path, text, 0o600))
	for _, p := range []*cluster.Process{s.ingest, s.projector} {
		before := s.logged(p, verdict)
		must(s.t, p.Signal(syscall.SIGHUP))
		eventually(s.t, p.Name+" to log "+verdict, func() error { return unless(s.logged(p, verdict) > before, "it has not") })
	}
}

func TestReloadsUnderLoadDropNoRequest(t *testing.T) {
	t.Parallel()
	s := newSite(t).start()
	original, err := os.ReadFile(s.cfg.Path)
	must(t, err)
	l := s.load()
	l.await(1)
	known := l.sofar()[0].Event
	for round := range 4 {
		added := fmt.Sprint("whsec_added_in_round_", round)
		s.send(known, added, http.StatusUnauthorized)
		s.reload(bytes.ReplaceAll(original, []byte("secrets = ["), fmt.Appendf(nil, "secrets = [%q, ", added)), "reloaded the configuration")
		s.send(known, added, http.StatusOK)
		l.await(50)
		s.reload([]byte("no_such_key = 1\n"), "kept the old configuration")
		s.send(known, added, http.StatusOK)
		l.await(50)
	}
	s.verify(l.stop())
	if n := l.unavailable.Load() + l.unanswered.Load(); n > 0 {
		t.Errorf("%d requests were dropped", n)
	}
}

func TestRolesStartInEitherOrder(t *testing.T) {
	t.Parallel()
	t.Run("ingest first", func(t *testing.T) {
		s := newSite(t)
		must(t, s.ingest.Start())
		l := s.load()
		l.await(100)
		s.start().verify(l.stop())
	})
	t.Run("projector first", func(t *testing.T) {
		s := newSite(t)
		must(t, s.projector.Start())
		eventually(t, "the projector to wait", func() error { return unless(s.logged(s.projector, "start `ingest`") > 0, "it says nothing") })
		s.verify(s.start().fill(100))
	})
}

func TestASecondProcessOfARoleIsRefused(t *testing.T) {
	t.Parallel()
	eachRole(t, func(t *testing.T, s *site, first *cluster.Process) {
		second := s.process(first.Name)
		must(t, second.Start())
		if code := s.awaitExit(second); code != 1 || s.logged(second, "data directory is in use") == 0 {
			t.Errorf("it exited with %d, want 1 and the cause", code)
		}
		s.verify(s.fill(50))
	})
}

func TestSIGTERMFailsHealthAndThenDrains(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	text, err := os.ReadFile(s.cfg.Path)
	must(t, errors.Join(err, os.WriteFile(s.cfg.Path, []byte(strings.ReplaceAll(string(text), `"0s"`, `"2s"`)), 0o600)))
	l := s.start().load()
	l.await(200)

	// This request is in ingest's hands, short of its body, when the signal comes.
	slow, reading, answered := l.sofar()[0], make(chan struct{}), make(chan answer, 1)
	slow.Body = fmt.Appendf(nil, "%s\n", slow.Body)
	ctx := httptrace.WithClientTrace(t.Context(), &httptrace.ClientTrace{Got100Continue: func() { close(reading) }})
	req := signed(ctx, s.cfg.Ingest.Listen, slow.Event, secret)
	req.Header.Set("Expect", "100-continue")
	body, upload := io.Pipe()
	req.Body, req.GetBody = body, nil
	go func() { answered <- post(req) }()
	select {
	case <-reading:
	case a := <-answered:
		t.Fatalf("the request was answered with %d before its body", a.status)
	}

	roles := []*cluster.Process{s.ingest, s.projector}
	must(t, errors.Join(s.ingest.Signal(syscall.SIGTERM), s.projector.Signal(syscall.SIGTERM)))
	for _, p := range roles {
		eventually(t, p.Name+" to fail its health check", func() error { return s.wantHealth(p, http.StatusServiceUnavailable) })
	}
	eventually(t, "ingest to close its listener", func() error {
		conn, err := net.DialTimeout("tcp", s.cfg.Ingest.Listen, time.Second)
		if err != nil {
			return nil
		}
		return errors.Join(errors.New("it is open"), conn.Close())
	})
	_, err = upload.Write(slow.Body)
	must(t, errors.Join(err, upload.Close()))
	if slow.seq = (<-answered).seq; slow.seq == 0 {
		t.Error("the request in hand was not acknowledged")
	}
	for _, p := range roles {
		if code := s.awaitExit(p); code != 0 {
			t.Errorf("%s exited with %d", p.Name, code)
		}
	}
	s.start().verify(append(l.stop(), slow))
}

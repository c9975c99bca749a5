package e2e

import (
	"fmt"
	"net/http"
	"syscall"
	"testing"

	"github.com/paystate/paystate/internal/broker"
	"github.com/paystate/paystate/internal/client"
	"github.com/paystate/paystate/internal/wire"
)

// awaitOutage waits until ingest refuses webhooks, and says so to a load balancer.
func (s *site) awaitOutage(l *load) {
	s.t.Helper()
	l.awaitRefusal()
	eventually(s.t, "ingest to be unhealthy", func() error { return s.wantHealth(s.ingest, http.StatusServiceUnavailable) })
}

// verifyRecovery wants the processes that saw a fault to go on unaided.
func (s *site) verifyRecovery(l *load) []delivery {
	s.t.Helper()
	l.await(200)
	s.awaitHealthy(s.ingest)
	s.awaitHealthy(s.projector)
	acked := l.stop()
	s.verify(acked)
	if n := l.unanswered.Load(); n > 0 {
		s.t.Errorf("%d requests got no answer", n)
	}
	return acked
}

func TestNATSUnreachable(t *testing.T) {
	t.Parallel()
	// Another site's ingest serves as the external server.
	remote := newSite(t)
	password, err := remote.cfg.Generated("nats.password")
	must(t, err)
	s := newSite(t, fmt.Sprintf("url = %q\nuser = %q\npassword = %q", "nats://"+remote.cfg.NATS.Listen, broker.User, password.Reveal()))
	server := remote.ingest

	must(t, s.ingest.Start())
	eventually(t, "ingest to listen", func() error { return s.wantHealth(s.ingest, http.StatusServiceUnavailable) })
	l := s.load()
	s.awaitOutage(l)
	must(t, server.Start())
	s.start()

	l.await(200)
	server.Kill()
	s.awaitOutage(l)
	if _, err := client.Call(t.Context(), s.api, wire.GetStatus, wire.None{}); !isUnavailable(err) {
		t.Errorf("status without the log: %v, want 503", err)
	}
	must(t, server.Start())

	// A stopped process keeps its connections open, as a cut cable does.
	l.await(200)
	must(t, server.Signal(syscall.SIGSTOP))
	s.awaitOutage(l)
	must(t, server.Signal(syscall.SIGCONT))
	s.verifyRecovery(l)
}

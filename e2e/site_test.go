package e2e

import (
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/paystate/paystate/internal/cluster"
)

const siteTemplate = `[ingest]
listen = %q
drain_delay = "0s"

[api]
listen = %q
drain_delay = "0s"
admin_token = "the admin token of the tests"
read_token = "the read token of the tests"

[nats]
listen = %q
`

// site is a host whose two roles are processes of the test.
type site struct {
	*host
	ingest, projector *cluster.Process
}

// newSite writes a configuration with free ports, and starts nothing. The lines
// of nats are added to that table.
func newSite(t *testing.T, nats ...string) *site {
	t.Helper()
	addresses, err := cluster.FreeAddresses(3)
	must(t, err)
	path := filepath.Join(t.TempDir(), "paystate.toml")
	text := fmt.Sprintf(siteTemplate, addresses[0], addresses[1], addresses[2]) + strings.Join(nats, "\n") + "\n" + sources
	must(t, os.WriteFile(path, []byte(text), 0o600))

	s := &site{host: hostOf(t, path)}
	s.ingest, s.projector = s.process("ingest"), s.process("projector")
	return s
}

// process returns a role, which runs under the wrapper's command if there is one.
func (s *site) process(role string, wrapper ...string) *cluster.Process {
	log := filepath.Join(s.t.TempDir(), role+".log")
	p := cluster.NewProcess(role, log, append(wrapper, filepath.Join(bin, role), "--config", s.cfg.Path)...)
	s.t.Cleanup(func() {
		p.Kill()
		if s.t.Failed() {
			s.t.Logf("the log of %s ends:\n%s", role, p.Tail())
		}
	})
	return p
}

// start runs each role that is not running, and waits until both are healthy.
func (s *site) start() *site {
	s.t.Helper()
	must(s.t, errors.Join(s.ingest.Start(), s.projector.Start()))
	s.awaitHealthy(s.ingest)
	s.awaitHealthy(s.projector)
	return s
}

func (s *site) awaitHealthy(p *cluster.Process) {
	s.t.Helper()
	eventually(s.t, p.Name+" to be healthy", func() error {
		if !p.Running() {
			s.t.Fatalf("%s has exited with %d", p.Name, p.ExitCode())
		}
		return s.wantHealth(p, http.StatusOK)
	})
}

func (s *site) wantHealth(p *cluster.Process, want int) error {
	listener := s.cfg.API.Listener
	if p.Name == "ingest" {
		listener = s.cfg.Ingest.Listener
	}
	resp, err := web.Get(listener.LocalURL() + "/healthz")
	if err != nil {
		return err
	}
	return errors.Join(unless(resp.StatusCode == want, "/healthz answers %s", resp.Status), resp.Body.Close())
}

// stop ends roles as a service manager does, and wants them to exit with 0.
func (s *site) stop(roles ...*cluster.Process) {
	s.t.Helper()
	for _, p := range roles {
		must(s.t, p.Signal(syscall.SIGTERM))
		if code := s.awaitExit(p); code != 0 {
			s.t.Fatalf("%s exited with %d after SIGTERM", p.Name, code)
		}
	}
}

func (s *site) awaitExit(p *cluster.Process) (code int) {
	s.t.Helper()
	eventually(s.t, p.Name+" to exit", func() error { return unless(!p.Running(), "it still runs") })
	return p.ExitCode()
}

// logged counts the times that a role has written text, over all its runs.
func (s *site) logged(p *cluster.Process, text string) int {
	s.t.Helper()
	log, err := os.ReadFile(p.Log)
	must(s.t, err)
	return strings.Count(string(log), text)
}

func (s *site) load() *load { return startLoad(s.t, s.cfg.Ingest.Listen) }

// fill has at least n events acknowledged and projected.
func (s *site) fill(n int) []delivery {
	s.t.Helper()
	l := s.load()
	l.await(n)
	acked := l.stop()
	s.settle()
	return acked
}

func (s *site) dataFile(name ...string) string {
	return filepath.Join(append([]string{s.cfg.DataDir}, name...)...)
}

//go:build unix

package e2e

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os/exec"
	"path/filepath"
	"slices"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/Shopify/toxiproxy/v2"
	"github.com/nats-io/nats-server/v2/server"
	"github.com/rs/zerolog"

	"github.com/paystate/paystate/changes"
	"github.com/paystate/paystate/eventlog"
	"github.com/paystate/paystate/internal/client"
	"github.com/paystate/paystate/internal/cluster"
	"github.com/paystate/paystate/internal/wire"
)

var buildNATS = sync.OnceValue(func() error {
	out, err := exec.Command("go", "build", "-o", bin, "github.com/nats-io/nats-server/v2").CombinedOutput()
	return unless(err == nil, "build nats-server: %v\n%s", err, out)
})

// fleet is a cluster whose routes go through proxies.
type fleet struct {
	*cluster.Cluster
	t     *testing.T
	hosts []*host
	// routes holds, for each node, the proxies of the routes from it and to it.
	routes map[int][]*toxiproxy.Proxy
}

// newFleet starts the NATS servers, and no host.
func newFleet(t *testing.T) *fleet {
	t.Helper()
	must(t, buildNATS())
	f, toxi := &fleet{t: t, routes: map[int][]*toxiproxy.Proxy{}}, toxiproxy.NewServer(toxiproxy.NewMetricsContainer(nil), zerolog.Nop())
	route := func(from, to int, address string) string {
		free, err := cluster.FreeAddresses(1)
		must(t, err)
		// What a node advertises leads nowhere, or its peers would go round the proxies.
		if from != to {
			proxy := toxiproxy.NewProxy(toxi, free[0], free[0], address)
			must(t, proxy.Start())
			t.Cleanup(proxy.Stop)
			f.routes[from], f.routes[to] = append(f.routes[from], proxy), append(f.routes[to], proxy)
		}
		return free[0]
	}
	var err error
	f.Cluster, err = cluster.New(cluster.Options{Dir: t.TempDir(), Bin: bin, Sources: sources, Route: route})
	must(t, err)
	t.Cleanup(func() {
		f.Kill()
		for _, p := range f.Processes() {
			if t.Failed() {
				t.Logf("the log of %s ends:\n%s", p.Name, p.Tail())
			}
		}
	})
	for _, h := range f.Hosts {
		f.hosts = append(f.hosts, hostOf(t, h.Config))
	}
	must(t, f.StartNodes(t.Context()))
	return f
}

func (f *fleet) load() *load { return startLoad(f.t, f.Hosts[0].Webhooks, f.Hosts[1].Webhooks) }

// leader returns the node that leads a stream, once all its replicas are current.
func (f *fleet) leader(stream string) (node int) {
	f.t.Helper()
	conn := f.hosts[0].connect()
	defer conn.Close()
	eventually(f.t, "three current replicas of "+stream, func() error {
		s, err := conn.JS.Stream(f.t.Context(), stream)
		if err != nil {
			return err
		}
		group := s.CachedInfo().Cluster
		node = slices.IndexFunc(f.Nodes, func(n *cluster.Node) bool { return n.Name == group.Leader })
		return unless(node >= 0 && len(group.Replicas) == 2 && group.Replicas[0].Current && group.Replicas[1].Current, "its group is %+v", group)
	})
	return node
}

// nodeOf returns a node that has a client of that name.
func (f *fleet) nodeOf(client string) (node int) {
	f.t.Helper()
	eventually(f.t, client+" to connect", func() error {
		node = slices.IndexFunc(f.Nodes, func(n *cluster.Node) bool {
			resp, err := web.Get("http://" + n.Monitor + "/connz")
			must(f.t, err)
			var open server.Connz
			must(f.t, errors.Join(json.NewDecoder(resp.Body).Decode(&open), resp.Body.Close()))
			return slices.ContainsFunc(open.Conns, func(c *server.ConnInfo) bool { return c.Name == client })
		})
		return unless(node >= 0, "no node has it")
	})
	return node
}

// awaitService returns once each running ingest has acknowledged a new event,
// and each running projector has applied it and sees its changes published.
func (f *fleet) awaitService(l *load) {
	f.t.Helper()
	began := time.Now()
	l.await(50)
	var last uint64
	for _, h := range f.Hosts {
		for e := range history(random(f.t).Uint64(), 1) {
			if !h.Ingest.Running() {
				break
			}
			eventually(f.t, h.Ingest.Name+" to acknowledge", func() error {
				a := post(signed(f.t.Context(), h.Webhooks, e, secret))
				last = a.seq
				return unless(a.status == http.StatusOK, "it answers %d", a.status)
			})
			l.note(delivery{e, last})
		}
	}
	taking := time.Since(began)
	l.await(100)
	for i, h := range f.Hosts {
		if h.Projector.Running() {
			f.hosts[i].awaitAnnounced(last)
		}
	}
	f.t.Logf("every ingest works after %.1f s, and every projector after %.1f s", taking.Seconds(), time.Since(began).Seconds())
}

// awaitAnnounced waits until the host has projected a record, and its feed has gone past it.
func (h *host) awaitAnnounced(seq uint64) {
	h.t.Helper()
	eventually(h.t, fmt.Sprint("record ", seq, " to be projected and announced"), func() error {
		status, err := client.Call(h.t.Context(), h.api, wire.GetStatus, wire.None{})
		if err != nil || status.ProjectedSeq < seq {
			return errors.Join(err, fmt.Errorf("the status is %+v", status))
		}
		all, _, err := h.changes("")
		return errors.Join(err, unless(len(all) > 0 && all[len(all)-1].Position.Seq >= seq, "the feed has %d changes", len(all)))
	})
}

// verify compares each projector with the same clean fold, and so with the other.
func (f *fleet) verify(acked []delivery) {
	f.t.Helper()
	for _, h := range f.hosts {
		h.verify(acked)
	}
}

func TestClusterOutlivesAnyOneFailure(t *testing.T) {
	t.Parallel()
	f := newFleet(t)
	must(t, f.StartHosts(t.Context()))
	l := f.load()
	kill := func(p *cluster.Process) func() {
		p.Kill()
		return func() { must(t, errors.Join(f.StartNodes(t.Context()), f.StartHosts(t.Context()))) }
	}
	cutOff := func(node int) func() {
		for _, proxy := range f.routes[node] {
			proxy.Stop()
		}
		return func() {
			for _, proxy := range f.routes[node] {
				must(t, proxy.Start())
			}
		}
	}
	freeze := func(node int) func() {
		must(t, f.Nodes[node].Signal(syscall.SIGSTOP))
		return func() { must(t, f.Nodes[node].Signal(syscall.SIGCONT)) }
	}
	for _, fault := range []struct {
		name  string
		cause func() (mend func())
	}{
		{"the log's leader is killed", func() func() { return kill(f.Nodes[f.leader(eventlog.Stream)].Process) }},
		{"an ingest is killed", func() func() { return kill(f.Hosts[0].Ingest) }},
		// Either may be the one that is publishing.
		{"one projector is killed", func() func() { return kill(f.Hosts[0].Projector) }},
		{"the other projector is killed", func() func() { return kill(f.Hosts[1].Projector) }},
		{"the feed's leader hangs", func() func() { return freeze(f.leader(changes.Stream)) }},
		{"the log's leader is cut off", func() func() { return cutOff(f.leader(eventlog.Stream)) }},
		{"an ingest's server is cut off", func() func() {
			f.leader(eventlog.Stream)
			return cutOff(f.nodeOf("paystate ingest"))
		}},
	} {
		l.await(100)
		t.Log(fault.name)
		mend := fault.cause()
		f.awaitService(l)
		mend()
		must(t, f.StartNodes(t.Context()))
	}
	f.awaitService(l)
	f.verify(l.stop())
}

func TestClusterWithNoQuorumRefusesAndRecovers(t *testing.T) {
	f := newFleet(t)
	must(t, f.StartHosts(t.Context()))
	l := f.load()
	l.await(200)
	// The leader is left: it is the one that might go on acknowledging.
	for i, leader := 0, f.leader(eventlog.Stream); i < len(f.Nodes); i++ {
		if i != leader {
			f.Nodes[i].Kill()
		}
	}

	refused := slices.Collect(history(random(t).Uint64(), 4))
	var took []time.Duration
	for i, e := range refused {
		began := time.Now()
		if a := post(signed(t.Context(), f.Hosts[i%2].Webhooks, e, secret)); a.status != http.StatusServiceUnavailable || a.retryAfter == "" {
			t.Fatalf("with no quorum ingest answered %+v, want 503 and Retry-After", a)
		}
		took = append(took, time.Since(began))
	}
	// One answer may be late for a busy machine's sake.
	if slices.Sort(took); took[len(took)-2] > 3*time.Second {
		t.Errorf("the refusals took %v, want 3 s at most", took)
	}
	t.Logf("the refusals took %v", took)

	must(t, f.StartNodes(t.Context()))
	f.awaitService(l)
	for _, e := range refused {
		l.deliver(e, 0)
	}
	f.verify(l.stop())
}

func TestClusterTakesOverFromTheEmbeddedServer(t *testing.T) {
	t.Parallel()
	s, file := newSite(t).start(), filepath.Join(t.TempDir(), "move.backup")
	acked := s.fill(300)
	s.verify(acked)
	_, cursor, err := s.changes("")
	must(t, err)
	s.run("backup", file)
	s.stop(s.projector, s.ingest)

	f := newFleet(t)
	f.hosts[0].run("restore", file)
	// Two of the three copies are enough, from the moment the restore ends.
	f.Nodes[f.leader(eventlog.Stream)].Kill()
	must(t, f.StartHosts(t.Context()))
	for _, h := range f.hosts {
		h.verify(acked)
		if again, _, err := h.changes(cursor); err != nil || len(again) > 0 {
			t.Errorf("after the move a subscriber's cursor gives %d changes (%v), want none", len(again), err)
		}
	}

	l := f.load()
	l.await(200)
	f.hosts[1].run("backup", file)
	f.verify(slices.Concat(acked, l.stop()))
}

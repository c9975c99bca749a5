package backup_test

import (
	"context"
	"errors"
	"reflect"
	"testing"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/rs/zerolog"

	"github.com/paystate/paystate/changes"
	"github.com/paystate/paystate/eventlog"
	"github.com/paystate/paystate/internal/backup"
	"github.com/paystate/paystate/internal/broker"
	"github.com/paystate/paystate/internal/broker/brokertest"
	"github.com/paystate/paystate/internal/cluster"
	"github.com/paystate/paystate/internal/config"
	"github.com/paystate/paystate/internal/subscriber"
)

// emptyCluster starts three servers in this process, and returns them with the
// configurations of two hosts that use them.
func emptyCluster(t *testing.T) (servers []*server.Server, a, b *config.Config) {
	t.Helper()
	c, err := cluster.New(cluster.Options{Dir: t.TempDir()})
	check(t, err)
	for _, node := range c.Nodes {
		opts, err := server.ProcessConfigFile(node.Config)
		check(t, err)
		opts.NoSigs = true
		ns, err := server.NewServer(opts)
		check(t, err)
		ns.Start()
		servers = append(servers, ns)
		t.Cleanup(ns.WaitForShutdown)
		t.Cleanup(ns.Shutdown)
	}
	a, err = config.Load(c.Hosts[0].Config)
	check(t, err)
	b, err = config.Load(c.Hosts[1].Config)
	check(t, err)
	return servers, a, b
}

func TestMoveToAClusterAndBack(t *testing.T) {
	t.Parallel()
	embedded := filled(t, 300)
	_, err := subscriber.New(embedded.JS, subscriber.Server{}).Add(t.Context(), subscriber.Spec{Name: "shipping"})
	check(t, err)
	next(t, embedded.JS, changes.Stream, "shipping")
	path := save(t, take(t, embedded))
	servers, a, b := emptyCluster(t)

	// A restore whose process dies cannot clean up. What it leaves is no log.
	crash := errors.New("crash")
	func() {
		defer func() {
			if r := recover(); r != crash { //nolint:errorlint // not an error chain
				t.Errorf("recovered %v", r)
			}
		}()
		check(t, backup.Restore(t.Context(), a, path, at(changes.Stream, func() { panic(crash) })))
	}()
	if _, err := broker.Connect(t.Context(), b, broker.Options{}); !errors.Is(err, eventlog.ErrDamaged) {
		t.Fatalf("connecting after half a restore: %v, want %v", err, eventlog.ErrDamaged)
	}

	// One that is interrupted removes that, and its own streams too.
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	if err := backup.Restore(ctx, a, path, at(broker.StateStream, interrupt)); !errors.Is(err, context.Canceled) {
		t.Fatalf("error = %v, want %v", err, context.Canceled)
	}
	nc, err := broker.Dial(t.Context(), a, broker.Options{})
	check(t, err)
	defer nc.Close()
	js, err := jetstream.New(nc)
	check(t, err)
	for name := range js.StreamNames(t.Context()).Name() {
		t.Errorf("an interrupted restore left %s", name)
	}

	check(t, backup.Restore(t.Context(), a, path, zerolog.Nop()))
	for _, ns := range servers {
		// The log, the feed, a key and a rejected delivery.
		if own, err := ns.Jsz(nil); err != nil || own.Messages != 300+300+1+1 {
			t.Errorf("%s does not have all 602 messages: %+v, %v", ns.Name(), own, err)
		}
	}
	if err := backup.Restore(t.Context(), b, path, zerolog.Nop()); !errors.Is(err, backup.ErrNotEmpty) {
		t.Errorf("a second restore: %v, want %v", err, backup.ErrNotEmpty)
	}
	moved := brokertest.Connect(t, b)
	for info := range moved.JS.ListStreams(t.Context()).Info() {
		if info.Config.Replicas != 3 {
			t.Errorf("%s has %d replicas, want 3", info.Config.Name, info.Config.Replicas)
		}
	}
	if got := next(t, moved.JS, changes.Stream, "shipping"); got != 2 {
		t.Errorf("on the cluster the subscriber goes on with %d, want 2", got)
	}

	if moved.Log.ID() != embedded.Log.ID() || !reflect.DeepEqual(messages(t, moved), messages(t, embedded)) {
		t.Error("the streams differ on the cluster")
	}

	inFlight(t, moved)
	back, _ := restored(t, take(t, moved))
	if back.Log.ID() != embedded.Log.ID() || !reflect.DeepEqual(messages(t, back), messages(t, moved)) {
		t.Error("the streams differ back on one server")
	}
	if got := next(t, back.JS, changes.Stream, "late"); got != 301 {
		t.Errorf("the change in flight is followed by %d, want 301 again", got)
	}
	if got := next(t, back.JS, changes.Stream, "shipping"); got != 3 {
		t.Errorf("back on one server the subscriber goes on with %d, want 3", got)
	}
}

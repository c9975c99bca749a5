package eventlog_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/paystate/paystate/eventlog"
)

func Example() {
	ctx := context.Background()
	nc, stop := newServer(ctx)
	defer stop()

	events, err := eventlog.Open(ctx, nc)
	check(err)
	last, err := events.Append(ctx,
		eventlog.Record{Source: "shop", Type: "payment.failed", Origin: eventlog.Webhook, Body: []byte(`{"id":"evt_1"}`)},
		eventlog.Record{Source: "shop", Type: "payment.succeeded", Origin: eventlog.Webhook, Body: []byte(`{"id":"evt_2"}`)},
	)
	check(err)
	check(events.Read(ctx, 0, last, func(batch []eventlog.Record) error {
		for _, r := range batch {
			fmt.Println(r.Seq, r.Source, r.Type, string(r.Body))
		}
		return nil
	}))
	// Output:
	// 1 shop payment.failed {"id":"evt_1"}
	// 2 shop payment.succeeded {"id":"evt_2"}
}

// newServer stands in for a running paystate, which has made the stream.
func newServer(ctx context.Context) (nc *nats.Conn, stop func()) {
	dir, err := os.MkdirTemp("", "eventlog")
	check(err)
	ns, err := server.NewServer(&server.Options{DontListen: true, NoSigs: true, JetStream: true, StoreDir: dir, SyncAlways: true})
	check(err)
	ns.Start()
	ns.ReadyForConnections(time.Minute)
	nc, err = nats.Connect("", nats.InProcessServer(ns))
	check(err)
	js, err := jetstream.New(nc)
	check(err)
	_, err = js.CreateStream(ctx, eventlog.StreamConfig(1))
	check(err)
	return nc, func() {
		nc.Close()
		ns.Shutdown()
		check(os.RemoveAll(dir))
	}
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

package subscriber_test

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/paystate/paystate/changes"
	"github.com/paystate/paystate/eventlog"
	"github.com/paystate/paystate/internal/feed/feedtest"
	"github.com/paystate/paystate/internal/subscriber"
)

func TestTheCredentialCannotWrite(t *testing.T) {
	conn, r := start(t)
	wantReadOnly(t, conn.JS, r, add(t, r, subscriber.Spec{Name: "app", InFlight: 100}))
}

func TestThePrintedConfigurationMakesAnExternalServerReadOnly(t *testing.T) {
	file, dir := filepath.Join(t.TempDir(), "nats.conf"), t.TempDir()
	configure := func(accounts string) {
		accounts = strings.Replace(accounts, "  PAYSTATE {", "  PAYSTATE {\njetstream: enabled\nusers: [{user: paystate, password: own}]\n", 1)
		text := fmt.Sprintf("listen: \"127.0.0.1:-1\"\njetstream {store_dir: %q}\n%s", dir, accounts)
		if err := os.WriteFile(file, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	configure("accounts {\n  PAYSTATE {}\n}")
	options, err := server.ProcessConfigFile(file)
	if err != nil {
		t.Fatal(err)
	}
	options.NoSigs = true
	external, err := server.NewServer(options)
	if err != nil {
		t.Fatal(err)
	}
	external.Start()
	t.Cleanup(func() { external.Shutdown(); external.WaitForShutdown() })
	if !external.ReadyForConnections(patience) {
		t.Fatal("the server did not start")
	}
	js, err := jetstream.New(connect(t, subscriber.Connection{URL: external.ClientURL(), User: "paystate", Password: "own"}))
	if err != nil {
		t.Fatal(err)
	}
	for name, subjects := range map[string]string{changes.Stream: changes.Subjects, eventlog.Stream: "paystate.events.>"} {
		if _, err := js.CreateStream(t.Context(), jetstream.StreamConfig{Name: name, Subjects: []string{subjects}, AllowAtomicPublish: true}); err != nil {
			t.Fatal(err)
		}
	}

	r := subscriber.New(js, subscriber.Server{URL: external.ClientURL(), External: true})
	c := add(t, r, subscriber.Spec{Name: "app", InFlight: 100})
	wantRefused(t, c.URL, c.User, c.Password)
	configure(c.ServerConfig)
	for range 2 { // as the instructions say
		if err := external.Reload(); err != nil {
			t.Fatal(err)
		}
	}
	wantReadOnly(t, js, r, c)
}

// wantReadOnly tries each route by which a NATS client can reach a stream, and
// checks that c still consumes and that nothing else has moved.
func wantReadOnly(t *testing.T, js jetstream.JetStream, r *subscriber.Registry, c subscriber.Connection) {
	add(t, r, subscriber.Spec{Name: "other"})
	feedtest.Publish(t, js, feedtest.Payments(1, 50)...)
	before := snapshot(t, js)

	nc := connect(t, c)
	var (
		info = "$JS.API.CONSUMER.INFO.PAYSTATE_CHANGES.app"
		pull = "$JS.API.CONSUMER.MSG.NEXT.PAYSTATE_CHANGES.app"
		ack  = next(t, nc, c).Reply()
	)
	var attempts []*nats.Msg
	try := func(subject, reply, body string) {
		attempts = append(attempts, &nats.Msg{Subject: subject, Reply: reply, Data: []byte(body)})
	}
	for _, target := range []string{"paystate.events.shop.paid", "paystate.changes.payments.shop", "$KV.PAYSTATE_STATE.key"} {
		try(target, "", "{}")
		try(info, target, "")
		try(pull, target, "1")
		try(ack, target, "+WPI")
		try(ack, target, "+NXT")
		attempts = append(attempts, &nats.Msg{Subject: info, Header: nats.Header{"Nats-Trace-Dest": {target}}})
		try("$JS.API.CONSUMER.CREATE.PAYSTATE_CHANGES.copy", "inbox",
			fmt.Sprintf(`{"stream_name":"PAYSTATE_CHANGES","config":{"durable_name":"copy","deliver_subject":%q}}`, target))
	}
	for _, api := range []string{
		"$JS.API.CONSUMER.MSG.NEXT.PAYSTATE_CHANGES.other",
		"$JS.ACK.PAYSTATE_CHANGES.other.1.1.1.1.0",
		"$JS.API.CONSUMER.DELETE.PAYSTATE_CHANGES.other",
		"$JS.API.STREAM.PURGE.PAYSTATE_CHANGES",
		"$JS.API.STREAM.DELETE.PAYSTATE_EVENTS",
	} {
		try(api, "inbox", "")
		try(pull, api, "1")
	}
	try("$JS.API.STREAM.MSG.DELETE.PAYSTATE_CHANGES", "inbox", `{"seq":1}`)

	// The server delivers only where someone listens.
	if _, err := nc.SubscribeSync(">"); err != nil {
		t.Fatal(err)
	}
	for _, msg := range attempts {
		if err := nc.PublishMsg(msg); err != nil {
			t.Fatal(err)
		}
	}
	consume(t, nc, c, "pay_") // follows the attempts through the same queues

	if after := snapshot(t, js); !maps.Equal(after, before) {
		t.Errorf("before: %v\nafter:  %v", before, after)
	}
}

// snapshot describes every stream, and every consumer but app's.
func snapshot(t *testing.T, js jetstream.JetStream) map[string]string {
	all := map[string]string{}
	streams := js.ListStreams(t.Context())
	for info := range streams.Info() {
		all[info.Config.Name] = fmt.Sprint(info.State.Msgs, info.State.LastSeq, info.State.Consumers)
	}
	other, err := js.Consumer(t.Context(), changes.Stream, "other")
	if err != nil || streams.Err() != nil {
		t.Fatal(err, streams.Err())
	}
	all["other"] = fmt.Sprint(other.CachedInfo().Delivered.Consumer, other.CachedInfo().AckFloor.Stream)
	return all
}

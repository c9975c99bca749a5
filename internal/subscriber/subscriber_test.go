package subscriber_test

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/paystate/paystate/eventlog"
	"github.com/paystate/paystate/internal/broker"
	"github.com/paystate/paystate/internal/broker/brokertest"
	"github.com/paystate/paystate/internal/feed/feedtest"
	"github.com/paystate/paystate/internal/subscriber"
)

const patience = 20 * time.Second

func start(t testing.TB) (*broker.Conn, *subscriber.Registry) {
	conn := brokertest.Start(t)
	return conn, subscriber.New(conn.JS, subscriber.Server{URL: conn.NC.ConnectedUrl()})
}

func add(t testing.TB, r *subscriber.Registry, spec subscriber.Spec) subscriber.Connection {
	t.Helper()
	c, err := r.Add(t.Context(), spec)
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func connect(t testing.TB, c subscriber.Connection, options ...nats.Option) *nats.Conn {
	t.Helper()
	quiet := nats.ErrorHandler(func(*nats.Conn, *nats.Subscription, error) {})
	nc, err := nats.Connect(c.URL, append(options, quiet, nats.UserInfo(c.User, c.Password), nats.Timeout(patience))...)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(nc.Close)
	return nc
}

func next(t testing.TB, nc *nats.Conn, c subscriber.Connection) jetstream.Msg {
	t.Helper()
	js, err := jetstream.New(nc)
	if err != nil {
		t.Fatal(err)
	}
	consumer, err := js.Consumer(t.Context(), c.Stream, c.Consumer)
	if err != nil {
		t.Fatal(err)
	}
	msg, err := consumer.Next(jetstream.FetchMaxWait(patience))
	if err != nil {
		t.Fatal(err)
	}
	return msg
}

func consume(t *testing.T, nc *nats.Conn, c subscriber.Connection, want string) {
	t.Helper()
	msg := next(t, nc, c)
	if !strings.Contains(string(msg.Data()), want) {
		t.Errorf("%s got %s, want %s", c.User, msg.Data(), want)
	}
	if err := msg.DoubleAck(t.Context()); err != nil {
		t.Fatal(err)
	}
}

func wantRefused(t *testing.T, url, user, password string) {
	t.Helper()
	nc, err := nats.Connect(url, nats.UserInfo(user, password), nats.Timeout(patience))
	if !errors.Is(err, nats.ErrAuthorization) {
		t.Errorf("logging in as %q: %v, want a refusal", user, err)
		nc.Close()
	}
}

func TestSubscribersOfBothStreams(t *testing.T) {
	conn, r := start(t)
	feedtest.Publish(t, conn.JS, feedtest.Payments(1, 2)...)
	all := add(t, r, subscriber.Spec{Name: "all"})
	late := add(t, r, subscriber.Spec{Name: "late", FromNow: true, InFlight: 50})
	audit := add(t, r, subscriber.Spec{Name: "audit", Stream: subscriber.Events, FromNow: true})
	feedtest.Publish(t, conn.JS, feedtest.Payments(3, 3)...)
	event := eventlog.Record{Source: "shop", Provider: "suby", Type: "paid", Origin: eventlog.Webhook, Body: []byte(`{"raw":1}`)}
	if _, err := conn.Log.Append(t.Context(), event); err != nil {
		t.Fatal(err)
	}
	if _, err := conn.Changes.CreateConsumer(t.Context(), jetstream.ConsumerConfig{Durable: "unrelated"}); err != nil {
		t.Fatal(err)
	}

	consume(t, connect(t, all), all, "pay_1")
	consume(t, connect(t, late), late, "pay_3")
	consume(t, connect(t, audit), audit, `{"raw":1}`)

	list, err := r.List(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	var got string
	for _, s := range list {
		got += fmt.Sprintln(s.Name, s.Stream, s.InFlight, s.Pending)
	}
	if want := "all changes 1 2\naudit events 1 0\nlate changes 50 0\n"; got != want {
		t.Errorf("listed:\n%swant:\n%s", got, want)
	}

	for _, login := range [][2]string{{"all", late.Password}, {"all", ""}, {"", ""}, {"unrelated", ""}, {broker.User, all.Password}, {"*", all.Password}, {"all all", all.Password}} {
		wantRefused(t, all.URL, login[0], login[1])
	}
}

func TestMistakes(t *testing.T) {
	_, r := start(t)
	add(t, r, subscriber.Spec{Name: "taken"})
	for spec, want := range map[subscriber.Spec]error{
		{Name: "taken"}: subscriber.ErrExists,
		{Name: "taken", Stream: subscriber.Events}: subscriber.ErrExists,
		{Name: ""}:                      subscriber.ErrInvalid,
		{Name: broker.User}:             subscriber.ErrInvalid,
		{Name: "a.>"}:                   subscriber.ErrInvalid,
		{Name: "PUSH_app"}:              subscriber.ErrInvalid,
		{Name: "a", Stream: "rejected"}: subscriber.ErrInvalid,
		{Name: "a", InFlight: -1}:       subscriber.ErrInvalid,
	} {
		if _, err := r.Add(t.Context(), spec); !errors.Is(err, want) {
			t.Errorf("Add(%+v) = %v, want %v", spec, err, want)
		}
	}
	if err := r.Remove(t.Context(), "unknown"); !errors.Is(err, subscriber.ErrNotFound) {
		t.Errorf("Remove = %v, want ErrNotFound", err)
	}
}

func TestRemovingAndAddingAgainReplacesTheCredential(t *testing.T) {
	conn, r := start(t)
	feedtest.Publish(t, conn.JS, feedtest.Payments(1, 1)...)
	leaked := add(t, r, subscriber.Spec{Name: "app"})
	closed := make(chan struct{})
	connect(t, leaked, nats.NoReconnect(), nats.ClosedHandler(func(*nats.Conn) { close(closed) }))

	if err := r.Remove(t.Context(), "app"); err != nil {
		t.Fatal(err)
	}
	fresh := add(t, r, subscriber.Spec{Name: "app"})
	select {
	case <-closed:
	case <-time.After(patience):
		t.Fatal("the removed subscriber is still connected")
	}
	wantRefused(t, leaked.URL, leaked.User, leaked.Password)
	consume(t, connect(t, fresh), fresh, "pay_1")
}

func TestASubscriberKeepsItsCredentialAndPlaceThroughARestart(t *testing.T) {
	cfg := brokertest.Config(t)
	server := brokertest.Serve(t, cfg)
	conn := brokertest.Connect(t, cfg)
	feedtest.Publish(t, conn.JS, feedtest.Payments(1, 2)...)
	c := add(t, subscriber.New(conn.JS, subscriber.Server{URL: server.URL()}), subscriber.Spec{Name: "app"})
	consume(t, connect(t, c, nats.NoReconnect()), c, "pay_1")

	server.Close()
	brokertest.Serve(t, cfg)
	consume(t, connect(t, c), c, "pay_2")
}

func TestCredentialsInTheServersURLAreNotShown(t *testing.T) {
	conn, _ := start(t)
	r := subscriber.New(conn.JS, subscriber.Server{URL: "nats://admin:hunter2@a:4222,token@b:4222,tls://c:4222"})
	if got, want := add(t, r, subscriber.Spec{Name: "app"}).URL, "nats://a:4222,b:4222,tls://c:4222"; got != want {
		t.Errorf("URL = %s, want %s", got, want)
	}
}

func TestThePrintedCommandsWorkWithTheStockCLI(t *testing.T) {
	if _, err := exec.LookPath("nats"); err != nil {
		t.Skip("needs the nats CLI: go install github.com/nats-io/natscli/nats@v0.5.0")
	}
	conn, r := start(t)
	feedtest.Publish(t, conn.JS, feedtest.Payments(1, 2)...)
	_, commands, _ := strings.Cut(add(t, r, subscriber.Spec{Name: "app"}).Instructions(), "\n\n")

	for _, want := range []string{"pay_1", "pay_2"} {
		cmd := exec.CommandContext(t.Context(), "sh", "-ec", commands)
		// A home of its own keeps the developer's NATS contexts out of it.
		cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + t.TempDir()}
		if out, err := cmd.CombinedOutput(); err != nil || !strings.Contains(string(out), want) {
			t.Fatalf("%v: %s\nwant %s", err, out, want)
		}
	}
}

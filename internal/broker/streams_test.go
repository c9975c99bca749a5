package broker_test

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/rs/zerolog"

	"github.com/paystate/paystate/changes"
	"github.com/paystate/paystate/eventlog"
	"github.com/paystate/paystate/internal/broker"
	"github.com/paystate/paystate/internal/broker/brokertest"
	"github.com/paystate/paystate/internal/config"
	"github.com/paystate/paystate/internal/feed/feedtest"
)

func connect(ctx context.Context, cfg *config.Config) (*broker.Conn, error) {
	return broker.Connect(ctx, cfg, broker.Options{Log: zerolog.Nop()})
}

func wantDamaged(t *testing.T, cfg *config.Config, cause string) {
	t.Helper()
	_, err := connect(t.Context(), cfg)
	if !errors.Is(err, eventlog.ErrDamaged) || !strings.Contains(err.Error(), cause) || !strings.Contains(err.Error(), "paystate restore") {
		t.Fatalf("Connect = %v, want damage that names %q and the remedy", err, cause)
	}
}

func TestProcessesThatStartAtOnceShareOneNewLog(t *testing.T) {
	t.Parallel()
	cfg := brokertest.Config(t)
	brokertest.Serve(t, cfg)
	ids := make([]string, 4)
	var started sync.WaitGroup
	for i := range ids {
		started.Go(func() {
			conn, err := connect(t.Context(), cfg)
			if err != nil {
				t.Error(err)
				return
			}
			defer conn.Close()
			ids[i] = conn.Log.ID()
		})
	}
	started.Wait()

	recorded, err := os.ReadFile(filepath.Join(cfg.DataDir, broker.LogIDFile))
	if err != nil {
		t.Fatal(err)
	}
	for _, id := range ids {
		if id == "" || id+"\n" != string(recorded) {
			t.Errorf("a process has log %q, and the data directory %q", id, recorded)
		}
	}
}

func TestARestartKeepsTheLogAndTakesNewSizes(t *testing.T) {
	t.Parallel()
	cfg := brokertest.Config(t)
	server := brokertest.Serve(t, cfg)
	before := brokertest.Connect(t, cfg)
	seq, err := before.Log.Append(t.Context(), eventlog.Record{Source: "shop", Provider: "suby", Type: "paid", Origin: eventlog.Webhook, Body: []byte("kept")})
	if err != nil {
		t.Fatal(err)
	}
	server.Close()

	cfg.Changes.MaxSize.Bytes, cfg.Rejected.MaxSize.Bytes = 1<<20, 2<<20
	brokertest.Serve(t, cfg)
	after := brokertest.Connect(t, cfg)
	if r, err := after.Log.Get(t.Context(), seq); err != nil || string(r.Body) != "kept" || after.Log.ID() != before.Log.ID() {
		t.Errorf("log %s has %q, %v; want the record in log %s", after.Log.ID(), r.Body, err, before.Log.ID())
	}
	feed := after.Changes.CachedInfo().Config
	if feed.MaxBytes != 1<<20 || after.Rejected.CachedInfo().Config.MaxBytes != 2<<20 {
		t.Error("the streams have kept their old sizes")
	}
	if got, want := feed.Metadata[broker.EpochsKey], before.Changes.CachedInfo().Config.Metadata[broker.EpochsKey]; got != want {
		t.Errorf("epochs = %s, want %s", got, want)
	}
}

func TestAMissingStreamIsNotMadeAgain(t *testing.T) {
	t.Parallel()
	for stream, named := range map[string]string{
		eventlog.Stream:       eventlog.Stream,
		changes.Stream:        changes.Stream,
		broker.RejectedStream: broker.RejectedStream,
		broker.StateStream:    broker.StateBucket,
	} {
		t.Run(stream, func(t *testing.T) {
			t.Parallel()
			cfg := brokertest.Config(t)
			brokertest.Serve(t, cfg)
			if err := brokertest.Connect(t, cfg).JS.DeleteStream(t.Context(), stream); err != nil {
				t.Fatal(err)
			}
			wantDamaged(t, cfg, named+" is missing")
			wantDamaged(t, cfg, named+" is missing")
		})
	}
}

func TestAFeedWithoutItsLogIsNoFirstStart(t *testing.T) {
	t.Parallel()
	cfg := brokertest.Config(t)
	brokertest.Serve(t, cfg)
	conn := brokertest.Connect(t, cfg)
	feedtest.Publish(t, conn.JS, feedtest.Payments(1, 1)...)
	if err := errors.Join(conn.JS.DeleteStream(t.Context(), eventlog.Stream), os.Remove(filepath.Join(cfg.DataDir, broker.LogIDFile))); err != nil {
		t.Fatal(err)
	}
	wantDamaged(t, cfg, eventlog.Stream+" is missing")
}

func TestAnotherLogIsRefused(t *testing.T) {
	t.Parallel()
	cfg := brokertest.Config(t)
	brokertest.Serve(t, cfg)
	conn := brokertest.Connect(t, cfg)
	if err := conn.JS.DeleteStream(t.Context(), eventlog.Stream); err != nil {
		t.Fatal(err)
	}
	if _, err := conn.JS.CreateStream(t.Context(), eventlog.StreamConfig(1)); err != nil {
		t.Fatal(err)
	}
	wantDamaged(t, cfg, "names log "+conn.Log.ID())
}

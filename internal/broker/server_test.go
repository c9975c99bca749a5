package broker_test

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/rs/zerolog"

	"github.com/paystate/paystate/internal/broker"
	"github.com/paystate/paystate/internal/broker/brokertest"
	"github.com/paystate/paystate/internal/datadir"
)

func TestASecondServerOnOneDataDirectoryIsRefused(t *testing.T) {
	t.Parallel()
	cfg := brokertest.Config(t)
	second := *cfg // on another port
	first := brokertest.Serve(t, cfg)
	if _, err := broker.Start(&second, zerolog.Nop()); !errors.Is(err, datadir.ErrInUse) {
		t.Fatalf("Start = %v, want ErrInUse", err)
	}
	id := brokertest.Connect(t, cfg).Log.ID()

	first.Close()
	brokertest.Serve(t, &second)
	if got := brokertest.Connect(t, &second).Log.ID(); got != id {
		t.Errorf("the next server has log %s, want %s", got, id)
	}
}

func TestTwoInstallationsOnOnePort(t *testing.T) {
	t.Parallel()
	first, second := brokertest.Config(t), brokertest.Config(t)
	brokertest.Serve(t, first)
	second.NATS.Listen = first.NATS.Listen

	if _, err := broker.Start(second, zerolog.Nop()); err == nil || !strings.Contains(err.Error(), "nats.listen is a free port") {
		t.Errorf("Start = %v, want it to name nats.listen", err)
	}
	if _, err := connect(t.Context(), second); !errors.Is(err, nats.ErrAuthorization) || !strings.Contains(err.Error(), "same data_dir") {
		t.Errorf("Connect = %v, want a refusal with its remedy", err)
	}
	second.NATS.Listen = "127.0.0.1:0"
	brokertest.Serve(t, second) // the failed start has let go of the directory
}

func TestConnectWaitsForTheServer(t *testing.T) {
	t.Parallel()
	cfg := brokertest.Config(t)
	brokertest.Serve(t, cfg).Close()

	brief, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	if _, err := connect(brief, cfg); !errors.Is(err, context.DeadlineExceeded) || !strings.Contains(err.Error(), "start `ingest`") {
		t.Errorf("Connect = %v, want it to say what it waited for", err)
	}

	early, connected := *cfg, make(chan error)
	go func() {
		conn, err := connect(t.Context(), &early)
		if err == nil {
			conn.Close()
		}
		connected <- err
	}()
	brokertest.Serve(t, cfg)
	if err := <-connected; err != nil {
		t.Error(err)
	}
}

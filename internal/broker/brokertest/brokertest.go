// Package brokertest gives tests a real embedded server, stopped when they end.
package brokertest

import (
	"strings"
	"testing"

	"github.com/rs/zerolog"

	"github.com/paystate/paystate/internal/broker"
	"github.com/paystate/paystate/internal/config"
)

// Start returns a connection to a new server with empty streams.
func Start(t testing.TB) *broker.Conn {
	t.Helper()
	cfg := Config(t)
	Serve(t, cfg)
	return Connect(t, cfg)
}

// Config returns the defaults, with a temporary data directory and free ports.
func Config(t testing.TB) *config.Config {
	cfg := config.Default()
	cfg.DataDir = t.TempDir()
	cfg.NATS.Listen, cfg.Ingest.Listen, cfg.API.Listen = "127.0.0.1:0", "127.0.0.1:0", "127.0.0.1:0"
	return cfg
}

// Serve starts the server of cfg, and writes its port into cfg, so that after
// Close a second call is a restart.
func Serve(t testing.TB, cfg *config.Config) *broker.Server {
	t.Helper()
	server, err := broker.Start(cfg, zerolog.Nop())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(server.Close)
	cfg.NATS.Listen = strings.TrimPrefix(server.URL(), "nats://")
	return server
}

// Connect connects to the server of cfg over the network.
func Connect(t testing.TB, cfg *config.Config) *broker.Conn {
	t.Helper()
	conn, err := broker.Connect(t.Context(), cfg, broker.Options{Name: t.Name(), Log: zerolog.Nop()})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(conn.Close)
	return conn
}

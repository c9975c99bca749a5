// Package apptest gives tests the whole product, running in their own process
// on free ports, and ways to use it as providers and merchants do.
package apptest

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/rs/zerolog"

	"github.com/paystate/paystate/internal/app"
	"github.com/paystate/paystate/internal/process"
)

// The tokens of every [Product].
const (
	AdminToken = "admin-token-for-tests-0123456789"
	ReadToken  = "read-token-for-tests-0123456789"
)

// patience bounds every wait, so that a fault fails its test and not the run.
const patience = time.Minute

// Product is an installation in a temporary directory.
type Product struct {
	app.URLs
	// ConfigPath names a file with the real ports, so that a client can use it too.
	ConfigPath string
	DataDir    string
	Config     *process.Reloader

	t    testing.TB
	toml string
	stop func() error
}

// Start runs both roles until the test ends. toml holds the tables of the
// configuration other than [ingest], [api] and [nats].
func Start(t testing.TB, toml string) *Product {
	t.Helper()
	dir := t.TempDir()
	p := &Product{ConfigPath: filepath.Join(dir, "paystate.toml"), DataDir: filepath.Join(dir, "data"), t: t, toml: toml}
	t.Cleanup(p.Stop)
	p.Start()
	return p
}

// Start starts a product that was stopped, on new ports, and waits until it answers.
func (p *Product) Start() {
	p.t.Helper()
	const anyPort = "127.0.0.1:0"
	p.URLs = app.URLs{Ingest: anyPort, API: anyPort, NATS: anyPort}
	p.writeConfig()
	log := zerolog.New(zerolog.NewTestWriter(p.t)).Level(zerolog.WarnLevel)
	var err error
	if p.Config, err = process.Load(p.ConfigPath, log); err != nil {
		p.t.Fatal(err)
	}
	ctx, cancel := context.WithCancel(context.Background())
	ready, ended := make(chan app.URLs, 1), make(chan error, 1)
	go func() {
		ended <- app.Serve(ctx, app.Options{Config: p.Config, Log: log, Ready: func(urls app.URLs) { ready <- urls }})
	}()
	p.stop = func() error {
		cancel()
		return <-ended
	}
	select {
	case p.URLs = <-ready:
		p.writeConfig()
	case err := <-ended:
		ended <- nil
		p.t.Fatalf("the product did not start: %v", err)
	case <-time.After(patience):
		p.t.Fatal("the product did not get ready")
	}
}

// Stop drains the product, and keeps its data.
func (p *Product) Stop() {
	if p.stop == nil {
		return
	}
	if err := p.stop(); err != nil {
		p.t.Errorf("the product failed: %v", err)
	}
	p.stop = nil
}

// Reload replaces the toml that [Start] was given, as an edit and SIGHUP would.
func (p *Product) Reload(toml string) error {
	p.toml = toml
	p.writeConfig()
	_, err := p.Config.Reload(p.t.Context())
	return err
}

func (p *Product) writeConfig() {
	p.t.Helper()
	address := strings.NewReplacer("http://", "", "nats://", "").Replace
	text := fmt.Sprintf("data_dir = 'data'\n[ingest]\nlisten = %q\n[api]\nlisten = %q\nadmin_token = %q\nread_token = %q\n[nats]\nlisten = %q\n%s",
		address(p.Ingest), address(p.API), AdminToken, ReadToken, address(p.NATS), p.toml)
	if err := os.WriteFile(p.ConfigPath, []byte(text), 0o600); err != nil {
		p.t.Fatal(err)
	}
}

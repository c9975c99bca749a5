package demo

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"

	"github.com/rs/zerolog"

	"github.com/paystate/paystate/internal/app"
	"github.com/paystate/paystate/internal/client"
	"github.com/paystate/paystate/internal/config"
	"github.com/paystate/paystate/internal/process"
	"github.com/paystate/paystate/internal/provider/registry"
	"github.com/paystate/paystate/internal/sample"
)

const anyPort = "//127.0.0.1:0"

// product is paystate running in this process, with a source named after each provider.
type product struct {
	cfg *config.Config
	api *client.Client

	cancel  context.CancelFunc
	stopped chan struct{} // closed once err is set
	err     error
}

func start(ctx context.Context, dir string) (*product, error) {
	path, sources := filepath.Join(dir, "paystate.toml"), sourceTables()
	if err := writeConfig(path, app.URLs{Ingest: anyPort, API: anyPort, NATS: anyPort}, sources); err != nil {
		return nil, err
	}
	log := process.Logger().Level(zerolog.ErrorLevel)
	configs, err := process.Load(path, log)
	if err != nil {
		return nil, err
	}
	// Only stop ends it, so that no signal makes it wait for a load balancer.
	running, cancel := context.WithCancel(context.WithoutCancel(ctx))
	p, ready := &product{cancel: cancel, stopped: make(chan struct{})}, make(chan app.URLs, 1)
	go func() {
		defer close(p.stopped)
		p.err = app.Serve(running, app.Options{Config: configs, Log: log, Ready: func(urls app.URLs) { ready <- urls }})
	}()
	select {
	case urls := <-ready:
		// Clients find the ports in the file.
		if err = writeConfig(path, urls, sources); err == nil {
			p.cfg, err = config.LoadClient(path)
		}
	case <-ctx.Done():
		err = ctx.Err()
	case <-p.stopped:
		err = errors.New("the demo's server did not start")
	}
	if err != nil {
		return nil, errors.Join(err, p.stop())
	}
	p.api = client.New(p.cfg)
	return p, nil
}

func (p *product) stop() error {
	p.cancel()
	<-p.stopped
	return p.err
}

func sourceTables() (text string) {
	for _, name := range registry.Names() {
		text += fmt.Sprintf("\n[sources.%s]\nprovider = %[1]q\nsecrets = [%q]\nuser_key = %q\nreference_key = %q\n",
			name, rand.Text(), sample.UserKey, sample.ReferenceKey)
	}
	return text
}

func writeConfig(path string, urls app.URLs, sources string) error {
	var text string
	for _, table := range [][2]string{{"ingest", urls.Ingest}, {"api", urls.API}, {"nats", urls.NATS}} {
		u, err := url.Parse(table[1])
		if err != nil {
			return err
		}
		text += fmt.Sprintf("%s.listen = %q\n", table[0], u.Host)
	}
	return os.WriteFile(path, []byte(text+sources), 0o600)
}

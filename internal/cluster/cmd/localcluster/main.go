// Command localcluster runs a replicated installation in a temporary directory
// until it is interrupted. `make cluster` builds and runs it.
package main

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"text/template"

	"github.com/paystate/paystate/internal/cluster"
	"github.com/paystate/paystate/internal/process"
)

const (
	sources = "[sources.shop]\nprovider = \"suby\"\nsecrets = [\"file:shop.secret\"]\n"
	payment = `{"id":"evt_1","type":"payment.succeeded","createdAt":"2026-03-01T12:00:00Z","livemode":true,` +
		`"data":{"object":"payment","id":"pay_1","status":"completed"}}`
)

var guide = template.Must(template.New("").Parse(`
{{range .Nodes}}{{printf "%-12s pid %-8d" .Name .PID}} tls://{{.Client}}
{{end}}{{range .Hosts}}{{printf "%-12s pid %-8d" .Ingest.Name .Ingest.PID}} http://{{.Webhooks}}/webhooks/shop
{{printf "%-12s pid %-8d" .Projector.Name .Projector.PID}} http://{{.API}}
{{end}}
In another terminal, send to one host and ask the other:

  cd '{{.Dir}}' && export PATH='{{.Bin}}':"$PATH"
  paystate send shop payment.json --config a.toml
  paystate get payment shop pay_1 --config b.toml

Kill any NATS server by its pid and send again. With two of them gone, ingest
answers 503 until one is back:

  nats-server --config nats-1.conf

With the nats command, see which server leads each stream:

  nats --server {{(index .Nodes 0).Client}} --tlsca ca.pem --user paystate --password "$(cat paystate.password)" stream report

The logs and admin.token are in that directory. Ctrl-C stops the cluster and deletes it.
`))

func main() { process.Main(run) }

func run(ctx context.Context, _ []string) (err error) {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	opts := cluster.Options{Bin: filepath.Dir(self), Sources: sources}
	if opts.Dir, err = os.MkdirTemp("", "paystate-cluster-"); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(opts.Dir)) }()
	for name, text := range map[string]string{"shop.secret": rand.Text(), "payment.json": payment} {
		if err := os.WriteFile(filepath.Join(opts.Dir, name), []byte(text), 0o600); err != nil {
			return err
		}
	}

	c, err := cluster.New(opts)
	if err != nil {
		return err
	}
	defer c.Kill()
	fmt.Println("Starting three NATS servers, two ingests and two projectors...")
	if err := c.StartNodes(ctx); err != nil {
		return err
	}
	if err := c.StartHosts(ctx); err != nil {
		return err
	}
	err = guide.Execute(os.Stdout, struct {
		*cluster.Cluster
		cluster.Options
	}{c, opts})
	if err == nil {
		<-ctx.Done()
	}
	return err
}

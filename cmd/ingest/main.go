// Command ingest is paystate's public process: it verifies webhooks and appends
// them to the log. It runs the embedded NATS server unless nats.url is set.
package main

import (
	"context"
	"os"

	"github.com/paystate/paystate/internal/ingest"
	"github.com/paystate/paystate/internal/process"
)

func main() { process.Main(run) }

func run(ctx context.Context, args []string) error {
	path, err := process.Flags("ingest", "Verifies payment webhooks and appends them to paystate's log.", args, os.Stdout)
	if err != nil {
		return err
	}
	log := process.Logger()
	settings, err := process.Load(path, log)
	if err != nil {
		return err
	}
	settings.Watch(ctx)
	return ingest.RunAlone(ctx, settings, log)
}

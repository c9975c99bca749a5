package cli

import (
	"context"

	"github.com/rs/zerolog"
	"github.com/spf13/cobra"

	"github.com/paystate/paystate/internal/app"
	"github.com/paystate/paystate/internal/process"
)

func (e *env) serve() *cobra.Command {
	c := e.command("serve", "Run ingest and the projector in one process", func([]string) error {
		return process.Server(func(ctx context.Context, configs *process.Reloader, log zerolog.Logger) error {
			return app.Serve(ctx, app.Options{Config: configs, Log: log})
		}).Run(e.ctx, e.configPath)
	})
	c.Long = c.Short + ".\n\nSIGHUP reloads secrets and sources. SIGTERM or Ctrl-C drains and stops."
	return c
}

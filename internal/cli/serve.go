package cli

import (
	"github.com/spf13/cobra"

	"github.com/paystate/paystate/internal/app"
	"github.com/paystate/paystate/internal/process"
)

func (e *env) serve() *cobra.Command {
	c := e.command("serve", "Run ingest and the projector in one process", func([]string) error {
		log := process.Logger()
		cfg, err := process.Load(e.configPath, log)
		if err != nil {
			return err
		}
		cfg.Watch(e.ctx)
		return app.Serve(e.ctx, app.Options{Config: cfg, Log: log})
	})
	c.Long = c.Short + ".\n\nSIGHUP reloads secrets and sources. SIGTERM or Ctrl-C drains and stops."
	return c
}

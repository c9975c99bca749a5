package cli

import (
	"os"

	"github.com/spf13/cobra"

	"github.com/paystate/paystate/internal/demo"
)

func (e *env) demo() *cobra.Command {
	options := demo.Options{Program: os.Args[0]}
	c := e.command("demo", "Watch a made-up merchant's shuffled webhooks become the right state", func([]string) error {
		if e.json {
			return usage("the demo is for people, and has no --json")
		}
		return demo.Run(e.ctx, e.out, options)
	})
	c.Long = c.Short + ".\n\nIt needs no configuration, uses a temporary directory and free ports, and leaves nothing behind."
	c.Flags().BoolVar(&options.Serve, "serve", false, "keep running afterwards, to try commands and the web console")
	return c
}

package process

import (
	"context"
	"os"

	"github.com/rs/zerolog"
)

// Server runs until ctx ends, on a configuration that SIGHUP reloads.
type Server func(ctx context.Context, configs *Reloader, log zerolog.Logger) error

// Role is [Main] for a binary that runs one server.
func Role(name, summary string, serve Server) {
	Main(func(ctx context.Context, args []string) error {
		path, err := Flags(name, summary, args, os.Stdout)
		if err != nil {
			return err
		}
		return serve.Run(ctx, path)
	})
}

// Run loads the configuration at path, and runs the server on it.
func (serve Server) Run(ctx context.Context, path string) error {
	log := Logger()
	configs, err := Load(path, log)
	if err != nil {
		return err
	}
	configs.Watch(ctx)
	return serve(ctx, configs, log)
}

// Command projector folds the log into the models, and serves the API.
package main

import (
	"context"
	"os"

	"github.com/paystate/paystate/internal/app"
	"github.com/paystate/paystate/internal/process"
)

func main() { process.Main(run) }

func run(ctx context.Context, args []string) error {
	path, err := process.Flags("projector", "Folds the log into the models, and serves the API.", args, os.Stdout)
	if err != nil {
		return err
	}
	log := process.Logger()
	configs, err := process.Load(path, log)
	if err != nil {
		return err
	}
	configs.Watch(ctx)
	return app.Projector(ctx, app.Options{Config: configs, Log: log})
}

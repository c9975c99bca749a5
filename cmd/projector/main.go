// Command projector folds the log into the models, and serves the API.
package main

import (
	"context"

	"github.com/rs/zerolog"

	"github.com/paystate/paystate/internal/app"
	"github.com/paystate/paystate/internal/process"
)

func main() { process.Role("projector", "Folds the log into the models, and serves the API.", run) }

func run(ctx context.Context, configs *process.Reloader, log zerolog.Logger) error {
	return app.Projector(ctx, app.Options{Config: configs, Log: log})
}

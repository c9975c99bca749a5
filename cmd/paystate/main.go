// Command paystate runs the whole product in one process, and is the
// operator's client of its API.
package main

import (
	"context"
	"os"
	_ "time/tzdata" // reports and imports name zones, and containers lack the files

	"github.com/paystate/paystate/internal/cli"
	"github.com/paystate/paystate/internal/process"
)

func main() {
	process.Main(func(ctx context.Context, args []string) error {
		return cli.Run(ctx, args, os.Stdin, os.Stdout, os.Stderr)
	})
}

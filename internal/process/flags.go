package process

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"runtime/debug"

	"github.com/paystate/paystate/internal/config"
)

// Version is the release: what -ldflags "-X" set, or else what Go recorded of
// the module when it built the binary.
var Version string

func init() {
	if info, ok := debug.ReadBuildInfo(); ok && Version == "" {
		Version = info.Main.Version
	}
}

// ErrUsage marks a mistake on the command line.
var ErrUsage = errors.New("see --help")

const usage = `%s

Usage: %s [--config FILE]

  --config FILE   the configuration (default paystate.toml, or $PAYSTATE_CONFIG)
  --version       print the release

SIGHUP reloads the configuration. SIGTERM finishes the work in hand and exits.
`

// Flags reads the command line of a binary that runs one role, and returns the
// path of its configuration. After answering --help or --version on out, it
// returns [flag.ErrHelp], which [Main] takes for success.
func Flags(name, summary string, args []string, out io.Writer) (configPath string, err error) {
	flags := flag.NewFlagSet(name, flag.ContinueOnError)
	flags.SetOutput(io.Discard)
	flags.StringVar(&configPath, "config", config.DefaultPath(), "")
	version := flags.Bool("version", false, "")
	switch err = flags.Parse(args); {
	case errors.Is(err, flag.ErrHelp):
		_, err = fmt.Fprintf(out, usage, summary, name)
	case err != nil:
		return "", fmt.Errorf("%w; %w", err, ErrUsage)
	case flags.NArg() > 0:
		return "", fmt.Errorf("unexpected argument %q; %w", flags.Arg(0), ErrUsage)
	case *version:
		_, err = fmt.Fprintln(out, name, Version)
	default:
		return configPath, nil
	}
	if err != nil {
		return "", err
	}
	return "", flag.ErrHelp
}

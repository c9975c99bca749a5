// Command bench measures paystate beside a baseline and a peer, and prints the
// figures as Markdown. README.md in its directory gives the method.
//
// Every system is a real process, driven over HTTP on loopback. A run whose
// final state is wrong fails the benchmark. A missed target does not.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/paystate/paystate/internal/process"
)

// A section is one part of the report.
type section struct {
	name string
	run  func(*bench, context.Context) error
}

var sections = []section{
	{"throughput", (*bench).throughput},
	{"slow-disk", (*bench).slowDisk},
	{"latency", (*bench).latency},
	{"feed", (*bench).feedCost},
	{"correctness", (*bench).correctness},
	{"extremes", (*bench).extremes},
	{"connections", (*bench).stuckConnections},
	// These three build on one data set.
	{"growth", (*bench).grow},
	{"transfer", (*bench).transfer},
	{"queries", (*bench).queries},
}

// bench is one run.
type bench struct {
	options
	// dir holds all that the run writes, but for the chart and the profiles.
	dir string
	// end is when every history ends.
	end time.Time
	// seeds counts the histories made, so that no two share a resource.
	seeds uint64

	targets []target
	panels  []panel
	// baselineRate is the baseline's median on small bodies, once measured.
	baselineRate float64
	// large is the shared data set, once a section has asked for it.
	large *dataSet
}

func main() { process.Main(run) }

func run(ctx context.Context, args []string) error {
	if len(args) > 0 && children[args[0]] != nil {
		return children[args[0]](ctx, args[1:])
	}
	opts, err := parseOptions(args)
	if errors.Is(err, flag.ErrHelp) {
		return nil
	} else if err != nil {
		return err
	}
	// Each pacer sleeps in a system call, and holds one of Go's processors meanwhile.
	runtime.GOMAXPROCS(runtime.NumCPU() + 2)
	// A closed terminal or pipe must not leave servers behind either. SIGPIPE
	// is only disarmed, since a stuck client's closed socket raises it too.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	ctx, stop := signal.NotifyContext(ctx, syscall.SIGHUP)
	defer stop()
	b := &bench{options: opts, end: time.Now().Truncate(time.Hour)}
	if b.dir, err = os.MkdirTemp("", "paystate-bench-"); err != nil {
		return err
	}
	defer remove(b.dir)
	defer b.dropLarge()
	if err := b.prepare(ctx); err != nil {
		return err
	}
	if err := b.describeMachine(); err != nil {
		return err
	}
	var failures []error
	for _, s := range sections {
		if !slices.Contains(b.only, s.name) {
			continue
		}
		progress("%s", s.name)
		err := s.run(b, ctx)
		if ctx.Err() != nil {
			return errors.New("interrupted")
		}
		if err != nil {
			paragraph("**The section %s failed.**", s.name)
			b.dropLarge() // it may be half loaded
			failures = append(failures, fmt.Errorf("%s: %w", s.name, err))
		}
	}
	b.printTargets()
	return errors.Join(append(failures, b.writeChart())...)
}

// prepare builds and installs what the run needs, before anything is timed.
func (b *bench) prepare(ctx context.Context) error {
	// PostgreSQL may run as another user, who has to reach its directory.
	if err := os.Chmod(b.dir, 0o711); err != nil {
		return err
	}
	if b.profiles != "" {
		if err := os.MkdirAll(b.profiles, 0o755); err != nil {
			return err
		}
	}
	if b.bin == "" {
		progress("building")
		b.bin = filepath.Join(b.dir, "bin")
		if _, err := output(ctx, "go", "build", "-o", b.bin+"/", "./cmd/ingest", "./cmd/projector", "./cmd/paystate"); err != nil {
			return fmt.Errorf("%w\nrun the benchmark from the repository's root", err)
		}
	}
	if b.runs(peerName) && slices.ContainsFunc(b.only, func(s string) bool { return slices.Contains(peerSections, s) }) {
		if _, err := output(ctx, "sh", "bench/peer/install.sh", b.peerDir); err != nil {
			return fmt.Errorf("%w\nleave the peer out with -systems serve,ingest,baseline", err)
		}
	}
	return nil
}

// output runs a command to its end. An error holds what it complained of.
func output(ctx context.Context, argv ...string) ([]byte, error) {
	out, err := exec.CommandContext(ctx, argv[0], argv[1:]...).Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		err = fmt.Errorf("%s: %w\n%s", strings.Join(argv, " "), err, exit.Stderr)
	}
	return out, err
}

func remove(dir string) {
	if err := os.RemoveAll(dir); err != nil {
		progress("left behind: %v", err)
	}
}

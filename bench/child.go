package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"github.com/paystate/paystate/bench/baseline"
	"github.com/paystate/paystate/internal/cluster"
)

const (
	syncDelay    = 2 * time.Millisecond
	startTimeout = 2 * time.Minute
	stopTimeout  = 20 * time.Second
)

// children are what this program becomes when it runs itself.
var children = map[string]func(context.Context, []string) error{
	"as-baseline": func(ctx context.Context, args []string) error { return baseline.Serve(ctx, args[0], args[1], secret) },
	"as-profiled": serveProfiled,
}

// disk is a prefix to a command, which decides how fast its syncs are.
type disk []string

var (
	ownDisk disk
	// With -D the command keeps the process id. strace stops a new thread at
	// every call until it has made a traced one, so two that threads make at
	// birth are traced too.
	slowDisk = disk{
		"strace", "-D", "-f", "--seccomp-bpf", "-qq", "-o", os.DevNull,
		"-e", "trace=fsync,fdatasync,set_robust_list,sigaltstack",
		"-e", fmt.Sprintf("inject=fsync,fdatasync:delay_exit=%d", syncDelay.Microseconds()), "--",
	}
)

// launch starts a command that logs into dir, and waits until ready passes.
func launch(ctx context.Context, dir, name string, d disk, ready func(context.Context) error, argv ...string) (*cluster.Process, error) {
	p := cluster.NewProcess(name, filepath.Join(dir, name+".log"), slices.Concat(d, argv)...)
	if err := p.Start(); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	for {
		err := ready(ctx)
		if err == nil {
			return p, nil
		}
		if !p.Running() || sleep(ctx, 5*time.Millisecond) != nil {
			halt(p)
			return nil, fmt.Errorf("%s did not start: %w\n%s", name, err, p.Tail())
		}
	}
}

// halt ends a process as Ctrl-C would, which lets PostgreSQL end its own children.
func halt(p *cluster.Process) {
	if p == nil || !p.Running() {
		return
	}
	_ = p.Signal(syscall.SIGINT) // fails only if it has just exited
	for deadline := time.Now().Add(stopTimeout); p.Running() && time.Now().Before(deadline); {
		time.Sleep(5 * time.Millisecond)
	}
	p.Kill()
}

func healthy(address string) func(context.Context) error {
	return func(ctx context.Context) error { return call(ctx, http.MethodGet, "http://"+address+"/healthz") }
}

// call makes a request whose only answer is its status.
func call(ctx context.Context, method, url string) error {
	req, err := http.NewRequestWithContext(ctx, method, url, nil)
	if err != nil {
		return err
	}
	req.Close = true
	answer, err := http.DefaultClient.Do(req)
	if err != nil {
		return err
	}
	if answer.StatusCode != http.StatusOK {
		err = fmt.Errorf("%s answered %s", url, answer.Status)
	}
	return errors.Join(err, answer.Body.Close())
}

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
	return ctx.Err()
}

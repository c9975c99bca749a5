package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"

	"github.com/paystate/paystate/bench/baseline"
	"github.com/paystate/paystate/internal/cluster"
)

// baselineSystem is package baseline in a process of its own.
type baselineSystem struct {
	dir, listen string
	disk        disk
	process     *cluster.Process
}

func (s *baselineSystem) database() string             { return filepath.Join(s.dir, "baseline.db") }
func (s *baselineSystem) address() string              { return s.listen }
func (s *baselineSystem) settle(context.Context) error { return nil }
func (s *baselineSystem) stop()                        { halt(s.process) }

func (s *baselineSystem) start(ctx context.Context) error {
	free, err := cluster.FreeAddresses(1)
	if err != nil {
		return err
	}
	s.listen = free[0]
	s.process, err = launch(ctx, s.dir, baselineName, s.disk, healthy(s.listen), os.Args[0], "as-baseline", s.listen, s.database())
	return err
}

func (s *baselineSystem) measure(_ context.Context, _ string, work func() error) (usage, error) {
	return meter(work, s.process.PID())
}

func (s *baselineSystem) check(ctx context.Context, _ history, acknowledged [][]byte) error {
	events, err := decodeAll[event](acknowledged)
	if err != nil {
		return err
	}
	ids := map[string]bool{}
	for _, e := range events {
		ids[e.ID] = true
	}
	count, docs, err := baseline.Stored(ctx, s.database())
	if err != nil {
		return err
	}
	if count != len(ids) {
		return fmt.Errorf("it holds %d events of %d", count, len(ids))
	}
	stored, err := decodeAll[object](docs)
	if err != nil {
		return err
	}
	return checkMirror(events, stored)
}

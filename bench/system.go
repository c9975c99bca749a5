package main

import (
	"context"
	"os"
)

// The systems, as -systems names them.
const (
	serveName    = "serve"
	ingestName   = "ingest"
	baselineName = "baseline"
	peerName     = "peer"
)

var titles = map[string]string{
	serveName:    "paystate serve",
	ingestName:   "paystate ingest alone",
	baselineName: "Baseline (Go, SQLite)",
	peerName:     "Peer (stripe-sync-engine)",
}

// A system takes webhooks, starting from an empty directory.
type system interface {
	start(context.Context) error
	// address is where it takes webhooks.
	address() string
	// settle returns once queries show all that it has acknowledged.
	settle(context.Context) error
	// measure runs work, which name tells from other work.
	measure(ctx context.Context, name string, work func() error) (usage, error)
	// check compares its state with what the acknowledged bodies of h should leave.
	check(ctx context.Context, h history, acknowledged [][]byte) error
	// stop is safe after a failed start.
	stop()
}

// withSystem starts a system for use, and then leaves nothing of it.
func (b *bench) withSystem(ctx context.Context, name string, d disk, use func(system) error) error {
	dir, err := os.MkdirTemp(b.dir, name+"-")
	if err != nil {
		return err
	}
	defer remove(dir)
	var s system
	switch name {
	case baselineName:
		s = &baselineSystem{dir: dir, disk: d}
	case peerName:
		s = &peer{installed: b.peerDir, dir: dir, disk: d}
	default:
		s = &paystate{b: b, role: name, dir: dir, disk: d}
	}
	defer s.stop()
	if err := s.start(ctx); err != nil {
		return err
	}
	return use(s)
}

func (b *bench) withServe(ctx context.Context, use func(*paystate) error) error {
	return b.withSystem(ctx, serveName, ownDisk, func(s system) error { return use(s.(*paystate)) })
}

// isRival is true of the systems that commit state before they acknowledge.
func isRival(name string) bool { return name == baselineName || name == peerName }

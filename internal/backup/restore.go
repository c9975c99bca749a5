package backup

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/rs/zerolog"

	"github.com/paystate/paystate/internal/broker"
	"github.com/paystate/paystate/internal/config"
	"github.com/paystate/paystate/internal/datadir"
)

// ErrNotEmpty means that a restore would have mixed with, or replaced, other data.
var ErrNotEmpty = errors.New("a restore replaces nothing")

// Restore brings a backup into cfg's data directory, or with nats.url into those
// servers with nats.replicas. The feed's cursors from after the backup are
// refused from then on.
//
// It can fail as [Verify] does, or with [datadir.ErrInUse] or [ErrNotEmpty].
// After a failure or a crash it can be run again.
func Restore(ctx context.Context, cfg *config.Config, path string, log zerolog.Logger) error {
	file, backup, err := open(path)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }() // it was only read
	summary := backup.summary()
	log.Info().Time("taken_at", summary.TakenAt).Uint64("records", summary.Records).Msg("the backup is whole")

	for _, role := range []datadir.Role{datadir.Ingest, datadir.Projector} {
		unlock, err := datadir.Lock(cfg.DataDir, role)
		if err != nil {
			return err
		}
		defer unlock()
	}
	if err := checkEmpty(cfg.DataDir); err != nil {
		return err
	}

	restore := restoreExternal
	if cfg.NATS.Embedded() {
		restore = restoreEmbedded
	}
	if err := restore(ctx, cfg, backup, log); err != nil {
		return err
	}
	return datadir.WriteOnce(cfg.DataDir, broker.LogIDFile, summary.LogID+"\n")
}

// checkEmpty passes over the files that hold no history: locks, credentials,
// and what a file system or an interrupted restore leaves.
func checkEmpty(dir string) error {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return fmt.Errorf("data_dir: %w", err)
	}
	for _, entry := range entries {
		name := entry.Name()
		if name != stagingDir && name != "lost+found" && !slices.Contains([]string{".lock", ".token", ".password"}, filepath.Ext(name)) {
			return fmt.Errorf("%w, and %s is not empty: it holds %q; move that directory aside, or set data_dir to a new one", ErrNotEmpty, dir, name)
		}
	}
	return nil
}

func restoreExternal(ctx context.Context, cfg *config.Config, backup contents, log zerolog.Logger) error {
	nc, err := broker.Dial(ctx, cfg, broker.Options{Name: "paystate restore", Log: log})
	if err != nil {
		return err
	}
	defer nc.Close()
	return load(ctx, nc, cfg, backup, log)
}

package backup

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/rs/zerolog"

	"github.com/paystate/paystate/internal/broker"
	"github.com/paystate/paystate/internal/config"
	"github.com/paystate/paystate/internal/datadir"
)

const (
	// stagingDir holds the embedded server's store until it is whole and on disk.
	stagingDir = broker.StoreDir + ".restoring"
	// noQuota lets the disk be the limit.
	noQuota = 1 << 60
)

func restoreEmbedded(ctx context.Context, cfg *config.Config, backup contents, log zerolog.Logger) error {
	staging := filepath.Join(cfg.DataDir, stagingDir)
	if err := os.RemoveAll(staging); err != nil {
		return fmt.Errorf("remove an interrupted restore: %w", err)
	}
	err := stage(ctx, staging, cfg, backup, log)
	if err == nil {
		err = syncAll(staging)
	}
	if err == nil {
		err = os.Rename(staging, filepath.Join(cfg.DataDir, broker.StoreDir))
	}
	if err != nil {
		return errors.Join(err, os.RemoveAll(staging))
	}
	return datadir.Sync(cfg.DataDir)
}

func syncAll(dir string) error {
	return filepath.WalkDir(dir, func(path string, _ fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		return datadir.Sync(path)
	})
}

// stage fills dir through a server of its own, which has no port. The embedded
// server would sync each message by itself, and take hours on a slow disk.
func stage(ctx context.Context, dir string, cfg *config.Config, backup contents, log zerolog.Logger) error {
	opts := &server.Options{
		DontListen: true, NoSigs: true, NoAuthUser: broker.User, MaxPayload: broker.MaxPayload,
		JetStream: true, StoreDir: dir, JetStreamMaxStore: noQuota,
	}
	if err := opts.ProcessConfigString("accounts { " + broker.Account + " { jetstream: enabled } }"); err != nil {
		return fmt.Errorf("configure NATS for the restore: %w", err)
	}
	opts.Users = []*server.User{{Username: broker.User, Account: opts.Accounts[0]}}
	ns, err := server.NewServer(opts)
	if err != nil {
		return fmt.Errorf("configure NATS for the restore: %w", err)
	}
	ns.Start()
	defer ns.WaitForShutdown()
	defer ns.Shutdown()
	if !ns.ReadyForConnections(patience) {
		return fmt.Errorf("cannot keep a store in %s; check its free space and permissions", cfg.DataDir)
	}
	nc, err := nats.Connect("", nats.InProcessServer(ns), nats.NoReconnect())
	if err != nil {
		return fmt.Errorf("connect to NATS for the restore: %w", err)
	}
	defer nc.Close()
	return load(ctx, nc, cfg, backup, log)
}

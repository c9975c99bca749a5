package broker

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/paystate/paystate/changes"
	"github.com/paystate/paystate/eventlog"
	"github.com/paystate/paystate/internal/config"
	"github.com/paystate/paystate/internal/datadir"
)

// The streams beside the log and the changes.
const (
	RejectedStream = "PAYSTATE_REJECTED"
	RejectedPrefix = "paystate.rejected."
	StateBucket    = "PAYSTATE_STATE"
	// StateStream is the stream behind StateBucket.
	StateStream = "KV_" + StateBucket
)

// LogIDFile is the file in the data directory that says which log it belongs to.
const LogIDFile = "log.id"

// EpochsKey is the key of the epochs in the metadata of the changes' stream.
const EpochsKey = "paystate.epochs"

// epoch is the run of sequences from the creation or a restore of the changes
// to the next restore, which uses some of those sequences again.
type epoch struct {
	ID   string `json:"id"`
	From uint64 `json:"from"`
}

// AddEpoch starts a new epoch at a sequence, in the metadata of the changes.
func AddEpoch(metadata map[string]string, from uint64) error {
	var epochs []epoch
	if err := json.Unmarshal([]byte(cmp.Or(metadata[EpochsKey], "[]")), &epochs); err != nil {
		return fmt.Errorf("read %s: %w", EpochsKey, err)
	}
	text, err := json.Marshal(append(epochs, epoch{ID: rand.Text(), From: from}))
	metadata[EpochsKey] = string(text)
	return err
}

func (c *Conn) open(ctx context.Context, cfg *config.Config) error {
	idPath := filepath.Join(cfg.DataDir, LogIDFile)
	recorded, err := os.ReadFile(idPath)
	first := errors.Is(err, fs.ErrNotExist)
	if first {
		if err := c.create(ctx, cfg); err != nil {
			return fmt.Errorf("create the streams: %w", unacceptable(err))
		}
	} else if err != nil {
		return lasting{err}
	}

	if c.Log, err = eventlog.Open(ctx, c.NC); err != nil {
		return err
	}
	if id := strings.TrimSpace(string(recorded)); !first && id != c.Log.ID() {
		return eventlog.Damaged("%s names log %s, but the server has log %s", idPath, id, c.Log.ID())
	}
	if c.Changes, err = c.existing(ctx, changes.Stream, cfg.Changes); err != nil {
		return err
	}
	if c.Rejected, err = c.existing(ctx, RejectedStream, cfg.Rejected); err != nil {
		return err
	}
	if c.KV, err = c.JS.KeyValue(ctx, StateBucket); errors.Is(err, jetstream.ErrBucketNotFound) {
		return eventlog.Damaged("bucket %s is missing", StateBucket)
	} else if err != nil {
		return err
	}
	if c.leases, err = openLeases(ctx, c.JS, cfg.NATS.Replicas); err != nil || !first {
		return unacceptable(err)
	}
	if err := datadir.WriteOnce(cfg.DataDir, LogIDFile, c.Log.ID()+"\n"); err != nil {
		return lasting{err}
	}
	return nil
}

// create makes the streams, unless another process has. The log comes last, so
// that a server that has the log has had them all.
func (c *Conn) create(ctx context.Context, cfg *config.Config) error {
	feed, err := c.JS.Stream(ctx, changes.Stream)
	if err != nil && !errors.Is(err, jetstream.ErrStreamNotFound) {
		return err
	}
	used := err == nil && feed.CachedInfo().State.LastSeq > 0
	if _, err := c.JS.Stream(ctx, eventlog.Stream); used || !errors.Is(err, jetstream.ErrStreamNotFound) {
		return ignore(err, jetstream.ErrStreamNotFound)
	}

	replicas, epochs := cfg.NATS.Replicas, map[string]string{}
	if err := AddEpoch(epochs, 1); err != nil {
		return err
	}
	_, err = c.JS.CreateKeyValue(ctx, jetstream.KeyValueConfig{Bucket: StateBucket, Replicas: replicas})
	if err = ignore(err, jetstream.ErrBucketExists); err != nil {
		return err
	}
	for _, stream := range []jetstream.StreamConfig{
		{
			Name: changes.Stream, Subjects: []string{changes.Subjects}, Replicas: replicas, Metadata: epochs,
			MaxBytes: cfg.Changes.MaxSize.Bytes, AllowAtomicPublish: true, AllowDirect: true,
		},
		{
			// Package rejected chooses what to drop, so the server must not.
			Name: RejectedStream, Subjects: []string{RejectedPrefix + ">"}, Replicas: replicas,
			MaxBytes: cfg.Rejected.MaxSize.Bytes, AllowAtomicPublish: true, Discard: jetstream.DiscardNew,
		},
		eventlog.StreamConfig(replicas),
	} {
		_, err := c.JS.CreateStream(ctx, stream)
		if err = ignore(err, jetstream.ErrStreamNameAlreadyInUse); err != nil {
			return err
		}
	}
	return nil
}

// existing opens a stream, and gives it the size that the configuration asks for.
func (c *Conn) existing(ctx context.Context, name string, want config.Stream) (jetstream.Stream, error) {
	stream, err := c.JS.Stream(ctx, name)
	if errors.Is(err, jetstream.ErrStreamNotFound) {
		return nil, eventlog.Damaged("stream %s is missing", name)
	}
	if err != nil {
		return nil, err
	}
	if settings := stream.CachedInfo().Config; settings.MaxBytes != want.MaxSize.Bytes {
		settings.MaxBytes = want.MaxSize.Bytes
		stream, err = c.JS.UpdateStream(ctx, settings)
	}
	return stream, unacceptable(err)
}

// The server's codes for a stream that it will never accept.
const (
	errCodeAccountStorage jetstream.ErrorCode = 10047
	errCodeInvalidStream  jetstream.ErrorCode = 10052
	errCodeNotACluster    jetstream.ErrorCode = 10074
	errCodeInvalidJSON    jetstream.ErrorCode = 10025
)

func unacceptable(err error) error {
	api, ok := errors.AsType[*jetstream.APIError](err)
	if !ok {
		return err
	}
	switch api.ErrorCode {
	case errCodeAccountStorage:
		return lasting{fmt.Errorf("%w; give JetStream more storage, or lower changes.max_size and rejected.max_size", err)}
	case errCodeNotACluster:
		return lasting{fmt.Errorf("%w; set nats.replicas = 1, or point nats.url at a cluster", err)}
	case errCodeInvalidStream, errCodeInvalidJSON:
		return lasting{fmt.Errorf("%w; use nats-server 2.15 or later", err)}
	}
	return err
}

func ignore(err, harmless error) error {
	if errors.Is(err, harmless) {
		return nil
	}
	return err
}

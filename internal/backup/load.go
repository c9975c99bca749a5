package backup

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/nats-io/jsm.go"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/rs/zerolog"

	"github.com/paystate/paystate/changes"
	"github.com/paystate/paystate/eventlog"
	"github.com/paystate/paystate/internal/broker"
	"github.com/paystate/paystate/internal/config"
)

const (
	// restoringKey stands in the log's metadata in place of its id until every
	// stream is whole. Nothing opens a log without an id, and the next restore
	// knows by this key that it may start over.
	restoringKey = "paystate.restoring"
	reachTimeout = time.Second
)

// loader creates a backup's streams on a server.
type loader struct {
	js      jetstream.JetStream
	manager *jsm.Manager
	cfg     *config.Config
}

func load(ctx context.Context, nc *nats.Conn, cfg *config.Config, backup contents, log zerolog.Logger) (err error) {
	l := loader{cfg: cfg}
	if l.js, err = jetstream.New(nc, jetstream.WithDefaultTimeout(patience)); err != nil {
		return err
	}
	if l.manager, err = jsm.New(nc, jsm.WithTimeout(patience)); err != nil {
		return err
	}
	if err := poll(ctx, patience, l.reach); err != nil {
		return fmt.Errorf("reach JetStream: %w; check that it is enabled for this account, and that a majority of the servers is up", err)
	}
	if err := l.undo(ctx); err != nil {
		return err
	}
	if err := l.checkVacant(ctx); err != nil {
		return err
	}
	for _, name := range slices.Backward(streams) {
		log.Info().Str("stream", name).Uint64("messages", backup.streams[name].messages).Msg("restoring")
		if err := l.create(ctx, backup.streams[name]); err != nil {
			err = fmt.Errorf("restore %s: %w; check the free space, and that nats.replicas servers are up, and run it again", name, err)
			return errors.Join(err, l.undo(context.WithoutCancel(ctx)))
		}
	}
	if err := l.commit(ctx, backup.summary().LogID); err != nil {
		return fmt.Errorf("finish the restore: %w; run it again", err)
	}
	return nil
}

// reach does not wait long, because a cluster that is still electing its leader
// never answers.
func (l loader) reach(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, reachTimeout)
	defer cancel()
	_, err := l.js.AccountInfo(ctx)
	return err
}

// undo removes the streams of a restore that did not finish, the log last.
func (l loader) undo(ctx context.Context) error {
	log, err := l.js.Stream(ctx, eventlog.Stream)
	if errors.Is(err, jetstream.ErrStreamNotFound) || err == nil && log.CachedInfo().Config.Metadata[restoringKey] == "" {
		return nil
	}
	if err != nil {
		return fmt.Errorf("look up %s: %w", eventlog.Stream, err)
	}
	for _, name := range streams {
		if err := l.js.DeleteStream(ctx, name); err != nil && !errors.Is(err, jetstream.ErrStreamNotFound) {
			return fmt.Errorf("remove the unfinished %s: %w; run the restore again", name, err)
		}
	}
	return nil
}

func (l loader) checkVacant(ctx context.Context) error {
	var found []string
	for _, name := range streams {
		stream, err := l.js.Stream(ctx, name)
		if errors.Is(err, jetstream.ErrStreamNotFound) {
			continue
		}
		if err != nil {
			return fmt.Errorf("look up %s: %w", name, err)
		}
		found = append(found, fmt.Sprintf("%s (%d messages)", name, stream.CachedInfo().State.Msgs))
	}
	if len(found) > 0 {
		return fmt.Errorf("%w, and the servers of nats.url have %s; use another NATS account, or stop paystate and remove them with `nats stream rm`",
			ErrNotEmpty, strings.Join(found, ", "))
	}
	return nil
}

func (l loader) create(ctx context.Context, s stored) error {
	request := s.JSApiStreamRestoreRequest
	settings := &request.Config
	settings.Replicas, settings.Placement = l.cfg.NATS.Replicas, nil
	settings.Metadata = map[string]string{}
	maps.Copy(settings.Metadata, s.Config.Metadata)
	switch settings.Name {
	case eventlog.Stream:
		settings.Metadata[restoringKey] = settings.Metadata[eventlog.IDKey]
		delete(settings.Metadata, eventlog.IDKey)
	case changes.Stream:
		settings.MaxBytes = l.cfg.Changes.MaxSize.Bytes
		if err := broker.AddEpoch(settings.Metadata, s.State.LastSeq+1); err != nil {
			return err
		}
	}
	description, err := json.Marshal(request)
	if err != nil {
		return err
	}
	data, err := s.open()
	if err != nil {
		return err
	}
	state, err := l.manager.RestoreSnapshotFromBuffer(ctx, settings.Name, data, io.NopCloser(bytes.NewReader(description)))
	if err != nil {
		return err
	}
	if state.LastSeq != s.State.LastSeq {
		return fmt.Errorf("the server stored it up to message %d of %d", state.LastSeq, s.State.LastSeq)
	}
	return nil
}

// commit gives the log its id, once every server has every stream.
func (l loader) commit(ctx context.Context, logID string) error {
	if l.cfg.NATS.Replicas > 1 {
		if err := awaitReplicas(ctx, l.js); err != nil {
			return err
		}
	}
	log, err := l.js.Stream(ctx, eventlog.Stream)
	if err != nil {
		return err
	}
	settings := log.CachedInfo().Config
	settings.Metadata[eventlog.IDKey] = logID
	delete(settings.Metadata, restoringKey)
	_, err = l.js.UpdateStream(ctx, settings)
	return err
}

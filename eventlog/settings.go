package eventlog

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"strconv"

	"github.com/nats-io/nats.go/jetstream"
)

// ErrProviderChanged means that a source's name is taken by another provider.
var ErrProviderChanged = errors.New("a source's provider cannot change")

// Controls returns every control record of one type, in order.
func (l *Log) Controls(ctx context.Context, controlType string) ([]Record, error) {
	return l.controlsAfter(ctx, controlType, 0)
}

func (l *Log) controlsAfter(ctx context.Context, controlType string, after uint64) ([]Record, error) {
	var records []Record
	for {
		r, err := stored(l.stream.GetMsg(ctx, after+1, jetstream.WithGetMsgSubject(subject(ControlSource, controlType))))
		if errors.Is(err, ErrNotFound) {
			return records, nil
		}
		if err != nil {
			return nil, err
		}
		records, after = append(records, r), r.Seq
	}
}

func controlBody[C Control](r Record) (c C, err error) {
	if err := json.Unmarshal(r.Body, &c); err != nil {
		return c, fmt.Errorf("%w: %s record %d: %w", ErrFormat, r.Type, r.Seq, err)
	}
	return c, nil
}

// Settings returns the latest settings and their sequence, or none and zero.
func (l *Log) Settings(ctx context.Context) (Settings, uint64, error) {
	r, err := stored(l.stream.GetLastMsgForSubject(ctx, subject(ControlSource, Settings{}.ControlType())))
	if errors.Is(err, ErrNotFound) {
		return Settings{}, 0, nil
	}
	if err != nil {
		return nil, 0, err
	}
	settings, err := controlBody[Settings](r)
	return settings, r.Seq, err
}

// SyncSettings merges want into the latest settings, and appends the result if
// it differs. Sources that want leaves out keep their settings. Of several
// processes with the same change, one appends it.
func (l *Log) SyncSettings(ctx context.Context, want Settings) error {
	for {
		if err := l.syncSettings(ctx, want); !errors.Is(err, ErrConflict) {
			return err
		}
	}
}

func (l *Log) syncSettings(ctx context.Context, want Settings) error {
	latest, seq, err := l.Settings(ctx)
	if err != nil {
		return err
	}
	merged := Settings{}
	maps.Copy(merged, latest)
	for name, source := range want {
		if was, ok := latest[name]; ok && was.Provider != source.Provider {
			return fmt.Errorf("sources.%s.provider is %q, but the log knows it as %q, and %w; give the %s account a new source name",
				name, source.Provider, was.Provider, ErrProviderChanged, source.Provider)
		}
		merged[name] = source
	}
	if maps.Equal(merged, latest) {
		return nil
	}
	msg, err := l.encode(ControlRecord(merged))
	if err != nil {
		return err
	}
	msg.Header.Set(jetstream.ExpectedLastSubjSeqHeader, strconv.FormatUint(seq, 10))
	if _, err := l.js.PublishMsg(ctx, msg); err != nil {
		return fmt.Errorf("append the sources' settings: %w", conflict(err))
	}
	return nil
}

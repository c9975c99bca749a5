package projections

import (
	"fmt"
	"maps"

	"github.com/paystate/paystate/eventlog"
)

// Meta says what a model was made from, and how far it has got.
type Meta struct {
	LogID      string            `json:"log_id"`
	Checkpoint eventlog.Position `json:"checkpoint"`
	// Rows is the number of resources.
	Rows int64 `json:"rows"`
	// Version is that of the translation that built the model.
	Version int `json:"version"`

	// Settings are those in effect, and Shaped is the last record that changed
	// them for a source that already had some.
	Settings eventlog.Settings `json:"settings"`
	Shaped   uint64            `json:"shaped"`
	// Latest are the log's newest settings, which only a replay brings into effect.
	Latest eventlog.Settings `json:"latest"`

	// BuiltFor is the last request for a replay that the model answers, and
	// Requested the last that it has seen.
	BuiltFor  uint64 `json:"built_for"`
	Requested uint64 `json:"requested"`

	// Traces is the last record that erased something which the file's free
	// space may still hold, or zero.
	Traces uint64 `json:"traces,omitempty"`
}

// Name tells apart models that could give different rows for the same log.
func (m Meta) Name() string { return fmt.Sprintf("v%d.%d", m.Version, m.Shaped) }

// Outdated reports whether a replay has been asked for since the model was built.
func (m Meta) Outdated() bool { return m.Requested > m.BuiltFor }

// After returns m after the control record with that sequence. A new source
// has no history, so it takes effect at once; other changes ask for a replay.
func (m Meta) After(seq uint64, control eventlog.Control) Meta {
	if seq <= m.BuiltFor {
		return m
	}
	switch c := control.(type) {
	case eventlog.Replay:
		m.Requested = seq
	case eventlog.Settings:
		inEffect := maps.Clone(c)
		for name, source := range m.Latest {
			if inEffect[name] != source {
				m.Requested = seq
			}
		}
		maps.Copy(inEffect, m.Settings)
		m.Settings, m.Latest = inEffect, c
	}
	return m
}

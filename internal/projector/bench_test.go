package projector

import (
	"slices"
	"testing"
	"time"

	"github.com/paystate/paystate/eventlog"
	"github.com/paystate/paystate/internal/provider/registry"
	"github.com/paystate/paystate/internal/sample"
)

// fill appends n events of the sample merchant, out of order and some twice.
func (r *rig) fill(n int, providers ...string) {
	settings := eventlog.Settings{}
	for _, name := range registry.Names() {
		settings[name] = eventlog.Source{Provider: name, UserKey: sample.UserKey, ReferenceKey: sample.ReferenceKey}
	}
	r.check(r.conn.Log.SyncSettings(r.ctx, settings))
	var records []eventlog.Record
	flush := func() {
		_, err := r.conn.Log.Append(r.ctx, slices.Clone(records)...)
		r.check(err)
		records = records[:0]
	}
	history := sample.Generate(sample.Options{Seed: 1, Providers: providers, Events: n, End: time.Now()})
	for e := range sample.Disorder(history, 1, 200, 0.05) {
		records = append(records, eventlog.Record{Source: e.Provider, Provider: e.Provider, Type: e.Type, EventID: e.ID, Origin: eventlog.Webhook, Body: e.Body})
		if len(records) == 1000 {
			flush()
		}
	}
	flush()
}

// These are for profiling: run them with -benchtime=200000x -cpuprofile.

func BenchmarkLive(b *testing.B) {
	r := newLog(b)
	r.fill(b.N, "stripe")
	b.ResetTimer()
	r.start(b.TempDir()).settle()
}

func BenchmarkReplay(b *testing.B) {
	r := newLog(b)
	r.fill(b.N, "stripe")
	p := r.start(b.TempDir()).settle()
	b.ResetTimer()
	_, err := p.Replay(r.ctx, ignore)
	r.check(err)
}

package process

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

// garbageBytes is the garbage that may gather between two collections, as far
// as the bounds on the percentage allow.
const (
	garbageBytes           = 64 << 20
	minPercent, maxPercent = 20, 400
)

// paceCollector replaces Go's rule of collecting when the heap has doubled,
// unless GOGC is set. The live heap is a few megabytes under webhooks, where
// that rule spends the processor, and swells with NATS's block cache in a
// replay, where it spends memory.
func paceCollector() {
	if os.Getenv("GOGC") != "" {
		return
	}
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(live)
	debug.SetGCPercent(int(min(max(100*garbageBytes/(live[0].Value.Uint64()+1), minPercent), maxPercent)))
	// This object is garbage at once, so the next collection comes back here.
	runtime.AddCleanup(new(*byte), func(struct{}) { paceCollector() }, struct{}{})
}

package ingest

import (
	"hash/maphash"
	"sync"
)

// recentBodies is how many acknowledged bodies are sure to be remembered.
const recentBodies = 50_000

// recent remembers the bodies just acknowledged, so that a replayed request
// does not grow the log. It holds two generations, and drops the older whole.
type recent struct {
	mu           sync.Mutex
	newer, older map[digest]uint64
}

// digest has 128 bits, under seeds that no sender knows: a collision would
// lose an event.
type digest [2]uint64

var seeds = [2]maphash.Seed{maphash.MakeSeed(), maphash.MakeSeed()}

func recentKey(source string, body []byte) (key digest) {
	for i, seed := range seeds {
		var h maphash.Hash
		h.SetSeed(seed)
		// Writes to a Hash never fail.
		_, _ = h.WriteString(source)
		_ = h.WriteByte('/')
		_, _ = h.Write(body)
		key[i] = h.Sum64()
	}
	return key
}

func (r *recent) get(key digest) (seq uint64, ok bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if seq, ok = r.newer[key]; !ok {
		seq, ok = r.older[key]
	}
	return seq, ok
}

func (r *recent) add(key digest, seq uint64) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.newer == nil || len(r.newer) >= recentBodies {
		r.newer, r.older = make(map[digest]uint64, len(r.newer)), r.newer
	}
	r.newer[key] = seq
}

func (r *recent) forget() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.newer, r.older = nil, nil
}

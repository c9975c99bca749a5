package resource

import (
	"bytes"
	"fmt"

	"github.com/cespare/xxhash/v2"
	"github.com/fxamacker/cbor/v2"

	"github.com/paystate/paystate/domain/fact"
)

// A provider's text is kept as it came, valid UTF-8 or not. The limits are
// beyond what the largest body can hold.
var decoder, _ = cbor.DecOptions{UTF8: cbor.UTF8DecodeInvalid, MaxArrayElements: 1 << 20, MaxMapPairs: 1 << 20}.DecMode()

// Digest identifies a fact's content. It leaves out what erasure removes and
// how the fact arrived.
func Digest(f fact.Fact) uint64 {
	h := f.Common()
	whole := *h
	h.Personal, h.Arrival, h.Conflicts = fact.Personal{}, fact.Arrival{}, false
	content, _ := cbor.Marshal(f) // facts hold nothing that CBOR cannot encode
	*h = whole
	return xxhash.Sum64(content)
}

// Encode returns the timeline's facts in their stored form, which it writes over buf.
func (t *Timeline) Encode(buf *bytes.Buffer) []byte {
	buf.Reset()
	for _, f := range t.facts {
		_ = cbor.MarshalToBuffer(f, buf) // as in Digest
	}
	return buf.Bytes()
}

// Decode returns the timeline that Encode stored.
func Decode(key fact.Key, provider string, stored []byte) (*Timeline, error) {
	t, newFact := New(key, provider), kinds[key.Kind].newFact
	for len(stored) > 0 {
		f := newFact()
		var err error
		if stored, err = decoder.UnmarshalFirst(stored, f); err != nil {
			return nil, fmt.Errorf("decode the facts of %s %s: %w", key.Kind.Singular(), key.ID, err)
		}
		f.Common().ID = key.ID
		t.facts = append(t.facts, f)
	}
	return t, nil
}

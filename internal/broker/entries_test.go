package broker

import (
	"bytes"
	"testing"
)

func FuzzEntriesAreALeadingPartOfTheBlock(f *testing.F) {
	f.Add(append([]byte{30, 0, 0, 0x80}, make([]byte, 60)...))
	f.Add(bytes.Repeat([]byte{0xff}, 40))
	f.Fuzz(func(t *testing.T, content []byte) {
		var joined []byte
		for e := range entries(content) {
			if joined = append(joined, e...); len(block{}.checksum(e)) != entryChecksum {
				t.Error("the entry has no checksum")
			}
		}
		if !bytes.HasPrefix(content, joined) {
			t.Errorf("the entries are %x", joined)
		}
	})
}

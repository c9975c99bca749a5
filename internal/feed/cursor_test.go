package feed

import "testing"

func FuzzParseCursor(f *testing.F) {
	f.Add(cursor{log: 1, epoch: 2, seq: 3}.String())
	f.Add("")
	f.Fuzz(func(t *testing.T, text string) {
		c, err := parseCursor(text)
		if err != nil {
			return
		}
		if again, err := parseCursor(c.String()); err != nil || again != c {
			t.Errorf("%q reads as %v, and then as %v, %v", text, c, again, err)
		}
	})
}

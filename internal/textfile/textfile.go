// Package textfile reads text as Windows and spreadsheets save it.
package textfile

import (
	"bytes"
	"io"
	"os"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// NewReader returns r as UTF-8 with no byte order mark. A mark selects UTF-8 or
// UTF-16; without one the bytes pass unchanged. Line ends are left to the
// parser: TOML, JSON and CSV all take CRLF.
func NewReader(r io.Reader) io.Reader {
	return transform.NewReader(r, unicode.BOMOverride(transform.Nop))
}

// Read returns a small file's text, as [NewReader] decodes it.
func Read(path string) ([]byte, error) {
	raw, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	return io.ReadAll(NewReader(bytes.NewReader(raw)))
}

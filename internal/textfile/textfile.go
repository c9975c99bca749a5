// Package textfile reads text as Windows and spreadsheets save it.
package textfile

import (
	"fmt"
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

// maxFile bounds what [Read] holds in memory.
const maxFile = 16 << 20

// Read returns a small file's text, as [NewReader] decodes it.
func Read(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }() // it was only read
	text, err := io.ReadAll(io.LimitReader(NewReader(file), maxFile+1))
	if len(text) > maxFile {
		return nil, fmt.Errorf("%s is over %d MiB, too large to be the right file", path, maxFile>>20)
	}
	return text, err
}

package importer

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"unicode/utf8"
)

var (
	errTooLong  = errors.New("longer than the limit of 1 MiB")
	errEncoding = errors.New(`not UTF-8 text; save the file as UTF-8 (in Excel, "CSV UTF-8")`)
)

// A splitter cuts a file into pieces, and ends with [io.EOF].
type splitter interface{ next() (piece, error) }

// piece is a line, a row or a JSON value. Its text lasts until the next is read.
type piece struct {
	line  int
	text  []byte
	fault error
}

func (p piece) check() error {
	if p.fault == nil && !utf8.Valid(p.text) {
		return errEncoding
	}
	return p.fault
}

// lines splits at LF, CRLF or CR, and passes over a line that is too long
// without holding it.
type lines struct {
	scanner  *bufio.Scanner
	number   int
	skipping bool
}

func newLines(r io.Reader) *lines {
	l := &lines{scanner: bufio.NewScanner(r)}
	l.scanner.Buffer(make([]byte, bufferBytes), 2*MaxLine)
	l.scanner.Split(l.split)
	return l
}

func (l *lines) next() (piece, error) {
	scanned := l.scanner.Scan()
	// Checked first, so that a broken upload does not pass off half a line as the last.
	if err := l.scanner.Err(); err != nil {
		return piece{}, fmt.Errorf("read the file after line %d: %w", l.number, err)
	}
	if !scanned {
		return piece{}, io.EOF
	}
	l.number++
	if l.skipping || len(l.scanner.Bytes()) > MaxLine {
		l.skipping = false
		return piece{line: l.number, fault: errTooLong}, nil
	}
	return piece{line: l.number, text: l.scanner.Bytes()}, nil
}

func (l *lines) split(data []byte, atEOF bool) (advance int, line []byte, err error) {
	if line, advance = cutLine(data, atEOF); advance > 0 {
		return advance, line, nil
	}
	if len(data) > MaxLine+1 {
		l.skipping = true
		return len(data) - 1, nil, nil // the last byte may be half of CRLF
	}
	return 0, nil, nil
}

// cutLine returns the first line of data and its length with its end, or zero
// if more data is needed to tell.
func cutLine(data []byte, atEOF bool) (line []byte, length int) {
	line, _, ended := bytes.Cut(data, []byte("\n"))
	switch cr := bytes.IndexByte(line, '\r'); {
	case cr >= 0 && cr < len(line)-1:
		return line[:cr], cr + 1
	case ended:
		return bytes.TrimSuffix(line, []byte("\r")), len(line) + 1
	case atEOF:
		return bytes.TrimSuffix(line, []byte("\r")), len(line)
	}
	return nil, 0
}

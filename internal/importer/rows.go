package importer

import (
	"bufio"
	"bytes"
	"encoding/csv"
	"errors"
	"io"
	"slices"
	"strings"
)

var errQuote = errors.New(`a quote is out of place; put the whole cell in quotes, and double ("") those inside it`)

// rows reads CSV a row at a time. A [csv.Reader] on the whole file would hold
// all that follows an unclosed quote, and lose it.
type rows struct {
	lines     *lines
	separator rune
	// unread holds lines that were taken for part of a row, and were not.
	unread []piece
	buffer *bufio.Reader
}

func newRows(l *lines) *rows { return &rows{lines: l, buffer: bufio.NewReader(nil)} }

// row is the trimmed cells of a row, or the fault for which it has none.
type row struct {
	line  int
	cells []string
	fault error
}

func (r row) blank() bool {
	return r.fault == nil && !slices.ContainsFunc(r.cells, func(cell string) bool { return cell != "" })
}

func (r *rows) line() (piece, error) {
	if len(r.unread) == 0 {
		return r.lines.next()
	}
	p := r.unread[0]
	r.unread = r.unread[1:]
	return p, nil
}

func (r *rows) next() (row, error) {
	p, err := r.line()
	if err != nil {
		return row{}, err
	}
	if fault := p.check(); fault != nil {
		return row{line: p.line, fault: fault}, nil
	}
	cells, err := r.parse(p.text)
	if errors.Is(err, csv.ErrQuote) && oddQuotes(p.text) {
		return r.join(p)
	}
	if err != nil {
		return row{line: p.line, fault: errQuote}, nil
	}
	return row{line: p.line, cells: cells}, nil
}

// join reads a row that has a line break inside quotes.
func (r *rows) join(first piece) (row, error) {
	text := bytes.Clone(first.text)
	var taken []piece
	for len(text) <= MaxLine {
		p, err := r.line()
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			return row{}, err
		}
		p.text = bytes.Clone(p.text)
		taken, text = append(taken, p), append(append(text, '\n'), p.text...)
		if p.check() != nil {
			break
		}
		if oddQuotes(p.text) {
			if cells, err := r.parse(text); err == nil && len(text) <= MaxLine {
				return row{line: first.line, cells: cells}, nil
			}
			break
		}
	}
	r.unread = append(taken, r.unread...)
	if len(text) > MaxLine {
		return row{line: first.line, fault: errors.New("a quote is not closed within the limit of 1 MiB")}, nil
	}
	return row{line: first.line, fault: errQuote}, nil
}

func oddQuotes(text []byte) bool { return bytes.Count(text, []byte(`"`))%2 == 1 }

func (r *rows) parse(text []byte) ([]string, error) {
	r.buffer.Reset(bytes.NewReader(text))
	reader := csv.NewReader(r.buffer)
	// Trimming would take an empty cell's tab for space.
	reader.Comma, reader.TrimLeadingSpace = r.separator, r.separator != '\t'
	cells, err := reader.Read()
	if errors.Is(err, io.EOF) {
		return nil, nil
	}
	for i, cell := range cells {
		cells[i] = strings.TrimSpace(strings.TrimRight(cell, "\x00")) // fixed-width exports pad with either
	}
	return cells, err
}

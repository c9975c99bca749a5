package importer

import (
	"bufio"
	"errors"
	"fmt"
	"io"
)

var errUnclosed = errors.New("the file ends before its array does; it was cut short, so export it again")

// values splits JSON that is laid out freely into the items of its outer
// arrays, and any values outside them. Unlike a decoder it only matches
// brackets, so that it can go on after an item that is broken.
type values struct {
	r       *bufio.Reader
	line    int
	last    byte // the byte read before
	inArray bool
	text    []byte
}

func newValues(r *bufio.Reader) *values { return &values{r: r, line: 1} }

func (v *values) next() (piece, error) {
	for {
		c, err := v.read()
		switch {
		case errors.Is(err, io.EOF) && v.inArray:
			v.inArray = false
			return piece{line: v.line, fault: errUnclosed}, nil
		case err != nil:
			return piece{}, err
		case c == '[' && !v.inArray, c == ']' && v.inArray:
			v.inArray = !v.inArray
		case c != ',' && !isSpace(c):
			return v.value(c)
		}
	}
}

func (v *values) read() (byte, error) {
	c, err := v.r.ReadByte()
	if err != nil {
		if !errors.Is(err, io.EOF) {
			err = fmt.Errorf("read the file at line %d: %w", v.line, err)
		}
		return 0, err
	}
	if c == '\r' || c == '\n' && v.last != '\r' {
		v.line++
	}
	v.last = c
	return c, nil
}

// value reads the rest of the value that starts with c.
func (v *values) value(c byte) (piece, error) {
	p, n := piece{line: v.line}, nesting{}
	v.text = v.text[:0]
	for {
		if len(v.text) < MaxLine {
			v.text = append(v.text, c)
		} else {
			p.fault = errTooLong
		}
		if n.take(c) {
			break
		}
		var err error
		if c, err = v.read(); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return piece{}, err
		}
		if !n.quoted && n.endsBefore(c) {
			_ = v.r.UnreadByte() // cannot fail after a read
			break
		}
	}
	p.text = v.text
	return p, nil
}

// nesting is how far into a JSON value a reader is.
type nesting struct {
	depth int
	// objects has a bit for each of the innermost brackets, set for a brace.
	objects         uint64
	quoted, escaped bool
	previous        byte // the last that was not space
	freshLine       bool // only space since the line began
}

// take moves past c, and reports whether that ends the value.
func (n *nesting) take(c byte) (ended bool) {
	switch {
	case c == '\n' || c == '\r':
		n.quoted, n.escaped, n.freshLine = false, false, true // no string spans lines
		return n.depth == 0
	case n.quoted:
		n.quoted, n.escaped = n.escaped || c != '"', !n.escaped && c == '\\'
		return false
	case isSpace(c):
		return false
	case c == '"':
		n.quoted = true
	case c == '{':
		n.depth, n.objects = n.depth+1, n.objects<<1|1
	case c == '[':
		n.depth, n.objects = n.depth+1, n.objects<<1
	case c == '}' || c == ']':
		n.depth, n.objects = n.depth-1, n.objects>>1
		ended = n.depth <= 0
	}
	n.previous, n.freshLine = c, false
	return ended
}

// endsBefore reports whether c belongs to the next value: it follows a scalar,
// or opens a line with an object where a broken one expects a key.
func (n *nesting) endsBefore(c byte) bool {
	if n.depth == 0 {
		return c == ',' || c == ']'
	}
	return c == '{' && n.freshLine && n.objects&1 == 1 && n.previous != ':'
}

func isSpace(c byte) bool { return c == ' ' || c == '\t' || c == '\n' || c == '\r' }

// Package term writes for people at a terminal: sentences, tables and progress.
//
// Much of what it shows was written by a provider or a customer, so whatever
// passes through it has its control characters made visible.
package term

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"
	"unicode"

	"golang.org/x/term"
)

// Printer writes to one stream, and remembers the first error.
type Printer struct {
	w   io.Writer
	err error
}

// New returns a Printer on w.
func New(w io.Writer) *Printer { return &Printer{w: w} }

// Err returns the first error in writing.
func (p *Printer) Err() error { return p.err }

func (p *Printer) write(text string) {
	if p.err == nil {
		_, p.err = io.WriteString(p.w, text)
	}
}

// Linef writes a line. Its arguments are shown by [Text], so its verbs are %s.
func (p *Printer) Linef(layout string, args ...any) {
	shown := make([]any, len(args))
	for i, arg := range args {
		shown[i] = Text(arg)
	}
	p.write(strings.TrimRight(fmt.Sprintf(layout, shown...), " ") + "\n")
}

// Blank writes an empty line.
func (p *Printer) Blank() { p.write("\n") }

// Block writes text of several lines.
func (p *Printer) Block(text string) { p.write(SafeLines(strings.TrimRight(text, "\n")) + "\n") }

// JSON writes v indented.
func (p *Printer) JSON(v any) { p.encode(v, "  ") }

// JSONLine writes v on one line.
func (p *Printer) JSONLine(v any) { p.encode(v, "") }

func (p *Printer) encode(v any, indent string) {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", indent)
	if err := encoder.Encode(v); err != nil {
		p.err = err
	}
	// JSON allows DEL and C1 in a string, and their escapes mean the same.
	p.write(escape(text.String(), "\n", func(r rune) string { return fmt.Sprintf(`\u%04x`, r) }))
}

// Safe returns text with whatever could steer a terminal written as an escape.
func Safe(text string) string { return escape(text, "", goEscape) }

// SafeLines is [Safe], but keeps line ends.
func SafeLines(text string) string { return escape(text, "\n", goEscape) }

func goEscape(r rune) string { return strings.Trim(strconv.QuoteRuneToASCII(r), "'") }

func escape(text, keep string, written func(rune) string) string {
	var b strings.Builder
	for _, r := range text { // invalid bytes come as U+FFFD
		if unicode.In(r, unicode.Cc, unicode.Bidi_Control, unicode.Zl, unicode.Zp) && !strings.ContainsRune(keep, r) {
			b.WriteString(written(r))
		} else {
			b.WriteRune(r)
		}
	}
	return b.String()
}

// IsTerminal reports whether w is a terminal.
func IsTerminal(w io.Writer) bool {
	f, ok := w.(*os.File)
	return ok && term.IsTerminal(int(f.Fd()))
}

// Stream shows the text that write produces, as it comes.
func (p *Printer) Stream(write func(io.Writer) error) error {
	r, w := io.Pipe()
	go func() { w.CloseWithError(write(w)) }()
	for lines := bufio.NewReader(r); ; {
		line, err := lines.ReadString('\n')
		if line != "" {
			p.write(Safe(strings.TrimRight(line, "\r\n")) + "\n")
		}
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
	}
}

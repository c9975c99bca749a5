package term_test

import (
	"encoding/json"
	"io"
	"os/exec"
	"strings"
	"testing"

	"github.com/paystate/paystate/domain/fact"
	"github.com/paystate/paystate/internal/cli/term"
)

const hostile = "a\x1b[31m\u009b\u202e\r\tb"

func TestText(t *testing.T) {
	for want, value := range map[string]any{
		"-":                          (*string)(nil),
		"1,200":                      1200,
		"2026-03-04T10:00:00Z":       new(fact.Time(1772618400123)),
		"a, b":                       []fact.Flag{"a", "b"},
		"n=741560086999219990, p=x":  json.RawMessage(`{"p":"x","n":741560086999219990}`),
		`a\x1b[31m\u009b\u202e\r\tb`: hostile,
		"zoé 涝 \ufffd":               "zoé 涝 \x9b",
	} {
		if got := term.Text(value); got != want {
			t.Errorf("Text(%#v) = %q, want %q", value, got, want)
		}
	}
}

func TestJSONKeepsItsMeaning(t *testing.T) {
	var out strings.Builder
	term.New(&out).JSONLine(hostile)
	var back string
	if err := json.Unmarshal([]byte(out.String()), &back); err != nil || back != hostile || strings.ContainsAny(out.String(), "\x1b\u009b\u202e") {
		t.Errorf("wrote %q, which reads as %q, %v", &out, back, err)
	}
}

func TestTable(t *testing.T) {
	var out strings.Builder
	term.New(&out).Table(term.NewTable("id", "sum").Right("sum").Row("涝", 5).Row(term.Lines{"a\n", "b"}, 1000))
	if want := "ID     SUM\n涝       5\na\\n  1,000\nb\n"; out.String() != want {
		t.Errorf("got\n%s\nwant\n%s", &out, want)
	}
}

func TestStream(t *testing.T) {
	var out strings.Builder
	err := term.New(&out).Stream(func(w io.Writer) error {
		_, _ = io.WriteString(w, "a,\x1b\r\nb")
		return io.ErrUnexpectedEOF
	})
	if out.String() != "a,\\x1b\nb\n" || err == nil {
		t.Errorf("got %q, %v", &out, err)
	}
}

func TestMeterIsSilentOffATerminal(t *testing.T) {
	var out strings.Builder
	meter := term.New(&out).Meter()
	meter.Show("importing", 1, 2)
	meter.Linef("line %s", 3)
	meter.Close()
	if out.String() != "line 3\n" {
		t.Errorf("got %q", &out)
	}
}

func TestCommandSurvivesAShell(t *testing.T) {
	const word = "it's $HOME; `id` *"
	if out, err := exec.Command("sh", "-c", term.Command("printf", "%s", word)).Output(); err != nil || string(out) != word {
		t.Errorf("the shell read %q, %v", out, err)
	}
}

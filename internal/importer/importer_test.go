package importer_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"golang.org/x/text/encoding/unicode"

	"github.com/paystate/paystate/domain/fact"
	"github.com/paystate/paystate/eventlog"
	"github.com/paystate/paystate/internal/importer"
	"github.com/paystate/paystate/internal/wire"
)

var shop = importer.Source{Name: "shop", Settings: eventlog.Source{Provider: "suby"}}

// outcome is what an import handed to the log, and said.
type outcome struct {
	wire.Imported
	records []eventlog.Record
	bad     []wire.BadLine
	err     error
	// refusals are what the first appends fail with.
	refusals []error
}

func (o *outcome) Append(_ context.Context, records ...eventlog.Record) (uint64, error) {
	if len(o.refusals) > 0 {
		err := o.refusals[0]
		o.refusals = o.refusals[1:]
		return 0, err
	}
	o.records = append(o.records, records...)
	return uint64(len(o.records)), nil
}

func (o *outcome) run(r io.Reader, format importer.Format) *outcome {
	o.Imported, o.err = importer.Run(context.Background(), o, shop, r, format, func(p importer.Progress) error {
		o.bad = append(o.bad, p.Bad...)
		return nil
	})
	return o
}

func load(text string, format importer.Format) *outcome {
	return new(outcome).run(strings.NewReader(text), format)
}

func (o *outcome) eventIDs() string {
	var ids []string
	for _, r := range o.records {
		ids = append(ids, r.EventID)
	}
	return strings.Join(ids, " ")
}

func (o *outcome) badLines() (lines []int) {
	for _, b := range o.bad {
		lines = append(lines, b.Line)
	}
	return lines
}

func body(id string) string {
	return `{"id":"` + id + `","type":"payment.succeeded","createdAt":"2026-03-04T10:00:00Z","livemode":true,` +
		`"data":{"object":"payment","id":"pay_1","status":"succeeded","metadata":{"note":"a \"}],\\"}}}`
}

// pretty is body over four lines.
func pretty(id string) string {
	return "{\n  " + strings.Replace(strings.TrimSuffix(body(id)[1:], "}"), `"data":`, "\n  \"data\":", 1) + "\n}"
}

func utf16(text string) string {
	encoded, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
	return encoded
}

func TestBodies(t *testing.T) {
	a, b, c := body("a"), body("b"), body("c")
	huge := `{"id":"` + strings.Repeat("x", 3*importer.MaxLine) + `"}`
	tests := []struct {
		name, file, kept string
		bad              []int
		problem          string
	}{
		{name: "lines", file: a + "\n" + b + "\n", kept: "a b"},
		{name: "no last line end", file: a + "\n" + b, kept: "a b"},
		{name: "BOM, CRLF and blank lines", file: "\ufeff" + a + "\r\n \r\n\r\n" + b + "\r\n", kept: "a b"},
		{name: "CR", file: a + "\r" + b + "\r", kept: "a b"},
		{name: "UTF-16", file: utf16(a + "\r\n" + b + "\r\n"), kept: "a b"},
		{name: "lines with commas", file: a + ",\n" + b + ",\n", kept: "a b"},
		{name: "an array", file: "[" + a + "," + b + "]", kept: "a b"},
		{name: "a pretty array", file: "\n[\n" + pretty("a") + ",\n" + pretty("b") + "\n]\n", kept: "a b"},
		{name: "pretty bodies in a row", file: pretty("a") + "\n" + pretty("b"), kept: "a b"},
		{name: "an empty array", file: "[]"},
		{"a line cut short", a + "\n" + b[:40] + "\n" + c, "a c", []int{2}, "not valid JSON"},
		{"a line cut where a value is due", a + "\n{\"data\":\n" + c, "a c", []int{2}, "not valid JSON"},
		{"lines that are no objects", a + "\r\n42\r\n[1]\r\nhello\r\n" + c, "a c", []int{2, 3, 4}, "not a JSON object"},
		{"an object that is no event", a + "\n{\"hello\":1}\n" + c, "a c", []int{2}, "not a webhook body of suby"},
		{"Latin-1", a + "\n" + body("caf\xe9") + "\n" + c, "a c", []int{2}, "UTF-8"},
		{"a line over the limit", a + "\r\n" + huge + "\r\n" + c + "\r\n?", "a c", []int{2, 4}, "1 MiB"},
		{"a last line over the limit", a + "\n" + huge, "a", []int{2}, "1 MiB"},
		{"an item over the limit", "[" + a + ",\n" + huge + "," + c + "]", "a c", []int{2}, "1 MiB"},
		{"an item cut short", "[\r\n" + a + ",\r\n" + b[:40] + "\r\n" + c + "\r\n]", "a c", []int{3}, "not valid JSON"},
		{"an item that is no object", "[\n" + pretty("a") + ",\nnull," + c + "]", "a c", []int{6}, "not a JSON object"},
		{"an array cut short", "[" + a + ",\n" + b, "a b", []int{2}, "cut short"},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			got := load(tt.file, importer.Format{})
			if got.err != nil || got.eventIDs() != tt.kept || !slices.Equal(got.badLines(), tt.bad) {
				t.Fatalf("kept %q, bad %v, error %v; want %q and lines %v", got.eventIDs(), got.bad, got.err, tt.kept, tt.bad)
			}
			if got.Appended != len(got.records) || got.Bad != len(tt.bad) {
				t.Errorf("summary = %+v", got.Imported)
			}
			if tt.bad != nil && !strings.Contains(got.bad[0].Problem, tt.problem) {
				t.Errorf("problem = %q, want it to say %q", got.bad[0].Problem, tt.problem)
			}
		})
	}
}

func TestBodyIsKeptAsItWas(t *testing.T) {
	r := load(body("a")+"\r\n", importer.Format{}).records[0]
	if string(r.Body) != body("a") || r.Origin != eventlog.Import || r.Source != "shop" || r.Provider != "suby" || r.Type != "payment.succeeded" {
		t.Errorf("record = %+v", r)
	}
}

func TestLimitIsExact(t *testing.T) {
	full := "{" + strings.Repeat(" ", importer.MaxLine-len(body("a"))) + body("a")[1:]
	over := "{ " + full[1:]
	for _, file := range []string{full + "\r\n" + over + "\r\n", "[" + full + ",\n" + over + "]"} {
		if got := load(file, importer.Format{}); got.Appended != 1 || !slices.Equal(got.badLines(), []int{2}) {
			t.Errorf("appended %d, bad %v; want the first alone", got.Appended, got.bad)
		}
	}
}

func TestUnappliedAreKeptAndCounted(t *testing.T) {
	got := load(strings.Replace(body("a"), `"livemode":true`, `"livemode":false`, 1)+"\n"+body("b"), importer.Format{})
	if got.Appended != 2 || len(got.Unapplied) != 1 || got.Unapplied[fact.WrongMode] != 1 {
		t.Errorf("summary = %+v", got.Imported)
	}
}

func TestFilesThatAreNoText(t *testing.T) {
	for file, want := range map[string]string{"": "empty", "\ufeff\r\n": "empty", "PK\x03\x04\x14\x00\x06\x00": "not text", utf16(body("a"))[2:]: "not text"} {
		if err := load(file, importer.Format{}).err; !errors.Is(err, importer.ErrFile) || !strings.Contains(err.Error(), want) {
			t.Errorf("%.12q: error = %v, want %q", file, err, want)
		}
	}
}

func many(n int) string {
	var file strings.Builder
	for i := range n {
		fmt.Fprintln(&file, body(fmt.Sprint(i)))
	}
	return file.String()
}

func TestBrokenUploadKeepsWholeLinesOnly(t *testing.T) {
	rows := "id,status,updated_at,amount\n" + strings.Repeat("p,succeeded,2026-03-04T10:00:00Z,1000\n", 3000)
	r := io.MultiReader(strings.NewReader(rows[:len(rows)-2]), iotest.ErrReader(io.ErrUnexpectedEOF))
	got := new(outcome).run(r, importer.Format{Kind: fact.Payments})
	if !errors.Is(got.err, io.ErrUnexpectedEOF) || got.Appended == 0 {
		t.Fatalf("appended %d, error %v", got.Appended, got.err)
	}
	if last := got.records[got.Appended-1]; !strings.Contains(string(last.Body), `"1000"`) {
		t.Errorf("half a row was kept: %s", last.Body)
	}
}

func TestOverloadIsWaitedOutAndOtherFaultsAreNot(t *testing.T) {
	got := (&outcome{refusals: []error{eventlog.ErrOverloaded}}).run(strings.NewReader(many(2500)), importer.Format{})
	if got.err != nil || got.Appended != 2500 || got.LastSeq != 2500 || got.records[2499].EventID != "2499" {
		t.Errorf("summary = %+v, error %v", got.Imported, got.err)
	}
	full := errors.New("the disk is full")
	got = (&outcome{refusals: []error{full}}).run(strings.NewReader(many(5000)), importer.Format{})
	if !errors.Is(got.err, full) || got.Appended != 0 {
		t.Errorf("summary = %+v, error %v", got.Imported, got.err)
	}
}

func TestReadingWaitsForProgress(t *testing.T) {
	file, stop := strings.NewReader(many(20_000)), errors.New("stop")
	_, err := importer.Run(t.Context(), new(outcome), shop, file, importer.Format{}, func(importer.Progress) error { return stop })
	if !errors.Is(err, stop) || int64(file.Len()) < file.Size()/2 {
		t.Errorf("error %v with %d of %d bytes unread; want a stop after a few batches", err, file.Len(), file.Size())
	}
}

package api

import (
	"bytes"
	"encoding/csv"
	"encoding/json"
	"regexp"
	"strings"
	"testing"
	"unicode/utf8"
)

func TestInert(t *testing.T) {
	for text, want := range map[string]string{
		"": "", "a=b": "a=b", "-12.50": "-12.50", "2026-03-01T00:00:00Z": "2026-03-01T00:00:00Z", "ada@example.com": "ada@example.com",
		"=1+1": "'=1+1", "+1": "'+1", "-1+1": "'-1+1", "@x": "'@x", "＝1": "'＝1", "\tx": "'\tx",
		" =1": " '=1", "\u200b=1": "\u200b'=1", "a;=1;b": "a;'=1;b", "a\n\"=1": "a\n\"'=1", "-1\n=1": "'-1\n'=1",
	} {
		if got := inert(text); got != want {
			t.Errorf("inert(%q) = %q, want %q", text, got, want)
		}
	}
}

func FuzzCSV(f *testing.F) {
	f.Add("=1;\"+2\",\n@3")
	f.Add("é\\u0041\x00")
	formula := regexp.MustCompile(`(^|[;\t\n])[\s"]*[=+@-]`)
	f.Fuzz(func(t *testing.T, text string) {
		if !utf8.ValidString(text) || strings.Contains(text, "\r\n") { // which the reader takes for \n
			t.Skip()
		}
		line, _ := json.Marshal(map[string]string{"a": text, "b": "end"})
		var out bytes.Buffer
		if err := writeCSV(&out, []string{"a", "b"}, bytes.NewReader(append(line, '\n'))); err != nil {
			t.Fatal(err)
		}
		rows, err := csv.NewReader(&out).ReadAll()
		if err != nil || len(rows) != 2 || rows[1][1] != "end" {
			t.Fatalf("rows %q, error %v", rows, err)
		}
		got := rows[1][0]
		if strings.ReplaceAll(got, "'", "") != strings.ReplaceAll(text, "'", "") || formula.MatchString(got) && !negativeNumber.MatchString(got) {
			t.Errorf("%q became %q", text, got)
		}
	})
}

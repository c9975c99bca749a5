package textfile_test

import (
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/paystate/paystate/internal/textfile"
)

func TestNewReader(t *testing.T) {
	tests := []struct{ name, given, want string }{
		{"empty", "", ""},
		{"shorter than a mark", "a", "a"},
		{"UTF-8", "é\r\n", "é\r\n"},
		{"UTF-8 with a mark", "\xef\xbb\xbfé", "é"},
		{"only a mark", "\xef\xbb\xbf", ""},
		{"UTF-16LE", "\xff\xfe\xe9\x00\x3d\xd8\x00\xde", "é😀"},
		{"UTF-16BE", "\xfe\xff\x00\xe9\xd8\x3d\xde\x00", "é😀"},
		{"other bytes are left for the parser to refuse", "caf\xe9", "caf\xe9"},
	}
	for _, tt := range tests {
		got, err := io.ReadAll(textfile.NewReader(iotest.OneByteReader(strings.NewReader(tt.given))))
		if string(got) != tt.want || err != nil {
			t.Errorf("%s: %q, %v; want %q", tt.name, got, err, tt.want)
		}
	}
}

func TestReadRefusesAHugeFile(t *testing.T) {
	path := filepath.Join(t.TempDir(), "huge")
	if err := os.WriteFile(path, make([]byte, 17<<20), 0o600); err != nil {
		t.Fatal(err)
	}
	if _, err := textfile.Read(path); err == nil || !strings.Contains(err.Error(), "over 16 MiB") {
		t.Errorf("error = %v", err)
	}
}

package config

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/paystate/paystate/internal/datadir"
	"github.com/paystate/paystate/internal/textfile"
)

// Secret is a value that never prints. The file gives it as "env:NAME",
// "file:PATH" or literally. The zero Secret is not set.
type Secret struct {
	// Pointers, so that even printing by reflection shows only addresses.
	reference, value *string
}

// NewSecret returns a secret with the given value.
func NewSecret(value string) Secret { return Secret{value: &value} }

// Reveal returns the value, or "" if there is none.
func (s Secret) Reveal() string {
	if s.value == nil {
		return ""
	}
	return *s.value
}

// IsSet reports whether there is a value.
func (s Secret) IsSet() bool { return s.Reveal() != "" }

// String implements [fmt.Stringer], without the value.
func (Secret) String() string { return "[secret]" }

// UnmarshalText implements [encoding.TextUnmarshaler].
func (s *Secret) UnmarshalText(text []byte) error {
	*s = Secret{reference: new(string(text))}
	return nil
}

func (s Secret) given() bool { return s.reference != nil }

// mistypedReference matches what other tools would look up. As a secret, anyone could guess it.
var mistypedReference = regexp.MustCompile(`^\s*(\$[A-Z_][A-Z0-9_]*|\$\{.*\}|\$\(.*\)|\{\{.*\}\}|%\w+%|(?i:env|file)\s*[:=].*)\s*$`)

// resolve reads the value of a secret that the file gives. Space around it is
// dropped, since editors and `echo` add a line end.
func (c *Config) resolve(key string, s *Secret) error {
	if !s.given() {
		return nil
	}
	value, holder := *s.reference, "the secret"
	if name, ok := strings.CutPrefix(value, "env:"); ok {
		if value, ok = os.LookupEnv(name); !ok {
			return fmt.Errorf(`%s: the environment variable %s is not set; export it, or use "file:PATH"`, key, name)
		}
		holder = "the environment variable " + name
	} else if path, ok := strings.CutPrefix(value, "file:"); ok {
		text, err := textfile.Read(c.abs(path))
		if err != nil {
			return fmt.Errorf("%s: %w; put the secret in that file, and let this user read it", key, err)
		}
		value, holder = string(text), "the file "+c.abs(path)
	} else if _, err := os.Stat(c.abs(value)); mistypedReference.MatchString(value) || err == nil && strings.ContainsAny(value, "./") {
		return fmt.Errorf(`%s: it reads like the name of a variable or a file, and would itself be the secret; write "env:NAME" or "file:PATH"`, key)
	}
	if value = strings.TrimSpace(value); value == "" {
		return fmt.Errorf("%s: %s is empty; put the secret there", key, holder)
	}
	if strings.ContainsAny(value, "\r\n\x00") {
		return fmt.Errorf("%s: %s is not one line of text; keep only the secret there, as UTF-8", key, holder)
	}
	s.value = &value
	return nil
}

// Generated returns the random secret kept in the data directory under name,
// and makes it on first use. Processes that start at once get the same one.
func (c *Config) Generated(name string) (Secret, error) {
	s, err := c.kept(name)
	if !errors.Is(err, fs.ErrNotExist) {
		return s, err
	}
	if err := datadir.WriteOnce(c.DataDir, name, rand.Text()+"\n"); err != nil {
		return Secret{}, err
	}
	return c.kept(name)
}

func (c *Config) kept(name string) (Secret, error) {
	s := Secret{reference: new("file:" + filepath.Join(c.DataDir, name))}
	err := c.resolve("data_dir", &s)
	return s, err
}

package config

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"github.com/paystate/paystate/internal/datadir"
	"github.com/paystate/paystate/internal/textfile"
)

// The files in the data directory that hold generated tokens.
const (
	AdminTokenFile = "admin.token"
	ReadTokenFile  = "read.token"
)

// Load reads the file for a server: it resolves every secret, creates the data
// directory, and generates the tokens that the file leaves out.
func Load(path string) (*Config, error) {
	c, err := Parse(path)
	if err != nil {
		return nil, err
	}
	if err := c.resolveAll(); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return c, nil
}

// LoadClient reads the file for a client of the API, and writes nothing. Of the
// secrets, only the tokens within this user's reach are set: at least one.
func LoadClient(path string) (*Config, error) {
	c, err := Parse(path)
	if err != nil {
		return nil, err
	}
	noAdmin := c.findToken("api.admin_token", &c.API.AdminToken, AdminTokenFile)
	noRead := c.findToken("api.read_token", &c.API.ReadToken, ReadTokenFile)
	if noAdmin != nil && noRead != nil {
		return nil, fmt.Errorf("%s: %w", path, noAdmin)
	}
	return c, nil
}

// Parse reads and checks the file, and resolves no secret.
func Parse(path string) (*Config, error) {
	text, err := textfile.Read(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%w; run `paystate init`, or name the configuration with --config or PAYSTATE_CONFIG", err)
	}
	if err != nil {
		return nil, fmt.Errorf("read the configuration: %w", err)
	}
	c := Default()
	if c.Path, err = filepath.Abs(path); err != nil {
		return nil, fmt.Errorf("read the configuration: %w", err)
	}
	if err := toml.NewDecoder(bytes.NewReader(text)).DisallowUnknownFields().Decode(c); err != nil {
		return nil, fmt.Errorf("%s: %w", path, explain(err))
	}
	if err := c.validate(); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	c.complete()
	return c, nil
}

func (c *Config) complete() {
	for _, path := range []*string{
		&c.DataDir, &c.Ingest.TLSCert, &c.Ingest.TLSKey, &c.API.TLSCert, &c.API.TLSKey,
		&c.NATS.Creds, &c.NATS.CA, &c.NATS.Cert, &c.NATS.Key,
	} {
		*path = c.abs(*path)
	}
	c.API.URL = strings.TrimSuffix(cmp.Or(c.API.URL, c.API.LocalURL()), "/")
	for name, s := range c.Sources {
		s.Mode = cmp.Or(s.Mode, Live)
		s.OneTimeAccess = cmp.Or(s.OneTimeAccess, new(true))
		if s.Retired {
			s.Secrets, s.APIKey, s.HookURL, s.HookSecret = nil, Secret{}, "", Secret{}
		}
		c.Sources[name] = s
	}
}

// abs takes a relative path from the file's directory.
func (c *Config) abs(path string) string {
	if path == "" || filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(filepath.Dir(c.Path), path)
}

func (c *Config) resolveAll() error {
	errs := []error{
		c.resolve("api.admin_token", &c.API.AdminToken),
		c.resolve("api.read_token", &c.API.ReadToken),
		c.ResolveNATS(),
	}
	for _, name := range slices.Sorted(maps.Keys(c.Sources)) {
		s, err := c.ResolveSource(name)
		errs = append(errs, err,
			c.resolve("sources."+name+".api_key", &s.APIKey),
			c.resolve("sources."+name+".hook_secret", &s.HookSecret))
		c.Sources[name] = s
	}
	for _, name := range slices.Sorted(maps.Keys(c.Push)) {
		p := c.Push[name]
		errs = append(errs, c.resolve("push."+name+".secret", &p.Secret))
		c.Push[name] = p
	}
	if err := errors.Join(errs...); err != nil {
		return err
	}
	return c.generateTokens()
}

// ResolveNATS resolves the password of an external server.
func (c *Config) ResolveNATS() error { return c.resolve("nats.password", &c.NATS.Password) }

// ResolveSource returns one source with its webhook secrets resolved.
func (c *Config) ResolveSource(name string) (Source, error) {
	s, ok := c.Sources[name]
	if !ok {
		return s, fmt.Errorf("%s has no source %q; its sources are: %s", c.Path, name, strings.Join(slices.Sorted(maps.Keys(c.Sources)), ", "))
	}
	s.Secrets = slices.Clone(s.Secrets)
	var errs []error
	for i := range s.Secrets {
		errs = append(errs, c.resolve(fmt.Sprintf("sources.%s.secrets[%d]", name, i), &s.Secrets[i]))
	}
	return s, errors.Join(errs...)
}

func (c *Config) generateTokens() (err error) {
	if err := datadir.Create(c.DataDir); err != nil {
		return err
	}
	for file, token := range map[string]*Secret{AdminTokenFile: &c.API.AdminToken, ReadTokenFile: &c.API.ReadToken} {
		if token.given() {
			continue
		}
		if *token, err = c.Generated(file); err != nil {
			return err
		}
	}
	if c.API.AdminToken.Reveal() == c.API.ReadToken.Reveal() {
		return errors.New("api.read_token: it equals api.admin_token, so every reader could write; give each its own value")
	}
	return nil
}

func (c *Config) findToken(key string, token *Secret, file string) (err error) {
	if token.given() {
		return c.resolve(key, token)
	}
	if *token, err = c.kept(file); errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("%s: none is set, and %s holds none yet; start the server with `paystate serve`", key, c.DataDir)
	}
	return err
}

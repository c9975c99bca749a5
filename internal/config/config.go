// Package config reads paystate.toml.
//
// A Config that loads is valid: defaults are filled in, paths are absolute,
// and an unknown key, an empty secret or an unset variable is an error that
// names the key and the remedy. No error quotes a secret.
package config

import (
	"cmp"
	"net"
	"os"
	"time"

	"github.com/paystate/paystate/eventlog"
)

// Config is the whole file.
type Config struct {
	// Path is the file it was read from.
	Path     string            `toml:"-"`
	DataDir  string            `toml:"data_dir"`
	Ingest   Ingest            `toml:"ingest"`
	API      API               `toml:"api"`
	NATS     NATS              `toml:"nats"`
	Access   Access            `toml:"access"`
	Changes  Stream            `toml:"changes"`
	Rejected Stream            `toml:"rejected"`
	Push     map[string]Push   `toml:"push"`
	Sources  map[string]Source `toml:"sources"`
}

// Listener is where an HTTP server listens, with TLS if it has the two files.
type Listener struct {
	Listen  string `toml:"listen"`
	TLSCert string `toml:"tls_cert"`
	TLSKey  string `toml:"tls_key"`
	// DrainDelay is how long /healthz fails after SIGTERM before the listener closes.
	DrainDelay Duration `toml:"drain_delay"`
}

// Ingest is the public listener.
type Ingest struct {
	Listener
	MetricsListen string `toml:"metrics_listen"`
}

// API is the listener for queries, the console and the operator's commands.
type API struct {
	Listener
	// URL is where clients find the API. It defaults to the listener's address.
	URL        string `toml:"url"`
	AdminToken Secret `toml:"admin_token"`
	ReadToken  Secret `toml:"read_token"`
}

// NATS is the embedded server's address, or with URL the way to another server.
type NATS struct {
	Listen   string `toml:"listen"`
	URL      string `toml:"url"`
	Replicas int    `toml:"replicas"`
	User     string `toml:"user"`
	Password Secret `toml:"password"`
	Creds    string `toml:"creds"`
	CA       string `toml:"ca"`
	Cert     string `toml:"cert"`
	Key      string `toml:"key"`
}

// Access says how long access outlasts a period that was not renewed.
type Access struct {
	Grace   Duration `toml:"grace"`
	PastDue Duration `toml:"past_due"`
}

// Stream bounds a stream that drops its oldest messages.
type Stream struct {
	MaxSize Size `toml:"max_size"`
}

// Push is an endpoint that is sent changes. An empty filter passes everything,
// except that Causes has a default.
type Push struct {
	URL      string   `toml:"url"`
	Secret   Secret   `toml:"secret"`
	Kinds    []string `toml:"kinds"`
	Sources  []string `toml:"sources"`
	Statuses []string `toml:"statuses"`
	Causes   []string `toml:"causes"`
}

// Source is one account at one provider.
type Source struct {
	Provider     string   `toml:"provider"`
	Secrets      []Secret `toml:"secrets"`
	Mode         string   `toml:"mode"`
	UserKey      string   `toml:"user_key"`
	ReferenceKey string   `toml:"reference_key"`
	ProductKey   string   `toml:"product_key"`
	// OneTimeAccess is never nil in a loaded Config.
	OneTimeAccess *bool `toml:"one_time_access"`
	// Retired sources keep their state, take no webhooks and have no secrets.
	Retired      bool   `toml:"retired"`
	APIKey       Secret `toml:"api_key"`
	APIURL       string `toml:"api_url"`
	APIPageParam string `toml:"api_page_param"`
	HookURL      string `toml:"hook_url"`
	HookSecret   Secret `toml:"hook_secret"`
	// DailyBudget is in calls a day and RateLimit in calls a second. Zero
	// leaves the choice to the reconciler.
	DailyBudget int     `toml:"daily_budget"`
	RateLimit   float64 `toml:"rate_limit"`
}

// The modes of a source.
const (
	Live = "live"
	Test = "test"
)

// DefaultPath is the file to read when --config is not given.
func DefaultPath() string { return cmp.Or(os.Getenv("PAYSTATE_CONFIG"), "paystate.toml") }

// Default returns what an empty file gives, before paths and tokens.
func Default() *Config {
	return &Config{
		DataDir:  "data",
		Ingest:   Ingest{Listener: Listener{Listen: "127.0.0.1:8080", DrainDelay: Duration{time.Second}}},
		API:      API{Listener: Listener{Listen: "127.0.0.1:8081", DrainDelay: Duration{time.Second}}},
		NATS:     NATS{Listen: "127.0.0.1:4222", Replicas: 1},
		Access:   Access{Grace: Duration{3 * day}, PastDue: Duration{30 * day}},
		Changes:  Stream{MaxSize: Size{2 << 30}},
		Rejected: Stream{MaxSize: Size{256 << 20}},
	}
}

const day = 24 * time.Hour

// Settings returns the part of the configuration that shapes state.
func (c *Config) Settings() eventlog.Settings {
	settings := make(eventlog.Settings, len(c.Sources))
	for name, s := range c.Sources {
		settings[name] = eventlog.Source{
			Provider: s.Provider, Test: s.Mode == Test,
			UserKey: s.UserKey, ReferenceKey: s.ReferenceKey, ProductKey: s.ProductKey,
		}
	}
	return settings
}

// RevealSecrets returns the values of the source's webhook secrets.
func (s Source) RevealSecrets() []string {
	values := make([]string, len(s.Secrets))
	for i, secret := range s.Secrets {
		values[i] = secret.Reveal()
	}
	return values
}

// Embedded reports whether the ingest role runs the NATS server itself.
func (n NATS) Embedded() bool { return n.URL == "" }

// LocalURL is how a client on this machine reaches the listener.
func (l Listener) LocalURL() string {
	if l.TLSCert != "" {
		return "https://" + Dialable(l.Listen)
	}
	return "http://" + Dialable(l.Listen)
}

// Dialable turns a listening address for every interface into the loopback one.
func Dialable(listen string) string {
	host, port, err := net.SplitHostPort(listen)
	if err == nil && (host == "" || net.ParseIP(host).IsUnspecified()) {
		return net.JoinHostPort("127.0.0.1", port)
	}
	return listen
}

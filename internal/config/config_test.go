package config_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"

	"github.com/paystate/paystate/eventlog"
	"github.com/paystate/paystate/internal/config"
)

const shop = "[sources.shop]\nprovider = \"suby\"\nsecrets = [\"hunter2\"]\n"

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func write(t testing.TB, dir, name, text string) string {
	path := filepath.Join(dir, name)
	must(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

func load(t *testing.T, dir, text string) *config.Config {
	t.Helper()
	cfg, err := config.Load(write(t, dir, "paystate.toml", text))
	must(t, err)
	return cfg
}

func TestDefaults(t *testing.T) {
	dir := t.TempDir()
	cfg := load(t, dir, shop)
	source := cfg.Sources["shop"]
	if cfg.DataDir != filepath.Join(dir, "data") || cfg.Ingest.Listen != "127.0.0.1:8080" || cfg.API.URL != "http://127.0.0.1:8081" ||
		!cfg.NATS.Embedded() || source.Mode != config.Live || !*source.OneTimeAccess {
		t.Errorf("config = %+v", cfg)
	}
	for name, mode := range map[string]os.FileMode{"": 0o700, config.AdminTokenFile: 0o600, config.ReadTokenFile: 0o600} {
		if info, err := os.Stat(filepath.Join(cfg.DataDir, name)); err != nil || info.Mode().Perm() != mode {
			t.Errorf("%q: %v, %v; want mode %o", name, info, err, mode)
		}
	}
	if again := load(t, dir, shop); !cfg.API.AdminToken.IsSet() || again.API.AdminToken.Reveal() != cfg.API.AdminToken.Reveal() {
		t.Error("the generated token was not kept")
	}
}

func TestValues(t *testing.T) {
	dir := t.TempDir()
	t.Setenv("SHOP_SECRET", " from-env\n")
	write(t, dir, "shop.secret", "from-file\r\n")
	cfg := load(t, dir, `
api = { listen = "0.0.0.0:9", tls_cert = "c.pem", tls_key = "/k.pem" }
access = { grace = "2d", past_due = "36h" }
rejected.max_size = "1.5GB"
sources.shop = { provider = "suby", mode = "test", user_key = "uid", secrets = ["env:SHOP_SECRET", "file:shop.secret", "a literal"] }
sources.gone = { provider = "stripe", retired = true, secrets = ["env:LONG_GONE"], api_key = "file:long-gone" }
`)
	got := []any{
		cfg.API.URL, cfg.API.TLSCert, cfg.API.TLSKey, cfg.Access.Grace.Duration, cfg.Access.PastDue.Duration, cfg.Rejected.MaxSize.Bytes,
		cfg.Sources["shop"].RevealSecrets(), cfg.Sources["gone"].RevealSecrets(), cfg.Settings(),
	}
	want := []any{
		"https://127.0.0.1:9", filepath.Join(dir, "c.pem"), "/k.pem", 48 * time.Hour, 36 * time.Hour, int64(1.5e9),
		[]string{"from-env", "from-file", "a literal"}, []string{},
		eventlog.Settings{"shop": {Provider: "suby", Test: true, UserKey: "uid"}, "gone": {Provider: "stripe"}},
	}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got  %v\nwant %v", got, want)
	}
}

var faults = []struct{ text, says string }{
	{"datadir = 'x'", "line 1: unknown key datadir; remove it, or use one of: data_dir, ingest"},
	{shop + "secret = 'hunter2'", "line 4: unknown key sources.shop.secret; remove it, or use one of: provider, secrets"},
	{"[sources.shop]\nsecrets = 'hunter2'", `sources.shop.secrets: wrong kind of value; write a list`},
	{"[sources.shop]\nsecrets = [hunter2]", "line 2"},
	{"[sources.shop]\nsecrets = [“hunter2”]", "line 2"},
	{"[sources.shop]\nsecrets = [{}]", "sources.shop.secrets: one is a table"},
	{"[sources.shop]\nprovider = 'suby'", "sources.shop.secrets: there are none"},
	{"[sources.shop]\nsecrets = ['hunter2', ' ']", "sources.shop.secrets[1]: the secret is empty"},
	{"[sources.shop]\nsecrets = ['env:PAYSTATE_UNSET']", "sources.shop.secrets[0]: the environment variable PAYSTATE_UNSET is not set"},
	{"[sources.shop]\nsecrets = ['file:absent']", "sources.shop.secrets[0]: open "},
	{"[sources.shop]\nsecrets = ['file:paystate.toml', 'hunter2']", "is not one line of text"},
	{"[sources.Shop]\nsecrets = ['hunter2']", `sources."Shop": not a valid name`},
	{shop + shop, "line 4"},
	{shop + "mode = 'sandbox'", `sources.shop.mode: "sandbox" is not a mode`},
	{shop + "retired = 'yes'", "true or false"},
	{shop + "api_key = '${hunter2}'", `sources.shop.api_key: it reads like the name of a variable`},
	{shop + "api_key = '$KEY'", `write "env:NAME"`},
	{shop + "api_key = 'ENV:KEY'", `write "env:NAME"`},
	{shop + "api_key = ' file:key'", `write "env:NAME"`},
	{shop + "api_key = 'paystate.toml'", `"file:PATH"`},
	{shop + "api_key = ''", "sources.shop.api_key: the secret is empty"},
	{shop + "api_url = 'user:hunter2@host'", "sources.shop.api_url: not a web address"},
	{shop + "rate_limit = nan", "sources.shop.rate_limit"},
	{"ingest.listen = 8080", `ingest.listen: wrong kind of value; write text in "quotes"`},
	{"ingest.listen = '8080'", `ingest.listen: "8080" is not an address`},
	{"ingest.tls_cert = 'c.pem'", "goes with ingest.tls_key"},
	{"ingest.drain_delay = '1m'", `ingest.drain_delay: it is too long; write at most "15s"`},
	{"ingest.metrics_listen = '127.0.0.1:8080'", "ingest.metrics_listen: it is the same as ingest.listen"},
	{"api.listen = '127.0.0.1:8080'", "api.listen: it is the same as ingest.listen"},
	{"api.admin_token = 'hunter2'\napi.read_token = 'hunter2'", "api.read_token: it equals api.admin_token"},
	{"nats.replicas = 3", "the embedded server is one node"},
	{"nats.url = 'user:hunter2@a:4222'", "nats.url: not a list of servers"},
	{"access.grace = 3", "access.grace"},
	{"access.grace = '3 days'", "is not a length of time"},
	{"changes.max_size = '1,5GB'", "is not a size"},
	{"rejected.max_size = '1KB'", "rejected.max_size: it is too small"},
	{"[push.shipping]\nurl = 'https://example.com'", "push.shipping.secret: it is missing"},
	{"a = " + strings.Repeat("[", 1<<20), "line 1"},
}

func TestFaultsAreNamed(t *testing.T) {
	dir := t.TempDir()
	for _, tt := range faults {
		_, err := config.Load(write(t, dir, "paystate.toml", tt.text))
		if err == nil || !strings.Contains(err.Error(), tt.says) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%.80q: error = %v, want %q and no secret", tt.text, err, tt.says)
		}
	}
}

func TestFilesAsWindowsSavesThem(t *testing.T) {
	utf16 := func(order unicode.Endianness) func(string) string {
		return func(text string) string {
			saved, err := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(text)
			must(t, err)
			return saved
		}
	}
	for name, save := range map[string]func(string) string{
		"BOM":      func(text string) string { return "\uFEFF" + text },
		"UTF-16LE": utf16(unicode.LittleEndian),
		"UTF-16BE": utf16(unicode.BigEndian),
	} {
		dir := t.TempDir()
		write(t, dir, "s", save("clé\r\n"))
		cfg := load(t, dir, save("[sources.shop]\r\nprovider = 'suby'\r\nsecrets = ['file:s']\r\n"))
		if got := cfg.Sources["shop"].Secrets[0].Reveal(); got != "clé" {
			t.Errorf("%s: secret = %q", name, got)
		}
	}
}

func TestSecretsNeverPrint(t *testing.T) {
	cfg := load(t, t.TempDir(), shop)
	text, err := json.Marshal(cfg)
	must(t, err)
	if printed := fmt.Sprintf("%v %+v %#v %s", cfg, cfg, cfg, text); strings.Contains(printed, "hunter2") {
		t.Errorf("printed %s", printed)
	}
}

func TestClientNeedsOnlyAToken(t *testing.T) {
	dir := t.TempDir()
	const unset = "[sources.shop]\nsecrets = ['env:PAYSTATE_UNSET']"
	if _, err := config.LoadClient(write(t, dir, "paystate.toml", unset)); !strings.Contains(fmt.Sprint(err), "paystate serve") {
		t.Errorf("with no token: %v", err)
	}
	cfg, err := config.LoadClient(write(t, dir, "paystate.toml", "api.read_token = 'reader'\n"+unset))
	must(t, err)
	if _, err := os.Stat(cfg.DataDir); err == nil || cfg.API.ReadToken.Reveal() != "reader" || cfg.API.AdminToken.IsSet() {
		t.Errorf("it made the data directory, or has the wrong tokens: %v", err)
	}
}

func TestKeepFixed(t *testing.T) {
	dir := t.TempDir()
	running := load(t, dir, "api = { tls_cert = 'a', tls_key = 'a' }\nnats = { url = 'nats://a', user = 'u', password = 'old' }")
	next := load(t, dir, `
ingest = { tls_cert = "b", tls_key = "b", drain_delay = "5s" }
api = { tls_cert = "b", tls_key = "b", listen = ":9" }
nats = { url = "nats://a", user = "u", password = "new" }
rejected.max_size = "1GB"
`+shop)
	if got, want := fmt.Sprint(next.KeepFixed(running)), "[ingest.tls_cert ingest.tls_key api.listen nats.password rejected.max_size]"; got != want {
		t.Errorf("keys = %s, want %s", got, want)
	}
	if left := next.KeepFixed(running); len(left) > 0 {
		t.Errorf("%v did not get their running values", left)
	}
	if next.API.TLSCert != filepath.Join(dir, "b") || next.Ingest.DrainDelay.Duration != 5*time.Second || len(next.Sources) != 1 {
		t.Errorf("keys that reload were put back: %+v", next)
	}
}

func TestEveryKeyIsDocumented(t *testing.T) {
	manual, err := os.ReadFile("../../docs/configuration.md")
	must(t, err)
	var check func(reflect.Type)
	check = func(table reflect.Type) {
		if table.Kind() == reflect.Map {
			table = table.Elem()
		}
		if table.Kind() != reflect.Struct {
			return
		}
		for _, field := range reflect.VisibleFields(table) {
			key := field.Tag.Get("toml")
			if key == "" || key == "-" {
				continue
			}
			if text := string(manual); !strings.Contains(text, "`"+key+"`") && !strings.Contains(text, "`["+key) {
				t.Errorf("%s is not in the manual", key)
			}
			check(field.Type)
		}
	}
	check(reflect.TypeFor[config.Config]())
}

// FuzzParse resolves no secret, so a mutated file reads and writes nothing else.
func FuzzParse(f *testing.F) {
	f.Add(shop)
	for _, fault := range faults {
		f.Add(fault.text[:min(len(fault.text), 200)])
	}
	dir := f.TempDir()
	f.Fuzz(func(t *testing.T, text string) {
		cfg, err := config.Parse(write(t, dir, "paystate.toml", text))
		if err != nil {
			return
		}
		if !filepath.IsAbs(cfg.DataDir) || cfg.Access.Grace.Duration < 0 || cfg.NATS.Replicas < 1 {
			t.Errorf("config = %+v", cfg)
		}
		for name, source := range cfg.Sources {
			if !config.ValidName(name) || source.Retired == (len(source.Secrets) > 0) || source.OneTimeAccess == nil {
				t.Errorf("source %q = %+v", name, source)
			}
		}
	})
}

package config

import (
	"errors"
	"fmt"
	"maps"
	"net"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

const (
	minStreamBytes = 64 << 10
	maxReplicas    = 5 // JetStream's limit
	// maxDrainDelay keeps a stop within the 30 s that service managers allow.
	maxDrainDelay = 15 * time.Second
)

var namePattern = regexp.MustCompile(`^[a-z0-9_-]{1,64}$`)

// ValidName reports whether a source or a push endpoint may have this name.
func ValidName(name string) bool { return namePattern.MatchString(name) }

// problems collects every fault of a file, so that one run shows them all.
type problems []error

func (p *problems) unless(ok bool, key, format string, args ...any) {
	if !ok {
		*p = append(*p, fmt.Errorf("%s: %s", key, fmt.Sprintf(format, args...)))
	}
}

func (c *Config) validate() error {
	var p problems
	p.unless(c.DataDir != "", "data_dir", `it is empty; name a directory, like "data"`)
	p.listener("ingest", c.Ingest.Listener)
	p.listener("api", c.API.Listener)
	p.url("api.url", c.API.URL)
	p.distinct("api.listen", c.API.Listen, c.Ingest.Listen)
	if c.Ingest.MetricsListen != "" {
		p.address("ingest.metrics_listen", c.Ingest.MetricsListen)
		p.distinct("ingest.metrics_listen", c.Ingest.MetricsListen, c.Ingest.Listen)
	}
	p.nats(c.NATS)
	p.duration("access.grace", c.Access.Grace)
	p.duration("access.past_due", c.Access.PastDue)
	p.streamSize("changes.max_size", c.Changes.MaxSize)
	p.streamSize("rejected.max_size", c.Rejected.MaxSize)
	for _, name := range slices.Sorted(maps.Keys(c.Sources)) {
		p.source(p.name("sources", name), c.Sources[name])
	}
	for _, name := range slices.Sorted(maps.Keys(c.Push)) {
		key, push := p.name("push", name), c.Push[name]
		p.unless(push.URL != "", key+".url", "it is missing; give the address that takes the changes")
		p.url(key+".url", push.URL)
		p.unless(push.Secret.given(), key+".secret", "it is missing; make one with `echo whsec_$(openssl rand -base64 32)`")
	}
	return errors.Join(p...)
}

func (p *problems) name(table, name string) (key string) {
	p.unless(ValidName(name), fmt.Sprintf("%s.%q", table, name), "not a valid name; use 1 to 64 of a-z, 0-9, _ and -")
	return table + "." + name
}

func (p *problems) source(key string, s Source) {
	p.unless(len(s.Secrets) > 0 || s.Retired, key+".secrets", `there are none; add the provider's webhook secret, like ["file:shop.secret"]`)
	p.unless(!slices.Contains(s.Secrets, Secret{}), key+".secrets", `one is a table; write each as text in "quotes"`)
	p.unless(s.Mode == "" || s.Mode == Live || s.Mode == Test, key+".mode", "%q is not a mode; use %q or %q", s.Mode, Live, Test)
	p.url(key+".api_url", s.APIURL)
	p.url(key+".hook_url", s.HookURL)
	p.unless(s.DailyBudget >= 0, key+".daily_budget", "it is negative; give the most calls to make in a day")
	p.unless(s.RateLimit >= 0, key+".rate_limit", "it is negative; give the most calls to make in a second")
}

func (p *problems) nats(n NATS) {
	p.address("nats.listen", n.Listen)
	p.unless(n.Replicas >= 1 && n.Replicas <= maxReplicas, "nats.replicas", "%d is out of range; use 1, 3 or 5", n.Replicas)
	p.unless((n.Cert == "") == (n.Key == ""), "nats.cert", "it goes with nats.key; set both or neither")
	p.unless((n.User != "") == n.Password.given(), "nats.user", "it goes with nats.password; set both or neither")
	if n.Embedded() {
		p.unless(n.Replicas <= 1, "nats.replicas", "the embedded server is one node; remove it, or set nats.url to a cluster")
		p.unless(n.User+n.Creds+n.CA+n.Cert == "", "nats.url", "it is missing, and nats.user, creds, ca and cert apply only to a server of your own; set it, or remove them")
		return
	}
	for server := range strings.SplitSeq(n.URL, ",") {
		u, err := url.Parse(strings.TrimSpace(server))
		p.unless(err == nil && u.Host != "" && slices.Contains([]string{"nats", "tls", "ws", "wss"}, u.Scheme),
			"nats.url", `not a list of servers; write it like "nats://a:4222,nats://b:4222"`)
	}
}

func (p *problems) listener(table string, l Listener) {
	p.address(table+".listen", l.Listen)
	p.unless((l.TLSCert == "") == (l.TLSKey == ""), table+".tls_cert", "it goes with %s.tls_key; set both or neither", table)
	p.duration(table+".drain_delay", l.DrainDelay)
	p.unless(l.DrainDelay.Duration <= maxDrainDelay, table+".drain_delay", "it is too long; write at most %q", maxDrainDelay)
}

func (p *problems) duration(key string, d Duration) {
	p.unless(d.Duration != unreadable, key, `it is not a length of time; write it like "3d", "36h" or "0s"`)
}

func (p *problems) streamSize(key string, s Size) {
	p.unless(s.Bytes != unreadable, key, `it is not a size; write it like "256MiB" or "1.5GB"`)
	p.unless(s.Bytes == unreadable || s.Bytes >= minStreamBytes, key, `it is too small; write at least "64KiB"`)
}

func (p *problems) address(key, address string) {
	_, port, err := net.SplitHostPort(address)
	if err == nil {
		_, err = strconv.ParseUint(port, 10, 16)
	}
	p.unless(err == nil, key, `%q is not an address; write host and port, like "127.0.0.1:8080"`, address)
}

func (p *problems) distinct(key, address, public string) {
	p.unless(address != public || strings.HasSuffix(address, ":0"), key, "it is the same as ingest.listen, which is public; choose another port")
}

// url never quotes the address, which may hold a password.
func (p *problems) url(key, address string) {
	u, err := url.Parse(address)
	p.unless(address == "" || err == nil && u.Host != "" && (u.Scheme == "http" || u.Scheme == "https"),
		key, `not a web address; write it like "https://example.com/path"`)
}

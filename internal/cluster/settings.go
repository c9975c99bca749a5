package cluster

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"path/filepath"
	"strings"
	"sync/atomic"
)

// The files in a cluster's directory that its clients need.
const (
	PasswordFile   = "paystate.password"
	AdminTokenFile = "admin.token"
)

type passwords struct{ Client, System, Route string }

const nodeTemplate = `server_name: %[1]q
listen: %[2]q
http: %[3]q
max_payload: 8MB

jetstream {
  store_dir: %[4]q
  sync_interval: always
  max_file_store: 100GB
}

tls { %[5]s }

accounts {
  PAYSTATE { jetstream: enabled, users: [{user: paystate, password: %[6]q}] }
  SYS { users: [{user: system, password: %[7]q}] }
}
system_account: SYS

cluster {
  name: paystate
  listen: %[8]q
  ping_interval: 2s
  advertise: %[9]q
  authorization { user: route, password: %[10]q }
  routes: [%[11]s]
  tls { %[5]s, ca_file: %[12]q }
}
`

func (c *Cluster) nodeConfig(self int, opts Options, secrets passwords) string {
	var advertised string
	var routes []string
	for i, other := range c.Nodes {
		address := other.Route
		if opts.Route != nil {
			address = opts.Route(self, i, address)
		}
		if i == self {
			advertised = address
		} else {
			routes = append(routes, fmt.Sprintf("%q", "nats://route:"+secrets.Route+"@"+address))
		}
	}
	node := c.Nodes[self]
	identity := fmt.Sprintf("cert_file: %q, key_file: %q", filepath.Join(opts.Dir, CertFile), filepath.Join(opts.Dir, KeyFile))
	return fmt.Sprintf(nodeTemplate, node.Name, node.Client, node.Monitor, filepath.Join(opts.Dir, node.Name), identity,
		secrets.Client, secrets.System, node.Route, advertised, secrets.Route, strings.Join(routes, ", "), c.CA)
}

const hostTemplate = `data_dir = %q

[ingest]
listen = %q
metrics_listen = %q

[api]
listen = %q
admin_token = "file:` + AdminTokenFile + `"
read_token = "file:read.token"

[nats]
url = %q
replicas = 3
user = "paystate"
password = "file:` + PasswordFile + `"
ca = "` + caFile + `"

`

func (c *Cluster) hostConfig(host *Host) string {
	data := strings.TrimSuffix(filepath.Base(host.Config), ".toml")
	return fmt.Sprintf(hostTemplate, data, host.Webhooks, host.Metrics, host.API, c.URL())
}

// URL lists the NATS servers, as nats.url takes them.
func (c *Cluster) URL() string {
	urls := make([]string, len(c.Nodes))
	for i, node := range c.Nodes {
		urls[i] = "tls://" + node.Client
	}
	return strings.Join(urls, ",")
}

// The ports to choose from lie below those that the system gives to outgoing
// connections, so that a process that is killed gets its own back.
const (
	firstPort = 20000
	portCount = 10000
)

// Ports are tried in turn from a random start. One that was given out may not
// be listened on yet, so it must not be tried again soon.
var (
	startOffset = rand.Int64N(portCount)
	tried       atomic.Int64
)

// FreeAddresses returns n different loopback addresses that nothing listens on.
func FreeAddresses(n int) ([]string, error) {
	var addresses []string
	for range portCount {
		if len(addresses) == n {
			return addresses, nil
		}
		address := fmt.Sprint("127.0.0.1:", firstPort+(startOffset+tried.Add(1))%portCount)
		if listener, err := net.Listen("tcp", address); err == nil && listener.Close() == nil {
			addresses = append(addresses, address)
		}
	}
	return nil, errors.New("too few ports are free on 127.0.0.1")
}

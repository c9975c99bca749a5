// Package cluster lays out and runs a replicated installation on loopback:
// three NATS servers with TLS and passwords, and two hosts, each with an ingest
// and a projector. Every one is a process of its own.
//
// It is for trying and testing. No part of the product imports it.
package cluster

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/cenkalti/backoff/v5"
)

const (
	nodeCount    = 3
	hostCount    = 2
	startTimeout = 2 * time.Minute
	healthPoll   = 100 * time.Millisecond
)

// Options describe a cluster.
type Options struct {
	// Dir gets the settings, certificates, data and logs.
	Dir string
	// Bin holds ingest, projector and nats-server.
	Bin string
	// Sources ends each host's paystate.toml.
	Sources string
	// Route, if set, returns the address that node from dials to reach the
	// route address of node to. Asked of a node and itself, it returns what
	// that node advertises to the others.
	Route func(from, to int, address string) string
}

// Cluster is one installation.
type Cluster struct {
	Nodes []*Node
	Hosts []*Host
	// CA is the file of the authority behind the servers' certificate.
	CA string
}

// Node is a NATS server.
type Node struct {
	*Process
	Config string
	// Client, Route and Monitor are the addresses it listens on.
	Client, Route, Monitor string
}

// Host is an ingest and a projector that share a paystate.toml.
type Host struct {
	Ingest, Projector *Process
	Config            string
	// Webhooks, Metrics and API are the addresses they listen on.
	Webhooks, Metrics, API string
}

// New writes the files of a cluster, and starts nothing.
func New(opts Options) (*Cluster, error) {
	addresses, err := FreeAddresses(3 * (nodeCount + hostCount))
	if err != nil {
		return nil, err
	}
	process := func(name, program, config string) *Process {
		return NewProcess(name, filepath.Join(opts.Dir, name+".log"), filepath.Join(opts.Bin, program), "--config", config)
	}
	c := &Cluster{CA: filepath.Join(opts.Dir, caFile)}
	for i, listen := range slices.Collect(slices.Chunk(addresses, 3)) {
		if i < nodeCount {
			name := fmt.Sprint("nats-", i+1)
			config := filepath.Join(opts.Dir, name+".conf")
			c.Nodes = append(c.Nodes, &Node{process(name, "nats-server", config), config, listen[0], listen[1], listen[2]})
			continue
		}
		name := string(rune('a' + i - nodeCount))
		config := filepath.Join(opts.Dir, name+".toml")
		c.Hosts = append(c.Hosts, &Host{
			process("ingest-"+name, "ingest", config), process("projector-"+name, "projector", config),
			config, listen[0], listen[1], listen[2],
		})
	}

	files, err := certificates()
	if err != nil {
		return nil, fmt.Errorf("make the certificates: %w", err)
	}
	secrets := passwords{Client: rand.Text(), System: rand.Text(), Route: rand.Text()}
	files[PasswordFile], files["system.password"] = secrets.Client, secrets.System
	files[AdminTokenFile], files["read.token"] = rand.Text(), rand.Text()
	for i, node := range c.Nodes {
		files[filepath.Base(node.Config)] = c.nodeConfig(i, opts, secrets)
	}
	for _, host := range c.Hosts {
		files[filepath.Base(host.Config)] = c.hostConfig(host) + opts.Sources
	}
	for name, text := range files {
		if err := os.WriteFile(filepath.Join(opts.Dir, name), []byte(text), 0o600); err != nil {
			return nil, err
		}
	}
	return c, nil
}

// StartNodes starts the NATS servers, and waits until they have a leader.
func (c *Cluster) StartNodes(ctx context.Context) error {
	health := map[*Process]string{}
	for _, node := range c.Nodes {
		health[node.Process] = node.Monitor
	}
	return start(ctx, health)
}

// StartHosts starts the ingests and projectors, and waits until all are healthy.
func (c *Cluster) StartHosts(ctx context.Context) error {
	health := map[*Process]string{}
	for _, host := range c.Hosts {
		health[host.Ingest], health[host.Projector] = host.Webhooks, host.API
	}
	return start(ctx, health)
}

// Processes returns the projectors and ingests, and then the NATS servers.
func (c *Cluster) Processes() []*Process {
	var all []*Process
	for _, host := range c.Hosts {
		all = append(all, host.Projector, host.Ingest)
	}
	for _, node := range c.Nodes {
		all = append(all, node.Process)
	}
	return all
}

// Kill ends every process.
func (c *Cluster) Kill() {
	for _, p := range c.Processes() {
		p.Kill()
	}
}

// start runs those of the processes that are not running, and waits for the
// health check at each one's address.
func start(ctx context.Context, health map[*Process]string) error {
	for p := range health {
		if err := p.Start(); err != nil {
			return err
		}
	}
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	for p, address := range health {
		_, err := backoff.Retry(ctx, func() (struct{}, error) {
			if !p.Running() {
				return struct{}{}, backoff.Permanent(errors.New("it exited"))
			}
			return struct{}{}, healthy(ctx, address)
		}, backoff.WithBackOff(backoff.NewConstantBackOff(healthPoll)))
		if err != nil {
			return fmt.Errorf("start %s: %w; its log ends:\n%s", p.Name, err, p.Tail())
		}
	}
	return nil
}

func healthy(ctx context.Context, address string) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+address+"/healthz", nil)
	if err != nil {
		return err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	if response.StatusCode != http.StatusOK {
		err = errors.New(response.Status)
	}
	return errors.Join(err, response.Body.Close())
}

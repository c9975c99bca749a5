package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/goccy/go-json"

	"github.com/paystate/paystate/internal/cluster"
)

// nobody is who runs PostgreSQL for root, whom it refuses.
const nobody = 65534

var (
	peerSections = []string{"throughput", "slow-disk", "latency", "correctness"}
	peerTables   = []string{
		"charges", "checkout_sessions", "customers", "disputes", "invoice_payments", "invoices",
		"payment_intents", "payment_methods", "refunds", "subscriptions",
	}
)

// peer is @supabase/stripe-sync-engine on a PostgreSQL of its own.
type peer struct {
	installed, dir string
	disk           disk

	listen, programs string
	postgres, node   *cluster.Process
	// unhandled counts, by type, the events that it had no use for. check sets it.
	unhandled map[string]int
}

func (p *peer) address() string              { return p.listen }
func (p *peer) settle(context.Context) error { return nil }

// databaseURL names a socket in a directory that only its owner can enter.
func (p *peer) databaseURL() string {
	return "postgresql://postgres@/postgres?host=" + url.QueryEscape(p.dir)
}

func (p *peer) start(ctx context.Context) (err error) {
	if p.programs, err = os.Readlink(filepath.Join(p.installed, "postgresql")); err != nil {
		return err
	}
	var as []string
	if os.Geteuid() == 0 {
		as = []string{"setpriv", "--reuid", strconv.Itoa(nobody), "--regid", strconv.Itoa(nobody), "--clear-groups"}
		if err := os.Chown(p.dir, nobody, nobody); err != nil {
			return err
		}
	}
	data := filepath.Join(p.dir, "data")
	if _, err := output(ctx, append(as, p.programs+"/initdb", "-D", data, "-U", "postgres", "-A", "trust", "-E", "UTF8", "--locale=C", "--no-sync")...); err != nil {
		return err
	}
	answers := func(ctx context.Context) error { _, err := p.query(ctx, "SELECT 1"); return err }
	p.postgres, err = launch(ctx, p.dir, "postgres", p.disk, answers, append(as, p.programs+"/postgres", "-D", data, "-k", p.dir,
		"-c", "listen_addresses=", "-c", "fsync=on", "-c", "synchronous_commit=on", "-c", "wal_sync_method=fdatasync", "-c", "shared_buffers=512MB")...)
	if err != nil {
		return err
	}
	free, err := cluster.FreeAddresses(1)
	if err != nil {
		return err
	}
	p.listen = free[0]
	// Node syncs nothing, so only PostgreSQL is given the disk.
	p.node, err = launch(ctx, p.dir, "node", ownDisk, healthy(p.listen), "node", filepath.Join(p.installed, "server.cjs"), p.listen, p.databaseURL(), secret)
	return err
}

func (p *peer) stop() {
	halt(p.node)
	halt(p.postgres)
}

func (p *peer) measure(_ context.Context, _ string, work func() error) (usage, error) {
	return meter(work, p.node.PID(), p.postgres.PID())
}

// query returns a line for each row.
func (p *peer) query(ctx context.Context, sql string) ([][]byte, error) {
	out, err := output(ctx, p.programs+"/psql", "-XAtq", "-d", p.databaseURL(), "-c", sql)
	return slices.Collect(bytes.Lines(out)), err
}

// rows returns every mirrored object as JSON.
func (p *peer) rows(ctx context.Context) ([][]byte, error) {
	var selects []string
	for _, table := range peerTables {
		selects = append(selects, fmt.Sprintf("SELECT to_jsonb(t) FROM stripe.%s t", table))
	}
	return p.query(ctx, strings.Join(selects, " UNION ALL "))
}

func (p *peer) unhandledTypes(ctx context.Context) (types []string, err error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+p.listen+"/unhandled", nil)
	if err != nil {
		return nil, err
	}
	answer, err := http.DefaultClient.Do(req)
	if err != nil {
		return nil, err
	}
	err = json.NewDecoder(answer.Body).Decode(&types)
	return types, errors.Join(err, answer.Body.Close())
}

func (p *peer) check(ctx context.Context, _ history, acknowledged [][]byte) error {
	events, err := decodeAll[event](acknowledged)
	if err != nil {
		return err
	}
	types, err := p.unhandledTypes(ctx)
	if err != nil {
		return err
	}
	p.unhandled = map[string]int{}
	events = slices.DeleteFunc(events, func(e event) bool {
		if slices.Contains(types, e.Type) {
			p.unhandled[e.Type]++
		}
		return p.unhandled[e.Type] > 0
	})
	docs, err := p.rows(ctx)
	if err != nil {
		return err
	}
	stored, err := decodeAll[object](docs)
	if err != nil {
		return err
	}
	return checkMirror(events, stored)
}

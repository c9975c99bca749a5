package main

import (
	"context"
	_ "embed"
	"fmt"
	"strings"

	"github.com/paystate/paystate/domain/fact"
	"github.com/paystate/paystate/internal/client"
	"github.com/paystate/paystate/internal/cluster"
	"github.com/paystate/paystate/internal/sample"
	"github.com/paystate/paystate/internal/scenario"
	"github.com/paystate/paystate/internal/wire"
)

// A defendant is a system that scenarios can be tried on.
type defendant interface {
	system
	// clean returns a source that has no state. Rounds count from zero.
	clean(ctx context.Context, round int) (source string, err error)
	// statuses returns those of a source's subscriptions, invoices and payments, by id.
	statuses(ctx context.Context, source string) (map[string]string, error)
}

func (p *paystate) clean(ctx context.Context, round int) (_ string, err error) {
	sources := make([]string, scenario.MaxOrders)
	for i := range sources {
		sources[i] = fmt.Sprintf("round%d", i)
	}
	if round == 0 {
		if err = p.configure(sources...); err == nil {
			_, err = p.restart(ctx, (*cluster.Process).Kill)
		}
	}
	return sources[round], err
}

func (p *paystate) statuses(ctx context.Context, source string) (map[string]string, error) {
	statuses := map[string]string{}
	for _, kind := range []fact.Kind{fact.Subscriptions, fact.Invoices, fact.Payments} {
		page, err := client.Call(ctx, p.api, wire.List(kind), wire.ListQuery{Filter: wire.Filter{Source: source}, Paging: wire.Paging{Limit: 1000}})
		if err != nil {
			return nil, err
		}
		rows, err := decodeAll[sample.Row](page.Items)
		if err != nil {
			return nil, err
		}
		for _, r := range rows {
			statuses[r.ID] = string(r.Status)
		}
	}
	return statuses, nil
}

func (p *peer) clean(ctx context.Context, _ int) (string, error) {
	_, err := p.query(ctx, "TRUNCATE stripe.subscription_items, stripe."+strings.Join(peerTables, ", stripe.")+" CASCADE")
	return source, err
}

//go:embed peer/statuses.sql
var peerStatuses string

func (p *peer) statuses(ctx context.Context, _ string) (map[string]string, error) {
	lines, err := p.query(ctx, peerStatuses)
	statuses := map[string]string{}
	for _, line := range lines {
		id, status, _ := strings.Cut(strings.TrimSpace(string(line)), "|")
		statuses[id] = status
	}
	return statuses, err
}

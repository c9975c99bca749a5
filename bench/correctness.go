package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"

	"github.com/paystate/paystate/internal/scenario"
)

const scenarioFile = "testdata/scenarios/stripe.json"

// statusPath matches the questions that both systems can answer.
var statusPath = regexp.MustCompile(`^/v1/(subscriptions|invoices|payments)/\{source\}/(\w+)$`)

// trial is a scenario, cut down to the statuses that it expects.
type trial struct {
	name   string
	orders [][]json.RawMessage
	// statuses is by id.
	statuses map[string]string
}

func (t trial) borneOut(statuses map[string]string) bool {
	for id, want := range t.statuses {
		if statuses[id] != want {
			return false
		}
	}
	return true
}

func trialsOf(scenarios []scenario.Scenario) (trials []trial) {
	for _, s := range scenarios {
		t := trial{s.Name, s.Deliveries(), map[string]string{}}
		for _, e := range s.Expect {
			if status, path := e.Fields["status"], statusPath.FindStringSubmatch(e.Get); status != nil && path != nil {
				t.statuses[path[2]] = string(bytes.Trim(status, `"`))
			}
		}
		if len(t.statuses) > 0 {
			trials = append(trials, t)
		}
	}
	return trials
}

func (b *bench) correctness(ctx context.Context) error {
	scenarios, err := scenario.Load(scenarioFile)
	if err != nil {
		return err
	}
	trials := trialsOf(scenarios)
	systems := slices.DeleteFunc([]string{serveName, peerName}, func(name string) bool { return !b.runs(name) })
	right := map[string][]int{}
	for _, name := range systems {
		if err := b.withSystem(ctx, name, ownDisk, func(s system) (err error) {
			right[name], err = try(ctx, s.(defendant), trials)
			return err
		}); err != nil {
			return fmt.Errorf("%s: %w", titles[name], err)
		}
	}

	heading("Correctness")
	paragraph("Of the %d Stripe scenarios, %d expect a status of a subscription, an invoice or a payment, and only that status is judged. "+
		"Each is delivered in every order, with one event twice, and is right if every order ends right. "+
		"The peer has no payments, so a query derives their status from its intents, charges, refunds and disputes. "+
		"With revalidation on it would ask Stripe for each object, and the order would matter less.", len(scenarios), len(trials))
	header, total := []string{"Orders that end right"}, []string{"**Scenarios right**"}
	var rows [][]string
	for _, t := range trials {
		rows = append(rows, []string{t.name})
	}
	for _, name := range systems {
		passed := 0
		for i, t := range trials {
			rows[i] = append(rows[i], fmt.Sprintf("%d of %d", right[name][i], len(t.orders)))
			if right[name][i] == len(t.orders) {
				passed++
			}
		}
		header, total = append(header, titles[name]), append(total, fmt.Sprintf("**%d of %d**", passed, len(trials)))
		if name == serveName && passed < len(trials) {
			err = errors.New("paystate ends a scenario wrong")
		}
	}
	table(slices.Concat([][]string{header}, rows, [][]string{total}))
	return err
}

// try returns how many orders of each trial end right. No two trials share an
// id, so a round has one order of each.
func try(ctx context.Context, d defendant, trials []trial) ([]int, error) {
	right := make([]int, len(trials))
	for round := range scenario.MaxOrders {
		var bodies [][]byte
		for _, t := range trials {
			if round < len(t.orders) {
				for _, body := range t.orders[round] {
					bodies = append(bodies, withItemIDs(body))
				}
			}
		}
		source, err := d.clean(ctx, round)
		if err != nil {
			return nil, err
		}
		sender, err := dialPool(ctx, d.address(), 1)
		if err != nil {
			return nil, err
		}
		_, err = sender.flood(ctx, signed(source, bodies), 0)
		sender.close()
		if err = errors.Join(err, d.settle(ctx)); err != nil {
			return nil, err
		}
		statuses, err := d.statuses(ctx, source)
		if err != nil {
			return nil, err
		}
		for i, t := range trials {
			if round < len(t.orders) && t.borneOut(statuses) {
				right[i]++
			}
		}
	}
	return right, nil
}

var item = regexp.MustCompile(`"object":\s*"subscription_item"`)

// withItemIDs gives subscription items the ids that the scenarios leave out,
// and without which the peer would refuse them.
func withItemIDs(body []byte) []byte {
	n := 0
	return item.ReplaceAllFunc(body, func(field []byte) []byte {
		n++
		return fmt.Appendf(nil, `"id":"si_%d",%s`, n, field)
	})
}

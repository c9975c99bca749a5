// Package scenario reads the stories in testdata/scenarios: some webhooks of
// one provider, and what the API must answer however they are delivered.
package scenario

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
)

// MaxOrders bounds the orders of one scenario. Four events have that many.
const MaxOrders = 24

// Scenario is one story.
type Scenario struct {
	Name     string            `json:"name"`
	Provider string            `json:"provider"`
	Events   []json.RawMessage `json:"events"`
	Expect   []Expectation     `json:"expect"`
}

// Load reads a file that holds a list of scenarios.
func Load(path string) ([]Scenario, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.DisallowUnknownFields()
	var scenarios []Scenario
	if err := decoder.Decode(&scenarios); err != nil {
		return nil, fmt.Errorf("read %s: %w", path, err)
	}
	for _, s := range scenarios {
		if len(s.Events) == 0 || len(s.Expect) == 0 {
			return nil, fmt.Errorf("read %s: scenario %q needs both events and expect", path, s.Name)
		}
	}
	return scenarios, nil
}

// Deliveries returns the events in every order, or in [MaxOrders] of them that
// include the written order and its reverse. In each, one event comes twice.
func (s Scenario) Deliveries() [][]json.RawMessage {
	random := rand.New(rand.NewPCG(1, 1))
	possible := 1
	for n := range s.Events {
		possible = min(possible*(n+1), MaxOrders)
	}
	order := make([]int, len(s.Events))
	for i := range order {
		order[i] = i
	}
	var deliveries [][]json.RawMessage
	for seen := map[string]bool{}; len(seen) < possible; {
		if key := fmt.Sprint(order); !seen[key] {
			seen[key] = true
			var events []json.RawMessage
			for _, i := range order {
				events = append(events, s.Events[i])
			}
			deliveries = append(deliveries, append(events, events[random.IntN(len(events))]))
		}
		if len(seen) == 1 {
			slices.Reverse(order)
		} else {
			order = random.Perm(len(order))
		}
	}
	return deliveries
}

package scenario_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/paystate/paystate/internal/app/apptest"
	"github.com/paystate/paystate/internal/provider/registry"
	"github.com/paystate/paystate/internal/scenario"
)

const secret = "whsec_scenarios"

// source names the source that gets a provider's nth order of delivery.
func source(provider string, n int) string { return fmt.Sprintf("%s-%d", provider, n) }

func TestScenarios(t *testing.T) {
	files, _ := filepath.Glob("../../testdata/scenarios/*.json")
	var scenarios []scenario.Scenario
	for _, file := range files {
		some, err := scenario.Load(file)
		if err != nil {
			t.Fatal(err)
		}
		scenarios = append(scenarios, some...)
	}
	if len(scenarios) == 0 {
		t.Fatal("no scenarios")
	}
	var config strings.Builder
	for _, provider := range registry.Names() {
		for n := range scenario.MaxOrders {
			fmt.Fprintf(&config, "[sources.%s]\nprovider = %q\nsecrets = [%q]\n", source(provider, n), provider, secret)
		}
	}
	product := apptest.Start(t, config.String())

	var senders sync.WaitGroup
	for _, s := range scenarios {
		senders.Go(func() {
			for n, events := range s.Deliveries() {
				for _, event := range events {
					if reply := product.Post(source(s.Provider, n), s.Provider, secret, event); reply.Status != http.StatusOK {
						t.Errorf("%s: a signed webhook got %d", s.Name, reply.Status)
					}
				}
			}
		})
	}
	senders.Wait()
	check(t, "live", product, scenarios)

	product.Stop()
	databases, _ := filepath.Glob(filepath.Join(product.DataDir, "state.db*"))
	for _, file := range databases {
		if err := os.Remove(file); err != nil {
			t.Fatal(err)
		}
	}
	product.Start()
	check(t, "rebuilt", product, scenarios)
}

func check(t *testing.T, stage string, product *apptest.Product, scenarios []scenario.Scenario) {
	product.Settle()
	for _, s := range scenarios {
		t.Run(stage+"/"+s.Name, func(t *testing.T) {
			for _, expect := range s.Expect {
				var first string
				for n := range s.Deliveries() {
					name := source(s.Provider, n)
					reply := product.Call(apptest.ReadToken, http.MethodGet, expect.Path(name), "")
					if err := expect.Check(reply.Status, reply.Body); err != nil {
						t.Fatalf("%s: %v", expect.Path(name), err)
					}
					answer := strings.ReplaceAll(string(reply.Body), name, "{source}")
					if n == 0 {
						first = answer
					} else if answer != first {
						t.Fatalf("%s depends on the order of delivery:\n%s\n%s", expect.Get, first, answer)
					}
				}
			}
		})
	}
}

func TestDeliveries(t *testing.T) {
	var s scenario.Scenario
	for _, want := range []int{1, 2, 6, 24, 24} {
		s.Events = append(s.Events, json.RawMessage(fmt.Sprint(len(s.Events))))
		distinct := map[string]bool{}
		for _, events := range s.Deliveries() {
			distinct[fmt.Sprint(events[:len(s.Events)])] = true
		}
		if len(distinct) != want {
			t.Errorf("%d events come in %d orders, want %d", len(s.Events), len(distinct), want)
		}
	}
}

func TestCheck(t *testing.T) {
	var expect scenario.Expectation
	err := json.Unmarshal([]byte(`{"fields":{"amount":"1.0","until":"2026-03-01T00:00:00Z","cycle":null},"flags":{"reversal":false}}`), &expect)
	if err != nil {
		t.Fatal(err)
	}
	const right = `{"amount":"1.00","until":"2026-03-01T00:00:00.000Z","cycle":null,"flags":["incomplete"]}`
	if err := expect.Check(http.StatusOK, []byte(right)); err != nil {
		t.Error(err)
	}
	for was, is := range map[string]string{`"1.00"`: `1`, `1.00`: `1.01`, `.000Z`: `.001Z`, `"cycle":null,`: ``, `incomplete`: `reversal`} {
		if wrong := strings.Replace(right, was, is, 1); expect.Check(http.StatusOK, []byte(wrong)) == nil {
			t.Errorf("%s passes", wrong)
		}
	}
}

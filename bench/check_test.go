package main

import (
	"strings"
	"testing"

	"github.com/paystate/paystate/internal/sample"
)

func TestAWrongExportFails(t *testing.T) {
	const a, b = `{"id":"a","status":"succeeded","amount":"5.00","refunded_amount":"0.00"}` + "\n", `{"id":"b","status":"failed"}` + "\n"
	for name, c := range map[string]struct{ export, fault string }{
		"right":        {b + a, ""},
		"missing":      {a, "missing, such as b"},
		"twice":        {a + b + a, "wrong state"},
		"stranger":     {a + b + `{"id":"c"}`, "wrong state"},
		"wrong status": {a + strings.Replace(b, "failed", "pending", 1), "wrong state"},
		"wrong amount": {b + strings.Replace(a, "5.00", "5.01", 1), "wrong state"},
		"refunded":     {b + strings.Replace(a, "0.00", "1.00", 1), "wrong state"},
	} {
		want := map[string]sample.Row{"a": {ID: "a", Status: "succeeded", Amount: "5.00"}, "b": {ID: "b", Status: "failed"}}
		expectFault(t, name, compareRows(strings.NewReader(c.export), want), c.fault)
	}
}

func TestAMirrorMustHoldANewestObject(t *testing.T) {
	at := func(created int64, status string) (e event) {
		e.Created, e.Data.Object = created, object{ID: "in", Status: status}
		return e
	}
	events := []event{at(2, "open"), at(2, "paid"), at(1, "draft")}
	for name, c := range map[string]struct {
		stored []object
		fault  string
	}{
		"first of a second": {[]object{{ID: "in", Status: "open"}}, ""},
		"last of a second":  {[]object{{ID: "in", Status: "paid"}}, ""},
		"older":             {[]object{{ID: "in", Status: "draft"}}, "wrong state"},
		"stranger":          {[]object{{ID: "in", Status: "paid"}, {ID: "ch"}}, "wrong state"},
		"missing":           {nil, "missing, such as in"},
	} {
		expectFault(t, name, checkMirror(events, c.stored), c.fault)
	}
}

func expectFault(t *testing.T, name string, err error, fault string) {
	t.Helper()
	if (err == nil) != (fault == "") || err != nil && !strings.Contains(err.Error(), fault) {
		t.Errorf("%s: got %v, want %q", name, err, fault)
	}
}

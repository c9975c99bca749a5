package cli_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/paystate/paystate/domain/fact"
	"github.com/paystate/paystate/internal/provider/registry"
	"github.com/paystate/paystate/internal/sample"
)

func TestExportLoadsIntoAnotherSource(t *testing.T) {
	var toml string
	for _, name := range registry.Names() {
		toml += fmt.Sprintf("[sources.%s]\nprovider = %[1]q\nsecrets = [\"s\"]\nuser_key = %[2]q\n"+
			"[sources.%[1]s-copy]\nprovider = %[1]q\nsecrets = [\"s\"]\n", name, sample.UserKey)
	}
	o, p := start(t, toml)
	bodies := map[string]string{}
	for event := range sample.Generate(sample.Options{Seed: 3, Events: 600, End: time.Now()}) {
		bodies[event.Provider] += string(event.Body) + "\n"
	}
	p.Deliver("suby", []byte(strings.Replace(string(payment("pay_1", "succeeded", 1)), `"cus_1"`, `"=1+1"`, 1)))

	for source, lines := range bodies {
		o.with(lines).run("import", source, "-")
		for _, kind := range fact.Kinds {
			table := o.run("export", string(kind), "--source", source).stdout
			if out := o.with(table).run("import", source+"-copy", "-", "--kind", string(kind)).stdout; strings.Contains(out, "not read") {
				t.Errorf("%s: %s", kind, out)
			}
		}
		for _, kind := range fact.Kinds {
			want, got := o.exported(kind, source), o.exported(kind, source+"-copy")
			for id := range want {
				if got[id] != want[id] {
					t.Errorf("%s of %s\n got %s\nwant %s", kind.Singular(), source, got[id], want[id])
				}
			}
		}
	}
}

// exported returns a source's resources by id, less the fields that a copy cannot share.
func (o operator) exported(kind fact.Kind, source string) map[string]string {
	resources := map[string]string{}
	for line := range strings.Lines(o.run("export", string(kind), "--source", source, "--json").stdout) {
		var fields map[string]json.RawMessage
		result{T: o.T, stdout: line}.decode(&fields)
		delete(fields, "source")
		delete(fields, "version")
		resources[string(fields["id"])] = fmt.Sprintf("%s", fields)
	}
	return resources
}

package cli

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/paystate/paystate/domain/fact"
	"github.com/paystate/paystate/internal/cli/term"
	"github.com/paystate/paystate/internal/wire"
	"github.com/paystate/paystate/projections"
)

func TestDryRunShowsEachField(t *testing.T) {
	var out strings.Builder
	e := &env{out: term.New(&out)}
	key := func(id string) fact.Key { return fact.Key{Kind: fact.Payments, Source: "shop", ID: id} }
	e.showDryRun(replayed{wire.Replayed{Resources: 9, Differences: 3}, []projections.Difference{
		{Key: key("a"), Fields: []projections.FieldChange{{Field: "reference", From: json.RawMessage("null"), To: json.RawMessage(`"order_1"`)}}},
		{Key: key("b"), Removed: true},
	}})
	want := `RESOURCE        FIELD      NOW  AFTER A REPLAY
payment shop a  reference  -    order_1
payment shop b  (removed)

A replay would change 3 resources, of which 2 are shown. Nothing was changed; ` + "`paystate replay` does it.\n"
	if out.String() != want {
		t.Errorf("got\n%s\nwant\n%s", &out, want)
	}
}

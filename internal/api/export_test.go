package api_test

import (
	"bytes"
	"encoding/csv"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"strings"
	"testing"

	"github.com/paystate/paystate/internal/app/apptest"
	"github.com/paystate/paystate/internal/wire"
)

// table returns the rows of a CSV answer, by column.
func table(t *testing.T, reply apptest.Reply) (rows []map[string]string) {
	t.Helper()
	records, err := csv.NewReader(bytes.NewReader(reply.Body)).ReadAll()
	if err != nil || reply.Status != http.StatusOK || !strings.HasPrefix(reply.Header.Get("Content-Type"), "text/csv") {
		t.Fatalf("got %d %s, error %v", reply.Status, reply.Body, err)
	}
	for _, record := range records[1:] {
		row := map[string]string{}
		for i, column := range records[0] {
			row[column] = record[i]
		}
		rows = append(rows, row)
	}
	return rows
}

func TestExportKeepsTextAsText(t *testing.T) {
	p := apptest.Start(t, shop)
	cells := map[string]string{
		`=HYPERLINK("x","y")`: `'=HYPERLINK("x","y")`, "@SUM(A1)": "'@SUM(A1)", "a,\"b\"\nc": "a,\"b\"\nc", "Zoë <b>": "Zoë <b>",
		strings.Repeat("é\\", 40_000): strings.Repeat("é\\", 40_000),
	}
	references := map[string]string{}
	for text := range cells {
		id := fmt.Sprint("pi_", len(references))
		references[id] = text
		p.Deliver("shop", intent(id, "succeeded", 1, `"metadata":{"order_id":`+quote(text)+"}"))
	}
	p.Deliver("shop", intent("pi_left_out", "canceled", 1))

	rows := table(t, read(p, "/v1/export/payments?status=succeeded"))
	want(t, "rows", len(rows), len(cells))
	for _, r := range rows {
		want(t, "reference", r["reference"], cells[references[r["id"]]])
		want(t, "other cells", r["amount"]+"|"+r["flags"]+"|"+r["dispute"]+"|"+r["version"], "19.90|[]||1")
		want(t, "metadata is JSON", json.Valid([]byte(r["metadata"])), true)
	}
	for _, r := range lines[row](t, read(p, "/v1/export/payments?format=jsonl")) {
		want(t, "reference as JSON", r.Reference, references[r.ID])
	}
	want(t, "rows of an empty table", len(table(t, read(p, "/v1/export/orders"))), 0)
	want(t, "an empty file has a cursor", read(p, "/v1/export/orders?format=jsonl").Header.Get(wire.CursorHeader) != "", true)
}

func TestFeedFollowsOnFromAnExportUnderLoad(t *testing.T) {
	p := apptest.Start(t, shop)
	halfway, done := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(done)
		for i := range 200 {
			if i == 60 {
				close(halfway)
			}
			p.Post("shop", "stripe", "whsec_shop", intent(fmt.Sprint(i%100), []string{"processing", "succeeded"}[i/100], i))
		}
	}()
	<-halfway
	export := read(p, "/v1/export/payments?format=jsonl")
	<-done
	p.Settle()

	copied := map[string]string{}
	for _, r := range lines[row](t, export) {
		copied[r.ID] = r.Status
	}
	for page := (wire.ChangePage{NextCursor: export.Header.Get(wire.CursorHeader), More: true}); page.More; {
		page = get[wire.ChangePage](p, "/v1/changes?limit=30&after="+page.NextCursor)
		for _, c := range page.Items {
			copied[c.ResourceID] = c.Status()
		}
	}
	truth := map[string]string{}
	for i := range 100 {
		truth[fmt.Sprint(i)] = "succeeded"
	}
	if !maps.Equal(copied, truth) {
		t.Errorf("the copy is %v, want 100 that succeeded", copied)
	}
}

func TestChangesFilterAndLongPoll(t *testing.T) {
	p := apptest.Start(t, shop)
	empty := get[wire.ChangePage](p, "/v1/changes")
	if empty.Items == nil || empty.NextCursor == "" {
		t.Errorf("an empty feed gave %+v", empty)
	}
	p.Deliver("shop", customer("cus_1", "ada@example.com"), intent("pi_1", "processing", 1))
	for query, n := range map[string]int{"": 2, "kind=payments,orders": 1, "status=pending&source=shop": 1, "cause=import": 0, "after=now": 0} {
		want(t, "changes of "+query, len(get[wire.ChangePage](p, "/v1/changes?"+query).Items), n)
	}

	answer := make(chan apptest.Reply)
	go func() { answer <- read(p, "/v1/changes?status=succeeded&wait=50s&after="+empty.NextCursor) }()
	p.Deliver("shop", intent("pi_1", "succeeded", 2))
	page := lines[wire.ChangePage](t, <-answer)[0]
	if len(page.Items) != 1 || *page.Items[0].PreviousStatus != "pending" {
		t.Errorf("the poll gave %+v", page)
	}
	wantProblem(t, read(apptest.Start(t, shop), "/v1/changes?after="+page.NextCursor), http.StatusBadRequest, "another log")
}

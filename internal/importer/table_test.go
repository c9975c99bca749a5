package importer_test

import (
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/paystate/paystate/domain/fact"
	"github.com/paystate/paystate/internal/importer"
	"github.com/paystate/paystate/internal/wire"
)

const (
	day   = "2026-03-04T10:00:00Z"
	table = "id,status,customer_id,amount,updated_at\n" +
		"p1,succeeded,zoé,12.5," + day + "\n" +
		"p2,failed,,7," + day + "\n"
	snapshots = day + ` {"amount":"12.5","customer_id":"zoé","id":"p1","status":"succeeded"}` + "\n" +
		day + ` {"amount":"7","id":"p2","status":"failed"}` + "\n"
)

var payments = importer.Format{Kind: fact.Payments}

func (o *outcome) snapshots() (text string) {
	for _, r := range o.records {
		text += r.AsOf.Format(time.RFC3339) + " " + string(r.Body) + "\n"
	}
	return text
}

func format(t *testing.T, q wire.ImportQuery) importer.Format {
	t.Helper()
	f, err := importer.ParseFormat(q)
	if err != nil {
		t.Fatal(err)
	}
	return f
}

func TestWaysToSaveOneTable(t *testing.T) {
	with := func(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(table) }
	for name, file := range map[string]string{
		"plain":                    table,
		"BOM and CRLF":             "\ufeff" + with("\n", "\r\n"),
		"CR":                       with("\n", "\r"),
		"UTF-16 with tabs":         utf16(with(",", "\t", "\n", "\r\n")),
		"semicolons":               with(",", ";", "12.5", "12,50"),
		"bars":                     with(",", "|"),
		"a sep line":               "sep=;\r\n" + with(",", ";"),
		"a title":                  "Payments, March\n\n" + table,
		"headings as words":        with("id,status,customer_id,amount,updated_at", " Payment ID ,STATUS,customerId,Amount,Updated At"),
		"the provider's prefix":    with("customer_id", "suby_customer_id"),
		"spaces and quotes":        with(",", ", ", "zoé", `"zoé"`),
		"blank rows":               with("p2", "\n  \n,,,,\np2") + ",,,,\n",
		"a nameless last column":   with("\n", ",\n"),
		"a padded header":          with("updated_at", "updated_at,,"),
		"a database's null":        with(",,", ",NULL,"),
		"statuses in capitals":     with("succeeded", "Succeeded"),
		"PostgreSQL's times":       with(day, "2026-03-04 11:00:00+01"),
		"Unix times":               with(day, "1772618400"),
		"a line break in a column": with("updated_at", "updated_at,note", "Z\n", "Z,\"two\r\n\"\"lines\"\"\"\n"),
	} {
		t.Run(name, func(t *testing.T) {
			if got := load(file, payments); got.err != nil || got.bad != nil || got.snapshots() != snapshots {
				t.Errorf("got\n%sbad %v, error %v", got.snapshots(), got.bad, got.err)
			}
		})
	}
}

func TestCells(t *testing.T) {
	tests := []struct{ field, cell, want, problem string }{
		{field: "amount", cell: "1234.50", want: "1234.5"},
		{field: "amount", cell: "1234,5", want: "1234.5"},
		{field: "amount", cell: "1,234", problem: "thousands"},
		{field: "amount", cell: "1.234", problem: "thousands"},
		{field: "amount", cell: "1.234,50", problem: "thousands"},
		{field: "amount", cell: "$5", problem: "plain amount"},
		{field: "amount", cell: "1E+3", problem: "exponent"},
		{field: "customer_id", cell: "741560086999219990", want: "741560086999219990"},
		{field: "customer_id", cell: "007", want: "007"},
		{field: "customer_id", cell: "12e45678", want: "12e45678"},
		{field: "customer_id", cell: "1.2E+17", problem: "spreadsheet"},
		{field: "customer_id", cell: "7,4156E+17", problem: "spreadsheet"},
		{field: "customer_id", cell: "1,234", problem: "spreadsheet"},
		{field: "customer_id", cell: "1234.0", problem: "spreadsheet"},
		{field: "reference", cell: "'=SUM(A1)", want: "=SUM(A1)"},
		{field: "reference", cell: "'tis", want: "'tis"},
		{field: "reference", cell: "caf\xe9", problem: "UTF-8"},
		{field: "paid_at", cell: "2026-03-04 15:30:00.25 +0530", want: "2026-03-04T10:00:00.25Z"},
		{field: "paid_at", cell: "2026-03-04 10:00 UTC", want: day},
		{field: "paid_at", cell: "1772618400000", want: day},
		{field: "paid_at", cell: "2026-03-04 10:00:00", problem: "--tz"},
		{field: "paid_at", cell: "03/04/2026", problem: "which is the day"},
		{field: "paid_at", cell: "2026-02-30T10:00:00Z", problem: "not a time"},
		{field: "paid_at", cell: "46085", problem: "not a time"},
		{field: "settled", cell: "TRUE", want: "true"},
		{field: "settled", cell: "f", want: "false"},
		{field: "settled", cell: "maybe", problem: "neither true nor false"},
		{field: "product_ids", cell: "{a,b}", want: "a,b"},
		{field: "metadata", cell: "plan=pro", problem: "JSON object"},
	}
	for _, tt := range tests {
		t.Run(tt.field+" "+tt.cell, func(t *testing.T) {
			got := load("id;status;updated_at;"+tt.field+"\np;succeeded;"+day+";"+tt.cell, payments)
			if tt.problem != "" {
				if got.Appended != 0 || len(got.bad) != 1 || got.bad[0].Line != 2 || !strings.Contains(got.bad[0].Problem, tt.problem) {
					t.Fatalf("got %sbad %v; want line 2 to say %q", got.snapshots(), got.bad, tt.problem)
				}
				return
			}
			var fields map[string]string
			if got.Appended != 1 || json.Unmarshal(got.records[0].Body, &fields) != nil || fields[tt.field] != tt.want {
				t.Errorf("got %sbad %v; want %q", got.snapshots(), got.bad, tt.want)
			}
		})
	}
}

func TestBadRowCostsOnlyItself(t *testing.T) {
	for problem, row := range map[string]string{
		"quote is out of place": `x,"succeeded,c,1,` + day,
		"double":                `x,succeeded,5" disk,1,` + day,
		"has 6 cells":           "x,succeeded,c,12,50," + day,
		"has 2 cells":           "Total,19.5",
		"no id":                 ",succeeded,c,1," + day,
		"not a status":          "x,paid,c,1," + day,
		"no date":               "x,succeeded,c,1,",
		"future":                "x,succeeded,c,1,2999-01-01T00:00:00Z",
		"1 MiB":                 strings.Repeat("x", 2*importer.MaxLine),
	} {
		t.Run(problem, func(t *testing.T) {
			got := load(strings.Replace(table, "p1", row+"\np1", 1), payments)
			if got.snapshots() != snapshots || len(got.bad) != 1 || got.bad[0].Line != 2 || !strings.Contains(got.bad[0].Problem, problem) {
				t.Errorf("got\n%sbad %v", got.snapshots(), got.bad)
			}
		})
	}
}

func TestRowsThatWouldGrantTheWrongAccess(t *testing.T) {
	for problem, file := range map[string]string{
		"no status":        "id,status,email\ns1,,a@example.com",
		"nobody":           "id,status,email\ns1,active,",
		"--column id=":     "id,subscription_id,status,email\n1,s1,active,a@example.com",
		"is from stripe":   "source,provider,id,status,email\ncards,stripe,s1,active,a@example.com",
		`source "sandbox"`: "source,provider,id,status,email\nlive,suby,s0,active,a@example.com\nsandbox,suby,s1,active,a@example.com",
	} {
		got := load(file, format(t, wire.ImportQuery{Kind: "subscriptions", AsOf: day}))
		if len(got.bad) != 1 || !strings.Contains(got.bad[0].Problem, problem) || strings.Contains(got.snapshots(), "s1") {
			t.Errorf("got %sbad %v; want it to say %q", got.snapshots(), got.bad, problem)
		}
	}
}

func TestOldHandlersTable(t *testing.T) {
	got := load("id,sub,state,customer_email,current_period_end,updated_at,notes\n"+
		"1,sub_1,Cancelled,a@example.com,2026-07-01,2020-01-01,hello\n",
		format(t, wire.ImportQuery{Kind: "subscription", AsOf: "2026-03-04 11:00", Zone: "Europe/Berlin", Columns: []string{"id=Sub", "status=state"}}))
	want := day + ` {"email":"a@example.com","id":"sub_1","period_end":"2026-06-30T22:00:00Z","status":"canceled"}` + "\n"
	if got.snapshots() != want || !slices.Equal(got.IgnoredColumns, []string{"id", "notes"}) {
		t.Errorf("got %signored %v, bad %v, error %v", got.snapshots(), got.IgnoredColumns, got.bad, got.err)
	}
}

func TestTablesThatCannotBeRead(t *testing.T) {
	subscriptions := importer.Format{Kind: fact.Subscriptions}
	for _, tt := range []struct {
		problem, file string
		format        importer.Format
	}{
		{"no header row", "p1,succeeded\n", payments},
		{"no date", "id,status\n", payments},
		{"no status column", "id,updated_at\n", payments},
		{"both hold amount", "id,status,updated_at,amount,Amount\n", payments},
		{"it is JSON", body("a"), payments},
		{"grant nobody access", "id,status,updated_at\n", subscriptions},
		{`no column "total"`, table, importer.Format{Kind: fact.Payments, Columns: map[string]string{"amount": "total"}}},
	} {
		if err := load(tt.file, tt.format).err; !errors.Is(err, importer.ErrFile) || !strings.Contains(err.Error(), tt.problem) {
			t.Errorf("error = %v, want it to say %q", err, tt.problem)
		}
	}
}

func TestParseFormatRefuses(t *testing.T) {
	for problem, q := range map[string]wire.ImportQuery{
		"--kind":          {AsOf: day},
		"unknown kind":    {Kind: "refunds"},
		"not a time zone": {Kind: "payments", Zone: "Local"},
		"future":          {Kind: "payments", AsOf: "2999-01-01T00:00:00Z"},
		"the fields of":   {Kind: "payments", Columns: []string{"total=sum"}},
	} {
		if _, err := importer.ParseFormat(q); err == nil || !strings.Contains(err.Error(), problem) {
			t.Errorf("%+v: error = %v, want it to say %q", q, err, problem)
		}
	}
}

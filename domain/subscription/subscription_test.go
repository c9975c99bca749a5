package subscription_test

import (
	"testing"

	"github.com/paystate/paystate/domain/fact"
	ft "github.com/paystate/paystate/domain/foldtest"
	sub "github.com/paystate/paystate/domain/subscription"
)

type facts = []*sub.Fact

// in returns a fact about a cycle, which is ten days long.
func in(cycle int, h fact.Head) *sub.Fact {
	return &sub.Fact{Head: h, Cycle: &cycle, PeriodEnd: new(ft.Day(10 * cycle))}
}

func invoicePaid(second, cycle int) *sub.Fact {
	f := in(cycle, ft.Says(second, ""))
	f.Paid = true
	return f
}

// moved returns a fact that proves which status it follows.
func moved(second int, from, to fact.Status) *sub.Fact {
	f := in(1, ft.Says(second, to))
	f.Marks = []fact.Mark{{Field: "status", Is: string(to), Was: fact.OrNull(string(from))}}
	return f
}

func TestFold(t *testing.T) {
	ft.Run(t, []ft.Case[*sub.Fact]{
		{Name: "a paid invoice renews", Given: facts{in(1, ft.Says(1, sub.PastDue)), invoicePaid(2, 2)},
			Then: `{"status":"active","cycle":2,"period_end":"2026-01-21T00:00:00Z"}`},
		{Name: "it revives no paused one", Given: facts{in(1, ft.Says(1, sub.Paused)), invoicePaid(2, 2)}, Then: `{"status":"paused","cycle":2}`},
		{Name: "an earlier cycle changes nothing", Given: facts{in(2, ft.Says(1, sub.Active)), in(1, ft.Says(2, sub.PastDue))},
			Then: `{"status":"active","cycle":2,"period_end":"2026-01-21T00:00:00Z"}`},
		{Name: "but may end it", Given: facts{in(2, ft.Says(1, sub.Active)), in(1, ft.Says(2, sub.Canceled))}, Then: `{"status":"canceled","cycle":2}`},
		{Name: "a final cancellation holds", Given: facts{in(1, ft.Final(1, sub.Canceled)), in(1, ft.Says(2, sub.Active))},
			Then: `{"status":"canceled","flags":["contradiction"]}`},
		{Name: "a tie that nothing proves", Given: facts{in(1, ft.Says(1, sub.PastDue)), in(1, ft.Says(1, sub.Active))},
			Then: `{"status":"past_due","flags":["uncertain_order"]}`},
		{Name: "a later fact settles it", Given: facts{in(1, ft.Says(1, sub.PastDue)), in(1, ft.Says(1, sub.Active)), in(1, ft.Says(2, sub.Active))},
			Then: `{"status":"active","flags":[]}`},
		{Name: "the cycle proves the order", Given: facts{in(1, ft.Says(1, sub.PastDue)), in(2, ft.Says(1, sub.Active))}, Then: `{"status":"active","flags":[]}`},
		{Name: "the provider proves the order", Given: facts{moved(1, "", sub.Active), moved(2, sub.Active, sub.PastDue), moved(2, sub.PastDue, sub.Active)},
			Then: `{"status":"active","flags":[]}`},
		{Name: "a webhook follows a snapshot of its instant", Given: facts{in(1, ft.Says(1, sub.Active)), in(1, ft.Fetched(1, sub.PastDue))},
			Then: `{"status":"active","flags":[]}`},
		{Name: "absent says nothing", Given: facts{in(1, ft.Says(1, sub.Active)), {Head: ft.Says(2, sub.Active)}}, Then: `{"period_end":"2026-01-11T00:00:00Z"}`},
		{Name: "null clears", Given: facts{in(1, ft.Says(1, sub.Active)), {Head: ft.Says(2, sub.Active), PeriodEnd: new(fact.Time(0))}},
			Then: `{"period_end":null,"flags":["incomplete"]}`},
	})
}

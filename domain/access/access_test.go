package access_test

import (
	"testing"

	"github.com/paystate/paystate/domain/access"
	"github.com/paystate/paystate/domain/fact"
	ft "github.com/paystate/paystate/domain/foldtest"
	"github.com/paystate/paystate/domain/money"
	"github.com/paystate/paystate/domain/payment"
	sub "github.com/paystate/paystate/domain/subscription"
)

type views = []fact.View

func on(day int, status fact.Status) fact.Head {
	return fact.Head{At: ft.Day(day), Status: status, Customer: new("c1")}
}

func TestDecide(t *testing.T) {
	const denied, endless = -1, 0
	plan := func(f sub.Fact) fact.View {
		f.Products, f.PeriodEnd = []string{"pro"}, new(ft.Day(30))
		return ft.Fold(t, "s1", &f)
	}
	pay := func(f payment.Fact) fact.View { return ft.Fold(t, "p"+f.At.String(), &f) }
	active := plan(sub.Fact{Head: on(0, sub.Active)})
	ended := plan(sub.Fact{Head: on(1, sub.Canceled)})
	named := func(day int, purpose payment.Purpose) fact.View {
		return pay(payment.Fact{Head: on(day, payment.Succeeded), Purpose: purpose, Products: []string{"gold"}})
	}
	needsPayment := plan(sub.Fact{Head: on(0, sub.Active), NeedsPayment: true})
	refunded := pay(payment.Fact{Head: on(0, payment.Succeeded), RefundExtent: payment.Fully})
	tests := []struct {
		name    string
		holds   views
		product string
		day     int
		until   int
	}{
		{"nothing", nil, "", 1, denied},
		{"active, with grace", views{active}, "pro", 32, 33},
		{"lapsed", views{active}, "", 33, denied},
		{"another product", views{active}, "basic", 1, denied},
		{"past due", views{plan(sub.Fact{Head: on(31, sub.PastDue)})}, "", 40, 61},
		{"canceling has no grace", views{plan(sub.Fact{Head: on(0, sub.Active), CancelAtPeriodEnd: new(true)})}, "", 1, 30},
		{"paused", views{plan(sub.Fact{Head: on(0, sub.Paused)})}, "", 1, denied},
		{"a one-time payment", views{pay(payment.Fact{Head: on(0, payment.Authorized)})}, "", 900, endless},
		{"an unknown product matches none", views{pay(payment.Fact{Head: on(0, payment.Succeeded)})}, "pro", 1, denied},
		{"refunded", views{refunded}, "", 1, denied},
		{"a subscription's payment bridges the wait", views{pay(payment.Fact{Head: on(0, payment.Succeeded), Subscription: new("s1")})}, "", 1, 3},
		{"then the subscription decides", views{plan(sub.Fact{Head: on(1, sub.Canceled)}), pay(payment.Fact{Head: on(0, payment.Succeeded)})}, "", 2, denied},
		{"a first charge in the merchant's words is the subscription's", views{ended, named(0, payment.Recurring)}, "", 2, denied},
		{"so is the payment that it names", views{plan(sub.Fact{Head: on(1, sub.Canceled), FirstPayment: named(0, "").Common().ID}), named(0, "")}, "", 2, denied},
		{"another product is its own", views{ended, named(0, "")}, "", 2, endless},
		{"a second subscription's charge bridges", views{active, named(5, payment.Recurring)}, "gold", 6, 8},
		{"an earlier purchase is its own", views{plan(sub.Fact{Head: on(9, sub.Canceled)}), pay(payment.Fact{Head: on(0, payment.Succeeded)})}, "", 10, endless},
		{"a failed renewal revokes nothing", views{needsPayment, pay(payment.Fact{Head: on(29, payment.Failed)})}, "", 30, 33},
		{"a refund revokes where the provider says so", views{needsPayment, refunded}, "", 1, denied},
		{"unless its double stands", views{needsPayment, refunded, pay(payment.Fact{Head: on(-1, payment.Succeeded)})}, "", 1, 33},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			got := access.DefaultPolicy.Decide([]access.Holdings{{Source: "shop", Resources: tt.holds}}, tt.product, ft.Day(tt.day))
			var until fact.Time
			if tt.until > 0 {
				until = ft.Day(tt.until)
			}
			if got.Granted != (tt.until != denied) || fact.Value(got.Until) != until {
				t.Errorf("granted = %t until %v, want day %d; %+v", got.Granted, got.Until, tt.until, got)
			}
		})
	}
}

func TestSettle(t *testing.T) {
	attempt := func(day int, status fact.Status, amount money.Amount, refunded payment.Extent) fact.View {
		return ft.Fold(t, "p", &payment.Fact{Head: on(day, status), Price: fact.Price{Amount: &amount, Currency: new("USD")}, RefundExtent: refunded})
	}
	failed, paid := attempt(0, payment.Failed, "5", 0), attempt(1, payment.Succeeded, "5", 0)
	tests := []struct {
		name     string
		attempts views
		state    access.PaidState
		amount   money.Amount
	}{
		{"never heard of", nil, access.Unknown, ""},
		{"a retry is under way", views{failed, attempt(1, payment.Pending, "5", 0)}, access.Pending, "5.00"},
		{"a later failure undoes no other attempt", views{paid, failed}, access.Paid, "5.00"},
		{"paid twice", views{paid, attempt(2, payment.Succeeded, "0.1", 0)}, access.Paid, "5.10"},
		{"refunded", views{failed, attempt(1, payment.Succeeded, "5", payment.Fully)}, access.Refunded, "5.00"},
	}
	for _, tt := range tests {
		if got := access.Settle(tt.attempts); got.State != tt.state || fact.Value(got.Amount) != tt.amount {
			t.Errorf("%s: %s of %q, want %s of %q", tt.name, got.State, fact.Value(got.Amount), tt.state, tt.amount)
		}
	}
}

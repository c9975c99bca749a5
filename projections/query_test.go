package projections

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"testing"

	"github.com/paystate/paystate/domain/access"
	"github.com/paystate/paystate/domain/customer"
	"github.com/paystate/paystate/domain/fact"
	ft "github.com/paystate/paystate/domain/foldtest"
	"github.com/paystate/paystate/domain/payment"
	"github.com/paystate/paystate/eventlog"
)

func TestPagesHoldEveryMatchOnceAndInOrder(t *testing.T) {
	r := newRig(t)
	type made struct {
		source, id string
		second     int
		status     fact.Status
	}
	var all []made // oldest first
	for i := range 60 {
		m := made{[]string{"other", "shop"}[i%2], fmt.Sprintf("p%02d", i/2), i / 8, payment.Statuses[i%5]}
		all = append(all, m)
		r.apply(r.event(m.source, pay(m.id, m.second, m.status)))
	}
	for _, f := range []Filter{{}, {Source: "shop"}, {Status: payment.Failed}, {CustomerID: "c1"}, {Since: ft.Second(2), Until: ft.Second(5)}} {
		for _, oldestFirst := range []bool{true, false} {
			f.Kind = fact.Payments
			var got, want []string
			for _, m := range all {
				if (f.Source == "" || f.Source == m.source) && (f.Status == "" || f.Status == m.status) && (f.Since == 0 || m.second >= 2 && m.second < 5) {
					want = append(want, m.source+m.id)
				}
			}
			if !oldestFirst {
				slices.Reverse(want)
			}
			for page, more := (Page{}), true; more; more = page.Next != "" {
				page = must(r.List(t.Context(), f, Paging{Limit: 7, Cursor: page.Next, OldestFirst: oldestFirst}))
				for _, item := range page.Items {
					var row fact.Row
					_ = json.Unmarshal(item, &row)
					got = append(got, row.Source+row.ID)
				}
			}
			if !slices.Equal(got, want) {
				t.Errorf("%+v, oldest first %t:\n got %v\nwant %v", f, oldestFirst, got, want)
			}
		}
	}
}

func TestABadFilterIsNamed(t *testing.T) {
	r := newRig(t)
	for parameter, query := range map[string]struct {
		Filter
		Paging
	}{
		"source": {Filter: Filter{Source: "shpo"}}, "status": {Filter: Filter{Status: "paid"}},
		"cursor": {Paging: Paging{Cursor: "abc"}}, "limit": {Paging: Paging{Limit: 1001}},
	} {
		query.Kind = fact.Payments
		_, err := r.List(t.Context(), query.Filter, query.Paging)
		if invalid, ok := errors.AsType[*InvalidError](err); !ok || invalid.Parameter != parameter {
			t.Errorf("bad %s: %v", parameter, err)
		}
	}
}

func TestWhoHasAccess(t *testing.T) {
	r := newRig(t)
	email := func(second int, address string) Entry {
		return r.event("shop", &customer.Fact{Head: fact.Head{ID: "c1", At: ft.Second(second), Personal: fact.Personal{Email: &address}}})
	}
	paid, trial := pay("p1", 2, payment.Succeeded), pay("p2", 2, payment.Succeeded)
	paid.Personal, trial.Customer = fact.Personal{User: "u1", Email: new("old@example.com")}, new("tester")
	r.apply(email(1, "old@example.com"), r.event("shop", paid), email(3, "New@Example.com"), r.event("sandbox", trial),
		r.control(eventlog.Link{Source: "shop", Customer: "c1", User: "u2"}))
	for who, want := range map[Who]bool{
		{Customer: "c1"}: true, {Customer: "nEW@example.COM"}: true, {User: "u1"}: true, {User: "u2"}: true,
		{Customer: "old@example.com"}: false, {Customer: "c1", Source: "other"}: false, {User: "c1"}: false,
		{Customer: "tester"}: false, {Customer: "tester", Source: "sandbox"}: true,
	} {
		if got := access.DefaultPolicy.Decide(must(r.Holdings(t.Context(), who, 0)), "", ft.Day(1)).Granted; got != want {
			t.Errorf("%+v: granted = %t, want %t", who, got, want)
		}
	}
}

func TestAFormerEmailFindsItsOwnerOfThenUntilErased(t *testing.T) {
	r := newRig(t)
	email := func(id string, second int, address string) Entry {
		return r.event("shop", &customer.Fact{Head: fact.Head{ID: id, At: ft.Second(second), Personal: fact.Personal{Email: &address}}})
	}
	holds := func(second int) bool {
		return len(must(r.Holdings(t.Context(), Who{Customer: "ann@example.com"}, ft.Second(second)))) > 0
	}
	r.apply(email("c1", 5, "new@example.com"), email("c2", 9, "ann@example.com"), r.event("shop", pay("p1", 2, payment.Succeeded)))
	r.apply(email("c1", 1, "Ann@example.com"))
	if !holds(4) || holds(5) || holds(10) {
		t.Errorf("found at seconds 4, 5 and 10: %t, %t, %t; want at 4 only", holds(4), holds(5), holds(10))
	}
	r.apply(r.control(eventlog.Erase{Source: "shop", Customer: "c1"}))
	if holds(4) {
		t.Error("the former email outlived erasure")
	}
}

func TestNewEvidenceBringsADismissedItemBack(t *testing.T) {
	r := newRig(t)
	listed := func() []Item {
		items, _, err := r.Attention(t.Context(), AttentionQuery{Now: ft.Day(1), Policy: access.DefaultPolicy})
		return must(items, err)
	}
	r.apply(r.event("shop", pay("fine", 1, payment.Succeeded)), r.event("shop", pay("p1", 1, payment.Succeeded)), r.event("shop", pay("p1", 2, payment.Failed)))
	items := listed()
	if len(items) != 1 || items[0].Reason != "reversal" {
		t.Fatalf("items = %+v, want one reversal", items)
	}
	r.apply(r.control(eventlog.Dismiss{Source: "shop", Kind: "payments", ID: "p1", Reason: "reversal", Evidence: items[0].Evidence, Note: "seen"}),
		r.event("shop", pay("p1", 2, payment.Failed)))
	if items := listed(); len(items) != 0 {
		t.Errorf("after dismissal and a redelivery: %+v", items)
	}
	r.apply(r.event("shop", pay("p1", 3, payment.Failed)))
	if items := listed(); len(items) != 1 {
		t.Errorf("after a new fact: %+v, want the item", items)
	}
}

func TestAnEventIsFoundInEveryPartOfTheLog(t *testing.T) {
	r := newRig(t)
	want := []uint64{1, partSize - 1, partSize, 3*partSize + 5}
	var id string
	for _, seq := range want {
		r.seq = seq - 1
		e := r.event("shop", pay("p1", 1, payment.Succeeded))
		id = e.Event.ID
		r.apply(e)
	}
	r.apply(r.event("shop", pay("p2", 1, payment.Succeeded)))
	if got := must(r.EventSeqs(t.Context(), id)); !slices.Equal(got, want) {
		t.Errorf("sequences = %v, want %v", got, want)
	}
}

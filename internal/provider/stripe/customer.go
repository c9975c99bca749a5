package stripe

import (
	"cmp"

	"github.com/paystate/paystate/domain/customer"
	"github.com/paystate/paystate/domain/fact"
	"github.com/paystate/paystate/internal/provider"
)

func (r reading) customer(o provider.Value) {
	f := &customer.Fact{
		Head:    fact.Head{ID: o.Get("id").Text(), Personal: r.Personal(o.Get("email"), o.Get("metadata"))},
		Deleted: r.action == "deleted" || isSet(o.Get("deleted")),
	}
	// What an update changes is personal, so its marks prove only that it was not first.
	f.Marks = []fact.Mark{{Field: "exists"}}
	if r.action == "updated" {
		f.Marks[0].Was = new("")
		f.Personal.FormerEmail = cmp.Or(r.previous.Get("email").Str(), f.Personal.Email)
	}
	r.Add(f)
}

// method keeps a detached method with the customer whose it was.
func (r reading) method(o provider.Value) {
	f := &customer.MethodFact{Head: r.head(o, o.Get("billing_details", "email"))}
	switch {
	case r.action == "detached":
		f.Status = customer.Detached
	case r.action == "attached" || fact.Value(f.Customer) != "":
		f.Status = customer.Attached
	case f.Customer != nil:
		f.Status = customer.Detached
	}
	f.Customer = fact.First(f.Customer, r.previous.Get("customer").Ref())
	r.Add(f)
}

package suby

import (
	"github.com/paystate/paystate/domain/customer"
	"github.com/paystate/paystate/domain/fact"
	"github.com/paystate/paystate/internal/provider"
)

const customerDeleted = "customer.deleted"

// head reads an object's id and whose it is. A customer that the object holds
// whole is added as a fact of its own.
func head(t *provider.Translation, object provider.Value) fact.Head {
	guess := object.Lenient()
	owner := guess.Get("customer")
	h := fact.Head{
		ID:        object.Get("id").Text(),
		Customer:  owner.Get("id").Or(guess.Either("customer_id", "customerId", "customer")).Ref(),
		Reference: guess.Either("external_ref", "externalRef").Str(),
		Personal:  t.Personal(owner.Get("email").Or(guess.Either("customer_email", "customerEmail", "email")), object.Get("metadata")),
	}
	if owner.Get("id").Text() != "" {
		t.Add(customerOf(t, owner))
	}
	return h
}

func readCustomer(t *provider.Translation, object provider.Value, _ fact.Status) {
	f := customerOf(t, object)
	f.Deleted = t.Type == customerDeleted
	t.Add(f)
}

func customerOf(t *provider.Translation, object provider.Value) *customer.Fact {
	return &customer.Fact{Head: fact.Head{ID: object.Get("id").Text(), Personal: t.Personal(object.Get("email"), object.Get("metadata"))}}
}

// readMethod takes the status from the type: a payment method's own are not documented.
func readMethod(t *provider.Translation, object provider.Value, implied fact.Status) {
	f := &customer.MethodFact{Head: head(t, object)}
	f.Status, f.ProviderStatus = implied, object.Lenient().Get("status").Text()
	t.Add(f)
}

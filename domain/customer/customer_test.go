package customer_test

import (
	"testing"

	"github.com/paystate/paystate/domain/customer"
	"github.com/paystate/paystate/domain/fact"
	ft "github.com/paystate/paystate/domain/foldtest"
)

type facts = []*customer.Fact

func email(second int, address string) *customer.Fact {
	return &customer.Fact{Head: fact.Head{At: ft.Second(second), Personal: fact.Personal{Email: &address}}}
}

func TestFold(t *testing.T) {
	ft.Run(t, []ft.Case[*customer.Fact]{
		{Name: "the later email wins", Given: facts{email(2, "new@example.com"), email(1, "old@example.com")}, Then: `{"email":"new@example.com","deleted":false}`},
		{Name: "null clears it", Given: facts{email(1, "old@example.com"), email(2, "")}, Then: `{"email":null}`},
		{Name: "deleted stays deleted", Given: facts{{Head: ft.Says(1, ""), Deleted: true}, email(2, "new@example.com")}, Then: `{"deleted":true}`},
	})
}

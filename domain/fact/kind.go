package fact

import (
	"fmt"
	"strings"
)

// Kind is a kind of resource, named as in URLs and subjects.
type Kind string

// The kinds of resource.
const (
	Payments       Kind = "payments"
	Subscriptions  Kind = "subscriptions"
	Payouts        Kind = "payouts"
	Orders         Kind = "orders"
	Invoices       Kind = "invoices"
	Checkouts      Kind = "checkouts"
	Customers      Kind = "customers"
	PaymentMethods Kind = "payment-methods"
)

// Kinds lists every kind.
var Kinds = []Kind{Payments, Subscriptions, Payouts, Orders, Invoices, Checkouts, Customers, PaymentMethods}

// ParseKind reads a kind's name, in the plural or the singular.
func ParseKind(name string) (Kind, error) {
	names := make([]string, len(Kinds))
	for i, k := range Kinds {
		if name == string(k) || name == k.Singular() {
			return k, nil
		}
		names[i] = string(k)
	}
	return "", fmt.Errorf("unknown kind %q; use one of %s", name, strings.Join(names, ", "))
}

// Singular names one resource of the kind.
func (k Kind) Singular() string {
	if stem, ok := strings.CutSuffix(string(k), "ies"); ok {
		return stem + "y"
	}
	return strings.TrimSuffix(string(k), "s")
}

// Key identifies a resource.
type Key struct {
	Kind   Kind   `json:"kind"`
	Source string `json:"source"`
	ID     string `json:"id"`
}

package projections

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/paystate/paystate/domain/access"
	"github.com/paystate/paystate/domain/fact"
	"github.com/paystate/paystate/domain/payment"
	"github.com/paystate/paystate/domain/resource"
)

// Who names a person, by one of Customer and User.
type Who struct {
	// Customer is a provider's customer id, or an email in any letter case.
	Customer string
	// User is the merchant's own user id.
	User string
	// Source narrows the search. Test sources count only when named.
	Source string
}

// account is a customer at a source. With no customer, it stands for the
// resources there that were bought as a guest.
type account struct{ source, customer string }

// Holdings returns a person's resources that bear on access, by source. When at
// is not zero, they are as the facts up to then had them.
func (s *Store) Holdings(ctx context.Context, who Who, at fact.Time) ([]access.Holdings, error) {
	sources, err := s.sources(who.Source, false)
	if err != nil {
		return nil, err
	}
	column, value := "email", strings.ToLower(who.Customer)
	if who.User != "" {
		column, value = "user_id", who.User
	}
	accounts, err := s.accounts(ctx, who, column, value, at)
	if err != nil {
		return nil, err
	}
	var all []access.Holdings
	for _, source := range sources {
		var found []*resource.Timeline
		for _, a := range accounts {
			if a.source != source {
				continue
			}
			condition, arg := `customer_id = ? AND kind IN ('payments', 'subscriptions', 'checkouts')`, a.customer
			if a.customer == "" {
				condition, arg = column+` = ? AND +customer_id IS NULL AND +kind IN ('payments', 'subscriptions', 'checkouts')`, value
			}
			more, err := s.timelines(ctx, condition+` AND +source = ?`, arg, source)
			if err != nil {
				return nil, err
			}
			found = append(found, more...)
		}
		if len(found) == 0 {
			continue
		}
		if found, err = s.withKin(ctx, source, found); err != nil {
			return nil, err
		}
		all = append(all, access.Holdings{Source: source, Resources: viewsAt(found, at)})
	}
	return all, nil
}

func (s *Store) accounts(ctx context.Context, who Who, column, value string, at fact.Time) ([]account, error) {
	query := `SELECT source, coalesce(customer_id, '') FROM resources WHERE ` + column + ` = ?1 UNION `
	if who.User != "" {
		query += `SELECT source, customer_id FROM links WHERE user_id = ?2`
	} else {
		query += `SELECT source, customer_id FROM resources WHERE customer_id = ?2 AND kind IN ('payments', 'subscriptions', 'checkouts')`
	}
	var found, accounts []account
	var a account
	err := s.each(ctx, query, []any{value, cmp.Or(who.User, who.Customer)}, []any{&a.source, &a.customer}, func() error {
		found = append(found, a)
		return nil
	})
	if err == nil && len(found) == 0 && at != 0 && strings.Contains(who.Customer, "@") {
		return s.formerOwners(ctx, who.Source, value, at)
	}
	for _, a := range found {
		var moved bool
		if err == nil && column == "email" && a.customer != "" && a.customer != who.Customer {
			moved, err = s.movedFrom(ctx, a, value, at)
		}
		if !moved {
			accounts = append(accounts, a)
		}
	}
	return accounts, err
}

// formerOwners returns the customers who had that email then, and have changed
// since. No index holds former emails, so it reads every customer changed since.
func (s *Store) formerOwners(ctx context.Context, source, email string, at fact.Time) ([]account, error) {
	condition, args, err := s.where(Filter{Kind: fact.Customers, Source: source, Since: at}, false)
	if err != nil {
		return nil, err
	}
	found, err := s.timelines(ctx, condition+` AND instr(CAST(lower(facts) AS BLOB), CAST(? AS BLOB))`, append(args, email)...)
	var accounts []account
	for _, t := range found {
		if v := t.ViewAt(at); v != nil && strings.ToLower(fact.Value(v.Common().Email)) == email {
			accounts = append(accounts, account{t.Key.Source, t.Key.ID})
		}
	}
	return accounts, err
}

// movedFrom reports whether that email was the customer's at another time, and
// a different one at this. Old payments still carry it, but it may be someone else's.
func (s *Store) movedFrom(ctx context.Context, a account, email string, at fact.Time) (bool, error) {
	t, err := s.Timeline(ctx, fact.Key{Kind: fact.Customers, Source: a.source, ID: a.customer})
	if errors.Is(err, ErrNotFound) {
		return false, nil
	} else if err != nil {
		return false, err
	}
	ever, other := false, false
	t.Walk(func(f fact.Fact, v fact.View) {
		own := strings.ToLower(fact.Value(v.Common().Email))
		ever = ever || own == email
		if own != "" && (at == 0 || f.Common().At <= at) {
			other = own != email
		}
	})
	return ever && other, nil
}

// withKin adds the subscriptions that the payments name, and the payments that
// name the subscriptions, since either may lack the customer.
func (s *Store) withKin(ctx context.Context, source string, found []*resource.Timeline) ([]*resource.Timeline, error) {
	have := make(map[fact.Key]bool, len(found))
	var subscriptions []string
	for _, t := range found {
		have[t.Key] = true
		id := ""
		if t.Key.Kind == fact.Subscriptions {
			id = t.Key.ID
		} else if p := payerOf(t.View()); p != nil {
			id = fact.Value(p.SubscriptionID)
		}
		if id != "" && !slices.Contains(subscriptions, id) {
			subscriptions = append(subscriptions, id)
		}
	}
	for _, id := range subscriptions {
		condition := `subscription_id = ?1 AND +source = ?2 AND +customer_id IS NULL`
		if !have[fact.Key{Kind: fact.Subscriptions, Source: source, ID: id}] {
			condition += ` OR id = ?1 AND source = ?2 AND kind = 'subscriptions'`
		}
		kin, err := s.timelines(ctx, condition, id, source)
		if err != nil {
			return nil, err
		}
		found = append(found, slices.DeleteFunc(kin, func(t *resource.Timeline) bool { return have[t.Key] })...)
	}
	return found, nil
}

// payerOf returns v if it is a payment, or the payment it stands in for.
func payerOf(v fact.View) *payment.Payment {
	if checkout, ok := v.(interface{ StandIn() *payment.Payment }); ok {
		return checkout.StandIn()
	}
	p, _ := v.(*payment.Payment)
	return p
}

// viewsAt returns the resources that existed then, least recently updated first.
func viewsAt(timelines []*resource.Timeline, at fact.Time) []fact.View {
	views := make([]fact.View, 0, len(timelines))
	for _, t := range timelines {
		if v := t.ViewAt(cmp.Or(at, fact.EndOfTime)); v != nil {
			views = append(views, v)
		}
	}
	slices.SortFunc(views, func(a, b fact.View) int {
		ra, rb := a.Common(), b.Common()
		return cmp.Or(cmp.Compare(ra.UpdatedAt, rb.UpdatedAt), cmp.Compare(ra.ID, rb.ID), cmp.Compare(ra.Source, rb.Source))
	})
	return views
}

// Paid says whether the order with that reference is paid. Test sources count
// only when named.
func (s *Store) Paid(ctx context.Context, reference, source string) (access.Settlement, error) {
	sources, err := s.sources(source, false)
	if err != nil {
		return access.Settlement{}, err
	}
	found, err := s.timelines(ctx, `reference = ? AND +kind IN ('payments', 'checkouts', 'orders') AND +source IN (SELECT value FROM json_each(?))`,
		reference, list(sources))
	return access.Settle(viewsAt(found, 0)), err
}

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

// ofCustomer picks a customer's resources that bear on access.
const ofCustomer = `customer_id = ? AND kind IN ('payments', 'subscriptions', 'checkouts')`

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
	var found []*resource.Timeline
	if who.User == "" {
		if found, err = s.timelines(ctx, ofCustomer, who.Customer); err != nil {
			return nil, err
		}
	}
	bySource := map[string][]*resource.Timeline{}
	for _, t := range found {
		bySource[t.Key.Source] = append(bySource[t.Key.Source], t)
	}
	var all []access.Holdings
	for _, source := range sources {
		found := bySource[source]
		for _, a := range accounts {
			if a.source != source {
				continue
			}
			condition, arg := ofCustomer, a.customer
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
		views, err := s.withKin(ctx, source, found, cmp.Or(at, fact.EndOfTime))
		if err != nil {
			return nil, err
		}
		all = append(all, access.Holdings{Source: source, Resources: oldestFirst(views)})
	}
	return all, nil
}

// accounts returns those that a user id or an email leads to.
func (s *Store) accounts(ctx context.Context, who Who, column, value string, at fact.Time) ([]account, error) {
	query, args := `SELECT source, coalesce(customer_id, '') FROM resources WHERE `+column+` = ?1 UNION `, []any{value}
	if who.User != "" {
		query += `SELECT source, customer_id FROM links WHERE user_id = ?1`
	} else {
		query += `SELECT source, id FROM concerns WHERE trouble = ?2 AND at > ?3`
		args = append(args, string(fact.FormerEmail(value)), int64(cmp.Or(at, fact.EndOfTime)))
	}
	var found, accounts []account
	var a account
	err := s.each(ctx, query, args, []any{&a.source, &a.customer}, func() error {
		found = append(found, a)
		return nil
	})
	for _, a := range found {
		var skip bool
		if err == nil && who.User == "" && a.customer != "" {
			// A customer whose id is the email is found by id.
			if skip = a.customer == who.Customer; !skip {
				skip, err = s.movedFrom(ctx, a, value, at)
			}
		}
		if !skip {
			accounts = append(accounts, a)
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

// withKin returns the resources that existed at that time, with the subscriptions
// that the payments name and the payments that name the subscriptions, since
// either may lack the customer.
func (s *Store) withKin(ctx context.Context, source string, found []*resource.Timeline, at fact.Time) ([]fact.View, error) {
	views := make([]fact.View, 0, len(found))
	have := map[fact.Key]bool{} // those that could be found again as kin
	var subscriptions []string
	for _, t := range found {
		v, id := t.View(), ""
		if t.Key.Kind == fact.Subscriptions {
			id = t.Key.ID
		} else if p := payerOf(v); p != nil {
			id = fact.Value(p.SubscriptionID)
		}
		if id != "" && !slices.Contains(subscriptions, id) {
			subscriptions = append(subscriptions, id)
		}
		if t.Key.Kind == fact.Subscriptions || v.Common().CustomerID == nil {
			have[t.Key] = true
		}
		if v.Common().UpdatedAt > at {
			v = t.ViewAt(at)
		}
		if v != nil {
			views = append(views, v)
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
		views = append(views, viewsAt(slices.DeleteFunc(kin, func(t *resource.Timeline) bool { return have[t.Key] }), at)...)
	}
	return views, nil
}

// payerOf returns v if it is a payment, or the payment it stands in for.
func payerOf(v fact.View) *payment.Payment {
	if checkout, ok := v.(interface{ StandIn() *payment.Payment }); ok {
		return checkout.StandIn()
	}
	p, _ := v.(*payment.Payment)
	return p
}

// viewsAt returns the resources that existed then.
func viewsAt(timelines []*resource.Timeline, at fact.Time) []fact.View {
	views := make([]fact.View, 0, len(timelines))
	for _, t := range timelines {
		if v := t.ViewAt(at); v != nil {
			views = append(views, v)
		}
	}
	return views
}

// oldestFirst sorts views by when they were last updated.
func oldestFirst(views []fact.View) []fact.View {
	slices.SortFunc(views, func(a, b fact.View) int {
		ra, rb := a.Common(), b.Common()
		if ra.UpdatedAt != rb.UpdatedAt {
			return cmp.Compare(ra.UpdatedAt, rb.UpdatedAt)
		}
		return cmp.Or(cmp.Compare(ra.ID, rb.ID), cmp.Compare(ra.Source, rb.Source))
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
	return access.Settle(oldestFirst(viewsAt(found, fact.EndOfTime))), err
}

package answers

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"time"

	"github.com/paystate/paystate/domain/access"
	"github.com/paystate/paystate/domain/fact"
	"github.com/paystate/paystate/internal/wire"
	"github.com/paystate/paystate/projections"
)

// recheckAfter spaces the queries of a waiting caller when commits are frequent.
const recheckAfter = 20 * time.Millisecond

// Access says whether someone has access, until when and why.
func (a *Answers) Access(ctx context.Context, q wire.AccessQuery) (access.Answer, error) {
	if (q.Customer == "") == (q.User == "") {
		return access.Answer{}, Invalid("customer", "give either customer (a provider's customer id, or an email) or user (your own user id)")
	}
	at, err := parseTime("at", q.At, time.UTC)
	if err != nil {
		return access.Answer{}, err
	}
	if err := a.Projector.Fresh(); err != nil {
		return access.Answer{}, err
	}
	holdings, err := a.Store.Holdings(ctx, projections.Who{Customer: mendEmail(q.Customer), User: q.User, Source: q.Source}, at)
	if err != nil {
		return access.Answer{}, err
	}
	return a.policy().Decide(holdings, q.Product, cmp.Or(at, fact.TimeOf(time.Now()))), nil
}

func (a *Answers) policy() access.Policy {
	cfg := a.Config()
	policy := access.Policy{Grace: cfg.Access.Grace.Duration, PastDue: cfg.Access.PastDue.Duration}
	for name, source := range cfg.Sources {
		if source.OneTimeAccess != nil && !*source.OneTimeAccess {
			policy.GoodsOnly = append(policy.GoodsOnly, name)
		}
	}
	return policy
}

// Paid says whether an order is paid, and may wait for that.
func (a *Answers) Paid(ctx context.Context, q wire.PaidQuery) (access.Settlement, error) {
	wait, err := parseWait(q.Wait)
	if err != nil {
		return access.Settlement{}, err
	}
	waiting, stop := context.WithTimeout(ctx, wait)
	defer stop()
	for {
		committed := a.Store.Committed()
		if err := a.Projector.Fresh(); err != nil {
			return access.Settlement{}, err
		}
		settlement, err := a.Store.Paid(ctx, q.Reference, q.Source)
		if err != nil || settlement.State == access.Paid || waiting.Err() != nil {
			return settlement, err
		}
		pause := time.After(recheckAfter)
		select {
		case <-committed:
			<-pause
		case <-waiting.Done():
		}
	}
}

// Overview gathers what is known of a customer.
func (a *Answers) Overview(ctx context.Context, ref wire.Ref) (wire.Overview, error) {
	page := wire.Overview{Source: ref.Source, ID: ref.ID}
	if a.CheckSource(ref.Source) != nil {
		return page, a.orMissing(projections.ErrNotFound, "customer", ref)
	}
	err := a.CheckCustomer(ctx, ref.Source, ref.ID)
	if _, mistaken := errors.AsType[*projections.InvalidError](err); mistaken {
		return page, a.missing(ref.Source, "%v", err)
	} else if err != nil {
		return page, err
	}
	page.Customer, err = a.Store.Get(ctx, fact.Key{Kind: fact.Customers, Source: ref.Source, ID: ref.ID}, 0)
	if err != nil && !errors.Is(err, projections.ErrNotFound) {
		return page, err
	}
	if page.Users, err = a.Store.Users(ctx, ref.Source, ref.ID); err != nil {
		return page, err
	}
	if page.Access, err = a.Access(ctx, wire.AccessQuery{Customer: ref.ID, Source: ref.Source}); err != nil {
		return page, err
	}
	known := len(page.Customer) + len(page.Users) + len(page.Access.Grants) + len(page.Access.Denials)
	for kind, list := range map[fact.Kind]*wire.Page[json.RawMessage]{
		fact.Subscriptions: &page.Subscriptions, fact.Payments: &page.Payments,
		fact.Invoices: &page.Invoices, fact.PaymentMethods: &page.PaymentMethods,
	} {
		if *list, err = a.List(ctx, kind, wire.ListQuery{Filter: wire.Filter{Source: ref.Source, CustomerID: ref.ID}}); err != nil {
			return page, err
		}
		known += len(list.Items)
	}
	if known == 0 {
		return page, a.orMissing(projections.ErrNotFound, "customer", ref)
	}
	return page, nil
}

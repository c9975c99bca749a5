package demo

import (
	"context"
	"errors"
	"slices"

	"github.com/paystate/paystate/domain/fact"
	"github.com/paystate/paystate/domain/payment"
	"github.com/paystate/paystate/domain/subscription"
	"github.com/paystate/paystate/internal/cli/term"
	"github.com/paystate/paystate/internal/client"
	"github.com/paystate/paystate/internal/sample"
	"github.com/paystate/paystate/internal/wire"
)

// shownItems is how much of the attention list is shown.
const shownItems = 3

// example returns the first resource of the merchant that fits.
func (d *demo) example(kind fact.Kind, status fact.Status, fits func(sample.Resource) bool) sample.Resource {
	i := slices.IndexFunc(d.truth, func(r sample.Resource) bool { return r.Kind == kind && r.Status == status && fits(r) })
	return d.truth[max(i, 0)]
}

func (d *demo) subscriber() sample.Resource {
	return d.example(fact.Subscriptions, subscription.Active, func(r sample.Resource) bool { return r.User != "" })
}

func (d *demo) order() sample.Resource {
	return d.example(fact.Payments, payment.Succeeded, func(r sample.Resource) bool { return r.Reference != "" && r.Amount.Units > 0 })
}

func (d *demo) showAnswers(ctx context.Context) error {
	user, reference := d.subscriber().User, d.order().Reference
	access, accessErr := client.Call(ctx, d.api, wire.Access, wire.AccessQuery{User: user})
	paid, paidErr := client.Call(ctx, d.api, wire.Paid, wire.PaidQuery{Reference: reference})
	attention, attentionErr := client.Call(ctx, d.api, wire.Attention, wire.AttentionQuery{Paging: wire.Paging{Limit: shownItems}})
	report, reportErr := client.Call(ctx, d.api, wire.Report, wire.ReportQuery{})
	if err := errors.Join(accessErr, paidErr, attentionErr, reportErr); err != nil {
		return err
	}

	d.out.Linef("  Does %s have access?", user)
	for _, g := range access.Grants {
		until := "without end"
		if g.Until != nil {
			until = "until " + g.Until.Std().Format("Jan 2")
		}
		d.out.Linef("    Yes, %s: %s.", until, g.Reason)
	}
	d.out.Linef("\n  Is %s paid?", reference)
	d.out.Linef("    It is %s: %s %s.", paid.State, paid.Amount, paid.Currency)

	d.out.Linef("\n  What needs a person first?")
	items := term.NewTable()
	for _, item := range attention.Items {
		items.Row("", "", item.Source+" "+item.Kind.Singular(), item.ID, item.Detail)
	}
	d.out.Table(items)

	d.out.Linef("\n  What was earned?")
	sums := []string{"payments", "gross", "refunded", "disputed", "net"}
	totals := term.NewTable(append([]string{"", "", "currency"}, sums...)...).Right(sums...)
	for _, m := range report.Totals {
		if c := m.Currency; m.Payments > 0 {
			totals.Row("", "", c, m.Payments, m.Gross.Show(c), m.Refunded.Show(c), m.Disputed.Show(c), m.Net.Show(c))
		}
	}
	d.out.Table(totals)
	return nil
}

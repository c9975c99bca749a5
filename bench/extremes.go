package main

import (
	"context"
	"fmt"
	"time"

	"github.com/paystate/paystate/domain/fact"
	"github.com/paystate/paystate/domain/payment"
	"github.com/paystate/paystate/domain/subscription"
	"github.com/paystate/paystate/internal/sample"
	"github.com/paystate/paystate/internal/wire"
)

const (
	reversedEvents = 1000
	// customerAsks is how often each question is asked about a large customer.
	customerAsks = 20
)

// stripeEvent wraps an object's fields. The object's id and the time make its id.
func stripeEvent(eventType, id string, at time.Time, fields string) []byte {
	return fmt.Appendf(nil, `{"id":"evt_%[2]s_%[3]d","object":"event","api_version":"2024-06-20","created":%[3]d,"livemode":true,"type":%[1]q,`+
		`"data":{"object":{"id":%[2]q,"livemode":true,%[4]s}}}`, eventType, id, at.Unix(), fields)
}

func (b *bench) extremes(ctx context.Context) error {
	return b.withServe(ctx, func(p *paystate) error {
		want := truth{}
		var reversed series
		for i := range b.repeats {
			u, err := p.take(ctx, "reversed", b.reversedRenewals(fmt.Sprint("sub_", i), want), 1)
			if err != nil {
				return err
			}
			reversed = append(reversed, u.elapsed.Seconds())
		}
		rows := [][]string{{"One customer's payments", "Taken in, a second", "Access", "Overview", "A page of them"}}
		for _, payments := range []int{(b.payments + 9) / 10, b.payments} {
			row, err := b.largeCustomer(ctx, p, fmt.Sprint("cus_", len(rows)), payments, want)
			if err != nil {
				return err
			}
			rows = append(rows, row)
		}
		if err := p.checkTruth(ctx, want); err != nil {
			return err
		}
		heading("Extremes")
		paragraph("One subscription's %s events, newest first and each sent once the last is acknowledged, are queryable after %s. The times of questions are medians.",
			count(reversedEvents), reversed.spread(seconds))
		table(rows)
		b.under(fmt.Sprintf("One resource with %s events in reverse order", count(reversedEvents)), reversed.median(), 1, seconds)
		return nil
	})
}

// reversedRenewals returns the daily renewals of a subscription, newest first.
func (b *bench) reversedRenewals(id string, want truth) (bodies [][]byte) {
	const day = 24 * time.Hour
	created := b.end.Add(-reversedEvents * day)
	for i := range reversedEvents {
		at := b.end.Add(-time.Duration(i) * day)
		bodies = append(bodies, stripeEvent("customer.subscription.updated", id, at, fmt.Sprintf(
			`"object":"subscription","created":%d,"status":"active","customer":"cus_daily","current_period_start":%d,"current_period_end":%d`,
			created.Unix(), at.Unix(), at.Add(day).Unix())))
	}
	want.put(fact.Subscriptions, sample.Row{Provider: "stripe", ID: id, Status: subscription.Active, Customer: "cus_daily", PeriodEnd: fact.TimeOf(b.end.Add(day))})
	return bodies
}

// largeCustomer delivers a customer's payments, and returns a row of times.
func (b *bench) largeCustomer(ctx context.Context, p *paystate, customer string, payments int, want truth) ([]string, error) {
	var bodies [][]byte
	for i := range payments {
		id, at := fmt.Sprintf("pi_%s_%d", customer, i), b.end.Add(-time.Duration(i)*time.Minute)
		bodies = append(bodies, stripeEvent("payment_intent.succeeded", id, at, fmt.Sprintf(
			`"object":"payment_intent","created":%d,"status":"succeeded","customer":%q,"amount":500,"amount_received":500,"currency":"usd"`, at.Unix(), customer)))
		want.put(fact.Payments, sample.Row{Provider: "stripe", ID: id, Status: payment.Succeeded, Customer: customer, Amount: "5.00", Currency: "USD"})
	}
	u, err := p.take(ctx, "large-customer", bodies, connections)
	if err != nil {
		return nil, err
	}
	asker, err := dialPool(ctx, p.queries, 1)
	if err != nil {
		return nil, err
	}
	defer asker.close()
	cells := []string{count(payments), whole(u.rate(payments))}
	_, err = p.measure(ctx, "large-customer-questions", func() error {
		for _, question := range []request{
			apiRequest(wire.Access, wire.AccessQuery{Customer: customer}),
			apiRequest(wire.GetCustomer, wire.Ref{Source: source, ID: customer}),
			apiRequest(wire.List(fact.Payments), wire.ListQuery{Filter: wire.Filter{CustomerID: customer}}),
		} {
			var took series
			for range customerAsks {
				start := time.Now()
				if _, err := asker[0].do(question); err != nil {
					return err
				}
				took = append(took, time.Since(start).Seconds())
			}
			cells = append(cells, millis(took.median()))
		}
		return nil
	})
	return cells, err
}

package stripe_test

import (
	"testing"

	"github.com/paystate/paystate/domain/checkout"
	"github.com/paystate/paystate/domain/fact"
)

func TestSubscriptions(t *testing.T) {
	items := func(list string) string { return `"items":{"data":[` + list + `]}` }
	plan := object(`"object":"subscription","id":"sub_1","status":"active","cancel_at_period_end":false,"current_period_end":1769904000,` + items(`{"price":{"product":"prod_a"}}`))
	updated := func(fields, previous string) told {
		return hook(60, "customer.subscription.updated", plan(fields)).after(previous)
	}
	const active, pastDue, staying, leaving = `"status":"active"`, `"status":"past_due"`, `"cancel_at_period_end":false`, `"cancel_at_period_end":true`
	created := hook(0, "customer.subscription.created", plan(active))
	onB := items(`{"price":{"product":"prod_b"}}`)

	run(t, fact.Subscriptions, "sub_1", []history{
		{"items renew at the earliest of their ends", []told{hook(0, "customer.subscription.created", plan(`"current_period_end":null,`+items(
			`{"price":{"product":{"id":"prod_b"}},"current_period_end":1798761600},{"plan":{"product":"prod_a"},"current_period_end":1772323200},{"price":{"product":"prod_a"}}`)))},
			`{"period_end":"2026-03-01T00:00:00Z","product_ids":["prod_a","prod_b"]}`},
		{"a cancellation dated at the period's end", []told{updated(`"cancel_at":1769904000`, `"cancel_at":null`)}, `{"cancel_at_period_end":true}`},
		{"one dated later leaves this period alone", []told{updated(`"cancel_at":1798761600`, `"cancel_at":null`)}, `{"cancel_at_period_end":false}`},
		{"a first payment that never came", []told{updated(`"status":"incomplete_expired"`, `"status":"incomplete"`)}, `{"status":"expired","provider_status":"incomplete_expired"}`},
		{"a lapse and a recovery in one second", []told{created, updated(pastDue, active), updated(active, pastDue)}, `{"status":"active","flags":[]}`},
		{"with another update between them", []told{created, updated(pastDue, active), updated(pastDue, `"metadata":{"a":null}`), updated(active, pastDue)},
			`{"status":"active","flags":[]}`},
		{"or after them", []told{created, updated(pastDue, active), updated(active, pastDue), updated(active, `"latest_invoice":"in_0"`)}, `{"status":"active","flags":[]}`},
		{"which nothing orders without the state before", []told{updated(pastDue, active), updated(active, pastDue)}, `{"status":"past_due","flags":["uncertain_order"]}`},
		{"a snapshot is such a state", []told{fetched(30, "subscription", plan(pastDue)), updated(active, pastDue), updated(pastDue, active)}, `{"status":"past_due","flags":[]}`},
		{"a cancellation asked and revoked", []told{created, updated(leaving, staying), updated(staying, leaving)}, `{"cancel_at_period_end":false,"flags":[]}`},
		{"a change of plan as it is created", []told{hook(60, "customer.subscription.created", plan(active)), updated(onB, items(`{"price":{"product":"prod_a"}}`))},
			`{"product_ids":["prod_b"],"flags":[]}`},
		{"an end is last in its second", []told{hook(60, "customer.subscription.deleted", plan(`"status":"canceled"`)), updated(pastDue, active), updated(active, pastDue)},
			`{"status":"canceled","flags":[]}`},
	})
}

func TestInvoices(t *testing.T) {
	run(t, fact.Invoices, "in_1", []history{
		{"a failed attempt leaves it open", []told{hook(5, "invoice.payment_failed", bill(`"status":"open","payment_intent":"pi_1","subscription":"sub_1"`))},
			`{"status":"open","amount":"50.00","payment_id":"pi_1","subscription_id":"sub_1"}`},
		{"a deleted draft is void", []told{hook(5, "invoice.created", bill(`"status":"draft"`)), hook(5, "invoice.deleted", bill(`"status":"draft"`))}, `{"status":"void"}`},
		{"a credit is below zero", []told{hook(5, "invoice.paid", bill(`"status":"paid","total":-250,"amount_due":0`))}, `{"amount":"-2.50"}`},
		{"an old one names a charge", []told{hook(5, "invoice.paid", bill(`"status":"paid","payment_intent":null,"charge":"ch_1"`))}, `{"payment_id":"ch_1"}`},
		{"a part payment does not pay it", []told{hook(5, "invoice.finalized", bill(`"status":"open"`)), hook(6, "invoice_payment.paid", link(`"status":"paid","amount_paid":100`))},
			`{"status":"open","amount":"50.00","payment_id":"pi_1"}`},
		{"of its expanded payments the paid one counts", []told{fetched(9, "invoice", bill(`"status":"paid","payments":{"data":[`+
			link(`"status":"canceled"`)+`,`+link(`"status":"paid","amount_paid":5000,"payment":{"payment_intent":{"id":"pi_2"}}`)+`,`+link(`"status":"open"`)+`]}`))},
			`{"payment_id":"pi_2"}`},
	})
}

func TestWhatAPaymentBorrows(t *testing.T) {
	billed := func(reason string) told {
		return hook(10, "invoice.paid", bill(`"status":"paid","billing_reason":"`+reason+`","customer_email":"a@example.com",`+
			`"parent":{"subscription_details":{"subscription":"sub_1","metadata":{"user":"u1","order":"o1"}}}`)).in(basil)
	}
	linked := hook(11, "invoice_payment.paid", link(`"status":"paid","amount_paid":5000,"status_transitions":{"paid_at":1767225610}`))
	const named = `"payment_intent":"pi_1",`
	run(t, fact.Payments, "pi_1", []history{
		{"through an invoice payment", []told{billed("subscription_create"), linked},
			`{"status":"succeeded","amount":"50.00","subscription_id":"sub_1","email":"a@example.com","user_id":"u1","reference":"o1","paid_at":"2026-01-01T00:00:10Z"}`},
		{"a renewal is not the first order", []told{billed("subscription_cycle"), linked}, `{"user_id":"u1","reference":null}`},
		{"an invoice paid outside Stripe pays no intent", []told{
			hook(5, "payment_intent.created", intent(`"status":"requires_payment_method"`)), hook(10, "invoice.paid", bill(named+`"status":"paid","amount_paid":5000,"paid_out_of_band":true`)),
		}, `{"status":"pending"}`},
		{"a subscription's checkout lends through its invoice", []told{
			hook(12, "checkout.session.completed", session(`"mode":"subscription","payment_status":"paid","payment_intent":null,"invoice":"in_1","client_reference_id":"o2"`)),
			billed("subscription_cycle"), linked,
		}, `{"reference":"o2","subscription_id":"sub_1"}`},
		{"a paid checkout", []told{fetched(10, "checkout.session", session(named+`"payment_status":"paid","line_items":{"data":[{"price":{"product":"prod_a"}}]}`))},
			`{"status":"succeeded","amount":"50.00","product_ids":["prod_a"]}`},
		{"a delayed payment succeeds", []told{
			hook(10, "checkout.session.completed", session(named+`"payment_status":"unpaid"`)), hook(99, "checkout.session.async_payment_succeeded", session(named+`"payment_status":"paid"`)),
		}, `{"status":"succeeded","paid_at":"2026-01-01T00:01:39Z"}`},
		{"or fails", []told{
			hook(10, "checkout.session.completed", session(named+`"payment_status":"unpaid"`)), hook(99, "checkout.session.async_payment_failed", session(named+`"payment_status":"unpaid"`)),
		}, `{"status":"failed"}`},
	})
}

func TestACheckoutWithNothingToPay(t *testing.T) {
	for fields, stands := range map[string]bool{`"mode":"payment"`: true, `"mode":"subscription"`: true, `"mode":"setup"`: false, `"status":"open"`: false} {
		given := fetched(9, "checkout.session", session(fields+`,"payment_status":"no_payment_required","amount_total":0`))
		if got := viewOf(t, given).(*checkout.Checkout).StandIn().Stands; got != stands {
			t.Errorf("with %s it grants: %t, want %t", fields, got, stands)
		}
	}
}

func TestPayouts(t *testing.T) {
	payout := object(`"object":"payout","id":"po_1","amount":120000,"currency":"eur","arrival_date":1767312000,"failure_code":null`)
	arrived := hook(90000, "payout.paid", payout(`"status":"paid"`))
	run(t, fact.Payouts, "po_1", []history{
		{"on its way", []told{hook(0, "payout.updated", payout(`"status":"in_transit"`))}, `{"status":"pending","amount":"1200.00","currency":"EUR","completed_at":null}`},
		{"paid on the day of arrival", []told{arrived, fetched(999999, "payout", payout(`"status":"paid"`))}, `{"status":"completed","completed_at":"2026-01-02T00:00:00Z"}`},
		{"or sooner", []told{hook(60, "payout.paid", payout(`"status":"paid"`))}, `{"completed_at":"2026-01-01T00:01:00Z"}`},
		{"returned by the bank", []told{arrived, hook(200000, "payout.failed", payout(`"status":"failed","failure_code":"account_closed"`))},
			`{"status":"failed","reason":"account_closed","completed_at":null,"flags":["reversal"]}`},
	})
}

func TestCustomersAndTheirMethods(t *testing.T) {
	person := object(`"object":"customer","id":"cus_1"`)
	run(t, fact.Customers, "cus_1", []history{
		{"an update follows the creation in its second", []told{
			hook(0, "customer.created", person(`"email":null`)), hook(0, "customer.updated", person(`"email":"a@example.com","metadata":{"user":"u1"}`)).after(`"email":null`),
		}, `{"email":"a@example.com","user_id":"u1","deleted":false}`},
		{"the type tells of a deletion", []told{hook(5, "customer.deleted", person(`"email":"a@example.com"`))}, `{"deleted":true}`},
		{"and so does the API", []told{fetched(5, "customer", person(`"deleted":true`))}, `{"deleted":true}`},
	})
	card := object(`"object":"payment_method","id":"pm_1"`)
	run(t, fact.PaymentMethods, "pm_1", []history{
		{"in use", []told{hook(0, "payment_method.automatically_updated", card(`"customer":"cus_1"`))}, `{"status":"attached","customer_id":"cus_1"}`},
		{"detached, it stays its owner's", []told{hook(0, "payment_method.detached", card(`"customer":null`)).after(`"customer":"cus_1"`)}, `{"status":"detached","customer_id":"cus_1"}`},
		{"fetched with no owner", []told{fetched(0, "payment_method", card(`"customer":null`))}, `{"status":"detached"}`},
	})
}

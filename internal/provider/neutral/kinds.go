package neutral

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"github.com/paystate/paystate/domain/checkout"
	"github.com/paystate/paystate/domain/customer"
	"github.com/paystate/paystate/domain/fact"
	"github.com/paystate/paystate/domain/invoice"
	"github.com/paystate/paystate/domain/payment"
	"github.com/paystate/paystate/domain/payout"
	"github.com/paystate/paystate/domain/subscription"
	"github.com/paystate/paystate/internal/provider"
)

var readers = map[fact.Kind]func(fact.Head, provider.Value) fact.Fact{
	fact.Payments:      readPayment,
	fact.Subscriptions: readSubscription,
	fact.Payouts: func(h fact.Head, object provider.Value) fact.Fact {
		return &payout.Fact{Head: h, Terms: terms(object)}
	},
	fact.Orders: func(h fact.Head, object provider.Value) fact.Fact {
		return &payout.Fact{Head: h, Terms: terms(object), PayIn: true}
	},
	fact.Invoices: func(h fact.Head, object provider.Value) fact.Fact {
		return &invoice.Fact{
			Head: h, Price: price(object), PaidAt: fact.Value(object.Get("paid_at").Time()),
			Subscription: object.Get("subscription_id").Str(), Payment: object.Get("payment_id").Str(),
		}
	},
	fact.Checkouts: func(h fact.Head, object provider.Value) fact.Fact {
		return &checkout.Fact{
			Head: h, Price: price(object),
			Subscription: object.Get("subscription_id").Str(), Payment: object.Get("payment_id").Str(),
		}
	},
	fact.Customers: func(h fact.Head, object provider.Value) fact.Fact {
		return &customer.Fact{Head: h, Deleted: fact.Value(object.Get("deleted").Bool())}
	},
	fact.PaymentMethods: func(h fact.Head, _ provider.Value) fact.Fact { return &customer.MethodFact{Head: h} },
}

func readPayment(h fact.Head, object provider.Value) fact.Fact {
	f := &payment.Fact{
		Head:          h,
		Price:         price(object),
		Failure:       oneOf(object.Get("failure"), payment.Declined, payment.Technical),
		Settled:       fact.Value(object.Get("settled").Bool()),
		PaidAt:        fact.Value(object.Get("paid_at").Time()),
		CreatedAt:     fact.Value(object.Get("created_at").Time()),
		Subscription:  object.Get("subscription_id").Str(),
		Products:      products(object.Get("product_ids")),
		RefundedTotal: fact.Value(object.Get("refunded_amount").Amount()),
	}
	dispute := oneOf(object.Get("dispute"), payment.Open, payment.Won, payment.Lost)
	// A fact's status is the outcome alone.
	switch f.Status {
	case payment.PartiallyRefunded:
		f.Status, f.RefundExtent = payment.Succeeded, payment.Partly
	case payment.Refunded:
		f.Status, f.RefundExtent = payment.Succeeded, payment.Fully
	case payment.Disputed:
		f.Status, dispute = payment.Succeeded, cmp.Or(dispute, payment.Open)
	case payment.ChargedBack:
		f.Status, dispute = payment.Succeeded, payment.Lost
	}
	if dispute != "" {
		f.Disputes = []payment.Dispute{{Status: dispute}}
	}
	return f
}

func readSubscription(h fact.Head, object provider.Value) fact.Fact {
	return &subscription.Fact{
		Head:                 h,
		Products:             products(object.Get("product_ids")),
		Cycle:                object.Get("cycle").NotNull().Int(),
		TotalCycles:          object.Get("total_cycles").Int(),
		PeriodEnd:            object.Get("period_end").Time(),
		CancelAtPeriodEnd:    object.Get("cancel_at_period_end").NotNull().Bool(),
		StartedAt:            fact.Value(object.Get("started_at").Time()),
		EndedAt:              fact.Value(object.Get("ended_at").Time()),
		RenewalAttempt:       object.Get("renewal_attempt").NotNull().Int(),
		NextRenewalAttemptAt: object.Get("next_renewal_attempt_at").Time(),
		LastDeclineCategory:  object.Get("last_decline_category").Str(),
	}
}

func terms(object provider.Value) payout.Terms {
	return payout.Terms{
		Price:        price(object),
		AssetAmount:  object.Get("asset_amount").Amount(),
		Asset:        object.Get("asset").Currency(),
		FXRate:       object.Get("fx_rate").Amount(),
		OrderNo:      object.Get("order_no").Str(),
		ActionDueAt:  object.Get("action_due_at").Time(),
		PaymentDueAt: object.Get("payment_due_at").Time(),
		CompletedAt:  object.Get("completed_at").Time(),
		Reason:       object.Get("reason").Str(),
	}
}

func price(object provider.Value) fact.Price {
	return fact.Price{Amount: object.Get("amount").Amount(), Currency: object.Get("currency").Currency()}
}

// products reads a list of ids. A CSV cell holds it as JSON text, or with
// commas, semicolons or spaces between the ids.
func products(v provider.Value) []string {
	if !v.Exists() {
		return nil
	}
	ids := []string{}
	if v.IsArray() {
		for _, item := range v.Items() {
			ids = append(ids, item.Text())
		}
	} else if text := v.Text(); !strings.HasPrefix(text, "[") {
		ids = append(ids, strings.FieldsFunc(text, func(r rune) bool { return strings.ContainsRune(",; ", r) })...)
	} else if json.Unmarshal([]byte(text), &ids) != nil {
		v.Refuse(`a list of ids, such as ["basic","plus"]`)
	}
	slices.Sort(ids)
	return slices.DeleteFunc(slices.Compact(ids), func(id string) bool { return id == "" })
}

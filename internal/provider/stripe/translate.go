package stripe

import (
	"cmp"
	"slices"
	"strings"

	"github.com/paystate/paystate/domain/checkout"
	"github.com/paystate/paystate/domain/fact"
	"github.com/paystate/paystate/domain/invoice"
	"github.com/paystate/paystate/domain/payment"
	"github.com/paystate/paystate/domain/payout"
	"github.com/paystate/paystate/domain/subscription"
	"github.com/paystate/paystate/eventlog"
	"github.com/paystate/paystate/internal/provider"
)

// reading is a record being translated.
type reading struct {
	*provider.Translation
	// action is the last part of a webhook's type, such as "payment_failed".
	action string
	// version is a webhook's API version, which begins with its date.
	version string
	// previous holds the old values of the fields that an update changed.
	previous provider.Value
}

// readers has a reader for each value of `object` that bears on state.
var readers = map[string]func(reading, provider.Value){
	"payment_intent":   reading.intent,
	"charge":           reading.charge,
	"refund":           reading.refund,
	"dispute":          reading.dispute,
	"checkout.session": reading.checkout,
	"subscription":     reading.subscription,
	"invoice":          reading.invoice,
	"invoice_payment":  reading.invoicePayment,
	"payout":           reading.payout,
	"customer":         reading.customer,
	"payment_method":   reading.method,
}

// nested names the object of the types that do not begin with its name.
var nested = map[string]string{"charge.refund": "refund", "charge.dispute": "dispute", "customer.subscription": "subscription"}

// Translate implements [provider.Provider]. A snapshot's type is the value of
// its `object` field.
func (p Provider) Translate(record eventlog.Record, source eventlog.Source) fact.Event {
	return provider.Translate(record, source, func(t *provider.Translation, body provider.Value) {
		t.Livemode(body.Get("livemode"))
		r, object, subject := reading{Translation: t}, body, t.Type
		if !t.Snapshot {
			t.ID, t.Type, t.At = body.Get("id").Text(), body.Get("type").Text(), fact.Value(body.Get("created").Seconds())
			if dot := strings.LastIndexByte(t.Type, '.'); dot >= 0 {
				subject, r.action = t.Type[:dot], t.Type[dot+1:]
			}
			object, r.previous = body.Get("data", "object"), body.Get("data", "previous_attributes").Lenient()
			r.version = body.Get("api_version").Lenient().Text()
		}
		// Stripe keeps adding actions, and each carries its whole object.
		subject = cmp.Or(nested[subject], subject)
		if readers[subject] == nil || t.Type == "invoice.upcoming" {
			return
		}
		if read := readers[cmp.Or(object.Get("object").Text(), subject)]; read != nil {
			read(r, object)
		}
		for _, f := range t.Facts {
			p.Qualify(f)
		}
	})
}

// final lists the statuses that Stripe never leaves. A bank can return a paid
// payout. A void invoice, an expired checkout and a canceled payout are left
// out, because news that money did move must win over them.
var final = map[fact.Kind][]fact.Status{
	fact.Payments:      {payment.Succeeded, payment.Canceled},
	fact.Subscriptions: {subscription.Canceled, subscription.Expired},
	fact.Invoices:      {invoice.Paid},
	fact.Checkouts:     {checkout.Complete},
	fact.Payouts:       {payout.Failed},
}

// Qualify implements [provider.Provider].
func (Provider) Qualify(f fact.Fact) {
	h := f.Common()
	h.Final = slices.Contains(final[f.Kind()], h.Status)
	if p, ok := f.(*payment.Fact); ok {
		p.Final, p.SuccessHolds = p.Final && !p.Attempt, p.Status == "" && !p.Attempt
	}
}

// marksOf returns the object's values of the keys, and the old values of those
// that an update changed.
func (r reading) marksOf(o provider.Value, keys ...string) []fact.Mark {
	marks := make([]fact.Mark, len(keys))
	for i, key := range keys {
		marks[i] = fact.Mark{Field: key, Is: o.Lenient().Get(key).Text(), Was: r.previous.Get(key).Str()}
	}
	return marks
}

// head reads what most objects have in common.
func (r reading) head(o, email provider.Value) fact.Head {
	owner := o.Get("customer")
	return fact.Head{
		ID:       o.Get("id").Text(),
		Customer: owner.Ref(),
		Personal: r.Personal(email.NotNull().Or(owner.Get("email").NotNull()), o.Get("metadata")),
	}
}

// Stripe's minor units are its own, and not always those of ISO 4217: ISK and
// UGX have none, yet come in hundredths, and MGA has some, yet comes whole.
var (
	wholeCurrencies      = strings.Fields("BIF CLP DJF GNF JPY KMF KRW MGA PYG RWF VND VUV XAF XOF XPF")
	thousandthCurrencies = strings.Fields("BHD JOD KWD OMR TND")
)

// currencyOf returns an object's currency, and the places of its amounts.
func currencyOf(o provider.Value) (code *string, places uint8) {
	code = o.Get("currency").NotNull().Currency()
	switch {
	case slices.Contains(wholeCurrencies, fact.Value(code)):
		return code, 0
	case slices.Contains(thousandthCurrencies, fact.Value(code)):
		return code, 3
	}
	return code, 2
}

// priceOf reads the first of an object's amounts that has a value.
func priceOf(o provider.Value, keys ...string) fact.Price {
	code, places := currencyOf(o)
	return fact.Price{Amount: o.Either(keys...).NotNull().Minor(places), Currency: code}
}

// productsOf returns the sorted products of a list of items, or nil if it names none.
func productsOf(list provider.Value) (products []string) {
	for _, item := range list.Get("data").Items() {
		if id := fact.Value(item.Get("price", "product").Or(item.Get("plan", "product")).Ref()); id != "" {
			products = append(products, id)
		}
	}
	slices.Sort(products)
	return slices.Compact(products)
}

func id(link provider.Value) string { return fact.Value(link.Ref()) }

func when(v provider.Value) fact.Time { return fact.Value(v.Seconds()) }

func isSet(v provider.Value) bool { return fact.Value(v.Bool()) }

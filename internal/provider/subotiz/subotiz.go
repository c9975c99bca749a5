// Package subotiz is the adapter for Subotiz, in both versions of its webhooks.
//
// Version 1 writes ids as JSON numbers beyond 2^53, and version 2 writes them
// as strings and starts each type with "v2.". Both give the same facts.
package subotiz

import (
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/paystate/paystate/domain/fact"
	"github.com/paystate/paystate/domain/invoice"
	"github.com/paystate/paystate/domain/payment"
	"github.com/paystate/paystate/domain/subscription"
	"github.com/paystate/paystate/eventlog"
	"github.com/paystate/paystate/internal/provider"
)

// The objects that a snapshot's record can have as its type.
const (
	TradeObject        = "trade"
	RefundObject       = "refund"
	InvoiceObject      = "invoice"
	SubscriptionObject = "subscription"
)

const (
	signatureHeader = "X-Signature"
	timestampHeader = "X-Timestamp"
)

// Provider implements [provider.Provider].
type Provider struct{}

// Name implements [provider.Provider].
func (Provider) Name() string { return "subotiz" }

// Verify implements [provider.Provider]. Subotiz does not promise to sign a
// retry anew, so the timestamp has no age limit.
func (Provider) Verify(header http.Header, body []byte, secrets []string, _ time.Time) (int, error) {
	millis := header.Get(timestampHeader)
	if _, ok := provider.Timestamp(millis); !ok {
		return 0, provider.ErrUnsigned
	}
	return provider.Match(secrets, millis, body, header.Get(signatureHeader))
}

// Sign implements [provider.Provider].
func (Provider) Sign(body []byte, secret string, at time.Time) http.Header {
	millis := strconv.FormatInt(at.UnixMilli(), 10)
	return http.Header{
		"Content-Type":  {"application/json"},
		timestampHeader: {millis},
		signatureHeader: {provider.MAC(secret, millis, body)},
	}
}

// SignatureHeaders implements [provider.Provider].
func (Provider) SignatureHeaders() []string { return []string{signatureHeader, timestampHeader} }

// Envelope implements [provider.Provider].
func (Provider) Envelope(body []byte) (id, eventType string) {
	return provider.Envelope(body, "id", "type")
}

// types gives the reader of each type's object, and the status that the type implies.
var types = map[string]struct {
	read    func(t *provider.Translation, object provider.Value, implied fact.Status)
	implied fact.Status
}{
	TradeObject:             {readTrade, ""},
	"trades.created":        {readTrade, payment.Pending},
	"trades.payment_failed": {readTrade, payment.Failed},
	"trades.succeeded":      {readTrade, payment.Succeeded},
	"payment.success":       {readTrade, payment.Succeeded},

	RefundObject:        {readRefund, ""},
	"refunds.succeeded": {readRefund, payment.Succeeded},
	"refunds.failed":    {readRefund, payment.Failed},

	InvoiceObject:            {readInvoice, ""},
	"invoice.paid":           {readInvoice, invoice.Paid},
	"invoice.payment_failed": {readInvoice, invoice.Failed},
	"invoice.refunded":       {readInvoice, invoice.Refunded},

	SubscriptionObject:                   {readSubscription, ""},
	firstEntry:                           {readSubscription, subscription.Active},
	"subscription.trial_period_expiring": {readSubscription, subscription.Trialing},
	"subscription.price_changed":         {readSubscription, ""},
	"subscription.price_change_revoked":  {readSubscription, ""},
	"subscription.fixed_term_updated":    {readSubscription, ""},
	"subscription.paused":                {readSubscription, subscription.Paused},
	"subscription.resumed":               {readSubscription, subscription.Active},
	"subscription.past_due":              {readSubscription, subscription.PastDue},
	"subscription.unpaid":                {readSubscription, subscription.Unpaid},
	cancellationRequested:                {readSubscription, ""},
	cancellationRevoked:                  {readSubscription, ""},
	"subscription.canceled":              {readSubscription, subscription.Canceled},
}

// Translate implements [provider.Provider].
func (p Provider) Translate(record eventlog.Record, source eventlog.Source) fact.Event {
	return provider.Translate(record, source, func(t *provider.Translation, body provider.Value) {
		if !t.Snapshot {
			t.ID, t.Type = body.Get("id").Text(), strings.TrimPrefix(body.Get("type").Text(), "v2.")
			t.At, body = fact.Value(body.Get("created").Time()), body.Get("data")
		}
		if known, ok := types[t.Type]; ok && t.Typed() {
			known.read(t, body, known.implied)
		}
		for _, f := range t.Facts {
			p.Qualify(f)
		}
	})
}

// Qualify implements [provider.Provider].
func (Provider) Qualify(f fact.Fact) {
	switch f := f.(type) {
	case *payment.Fact:
		f.Final, f.SuccessHolds = f.Status == payment.Succeeded, f.Status == ""
	case *subscription.Fact:
		f.Final = f.Status == subscription.Canceled
	}
}

// head reads what trades, invoices and subscriptions all have.
func head(t *provider.Translation, object provider.Value, idKey string) fact.Head {
	return fact.Head{
		ID:        object.Get(idKey).Text(),
		Customer:  link(object.Get("customer_id")),
		Reference: object.Get("order_id").Str(),
		Personal:  t.Personal(provider.Value{}, object.Get("metadata")),
	}
}

// link reads the id of another object. A numeric id that is unset is written as 0.
func link(v provider.Value) *string {
	id := v.Str()
	if fact.Value(id) == "0" {
		*id = ""
	}
	return id
}

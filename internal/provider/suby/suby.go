// Package suby is the adapter for version 3 of Suby.fi's API.
//
// Suby's webhooks spell fields in snake case and its API in camel case, and
// most fields are not documented. Both spellings are read everywhere. A field
// that is only a guess is read leniently: with another shape, it says nothing.
package suby

import (
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/paystate/paystate/domain/checkout"
	"github.com/paystate/paystate/domain/customer"
	"github.com/paystate/paystate/domain/fact"
	"github.com/paystate/paystate/domain/payment"
	"github.com/paystate/paystate/domain/payout"
	"github.com/paystate/paystate/domain/subscription"
	"github.com/paystate/paystate/eventlog"
	"github.com/paystate/paystate/internal/provider"
)

// The objects that a snapshot's record can have as its type.
const (
	PaymentObject      = "payment"
	SubscriptionObject = "subscription"
	CheckoutObject     = "checkout"
	CustomerObject     = "customer"
)

const (
	signatureHeader = "X-Webhook-Signature"
	timestampHeader = "X-Webhook-Timestamp"
	scheme          = "v1="
)

// Provider implements [provider.Provider].
type Provider struct{}

// Name implements [provider.Provider].
func (Provider) Name() string { return "suby" }

// Verify implements [provider.Provider].
func (Provider) Verify(header http.Header, body []byte, secrets []string, receivedAt time.Time) (int, error) {
	signature, ok := strings.CutPrefix(header.Get(signatureHeader), scheme)
	if !ok {
		return 0, provider.ErrUnsigned
	}
	return provider.MatchFresh(secrets, header.Get(timestampHeader), body, receivedAt, signature)
}

// Sign implements [provider.Provider].
func (Provider) Sign(body []byte, secret string, at time.Time) http.Header {
	seconds := strconv.FormatInt(at.Unix(), 10)
	return http.Header{
		"Content-Type":  {"application/json"},
		timestampHeader: {seconds},
		signatureHeader: {scheme + provider.MAC(secret, seconds, body)},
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
	PaymentObject:                {readPayment, ""},
	"payment.authorized":         {readPayment, payment.Authorized},
	"payment.succeeded":          {readPayment, payment.Succeeded},
	"payment.completed":          {readPayment, payment.Succeeded},
	"payment.failed":             {readPayment, payment.Failed},
	"payment.canceled":           {readPayment, payment.Canceled},
	"payment.settled":            {readPayment, settled},
	"payment.partially_refunded": {readPayment, payment.PartiallyRefunded},
	"payment.refunded":           {readPayment, payment.Refunded},
	"payment.chargeback":         {readPayment, payment.Disputed},

	"dispute.opened": {readDispute, fact.Status(payment.Open)},
	"dispute.won":    {readDispute, fact.Status(payment.Won)},
	"dispute.lost":   {readDispute, fact.Status(payment.Lost)},

	CheckoutObject:       {readCheckout, ""},
	"checkout.succeeded": {readCheckout, checkout.Complete},

	SubscriptionObject:      {readSubscription, ""},
	subscriptionCreated:     {readSubscription, subscription.Active},
	subscriptionRenewed:     {readSubscription, subscription.Active},
	"subscription.updated":  {readSubscription, ""},
	"subscription.past_due": {readSubscription, subscription.PastDue},
	"subscription.canceled": {readSubscription, subscription.Canceled},
	"subscription.expired":  {readSubscription, subscription.Expired},

	CustomerObject:     {readCustomer, ""},
	"customer.created": {readCustomer, ""},
	"customer.updated": {readCustomer, ""},
	customerDeleted:    {readCustomer, ""},

	"payment_method.attached": {readMethod, customer.Attached},
	"payment_method.detached": {readMethod, customer.Detached},

	"payout.completed": {readPayout, payout.Completed},
	"payout.failed":    {readPayout, payout.Failed},
}

// Translate implements [provider.Provider].
func (p Provider) Translate(record eventlog.Record, source eventlog.Source) fact.Event {
	return provider.Translate(record, source, func(t *provider.Translation, body provider.Value) {
		t.Livemode(body.Get("livemode"))
		if !t.Snapshot {
			t.ID, t.Type = body.Get("id").Text(), body.Get("type").Text()
			t.At, body = fact.Value(body.Either("createdAt", "created_at").Time()), body.Get("data")
		}
		if known, ok := types[t.Type]; ok && t.Typed() {
			known.read(t, body, known.implied)
		} else if isVersion2(t.Type) {
			t.Refuse("it is a webhook of Suby's API v2; register the endpoint through POST /v3/webhook-endpoints")
		}
		for _, f := range t.Facts {
			p.Qualify(f)
		}
	})
}

// isVersion2 knows the older API's types, such as PAYMENT_SUCCESS. They are
// signed the same way, and ignoring them would hide a misconfigured endpoint.
func isVersion2(eventType string) bool {
	return strings.Contains(eventType, "_") && eventType == strings.ToUpper(eventType)
}

// Qualify implements [provider.Provider]. Nothing is final at Suby.
func (Provider) Qualify(f fact.Fact) {
	switch f := f.(type) {
	case *payment.Fact:
		f.AmountOptional, f.DisputeRevokes = true, true
	case *checkout.Fact:
		f.AmountOptional = true
	case *subscription.Fact:
		f.NeedsPayment = true
	}
}

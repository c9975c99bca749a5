// Package surelink is the adapter for the SureLink OTC gateway, whose pay-ins
// are orders and whose withdrawals are payouts.
package surelink

import (
	"crypto/rand"
	"encoding/hex"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/paystate/paystate/domain/fact"
	"github.com/paystate/paystate/domain/payout"
	"github.com/paystate/paystate/eventlog"
	"github.com/paystate/paystate/internal/provider"
)

// The objects that a snapshot's record can have as its type.
const (
	OrderObject  = "order"
	PayoutObject = "payout"
)

const (
	signatureHeader = "X-Signature"
	timestampHeader = "X-Timestamp"
	nonceHeader     = "X-Nonce"
)

// Provider implements [provider.Provider].
type Provider struct{}

// Name implements [provider.Provider].
func (Provider) Name() string { return "surelink" }

// Verify implements [provider.Provider]. A retry may carry the first timestamp
// and nonce, and SureLink never retries after a refusal, so neither is judged.
func (Provider) Verify(header http.Header, body []byte, secrets []string, _ time.Time) (int, error) {
	millis, nonce := header.Get(timestampHeader), header.Get(nonceHeader)
	// A dot would let the start of a signed body pass for the end of the nonce.
	if _, ok := provider.Timestamp(millis); !ok || nonce == "" || strings.Contains(nonce, ".") {
		return 0, provider.ErrUnsigned
	}
	return provider.Match(secrets, millis+"."+nonce, body, header.Get(signatureHeader))
}

// Sign implements [provider.Provider].
func (Provider) Sign(body []byte, secret string, at time.Time) http.Header {
	var random [16]byte
	_, _ = rand.Read(random[:]) // it never fails
	millis, nonce := strconv.FormatInt(at.UnixMilli(), 10), hex.EncodeToString(random[:])
	return http.Header{
		"Content-Type":  {"application/json"},
		timestampHeader: {millis},
		nonceHeader:     {nonce},
		signatureHeader: {provider.MAC(secret, millis+"."+nonce, body)},
	}
}

// SignatureHeaders implements [provider.Provider]. X-Api-Key is not among
// them: it proves nothing, and is a credential that must not be stored.
func (Provider) SignatureHeaders() []string {
	return []string{signatureHeader, timestampHeader, nonceHeader}
}

// Envelope implements [provider.Provider].
func (Provider) Envelope(body []byte) (id, eventType string) {
	return provider.Envelope(body, "eventId", "type")
}

// types gives each type's status. SureLink documents only two of its own
// statuses, so the type decides wherever there is one.
var types = map[string]fact.Status{
	OrderObject:              "",
	"order.completed":        payout.Completed,
	"order.cancelled":        payout.Canceled,
	PayoutObject:             "",
	"payout.proof_submitted": payout.ProofSubmitted,
	"payout.disputed":        payout.Disputed,
	"payout.completed":       payout.Completed,
	"payout.cancelled":       payout.Canceled,
}

var statuses = provider.Statuses{
	"pending":           payout.Pending,
	"payment_submitted": payout.ProofSubmitted,
	"disputed":          payout.Disputed,
	"completed":         payout.Completed,
	"cancelled":         payout.Canceled,
}

// Translate implements [provider.Provider].
func (p Provider) Translate(record eventlog.Record, source eventlog.Source) fact.Event {
	return provider.Translate(record, source, func(t *provider.Translation, body provider.Value) {
		order := body
		if !t.Snapshot {
			t.ID, t.Type, order = body.Get("eventId").Text(), body.Get("type").Text(), body.Get("data")
			if t.At = fact.Value(order.Get("updatedAt").Time()); t.At == 0 {
				t.At = fact.Value(body.Get("occurredAt").Millis())
			}
		}
		if status, ok := types[t.Type]; ok && t.Typed() {
			f := readOrder(order, strings.HasPrefix(t.Type, OrderObject), status)
			p.Qualify(f)
			t.Add(f)
		}
	})
}

// Qualify implements [provider.Provider].
func (Provider) Qualify(f fact.Fact) {
	if f, ok := f.(*payout.Fact); ok {
		f.Final = f.Status == payout.Completed
	}
}

func readOrder(order provider.Value, payIn bool, status fact.Status) *payout.Fact {
	amount := order.Either("lockedFiatAmount", "fiatAmount")
	if payIn {
		amount = order.Either("fiatAmount", "lockedFiatAmount")
	}
	reason := order.Get("reason").Lenient() // its shape is not documented
	f := &payout.Fact{
		Head:  fact.Head{ID: order.Get("orderId").Text(), Reference: order.Get("merchantOrderNo").Str()},
		PayIn: payIn,
		Terms: payout.Terms{
			Price:        fact.Price{Amount: amount.Amount(), Currency: order.Get("fiatCurrency").Currency()},
			AssetAmount:  order.Get("assetAmount").Amount(),
			Asset:        order.Get("assetSymbol").Currency(),
			FXRate:       order.Get("fxRate").Amount(),
			OrderNo:      order.Get("orderNo").Str(),
			ActionDueAt:  order.Get("merchantActionDueAt").Time(),
			PaymentDueAt: order.Get("paymentDueAt").Time(),
			CompletedAt:  order.Get("completedAt").Time(),
			Reason:       reason.Either("message", "code").Or(reason).Str(),
		},
	}
	if stated := order.Get("status").Text(); status == "" {
		statuses.Set(&f.Head, stated, "")
	} else {
		f.Status, f.ProviderStatus = status, stated
	}
	return f
}

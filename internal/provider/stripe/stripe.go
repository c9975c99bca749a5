// Package stripe verifies and translates Stripe's webhooks, and snapshots of
// the objects of its API.
//
// It reads objects in the shapes before and since API version 2025-03-31, with
// their links expanded or not. An intent, its charges, its refunds and its
// disputes are one payment, under the intent's id or else the charge's.
package stripe

import (
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/paystate/paystate/internal/provider"
)

const signatureHeader = "Stripe-Signature"

// Provider is Stripe's adapter.
type Provider struct{}

// Name implements [provider.Provider].
func (Provider) Name() string { return "stripe" }

// Verify implements [provider.Provider]. While a secret is being rolled, the
// header has one v1 signature for each, and any of them will do.
func (Provider) Verify(header http.Header, body []byte, secrets []string, receivedAt time.Time) (int, error) {
	var seconds string
	var signatures []string
	for pair := range strings.SplitSeq(header.Get(signatureHeader), ",") {
		switch scheme, value, _ := strings.Cut(strings.TrimSpace(pair), "="); scheme {
		case "t":
			seconds = value
		case "v1":
			signatures = append(signatures, value)
		}
	}
	return provider.MatchFresh(secrets, seconds, body, receivedAt, signatures...)
}

// Sign implements [provider.Provider].
func (Provider) Sign(body []byte, secret string, at time.Time) http.Header {
	seconds := strconv.FormatInt(at.Unix(), 10)
	return http.Header{
		"Content-Type":  {"application/json"},
		signatureHeader: {"t=" + seconds + ",v1=" + provider.MAC(secret, seconds, body)},
	}
}

// SignatureHeaders implements [provider.Provider].
func (Provider) SignatureHeaders() []string { return []string{signatureHeader} }

// Envelope implements [provider.Provider].
func (Provider) Envelope(body []byte) (id, eventType string) {
	return provider.Envelope(body, "id", "type")
}

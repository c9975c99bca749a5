// Package provider says what paystate needs of a payment provider, and holds
// what their adapters share. Each adapter is a folder below this one.
package provider

import (
	"errors"
	"net/http"
	"time"

	"github.com/paystate/paystate/domain/fact"
	"github.com/paystate/paystate/eventlog"
)

// The reasons why a delivery does not verify.
var (
	ErrUnsigned  = errors.New("the signature is missing or malformed")
	ErrSignature = errors.New("the signature matches none of the source's secrets")
	ErrStale     = errors.New("the signature is right, but its timestamp is too far from this machine's clock")
)

// Provider is one provider's adapter. It is safe for concurrent use, reads no
// clock and does no I/O.
type Provider interface {
	// Name is the value of `provider` in the configuration.
	Name() string
	// Verify checks the raw body in constant time, judging freshness by
	// receivedAt, and returns the index of the secret that signed it.
	Verify(header http.Header, body []byte, secrets []string, receivedAt time.Time) (secret int, err error)
	// Sign returns the headers that the provider would send with body.
	Sign(body []byte, secret string, at time.Time) http.Header
	// SignatureHeaders names the headers that Verify reads, the signature's first.
	SignatureHeaders() []string
	// Envelope returns the event's id and type, or empty strings.
	Envelope(body []byte) (id, eventType string)
	// Translate reads a webhook's body, or a snapshot of one of the provider's objects.
	Translate(record eventlog.Record, source eventlog.Source) fact.Event
	// Qualify adds to a fact what holds at this provider wherever the fact came
	// from, such as which statuses are final. Translate applies it to its own facts.
	Qualify(fact.Fact)
}

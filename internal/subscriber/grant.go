package subscriber

import (
	"context"
	"crypto/sha256"
	"crypto/subtle"
	"encoding/hex"
	"fmt"

	"github.com/nats-io/nats.go/jetstream"
)

const passwordKey = "paystate.password_sha256"

// hash needs no salt or stretching: a password is 128 random bits.
func hash(password string) string {
	sum := sha256.Sum256([]byte(password))
	return hex.EncodeToString(sum[:])
}

// Grant is what a subscriber's credential may reach.
//
// Permissions alone would not keep it from writing: the server sends a reply to
// whatever subject a request names, a stream's included. So each subscriber has
// an account of its own, where its replies stay, and which imports nothing but
// its consumer's services.
type Grant struct {
	Name string
	// Stream is the name of the JetStream stream.
	Stream string
}

// Service is a subject that paystate's account exports to a subscriber's.
type Service struct {
	Subject string
	// Streamed says that one request has many replies.
	Streamed bool
}

// Account is the name of the subscriber's NATS account.
func (g Grant) Account() string { return g.Stream + "_" + g.Name }

// Services returns the info, next-message and acknowledgement subjects of the
// subscriber's consumer.
func (g Grant) Services() []Service {
	consumer := g.Stream + "." + g.Name
	return []Service{
		{Subject: "$JS.API.CONSUMER.INFO." + consumer},
		{Subject: "$JS.API.CONSUMER.MSG.NEXT." + consumer, Streamed: true},
		{Subject: "$JS.ACK." + consumer + ".>"},
	}
}

// Authenticate returns the grant of a credential. It can fail with [ErrNotFound].
func Authenticate(ctx context.Context, js jetstream.JetStream, name, password string) (Grant, error) {
	info, err := find(ctx, js, name)
	if err != nil {
		return Grant{}, err
	}
	if subtle.ConstantTimeCompare([]byte(hash(password)), []byte(info.Config.Metadata[passwordKey])) != 1 {
		return Grant{}, fmt.Errorf("%w: %q with that password", ErrNotFound, name)
	}
	return Grant{Name: name, Stream: info.Stream}, nil
}

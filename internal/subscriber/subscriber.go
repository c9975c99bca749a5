// Package subscriber adds, lists and removes the NATS subscribers of the event
// log and of the change feed.
//
// A subscriber is a durable pull consumer whose metadata holds the hash of its
// password. Nothing else is stored, so any process connected to NATS can manage
// subscribers, and they survive whatever their streams survive. The embedded
// server checks each login with [Authenticate]. An external server has users of
// its own, so there [Registry.Add] returns the configuration to give it.
package subscriber

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/paystate/paystate/changes"
	"github.com/paystate/paystate/eventlog"
)

// MaxInFlight bounds [Spec.InFlight].
const MaxInFlight = 10_000

// The errors that are the caller's to mend.
var (
	ErrInvalid  = errors.New("invalid subscriber")
	ErrExists   = errors.New("subscriber exists")
	ErrNotFound = errors.New("no such subscriber")
)

// Stream is what a subscriber follows.
type Stream string

// The streams that can be followed.
const (
	Changes Stream = "changes"
	Events  Stream = "events"
)

var streamNames = map[Stream]string{Changes: changes.Stream, Events: eventlog.Stream}

var validName = regexp.MustCompile(`^[a-z0-9][a-z0-9_-]{0,63}$`)

// Spec describes a subscriber to add.
type Spec struct {
	Name string
	// Stream is [Changes] when empty.
	Stream Stream
	// FromNow skips what the stream already holds.
	FromNow bool
	// InFlight is how many messages may await acknowledgement. The default, 1,
	// is the only value that keeps their order through a subscriber's crash.
	InFlight int
}

func (s Spec) validate() error {
	switch {
	case !validName.MatchString(s.Name):
		return fmt.Errorf("%w name %q; use up to 64 of a-z, 0-9, _ and -, starting with a letter or digit", ErrInvalid, s.Name)
	case s.Name == "paystate":
		return fmt.Errorf("%w name %q, which is paystate's own user; choose another", ErrInvalid, s.Name)
	case streamNames[s.Stream] == "":
		return fmt.Errorf("%w stream %q; use %s or %s", ErrInvalid, s.Stream, Changes, Events)
	case s.InFlight < 1 || s.InFlight > MaxInFlight:
		return fmt.Errorf("%w: %d messages in flight; use 1 to %d", ErrInvalid, s.InFlight, MaxInFlight)
	}
	return nil
}

// Subscriber is a subscriber and how far it has got.
type Subscriber struct {
	Name     string    `json:"name"`
	Stream   Stream    `json:"stream"`
	Created  time.Time `json:"created"`
	InFlight int       `json:"in_flight"`
	// Pending counts the messages that it has not acknowledged.
	Pending uint64 `json:"pending"`
}

// Server is the NATS server as subscribers reach it.
type Server struct {
	// URL is shown to the operator, less any credentials in it.
	URL      string
	External bool
}

// Registry manages the subscribers of one server.
type Registry struct {
	js     jetstream.JetStream
	server Server
}

// New returns the registry of the server behind js.
func New(js jetstream.JetStream, server Server) *Registry {
	return &Registry{js: js, server: server}
}

// Add creates a subscriber. The result holds the only copy of its password.
// It can fail with [ErrInvalid] or [ErrExists].
func (r *Registry) Add(ctx context.Context, spec Spec) (Connection, error) {
	spec.Stream, spec.InFlight = cmp.Or(spec.Stream, Changes), cmp.Or(spec.InFlight, 1)
	if err := spec.validate(); err != nil {
		return Connection{}, err
	}
	exists := fmt.Errorf("%w: %s; choose another name, or run `paystate subscriber remove %[2]s` first", ErrExists, spec.Name)
	if _, err := find(ctx, r.js, spec.Name); !errors.Is(err, ErrNotFound) {
		return Connection{}, cmp.Or(err, exists)
	}

	password := rand.Text()
	conn, err := r.server.connection(Grant{Name: spec.Name, Stream: streamNames[spec.Stream]}, password)
	if err != nil {
		return Connection{}, err
	}
	config := jetstream.ConsumerConfig{
		Durable:       spec.Name,
		Description:   "paystate subscriber",
		AckPolicy:     jetstream.AckExplicitPolicy,
		MaxAckPending: spec.InFlight,
		Metadata:      map[string]string{passwordKey: hash(password)},
	}
	if spec.FromNow {
		config.DeliverPolicy = jetstream.DeliverNewPolicy
	}
	_, err = r.js.CreateConsumer(ctx, conn.Stream, config)
	if errors.Is(err, jetstream.ErrConsumerExists) {
		return Connection{}, exists
	}
	if err != nil {
		return Connection{}, fmt.Errorf("add subscriber %s: %w", spec.Name, err)
	}
	return conn, nil
}

// List returns every subscriber, by name.
func (r *Registry) List(ctx context.Context) ([]Subscriber, error) {
	all := []Subscriber{}
	for label, name := range streamNames {
		stream, err := r.js.Stream(ctx, name)
		if err != nil {
			return nil, fmt.Errorf("list the subscribers of %s: %w", name, err)
		}
		consumers := stream.ListConsumers(ctx)
		for info := range consumers.Info() {
			if isSubscriber(info) {
				all = append(all, Subscriber{
					Name: info.Name, Stream: label, Created: info.Created.UTC(),
					InFlight: info.Config.MaxAckPending, Pending: info.NumPending + uint64(info.NumAckPending),
				})
			}
		}
		if err := consumers.Err(); err != nil {
			return nil, fmt.Errorf("list the subscribers of %s: %w", name, err)
		}
	}
	slices.SortFunc(all, func(a, b Subscriber) int { return cmp.Compare(a.Name, b.Name) })
	return all, nil
}

// Remove deletes a subscriber's credential and its place in the stream. It can
// fail with [ErrNotFound].
func (r *Registry) Remove(ctx context.Context, name string) error {
	info, err := find(ctx, r.js, name)
	if err != nil {
		return err
	}
	if err := r.js.DeleteConsumer(ctx, info.Stream, name); err != nil {
		return fmt.Errorf("remove subscriber %s: %w", name, err)
	}
	return nil
}

func find(ctx context.Context, js jetstream.JetStream, name string) (*jetstream.ConsumerInfo, error) {
	notFound := fmt.Errorf("%w: %q; see `paystate subscriber list`", ErrNotFound, name)
	// The name becomes part of a subject, and at a login comes from anyone.
	if !validName.MatchString(name) {
		return nil, notFound
	}
	for _, stream := range streamNames {
		consumer, err := js.Consumer(ctx, stream, name)
		switch {
		case errors.Is(err, jetstream.ErrConsumerNotFound), errors.Is(err, jetstream.ErrNotPullConsumer):
		case err != nil:
			return nil, fmt.Errorf("look up subscriber %s: %w", name, err)
		case isSubscriber(consumer.CachedInfo()):
			return consumer.CachedInfo(), nil
		}
	}
	return nil, notFound
}

func isSubscriber(info *jetstream.ConsumerInfo) bool {
	return info.Config.Metadata[passwordKey] != ""
}

package push

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/paystate/paystate/domain/fact"
)

// ErrNotFound means that there is no such endpoint or failure.
var ErrNotFound = errors.New("not found")

// Failure refers to a change that an endpoint has not taken. It holds nothing
// of the resource's state, which erasure would have to find.
type Failure struct {
	Endpoint   string    `json:"endpoint"`
	ChangeID   string    `json:"change_id"`
	Kind       fact.Kind `json:"kind"`
	Source     string    `json:"source"`
	ResourceID string    `json:"resource_id"`
	// FeedSeq is the change's sequence in the feed's stream.
	FeedSeq uint64 `json:"feed_seq"`
	// Attempts is zero for a change that waits for an earlier one.
	Attempts int       `json:"attempts"`
	Error    string    `json:"error"`
	Since    time.Time `json:"since"`
	// NextAttempt is the earliest time of the next try, and nil once given up.
	NextAttempt *time.Time `json:"next_attempt"`
}

// GivenUp reports whether only a resend will try the change again.
func (f Failure) GivenUp() bool { return f.NextAttempt == nil }

// Failures lists what an endpoint has not taken, oldest first, or with no name
// what every endpoint has not. It can fail with [ErrNotFound].
func (p *Pusher) Failures(ctx context.Context, endpoint string) ([]Failure, error) {
	names := slices.Sorted(maps.Keys(p.configured()))
	if endpoint != "" {
		if !slices.Contains(names, endpoint) {
			return nil, fmt.Errorf("push endpoint %q %w; configured: [%s]", endpoint, ErrNotFound, strings.Join(names, ", "))
		}
		names = []string{endpoint}
	}
	all := []Failure{}
	for _, name := range names {
		failures, err := p.store.failures(ctx, name)
		if err != nil {
			return nil, err
		}
		all = append(all, failures...)
	}
	return all, nil
}

// Resend asks for failures to be tried again now, given up or not, and returns
// how many. An empty endpoint or changeID means all of them. The projector that
// is pushing carries it out. It can fail with [ErrNotFound].
func (p *Pusher) Resend(ctx context.Context, endpoint, changeID string) (int, error) {
	failures, err := p.Failures(ctx, endpoint)
	if err != nil {
		return 0, err
	}
	if changeID != "" {
		failures = slices.DeleteFunc(failures, func(f Failure) bool { return f.ChangeID != changeID })
		if len(failures) == 0 {
			return 0, fmt.Errorf("failed change %q %w; see `paystate push failures`", changeID, ErrNotFound)
		}
	}
	count := len(failures)
	for _, f := range slices.CompactFunc(failures, func(a, b Failure) bool { return a.Endpoint == b.Endpoint }) {
		if err := p.store.requestResend(ctx, f.Endpoint, changeID); err != nil {
			return 0, err
		}
	}
	return count, nil
}

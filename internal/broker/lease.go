package broker

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"time"

	"github.com/nats-io/nats.go/jetstream"
)

// Maintenance is the lease that keeps a backup and an erasure apart.
const Maintenance = "maintenance"

// ErrLeaseLost means that a lease could not be renewed in time.
var ErrLeaseLost = errors.New("lost the lease; check that NATS is reachable")

const (
	// leaseBucket is apart from the state: its keys expire, and no backup has them.
	leaseBucket = "PAYSTATE_LEASES"
	leaseTTL    = 10 * time.Second
	renewEvery  = leaseTTL / 10
	// leaseTrust leaves the holder time to stop before another can start.
	leaseTrust = leaseTTL - 2*renewEvery
	leasePoll  = 250 * time.Millisecond
)

func openLeases(ctx context.Context, js jetstream.JetStream, replicas int) (jetstream.KeyValue, error) {
	leases, err := js.KeyValue(ctx, leaseBucket)
	if errors.Is(err, jetstream.ErrBucketNotFound) {
		return js.CreateKeyValue(ctx, jetstream.KeyValueConfig{Bucket: leaseBucket, TTL: leaseTTL, Replicas: replicas})
	}
	return leases, err
}

// Lease waits until no other process or goroutine holds the named lease, and
// holds it while fn runs. If it cannot be renewed, fn's context ends and the
// error is [ErrLeaseLost]. The lease of a process that died is free within ten
// seconds.
func (c *Conn) Lease(ctx context.Context, name string, fn func(context.Context) error) error {
	l := &lease{bucket: c.leases, name: name, holder: rand.Text()}
	if err := l.acquire(ctx); err != nil {
		return fmt.Errorf("wait for the %s lease: %w", name, err)
	}
	held, lose := context.WithCancelCause(ctx)
	defer lose(nil)
	// Renewal outlives ctx, because fn may take a while to stop.
	renewing, stop := context.WithCancel(context.WithoutCancel(ctx))
	released := make(chan struct{})
	go func() {
		defer close(released)
		if !l.keep(renewing) {
			lose(ErrLeaseLost)
		}
	}()
	err := fn(held)
	stop()
	<-released
	if errors.Is(context.Cause(held), ErrLeaseLost) {
		return fmt.Errorf("%s: %w", name, ErrLeaseLost)
	}
	return err
}

type lease struct {
	bucket       jetstream.KeyValue
	name, holder string
	revision     uint64
	written      time.Time // before the last write that succeeded
}

func (l *lease) acquire(ctx context.Context) error {
	for {
		err := l.write(ctx, func(ctx context.Context) (uint64, error) { return l.bucket.Create(ctx, l.name, []byte(l.holder)) })
		if err == nil || errors.Is(err, jetstream.ErrInvalidKey) {
			return err
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(leasePoll):
		}
	}
}

// keep renews the lease until ctx ends, then releases it. It reports whether
// the lease was held throughout.
func (l *lease) keep(ctx context.Context) bool {
	for time.Since(l.written) < leaseTrust {
		select {
		case <-ctx.Done():
			ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), renewEvery)
			defer cancel()
			_ = l.bucket.Delete(ctx, l.name, jetstream.LastRevision(l.revision)) // or it expires
			return true
		case <-time.After(renewEvery):
			_ = l.write(context.WithoutCancel(ctx), l.renew) // tried again until leaseTrust is up
		}
	}
	return false
}

// renew reads the revision first, because a renewal that timed out may have
// been stored.
func (l *lease) renew(ctx context.Context) (uint64, error) {
	entry, err := l.bucket.Get(ctx, l.name)
	if err != nil {
		return 0, err
	}
	if string(entry.Value()) != l.holder {
		return 0, ErrLeaseLost
	}
	return l.bucket.Update(ctx, l.name, entry.Value(), entry.Revision())
}

func (l *lease) write(ctx context.Context, put func(context.Context) (uint64, error)) error {
	ctx, cancel := context.WithTimeout(ctx, renewEvery)
	defer cancel()
	began := time.Now()
	revision, err := put(ctx)
	if err == nil {
		l.revision, l.written = revision, began
	}
	return err
}

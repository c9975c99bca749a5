package backup

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/cenkalti/backoff/v5"
	"github.com/nats-io/nats.go/jetstream"
)

const (
	pollEvery = 100 * time.Millisecond
	// replicaPatience lets followers copy a large log from its leader.
	replicaPatience = time.Hour
	// catchUpDelay is how long an empty follower can pass for a current one. Its
	// first request for the messages may come before the leader listens, and it
	// asks again after five seconds.
	catchUpDelay = 8 * time.Second
)

// awaitReplicas waits for the followers, because a cluster reports a restore as
// done when only the leader has the messages.
func awaitReplicas(ctx context.Context, js jetstream.JetStream) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(catchUpDelay):
	}
	return poll(ctx, replicaPatience, func(ctx context.Context) error {
		for _, name := range streams {
			stream, err := js.Stream(ctx, name)
			if err != nil {
				return err
			}
			if !replicated(stream.CachedInfo()) {
				return fmt.Errorf("the replicas of %s have not caught up", name)
			}
		}
		return nil
	})
}

func replicated(info *jetstream.StreamInfo) bool {
	return info.Cluster != nil && info.Cluster.Leader != "" && len(info.Cluster.Replicas) == info.Config.Replicas-1 &&
		!slices.ContainsFunc(info.Cluster.Replicas, func(peer *jetstream.PeerInfo) bool { return !peer.Current || peer.Lag > 0 })
}

func poll(ctx context.Context, limit time.Duration, try func(context.Context) error) error {
	_, err := backoff.Retry(ctx, func() (struct{}, error) { return struct{}{}, try(ctx) },
		backoff.WithBackOff(backoff.NewConstantBackOff(pollEvery)), backoff.WithMaxElapsedTime(limit))
	return err
}

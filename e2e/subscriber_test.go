package e2e

import (
	"context"
	"encoding/json"
	"errors"
	"sync"
	"testing"

	"github.com/nats-io/nats.go"

	"github.com/paystate/paystate/changes"
	"github.com/paystate/paystate/internal/subscriber"
)

func TestASubscriberEndsWithTheProjectedState(t *testing.T) {
	t.Parallel()
	s, dice := newSite(t).start(), random(t)
	var added subscriber.Connection
	must(t, json.Unmarshal(s.run("subscriber", "add", "copy", "--json"), &added))
	nc, err := nats.Connect(added.URL, nats.UserInfo(added.User, added.Password), nats.Timeout(patience))
	must(t, err)
	defer nc.Close()

	// It does not deduplicate: its own connection holds, so nothing may come twice.
	var mu sync.Mutex
	copied := newMirror()
	ctx, cancel := context.WithCancel(t.Context())
	var following sync.WaitGroup
	defer following.Wait()
	defer cancel()
	following.Go(func() {
		err := changes.Subscribe(ctx, nc, added.Consumer, func(_ context.Context, c changes.Change) error {
			mu.Lock()
			defer mu.Unlock()
			if err := errors.Join(unless(c.Cause == changes.Webhook, "change %s has the cause %s", c.ID, c.Cause), copied.apply(c)); err != nil {
				t.Error(err)
			}
			return nil
		})
		if !errors.Is(err, context.Canceled) {
			t.Error(err)
		}
	})

	l := s.load()
	for round := range max(4, rounds/5) {
		l.await(1 + dice.IntN(200))
		s.projector.Kill()
		if round%2 == 1 {
			s.deleteDatabase()
		}
		s.start()
	}
	s.verify(l.stop())
	projected := s.state()
	eventually(t, "the subscriber to have the state", func() error {
		mu.Lock()
		defer mu.Unlock()
		return copied.differs(projected)
	})
}

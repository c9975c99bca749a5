package broker_test

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/paystate/paystate/internal/broker"
	"github.com/paystate/paystate/internal/broker/brokertest"
)

func TestALeaseHasOneHolderAtATime(t *testing.T) {
	t.Parallel()
	cfg := brokertest.Config(t)
	brokertest.Serve(t, cfg)
	var holders, turns atomic.Int32
	var all sync.WaitGroup
	for range 4 {
		conn := brokertest.Connect(t, cfg)
		all.Go(func() {
			err := conn.Lease(t.Context(), "job", func(context.Context) error {
				defer holders.Add(-1)
				if holders.Add(1) > 1 {
					t.Error("two hold the lease")
				}
				turns.Add(1)
				time.Sleep(20 * time.Millisecond)
				return nil
			})
			if err != nil {
				t.Error(err)
			}
		})
	}
	all.Wait()
	if turns.Load() != 4 {
		t.Errorf("%d had a turn, want 4", turns.Load())
	}
}

func TestALeaseOutlastsItsTimeToLiveAndHoldsUpNoOther(t *testing.T) {
	t.Parallel()
	conn := brokertest.Start(t)
	own := errors.New("the job's own error")
	err := conn.Lease(t.Context(), "job", func(ctx context.Context) error {
		if err := conn.Lease(ctx, "other", func(context.Context) error { return nil }); err != nil {
			t.Error(err)
		}
		waiting, cancel := context.WithTimeout(ctx, 11*time.Second)
		defer cancel()
		if err := conn.Lease(waiting, "job", func(context.Context) error { return nil }); !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("a second Lease = %v, want it to wait", err)
		}
		return own
	})
	if !errors.Is(err, own) {
		t.Errorf("Lease = %v, want the job's error", err)
	}
}

func TestAHolderThatIsCutOffStopsBeforeTheNextStarts(t *testing.T) {
	t.Parallel()
	cfg := brokertest.Config(t)
	brokertest.Serve(t, cfg)
	first, next := brokertest.Connect(t, cfg), brokertest.Connect(t, cfg)

	var stopped atomic.Bool
	succession := make(chan error, 1)
	err := first.Lease(t.Context(), "job", func(ctx context.Context) error {
		first.Close()
		go func() {
			succession <- next.Lease(t.Context(), "job", func(context.Context) error {
				if !stopped.Load() {
					return errors.New("the first holder is still at work")
				}
				return nil
			})
		}()
		<-ctx.Done()
		stopped.Store(true)
		return nil
	})
	if !errors.Is(err, broker.ErrLeaseLost) {
		t.Errorf("Lease = %v, want ErrLeaseLost", err)
	}
	if err := <-succession; err != nil {
		t.Error(err)
	}
}

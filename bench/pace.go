package main

import (
	"cmp"
	"context"
	"time"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sys/unix"
)

// timing is what became of a paced request.
type timing struct {
	// due is when it should have been sent. Times count from there, so that a
	// stall shows in every request that it holds up.
	due  time.Time
	took time.Duration
	seq  uint64
}

// pace sends requests at a fixed rate a second, however slow the answers are.
// answered, if set, hears of each as it comes.
func pace(ctx context.Context, address string, requests []request, rate int, answered func(int, timing)) ([]timing, error) {
	p, err := dialPool(ctx, address, connections)
	if err != nil {
		return nil, err
	}
	defer p.close()
	timings, queue := make([]timing, len(requests)), make(chan int, len(requests))
	senders, sending := errgroup.WithContext(ctx)
	for _, c := range p {
		senders.Go(func() (err error) {
			for i := range queue {
				t := &timings[i]
				if t.seq, err = c.do(requests[i]); err != nil || sending.Err() != nil {
					return err
				}
				if t.took = time.Since(t.due); answered != nil {
					answered(i, *t)
				}
			}
			return nil
		})
	}
	for i, start := 0, time.Now(); i < len(requests) && sending.Err() == nil; i++ {
		timings[i].due = start.Add(time.Duration(i) * time.Second / time.Duration(rate))
		sleepUntil(timings[i].due)
		queue <- i
	}
	close(queue)
	return timings, cmp.Or(senders.Wait(), ctx.Err())
}

// sleepUntil asks the kernel, since Go's timers can be a millisecond late.
func sleepUntil(t time.Time) {
	for d := time.Until(t); d > 0; d = time.Until(t) {
		timeout := unix.NsecToTimeval(d.Nanoseconds())
		_, _ = unix.Select(0, nil, nil, nil, &timeout) // after a signal it goes round again
	}
}

func latencies(timings []timing) series {
	return seriesOf(timings, func(t timing) float64 { return t.took.Seconds() })
}

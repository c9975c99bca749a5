package main

import (
	"context"
	"io"
	"time"
)

// openings are what the three kinds of stuck client send before they stall:
// nothing, part of a head, and a head without its body.
var openings = []string{
	"",
	"POST /webhooks/" + source + " HTTP/1.1\r\nHost: localhost\r\nX-Slow: ",
	"POST /webhooks/" + source + " HTTP/1.1\r\nHost: localhost\r\nContent-Length: 100000\r\n\r\n",
}

func (b *bench) stuckConnections(ctx context.Context) error {
	flood, paced := b.newHistory(b.events, smallBodies), b.steadyHistory(b.span)
	floodBodies, pacedBodies := flood.bodies(), paced.bodies()
	rows := [][]string{{"Stuck connections", "Acknowledged and queryable, a second", "Peak memory", "p99 to acknowledge at " + count(steadyRate) + " a second"}}
	for _, stuck := range []int{0, b.stuck} {
		var l lap
		err := b.amongStuck(ctx, stuck, func(p *paystate) (err error) {
			l, err = b.lap(ctx, serveName, count(stuck)+" stuck", p, flood, floodBodies)
			return err
		})
		if err != nil {
			return err
		}
		var timings []timing
		err = b.amongStuck(ctx, stuck, func(p *paystate) (err error) {
			if timings, err = pace(ctx, p.webhooks, signed(source, pacedBodies), steadyRate, nil); err != nil {
				return err
			}
			return p.check(ctx, paced, pacedBodies)
		})
		if err != nil {
			return err
		}
		rows = append(rows, []string{count(stuck), whole(l.queryable()), megabytes(l.peak), millis(latencies(timings[steadyWarmUp:]).p99())})
	}
	heading("Slow and idle connections")
	paragraph("They open just before the load. A third send nothing, a third a byte of their head each second, and a third a byte of their body. " +
		"Those that paystate closes stay closed. Every genuine delivery got its 200.")
	table(rows)
	return nil
}

// amongStuck runs use on a new paystate that n stuck clients are connected to.
func (b *bench) amongStuck(ctx context.Context, n int, use func(*paystate) error) error {
	return b.withServe(ctx, func(p *paystate) error {
		stuck, err := dialPool(ctx, p.webhooks, n)
		if err != nil {
			return err
		}
		defer stuck.close()
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		for i, c := range stuck {
			if opening := openings[i%len(openings)]; opening != "" {
				// They are spread over the second, as strangers would be.
				go trickle(ctx, c, opening, time.Second*time.Duration(i)/time.Duration(n))
			}
		}
		return use(p)
	})
}

func trickle(ctx context.Context, w io.Writer, opening string, pause time.Duration) {
	for text := opening; ; text, pause = "x", time.Second {
		if _, err := io.WriteString(w, text); err != nil || sleep(ctx, pause) != nil {
			return
		}
	}
}

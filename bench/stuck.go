package main

import (
	"bytes"
	"context"
	"io"
	"strings"
	"time"
)

// openings are what the three kinds of stuck client send before they stall:
// nothing, part of a head, and a head without its body.
var openings = []string{
	"",
	"POST /webhooks/" + source + " HTTP/1.1\r\nHost: localhost\r\nX-Slow: ",
	"POST /webhooks/" + source + " HTTP/1.1\r\nHost: localhost\r\nContent-Length: 100000\r\n\r\n",
}

// nuisance is some connections that are not genuine, and what the ith does.
type nuisance struct {
	title       string
	connections int
	behave      func(ctx context.Context, c *conn, i int)
}

func (b *bench) nuisances() []nuisance {
	forged := signed(source, [][]byte{bytes.Repeat([]byte("a"), 700)})[0]
	forged.body = bytes.ToUpper(forged.body)
	return []nuisance{
		{title: "Nothing"},
		{count(b.stuck) + " slow and idle connections", b.stuck, func(ctx context.Context, c *conn, i int) {
			if opening := openings[i%len(openings)]; opening != "" {
				// They are spread over the second, as strangers would be.
				trickle(ctx, c, opening, time.Second*time.Duration(i)/time.Duration(b.stuck))
			}
		}},
		{count(connections) + " connections of forged deliveries", connections, func(ctx context.Context, c *conn, _ int) {
			for ctx.Err() == nil {
				_, _ = c.do(forged) // it is refused
			}
		}},
	}
}

func (b *bench) stuckConnections(ctx context.Context) error {
	flood, paced := b.newHistory(b.events, smallBodies), b.steadyHistory(b.span)
	floodBodies, pacedBodies := flood.bodies(), paced.bodies()
	rows := [][]string{{"Beside", "Acknowledged and queryable, a second", "Peak memory", "p99 to acknowledge at " + count(steadyRate) + " a second"}}
	for _, n := range b.nuisances() {
		var l lap
		err := b.beside(ctx, n, func(p *paystate) (err error) {
			l, err = b.lap(ctx, serveName, "beside "+strings.ToLower(n.title), p, flood, floodBodies)
			return err
		})
		if err != nil {
			return err
		}
		var timings []timing
		err = b.beside(ctx, n, func(p *paystate) (err error) {
			if timings, err = pace(ctx, p.webhooks, signed(source, pacedBodies), steadyRate, nil); err != nil {
				return err
			}
			return p.check(ctx, paced, pacedBodies)
		})
		if err != nil {
			return err
		}
		rows = append(rows, []string{n.title, whole(l.queryable()), megabytes(l.peak), millis(latencies(timings[steadyWarmUp:]).p99())})
	}
	heading("Slow, idle and forged senders")
	paragraph("They start just before the load. Of the slow and idle, a third send nothing, a third a byte of their head each second, and a third a byte of their body. " +
		"Those that paystate closes stay closed. The forgers send to the same source as fast as they are answered. Every genuine delivery got its 200.")
	table(rows)
	return nil
}

// beside runs use on a new paystate that the nuisance is connected to.
func (b *bench) beside(ctx context.Context, n nuisance, use func(*paystate) error) error {
	return b.withServe(ctx, func(p *paystate) error {
		strangers, err := dialPool(ctx, p.webhooks, n.connections)
		if err != nil {
			return err
		}
		defer strangers.close()
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		for i, c := range strangers {
			go n.behave(ctx, c, i)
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

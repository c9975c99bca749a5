package main

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"strconv"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
)

const (
	connections   = 256
	answerTimeout = time.Minute
)

// request is built before the clock starts, since the load shares the
// machine's cores with what it measures.
type request struct{ head, body []byte }

// conn is an HTTP connection without the goroutines and pool of an http.Client.
type conn struct {
	net.Conn
	in  *bufio.Reader
	out []byte
}

func dial(ctx context.Context, address string) (*conn, error) {
	c, err := new(net.Dialer).DialContext(ctx, "tcp", address)
	if err != nil {
		return nil, err
	}
	return &conn{Conn: c, in: bufio.NewReader(c)}, nil
}

// do fails unless the answer is a 200. seq is zero but from paystate's ingest.
func (c *conn) do(r request) (seq uint64, err error) {
	if err := c.SetDeadline(time.Now().Add(answerTimeout)); err != nil {
		return 0, err
	}
	c.out = append(append(c.out[:0], r.head...), r.body...)
	if _, err := c.Write(c.out); err != nil {
		return 0, err
	}
	answer, err := http.ReadResponse(c.in, nil)
	if err != nil {
		return 0, err
	}
	defer func() { _ = answer.Body.Close() }() // it has been read
	if answer.StatusCode != http.StatusOK {
		why, _ := io.ReadAll(answer.Body) // the status is the error, whatever follows it
		return 0, fmt.Errorf("%s answered %s: %.300s", c.RemoteAddr(), answer.Status, why)
	}
	if _, err := io.Copy(io.Discard, answer.Body); err != nil {
		return 0, err
	}
	if text := answer.Header.Get("Paystate-Seq"); text != "" {
		return strconv.ParseUint(text, 10, 64)
	}
	return 0, nil
}

// pool is a set of open connections to one address.
type pool []*conn

func dialPool(ctx context.Context, address string, size int) (p pool, err error) {
	for range size {
		c, err := dial(ctx, address)
		if err != nil {
			p.close()
			return nil, err
		}
		p = append(p, c)
	}
	return p, nil
}

func (p pool) close() {
	for _, c := range p {
		_ = c.Close() // nothing is unsent
	}
}

// flood keeps every connection busy until the requests run out or, if it is not
// zero, limit has passed. The first n requests have then been answered.
func (p pool) flood(ctx context.Context, requests []request, limit time.Duration) (n int, err error) {
	var next atomic.Int64
	start := time.Now()
	senders, ctx := errgroup.WithContext(ctx)
	for _, c := range p {
		senders.Go(func() error {
			for ctx.Err() == nil && (limit == 0 || time.Since(start) < limit) {
				i := int(next.Add(1)) - 1
				if i >= len(requests) {
					break
				}
				if _, err := c.do(requests[i]); err != nil {
					return err
				}
			}
			return ctx.Err()
		})
	}
	err = senders.Wait()
	return min(int(next.Load()), len(requests)), err
}

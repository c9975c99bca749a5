package httpserve

import (
	"container/list"
	"context"
	"crypto/tls"
	"net"
	"net/http"
	"sync"
	"syscall"
	"time"
)

const connLimit = 4096

// maxConns leaves most of the process's file descriptors to the store and to
// the other listeners.
func maxConns() int {
	var files syscall.Rlimit
	if syscall.Getrlimit(syscall.RLIMIT_NOFILE, &files) != nil {
		return connLimit
	}
	return int(min(connLimit, files.Cur/3))
}

// conns bounds a server's connections. At the limit, a new one replaces the one
// that has gone longest without starting or finishing a request. Refusing the
// new one instead would let slow clients shut everyone else out.
type conns struct {
	limit int

	mu     sync.Mutex
	byConn map[net.Conn]*list.Element
	order  list.List // of *conn, the stalest first
}

type conn struct {
	net.Conn
	state   http.ConnState
	trusted bool // for the present request
}

func newConns(limit int) *conns {
	return &conns{limit: limit, byConn: map[net.Conn]*list.Element{}}
}

type trustKey struct{}

// Trust frees the request of ctx from the limits on time, and from giving way to new
// connections. Call it once the client has shown a token, before a long poll,
// an upload or a stream.
func Trust(ctx context.Context) {
	if trust, ok := ctx.Value(trustKey{}).(func()); ok {
		trust()
	}
}

func (c *conns) admit(ctx context.Context, nc net.Conn) context.Context {
	c.mu.Lock()
	defer c.mu.Unlock()
	added := &conn{Conn: nc}
	c.byConn[nc] = c.order.PushBack(added)
	for e := c.order.Front(); c.order.Len() > c.limit; e = e.Next() {
		if !e.Value.(*conn).trusted {
			c.close(e)
			break
		}
	}
	return context.WithValue(ctx, trustKey{}, func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		added.trusted = true
		_ = nc.SetDeadline(time.Time{}) // fails only on a closed connection
	})
}

func (c *conns) moved(nc net.Conn, state http.ConnState) {
	c.mu.Lock()
	defer c.mu.Unlock()
	e, ok := c.byConn[nc]
	switch {
	case !ok:
	case state == http.StateClosed || state == http.StateHijacked:
		c.forget(e)
	default:
		*e.Value.(*conn) = conn{Conn: nc, state: state}
		c.order.MoveToBack(e)
	}
}

// closeUnused closes the connections that never sent a request, which
// [http.Server.Shutdown] would wait for.
func (c *conns) closeUnused() {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, e := range c.byConn {
		if e.Value.(*conn).state == http.StateNew {
			c.close(e)
		}
	}
}

func (c *conns) forget(e *list.Element) net.Conn {
	nc := c.order.Remove(e).(*conn).Conn
	delete(c.byConn, nc)
	return nc
}

func (c *conns) close(e *list.Element) {
	nc := c.forget(e)
	if secure, ok := nc.(*tls.Conn); ok {
		nc = secure.NetConn() // a polite close would wait for the client
	}
	_ = nc.Close() // the client may have closed it first
}

// Package httpserve runs paystate's HTTP listeners.
//
// A client gets bounded time, header space and connections, and one that is
// slow or idle gives way to a new one. TLS certificates are read again at each
// reload. /healthz fails before a drain begins, so that a load balancer stops
// sending first. Only HTTP/1.1 is spoken, so that a bound on connections is a
// bound on requests.
package httpserve

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	stdlog "log"
	"net"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/rs/zerolog"

	"github.com/paystate/paystate/internal/config"
	"github.com/paystate/paystate/internal/process"
)

const (
	headerTimeout = 10 * time.Second
	readTimeout   = 20 * time.Second
	writeTimeout  = 30 * time.Second
	// idleTimeout is over the 60 s of common proxies, so that they close first.
	idleTimeout    = 75 * time.Second
	maxHeaderBytes = 16 << 10

	// In a drain, requests have drainGrace before their contexts end, which
	// stops long polls and streams, and drainTimeout before they are cut off.
	drainGrace   = time.Second
	drainTimeout = 5 * time.Second
)

// Options describe one listener.
type Options struct {
	// Name is its table in the configuration, such as "ingest".
	Name   string
	Config *process.Reloader
	// Settings picks the listener's keys from a configuration.
	Settings func(*config.Config) config.Listener
	// Listener is the socket, from [Listen]. The server closes it.
	Listener net.Listener
	Handler  http.Handler
	// Health answers GET /healthz: 200 for nil, else 503 with the error's text,
	// which anyone may read.
	Health func(context.Context) error
	Log    zerolog.Logger
}

// Listen opens the socket that key, such as "ingest.listen", asks for.
func Listen(key, address string) (net.Listener, error) {
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return nil, fmt.Errorf("%s: %w; stop what has that port, or choose another address", key, err)
	}
	return listener, nil
}

// Server is a listener that is ready to serve.
type Server struct {
	Options
	http     *http.Server
	conns    *conns
	draining atomic.Bool
}

// Serve is [New] and then [Server.Serve].
func Serve(ctx context.Context, opts Options) error {
	s, err := New(ctx, opts)
	if err != nil {
		return err
	}
	return s.Serve(ctx)
}

// New reads the certificate, if there is one. From then on, a reload whose
// certificate cannot be read is refused.
func New(ctx context.Context, opts Options) (*Server, error) {
	s := &Server{Options: opts, conns: newConns(maxConns())}
	// Anyone can cause a failed handshake, so those lines are rationed.
	errorLog := opts.Log.Sample(&zerolog.BurstSampler{Burst: 5, Period: time.Minute})
	s.http = &http.Server{
		Handler:           http.HandlerFunc(s.route),
		ReadHeaderTimeout: headerTimeout, ReadTimeout: readTimeout, WriteTimeout: writeTimeout, IdleTimeout: idleTimeout,
		MaxHeaderBytes: maxHeaderBytes,
		ConnContext:    s.conns.admit, ConnState: s.conns.moved,
		ErrorLog: stdlog.New(warnings{errorLog}, "", 0),
	}
	if opts.Settings(opts.Config.Current()).TLSCert != "" {
		certificate, err := watchCertificate(ctx, opts)
		if err != nil {
			return nil, errors.Join(err, opts.Listener.Close())
		}
		s.Listener = tls.NewListener(opts.Listener, &tls.Config{GetCertificate: certificate, NextProtos: []string{"http/1.1"}})
	}
	return s, nil
}

// Serve answers requests until ctx ends, then drains and returns nil.
func (s *Server) Serve(ctx context.Context) error {
	requests, endRequests := context.WithCancel(context.WithoutCancel(ctx))
	defer endRequests()
	s.http.BaseContext = func(net.Listener) context.Context { return requests }
	stopped := make(chan error, 1)
	go func() { stopped <- s.http.Serve(s.Listener) }()
	select {
	case err := <-stopped:
		return errors.Join(fmt.Errorf("serve %s: %w", s.Name, err), s.http.Close())
	case <-ctx.Done():
	}

	s.draining.Store(true)
	if errors.Is(context.Cause(ctx), process.ErrTerminated) {
		time.Sleep(s.Settings(s.Config.Current()).DrainDelay.Duration)
	}
	defer time.AfterFunc(drainGrace, func() {
		endRequests()
		s.conns.closeUnused()
	}).Stop()
	deadline, cancel := context.WithTimeout(context.WithoutCancel(ctx), drainTimeout)
	defer cancel()
	if s.http.Shutdown(deadline) != nil {
		s.Log.Warn().Str("listener", s.Name).Msg("cut off the requests that outlasted the drain")
		_ = s.http.Close() // it reports only on the listener, which Shutdown closed
	}
	if err := <-stopped; !errors.Is(err, http.ErrServerClosed) {
		return fmt.Errorf("serve %s: %w", s.Name, err)
	}
	return nil
}

var errDraining = errors.New("shutting down")

func (s *Server) route(w http.ResponseWriter, r *http.Request) {
	var err error
	if s.draining.Load() {
		w.Header().Set("Connection", "close")
		err = errDraining
	}
	if r.URL.Path != "/healthz" || r.Method != http.MethodGet && r.Method != http.MethodHead {
		s.Handler.ServeHTTP(w, r)
		return
	}
	if err == nil {
		err = s.Health(r.Context())
	}
	w.Header().Set("Cache-Control", "no-store")
	if err != nil {
		Unavailable(w, err.Error())
		return
	}
	_, _ = io.WriteString(w, "ok\n") // a client that left needs no answer
}

// Unavailable answers 503, with a Retry-After.
func Unavailable(w http.ResponseWriter, reason string) {
	w.Header().Set("Retry-After", "5")
	http.Error(w, reason, http.StatusServiceUnavailable)
}

// warnings passes the lines of net/http to the logger.
type warnings struct{ log zerolog.Logger }

func (w warnings) Write(line []byte) (int, error) {
	w.log.Warn().Bytes("detail", line[:len(line)-1]).Msg("HTTP error")
	return len(line), nil
}

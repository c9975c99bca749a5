// Package broker runs the embedded NATS server and connects to it, or to the
// operator's own.
//
// The streams are created on the very first start, and the data directory
// remembers which log they belong to. From then on a missing or different
// stream is an error, because an empty new one would hide the loss.
package broker

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"path/filepath"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/rs/zerolog"

	"github.com/paystate/paystate/internal/config"
	"github.com/paystate/paystate/internal/datadir"
)

// StoreDir is the embedded server's directory within the data directory.
const StoreDir = "nats"

// Account and User are the product's on the embedded server.
const (
	Account = "PAYSTATE"
	User    = "paystate"
)

const (
	passwordFile = "nats.password"
	// MaxPayload leaves room for the largest body, with headers or as a change.
	MaxPayload = 8 << 20
	// noQuota lets the disk be the limit. The default is a share of the space
	// that is free at the start, under which a large log would not open.
	noQuota      = 1 << 60
	readyTimeout = 10 * time.Second
)

// Server is the embedded NATS server. It syncs every write before it answers.
type Server struct {
	cfg      *config.Config
	log      zerolog.Logger
	password config.Secret
	listen   string
	current  atomic.Pointer[server.Server]
	stop     func()
}

// Start runs the embedded server until Close. The server does not lock its
// store, so Start takes the ingest role's lock: [datadir.ErrInUse].
func Start(cfg *config.Config, log zerolog.Logger) (*Server, error) {
	unlock, err := datadir.Lock(cfg.DataDir, datadir.Ingest)
	if err != nil {
		return nil, err
	}
	s := &Server{cfg: cfg, log: log, listen: cfg.NATS.Listen}
	if s.password, err = cfg.Generated(passwordFile); err == nil {
		err = s.launch()
	}
	if err != nil {
		unlock()
		return nil, err
	}
	address := s.current.Load().Addr().(*net.TCPAddr)
	if s.listen = address.String(); !address.IP.IsLoopback() {
		log.Warn().Str("listen", s.listen).Msg("nats.listen is not on loopback, and the embedded server has no TLS; keep that network private")
	}

	closing, closed := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(closed)
		defer unlock()
		s.supervise(closing)
		s.shutdown()
	}()
	s.stop = sync.OnceFunc(func() {
		close(closing)
		<-closed
	})
	return s, nil
}

// Close stops the server and releases the data directory.
func (s *Server) Close() { s.stop() }

// URL is where other processes on this machine reach the server.
func (s *Server) URL() string { return "nats://" + config.Dialable(s.listen) }

// InProcessConn implements nats.InProcessConnProvider.
func (s *Server) InProcessConn() (net.Conn, error) { return s.current.Load().InProcessConn() }

func (s *Server) options() (*server.Options, error) {
	host, portText, err := net.SplitHostPort(s.listen)
	if err != nil {
		return nil, err
	}
	port, err := strconv.Atoi(portText)
	if err != nil {
		return nil, err
	}
	opts := &server.Options{
		Host: host, Port: cmp.Or(port, server.RANDOM_PORT),
		NoSigs:     true,
		MaxPayload: MaxPayload,
		JetStream:  true, StoreDir: filepath.Join(s.cfg.DataDir, StoreDir), JetStreamMaxStore: noQuota,
		SyncAlways: true,
	}
	// Only the configuration language can give an account JetStream from the start.
	return opts, opts.ProcessConfigString("accounts { " + Account + " { jetstream: enabled } }")
}

func (s *Server) launch() error {
	opts, err := s.options()
	if err != nil {
		return fmt.Errorf("configure the embedded NATS server: %w", err)
	}
	if err := finishOverwrites(opts.StoreDir); err != nil {
		return err
	}
	ns, err := newServer(opts, s.password)
	if err != nil {
		return fmt.Errorf("configure the embedded NATS server: %w", err)
	}
	log := &serverLog{Logger: s.log}
	ns.SetLogger(log, false, false)
	ns.Start()
	if fatal := log.fatal.Load(); fatal != nil {
		err = errors.New(*fatal)
	} else if !ns.ReadyForConnections(readyTimeout) {
		err = errors.New("it did not become ready")
	}
	if err != nil {
		ns.Shutdown()
		return fmt.Errorf("start the embedded NATS server: %w; check that nats.listen is a free port, and that data_dir has space", err)
	}
	s.current.Store(ns)
	return nil
}

func (s *Server) shutdown() {
	ns := s.current.Load()
	ns.Shutdown()
	ns.WaitForShutdown()
}

// serverLog passes on the server's warnings and errors, and keeps the reason
// why it could not start, which it reports in no other way.
type serverLog struct {
	zerolog.Logger
	fatal atomic.Pointer[string]
}

func (l *serverLog) Fatalf(format string, v ...any) { l.fatal.Store(new(fmt.Sprintf(format, v...))) }
func (l *serverLog) Errorf(format string, v ...any) { l.Error().Msgf("nats: "+format, v...) }
func (l *serverLog) Warnf(format string, v ...any)  { l.Warn().Msgf("nats: "+format, v...) }
func (l *serverLog) Noticef(string, ...any)         {}
func (l *serverLog) Debugf(string, ...any)          {}
func (l *serverLog) Tracef(string, ...any)          {}

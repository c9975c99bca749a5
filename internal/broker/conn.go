package broker

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/rs/zerolog"

	"github.com/paystate/paystate/eventlog"
	"github.com/paystate/paystate/internal/config"
)

const (
	retryPause = 100 * time.Millisecond
	// A server that was cut off is given up after three unanswered pings.
	pingEvery = 2 * time.Second
	// writeTimeout keeps a server that stopped reading from blocking its client.
	writeTimeout = 2 * time.Second
	remindEvery  = 10 * time.Second
)

// Conn is a connection with paystate's streams open. It reconnects for ever.
// While it is disconnected, publishing fails at once rather than later.
type Conn struct {
	NC       *nats.Conn
	JS       jetstream.JetStream
	Log      *eventlog.Log
	Changes  jetstream.Stream
	Rejected jetstream.Stream
	// KV holds small operational state, and is part of a backup.
	KV jetstream.KeyValue

	leases jetstream.KeyValue
}

// Options are how a process connects.
type Options struct {
	// Name shows in the server's list of connections.
	Name string
	// Server, if this process runs it, is reached without the network.
	Server *Server
	Log    zerolog.Logger
}

// Connect waits for the server until ctx ends, then opens the streams, which it
// creates on the very first start. It fails at once on what waiting cannot
// mend, such as refused credentials or [eventlog.ErrDamaged].
func Connect(ctx context.Context, cfg *config.Config, opts Options) (*Conn, error) {
	nc, err := Dial(ctx, cfg, opts)
	if err != nil {
		return nil, err
	}
	c := &Conn{NC: nc}
	if c.JS, err = jetstream.New(nc); err == nil {
		if !cfg.NATS.Embedded() {
			go roam(c.JS, opts.Log)
		}
		err = await(ctx, opts.Log, "JetStream; check that it is enabled for this account, and that a majority of the servers is up",
			func() error { return c.open(ctx, cfg) })
	}
	if err != nil {
		nc.Close()
		return nil, err
	}
	if !cfg.NATS.Embedded() {
		c.checkServer(cfg, opts.Log)
	}
	return c, nil
}

// Close closes the connection.
func (c *Conn) Close() { c.NC.Close() }

// Dial is the first half of [Connect]: it touches no stream.
func Dial(ctx context.Context, cfg *config.Config, opts Options) (nc *nats.Conn, err error) {
	url, access, err := credentials(cfg)
	if err != nil {
		return nil, err
	}
	options := append(access,
		nats.Name(opts.Name),
		nats.MaxReconnects(-1), nats.IgnoreAuthErrorAbort(), nats.ReconnectWait(retryPause), nats.ReconnectBufSize(-1),
		nats.PingInterval(pingEvery), nats.FlusherTimeout(writeTimeout), nats.NoCallbacksAfterClientClose(),
		nats.DisconnectErrHandler(func(_ *nats.Conn, err error) { opts.Log.Warn().Err(err).Msg("lost NATS; reconnecting") }),
		nats.ReconnectHandler(func(*nats.Conn) { opts.Log.Info().Msg("reconnected to NATS") }),
		nats.ErrorHandler(func(_ *nats.Conn, _ *nats.Subscription, err error) { opts.Log.Warn().Err(err).Msg("NATS error") }),
	)
	if opts.Server != nil {
		options = append(options, nats.InProcessServer(opts.Server))
	}
	awaited := "the NATS servers of nats.url"
	if cfg.NATS.Embedded() {
		awaited = "the embedded NATS server on " + cfg.NATS.Listen + "; start `ingest` with this configuration"
	}
	err = await(ctx, opts.Log, awaited, func() error {
		nc, err = nats.Connect(url, options...)
		return refusal(cfg, err)
	})
	return nc, err
}

func credentials(cfg *config.Config) (url string, options []nats.Option, err error) {
	n := cfg.NATS
	if n.Embedded() {
		password, err := cfg.Generated(passwordFile)
		return "nats://" + config.Dialable(n.Listen), []nats.Option{nats.UserInfo(User, password.Reveal())}, err
	}
	if n.User != "" {
		options = append(options, nats.UserInfo(n.User, n.Password.Reveal()))
	}
	if n.Creds != "" {
		options = append(options, nats.UserCredentials(n.Creds))
	}
	if n.CA != "" {
		options = append(options, nats.RootCAs(n.CA))
	}
	if n.Cert != "" {
		options = append(options, nats.ClientCert(n.Cert, n.Key))
	}
	// Applying them reads their files, and waiting would not mend a bad one.
	for _, option := range options {
		if err := option(new(nats.GetDefaultOptions())); err != nil {
			return "", nil, fmt.Errorf("%w; check the files that nats.creds, nats.ca, nats.cert and nats.key name", err)
		}
	}
	return n.URL, options, nil
}

// refusal marks the errors of a server that is up and will not have us.
func refusal(cfg *config.Config, err error) error {
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	switch {
	case errors.Is(err, nats.ErrAuthorization) && cfg.NATS.Embedded():
		return lasting{fmt.Errorf("the NATS server on %s is not the one of %s: %w; give both roles the same data_dir, and each installation its own nats.listen",
			cfg.NATS.Listen, cfg.DataDir, err)}
	case errors.Is(err, nats.ErrAuthorization):
		return lasting{fmt.Errorf("connect to nats.url: %w; check nats.user and nats.password, or nats.creds", err)}
	case untrusted, errors.Is(err, nats.ErrSecureConnWanted):
		return lasting{fmt.Errorf("connect to nats.url: %w; check that the server has TLS, and set nats.ca to its certificate's authority", err)}
	}
	return err
}

// lasting is an error that waiting does not mend.
type lasting struct{ error }

func (l lasting) Unwrap() error { return l.error }

// await repeats try until it succeeds or fails for good, and says what it is waiting for.
func await(ctx context.Context, log zerolog.Logger, what string, try func() error) error {
	remindAt := time.Now().Add(time.Second)
	for {
		err := try()
		_, final := errors.AsType[lasting](err)
		if err == nil || final || errors.Is(err, eventlog.ErrDamaged) || errors.Is(err, eventlog.ErrAltered) {
			return err
		}
		if time.Now().After(remindAt) {
			log.Warn().Err(err).Msg("waiting for " + what)
			remindAt = time.Now().Add(remindEvery)
		}
		select {
		case <-ctx.Done():
			return fmt.Errorf("%w while waiting for %s (%w)", ctx.Err(), what, err)
		case <-time.After(retryPause):
		}
	}
}

// checkServer warns of what an ordinary account can see of a server's
// settings. Whether it syncs is shown only to the system account.
func (c *Conn) checkServer(cfg *config.Config, log zerolog.Logger) {
	log.Warn().Msg("cannot see whether the NATS servers sync before they answer; set `jetstream { sync_interval: always }` on each, or a power cut can lose acknowledged events")
	if c.NC.MaxPayload() < MaxPayload {
		log.Warn().Int64("max_payload", c.NC.MaxPayload()).Msg("the NATS server may refuse the largest webhooks; set `max_payload: 8MB` on each")
	}
	if c.NC.ConnectedClusterName() != "" && cfg.NATS.Replicas == 1 {
		log.Warn().Msg("the log is on one server of the cluster; set nats.replicas = 3")
	}
}

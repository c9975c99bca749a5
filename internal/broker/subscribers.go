package broker

import (
	"context"
	"crypto/subtle"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/paystate/paystate/internal/config"
	"github.com/paystate/paystate/internal/subscriber"
)

const loginTimeout = 5 * time.Second

// newServer returns a server that admits paystate itself and its subscribers.
func newServer(opts *server.Options, password config.Secret) (*server.Server, error) {
	d := &doorkeeper{password: password, accounts: map[subscriber.Grant]*server.Account{}}
	opts.CustomClientAuthentication = d
	var err error
	if d.server, err = server.NewServer(opts); err != nil {
		return nil, err
	}
	d.own, err = d.server.LookupAccount(Account)
	return d.server, err
}

// doorkeeper decides the embedded server's logins. It reads a subscriber's
// credential from JetStream at each one, so a subscriber that another process
// adds, or that a restore brings back, needs no reload here.
type doorkeeper struct {
	server   *server.Server
	own      *server.Account
	password config.Secret

	// mu orders logins and removals, so that none who has been removed slips in.
	mu       sync.Mutex
	js       jetstream.JetStream // nil until the first subscriber's login
	accounts map[subscriber.Grant]*server.Account
}

// Check implements [server.Authentication].
func (d *doorkeeper) Check(client server.ClientAuthentication) bool {
	login := client.GetOpts()
	if login.Username == User {
		ok := subtle.ConstantTimeCompare([]byte(login.Password), []byte(d.password.Reveal())) == 1
		if ok {
			client.RegisterUser(&server.User{Account: d.own})
		}
		return ok
	}
	err := d.admit(client, login.Username, login.Password)
	if err != nil && !errors.Is(err, subscriber.ErrNotFound) {
		d.server.Errorf("admit a subscriber: %v", err)
	}
	return err == nil
}

func (d *doorkeeper) admit(client server.ClientAuthentication, name, password string) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	if err := d.connect(); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(context.Background(), loginTimeout)
	defer cancel()
	grant, err := subscriber.Authenticate(ctx, d.js, name, password)
	if err != nil {
		return err
	}
	account, err := d.account(grant)
	if err != nil {
		return err
	}
	publish := &server.SubjectPermission{}
	for _, service := range grant.Services() {
		publish.Allow = append(publish.Allow, service.Subject)
	}
	client.RegisterUser(&server.User{Account: account, Permissions: &server.Permissions{Publish: publish}})
	return nil
}

// connect opens the doorkeeper's own connection, which ends with the server.
func (d *doorkeeper) connect() error {
	if d.js != nil && d.js.Conn().IsConnected() {
		return nil
	}
	nc, err := nats.Connect("", nats.InProcessServer(d.server), nats.UserInfo(User, d.password.Reveal()), nats.NoReconnect())
	if err != nil {
		return err
	}
	if _, err = nc.Subscribe(server.JSAdvisoryConsumerDeletedPre+".*.*", d.expel); err == nil {
		d.js, err = jetstream.New(nc)
	}
	if err != nil {
		nc.Close()
	}
	return err
}

// account returns a subscriber's own account, creating it at the first login.
func (d *doorkeeper) account(grant subscriber.Grant) (*server.Account, error) {
	if account, ok := d.accounts[grant]; ok {
		return account, nil
	}
	account, _ := d.server.LookupOrRegisterAccount(grant.Account())
	for _, service := range grant.Services() {
		response := server.Singleton
		if service.Streamed {
			response = server.Streamed
		}
		if err := d.own.AddServiceExportWithResponse(service.Subject, response, []*server.Account{account}); err != nil {
			return nil, fmt.Errorf("export %s: %w", service.Subject, err)
		}
		if err := account.AddServiceImport(d.own, service.Subject, service.Subject); err != nil {
			return nil, fmt.Errorf("import %s: %w", service.Subject, err)
		}
	}
	d.accounts[grant] = account
	return account, nil
}

// expel closes the connections of a removed subscriber, which could otherwise
// read for the next one of that name.
func (d *doorkeeper) expel(advisory *nats.Msg) {
	stream, name, _ := strings.Cut(strings.TrimPrefix(advisory.Subject, server.JSAdvisoryConsumerDeletedPre+"."), ".")
	d.mu.Lock()
	defer d.mu.Unlock()
	account, ok := d.accounts[subscriber.Grant{Name: name, Stream: stream}]
	if !ok {
		return
	}
	open, err := d.server.Connz(&server.ConnzOptions{Account: account.Name, Limit: account.NumConnections()})
	if err != nil {
		d.server.Errorf("disconnect subscriber %s: %v", name, err)
		return
	}
	for _, c := range open.Conns {
		_ = d.server.DisconnectClientByID(c.Cid) // fails only if it has left already
	}
}

package client

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"strings"
	"time"

	"github.com/paystate/paystate/internal/config"
)

const (
	// answerTimeout is for a server that has hung. It outlasts every long poll.
	answerTimeout = 5 * time.Minute
	idleConns     = 64
)

// ErrUnreachable means that no server answered.
var ErrUnreachable = errors.New("cannot reach paystate")

// newHTTP returns a client for a listener that is to be reached at base.
func newHTTP(l config.Listener, base string) *http.Client {
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.ResponseHeaderTimeout, transport.MaxIdleConnsPerHost = answerTimeout, idleConns
	if base == l.LocalURL() {
		transport.TLSClientConfig = trusting(l.TLSCert)
	}
	return &http.Client{
		Transport:     transport,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
}

// trusting accepts the certificate that a local listener is configured with,
// which is made out to its public name rather than to the address dialled. It
// returns nil, the system's trust, if this user cannot read the file.
func trusting(certFile string) *tls.Config {
	text, _ := os.ReadFile(certFile)
	block, _ := pem.Decode(text)
	if block == nil {
		return nil
	}
	cert, err := x509.ParseCertificate(block.Bytes)
	if err != nil {
		return nil
	}
	c := &tls.Config{RootCAs: x509.NewCertPool()}
	c.RootCAs.AddCert(cert)
	if len(cert.DNSNames) > 0 {
		c.ServerName = strings.Replace(cert.DNSNames[0], "*", "any", 1)
	}
	return c
}

// unreachable explains a request that got no answer. setting says where the address is from.
func unreachable(req *http.Request, err error, setting string) error {
	if req.Context().Err() != nil {
		return req.Context().Err()
	}
	if wrapped, ok := errors.AsType[*url.Error](err); ok {
		err = wrapped.Err
	}
	return fmt.Errorf("%w at %s: %w; start it with `paystate serve`, or check %s", ErrUnreachable, req.URL.Host, err, setting)
}

package httpserve

import (
	"context"
	"crypto/tls"
	"fmt"
	"sync/atomic"

	"github.com/paystate/paystate/internal/config"
)

// watchCertificate returns the certificate of the configuration in effect.
func watchCertificate(ctx context.Context, opts Options) (func(*tls.ClientHelloInfo) (*tls.Certificate, error), error) {
	var read, current atomic.Pointer[tls.Certificate]
	err := opts.Config.BeforeChange(ctx, func(_ context.Context, next *config.Config) error {
		files := opts.Settings(next)
		certificate, err := tls.LoadX509KeyPair(files.TLSCert, files.TLSKey)
		if err != nil {
			return fmt.Errorf("%[1]s.tls_cert and %[1]s.tls_key: %[2]w; name a PEM certificate chain and its key, which this user can read", opts.Name, err)
		}
		read.Store(&certificate)
		return nil
	})
	if err != nil {
		return nil, err
	}
	opts.Config.OnChange(func(*config.Config) { current.Store(read.Load()) })
	current.Store(read.Load())
	return func(*tls.ClientHelloInfo) (*tls.Certificate, error) { return current.Load(), nil }, nil
}

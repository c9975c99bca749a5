package push

import (
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strconv"
	"syscall"
	"time"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"github.com/paystate/paystate/changes"
	"github.com/paystate/paystate/internal/feed"
)

const (
	requestTimeout = 15 * time.Second
	// maxAnswerBytes bounds an answer's headers, and what is read of its body.
	maxAnswerBytes = 64 << 10
	// maxRequests bounds the requests open to one endpoint.
	maxRequests = 8
)

// Endpoint is a receiver of changes.
type Endpoint struct {
	// URL may hold a secret, so it is kept out of logs and errors.
	URL string
	// Secret is the signing key in base64, with or without "whsec_" before it.
	Secret string
	// Filter selects what is sent. No causes means webhook and reconcile.
	Filter feed.Filter
}

func (e Endpoint) wants(c changes.Change) bool {
	return (c.Cause.News() || len(e.Filter.Causes) > 0) && e.Filter.Match(c)
}

func (e Endpoint) signer() (*standardwebhooks.Webhook, error) {
	signer, err := standardwebhooks.NewWebhook(e.Secret)
	if err != nil {
		return nil, errors.New(`is not a Standard Webhooks secret; make one with: echo "whsec_$(openssl rand -base64 32)"`)
	}
	return signer, nil
}

func newClient() *http.Client {
	return &http.Client{
		Timeout:       requestTimeout,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		Transport: &http.Transport{
			Proxy:                  http.ProxyFromEnvironment,
			ForceAttemptHTTP2:      true,
			MaxIdleConnsPerHost:    maxRequests,
			IdleConnTimeout:        time.Minute,
			MaxResponseHeaderBytes: maxAnswerBytes,
		},
	}
}

// refusal is a failed attempt, in words that hold nothing of the URL or of
// the answer's body.
type refusal struct {
	reason     string
	retryAfter time.Duration
}

// post sends one change, and returns nil if the endpoint took it.
func (e Endpoint) post(ctx context.Context, client *http.Client, id string, body []byte) *refusal {
	req, err := e.request(ctx, id, body)
	if err != nil {
		return &refusal{reason: "the request cannot be made; check the endpoint's url and secret"}
	}
	resp, err := client.Do(req)
	if err != nil {
		return &refusal{reason: describe(err)}
	}
	// The status is the answer. The body is read only to reuse the connection.
	_, _ = io.CopyN(io.Discard, resp.Body, maxAnswerBytes)
	_ = resp.Body.Close()

	reason := fmt.Sprintf("answered %d %s", resp.StatusCode, http.StatusText(resp.StatusCode))
	switch resp.StatusCode / 100 {
	case 2:
		return nil
	case 3:
		reason += "; redirects are not followed, so configure the final url"
	}
	seconds, _ := strconv.ParseUint(resp.Header.Get("Retry-After"), 10, 32) // anything else leaves the schedule as it is
	return &refusal{reason: reason, retryAfter: time.Duration(seconds) * time.Second}
}

func (e Endpoint) request(ctx context.Context, id string, body []byte) (*http.Request, error) {
	signer, err := e.signer()
	if err != nil {
		return nil, err
	}
	now := time.Now()
	signature, err := signer.Sign(id, now, body)
	if err != nil {
		return nil, err
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, e.URL, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	req.Header.Set("Content-Type", "application/json")
	req.Header.Set("User-Agent", "paystate")
	req.Header.Set(standardwebhooks.HeaderWebhookID, id)
	req.Header.Set(standardwebhooks.HeaderWebhookTimestamp, strconv.FormatInt(now.Unix(), 10))
	req.Header.Set(standardwebhooks.HeaderWebhookSignature, signature)
	return req, nil
}

// describe names a transport's failure. Its own message quotes the URL.
func describe(err error) string {
	if _, ok := errors.AsType[*net.DNSError](err); ok {
		return "the host's name does not resolve; check the url"
	}
	if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return "the TLS certificate is expired, untrusted or for another host"
	}
	if netErr, ok := errors.AsType[net.Error](err); ok && netErr.Timeout() {
		return fmt.Sprintf("no answer within %s; answer first and do the work afterwards", requestTimeout)
	}
	if errno, ok := errors.AsType[syscall.Errno](err); ok {
		return errno.Error() + "; check that the endpoint is running"
	}
	return "the connection gave no HTTP answer; check the url's scheme and port"
}

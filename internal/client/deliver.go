package client

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/paystate/paystate/internal/config"
	"github.com/paystate/paystate/internal/provider"
	"github.com/paystate/paystate/internal/provider/registry"
)

// Sender posts webhooks to one source as its provider would. It is safe for concurrent use.
type Sender struct {
	url      string
	setting  string // what to check if url is wrong
	provider provider.Provider
	secret   config.Secret
	http     *http.Client
}

// NewSender signs with the source's first secret, and posts to the ingest at
// base, or to cfg's own if that is empty. base may end in the source's path.
func NewSender(cfg *config.Config, source, base string) (*Sender, error) {
	s, err := cfg.ResolveSource(source)
	if err != nil {
		return nil, err
	}
	if s.Retired {
		return nil, fmt.Errorf("source %s is retired and takes no webhooks; remove `retired` from it in %s", source, cfg.Path)
	}
	p, ok := registry.Get(s.Provider)
	if !ok {
		return nil, fmt.Errorf("sources.%s.provider: %q is not a provider; use one of %s", source, s.Provider, strings.Join(registry.Names(), ", "))
	}
	path, setting := "/webhooks/"+source, "ingest.listen in "+cfg.Path
	if base != "" {
		if u, err := url.Parse(base); err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" || u.RawQuery != "" {
			return nil, errors.New("--url is not a web address; write it like https://pay.example.com")
		}
		setting = "--url and your proxy"
	}
	base = strings.TrimSuffix(strings.TrimSuffix(cmp.Or(base, cfg.Ingest.LocalURL()), "/"), path)
	return &Sender{base + path, setting, p, s.Secrets[0], newHTTP(cfg.Ingest.Listener, base)}, nil
}

// Send signs and posts a body, and returns its sequence in the log.
func (s *Sender) Send(ctx context.Context, body []byte) (seq uint64, err error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, s.url, bytes.NewReader(body))
	if err != nil {
		return 0, err
	}
	req.Header = s.provider.Sign(body, s.secret.Reveal(), time.Now())
	req.Header.Set("Content-Type", "application/json")
	resp, err := s.http.Do(req)
	if err != nil {
		return 0, unreachable(req, err, s.setting)
	}
	defer func() { _ = resp.Body.Close() }()
	_, _ = io.Copy(io.Discard, io.LimitReader(resp.Body, maxProblem)) // only so that the connection is used again
	seq, err = strconv.ParseUint(resp.Header.Get("Paystate-Seq"), 10, 64)
	if resp.StatusCode != http.StatusOK || err != nil {
		return 0, fmt.Errorf("%s answered %s: %s", req.URL.Redacted(), resp.Status,
			cmp.Or(remedies[resp.StatusCode], "that is not how paystate's ingest answers; check "+s.setting))
	}
	return seq, nil
}

var remedies = map[int]string{
	http.StatusUnauthorized:          "the server has other secrets for this source, or another time; if you changed the secret, send the server SIGHUP",
	http.StatusNotFound:              "the server does not have this source, or this is not its ingest; if you added the source, send the server SIGHUP",
	http.StatusRequestEntityTooLarge: "a webhook is at most 1 MiB; for a file of many, use `paystate import`",
	http.StatusServiceUnavailable:    "it cannot store events now; see its log, and try again",
}

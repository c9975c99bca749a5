// Package client calls paystate's HTTP API by the routes of package wire, and
// posts webhooks to ingest as a provider would.
//
// What the server refuses is a [*wire.Problem], and a server that cannot be
// reached is [ErrUnreachable]. Each error names its remedy, and none a token.
package client

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"

	"github.com/paystate/paystate/internal/config"
	"github.com/paystate/paystate/internal/wire"
)

// maxProblem bounds what is read of a refusal.
const maxProblem = 64 << 10

// Client is safe for concurrent use.
type Client struct {
	cfg  *config.Config
	http *http.Client
}

// New returns a client of the API that cfg describes. It uses the admin token
// if cfg has it, and else the read token.
func New(cfg *config.Config) *Client {
	return &Client{cfg: cfg, http: newHTTP(cfg.API.Listener, cfg.API.URL)}
}

// Call makes a call that has one JSON document for an answer.
func Call[In, Out any](ctx context.Context, c *Client, route wire.Route[In, Out], in In) (out Out, err error) {
	resp, err := c.do(ctx, route.Endpoint, in, nil)
	if err != nil {
		return out, err
	}
	defer func() { _ = resp.Body.Close() }()
	if resp.StatusCode == http.StatusNoContent {
		return out, nil
	}
	if err := json.NewDecoder(resp.Body).Decode(&out); err != nil {
		return out, fmt.Errorf("read the answer of %s: %w; check that this is paystate's API, of the same release", c.cfg.API.URL, err)
	}
	return out, nil
}

// Watcher hears from a job while it runs. Either function may be nil.
type Watcher[Item any] struct {
	Progress func(wire.Progress)
	Item     func(Item)
}

// Run carries out a job, with upload as its body if it takes one.
func Run[In, Item, Result any](ctx context.Context, c *Client, job wire.Job[In, Item, Result], in In, upload io.Reader, w Watcher[Item]) (result Result, err error) {
	resp, err := c.do(ctx, job.Endpoint, in, upload)
	if err != nil {
		return result, err
	}
	defer func() { _ = resp.Body.Close() }()
	for lines := json.NewDecoder(resp.Body); ; {
		var line wire.Line[Item, Result]
		switch err := lines.Decode(&line); {
		case ctx.Err() != nil:
			return result, ctx.Err()
		case err != nil:
			return result, fmt.Errorf("the server's answer broke off (%w); see its log, then run the command again, which is harmless", err)
		case line.Error != nil:
			return result, line.Error
		case line.Result != nil:
			return *line.Result, nil
		case line.Item != nil && w.Item != nil:
			w.Item(*line.Item)
		case line.Progress != nil && w.Progress != nil:
			w.Progress(*line.Progress)
		}
	}
}

// Download copies a file to w, and returns the feed's cursor if it has one.
func Download[In any](ctx context.Context, c *Client, route wire.Download[In], in In, w io.Writer) (cursor string, err error) {
	resp, err := c.do(ctx, route.Endpoint, in, nil)
	if err != nil {
		return "", err
	}
	defer func() { _ = resp.Body.Close() }()
	if _, err := io.Copy(w, resp.Body); errors.Is(err, io.ErrUnexpectedEOF) {
		return "", errors.New("the download broke off; see the server's log, then run the command again")
	} else if err != nil {
		return "", fmt.Errorf("download: %w", err)
	}
	return resp.Header.Get(wire.CursorHeader), nil
}

// do returns the answer to a call, unless that is a refusal.
func (c *Client) do(ctx context.Context, e wire.Endpoint, in any, upload io.Reader) (*http.Response, error) {
	api := c.cfg.API
	if e.Admin && !api.AdminToken.IsSet() {
		return nil, fmt.Errorf("this command needs the admin token; set what api.admin_token in %s names, or run it as a user who can read %s", c.cfg.Path, c.cfg.DataDir)
	}
	target, body := e.Target(in)
	mediaType := "application/octet-stream"
	if body != nil {
		text, err := json.Marshal(body)
		if err != nil {
			return nil, err
		}
		upload, mediaType = bytes.NewReader(text), "application/json"
	}
	req, err := http.NewRequestWithContext(ctx, e.Method, api.URL+target, upload)
	if err != nil {
		return nil, err
	}
	req.Header.Set("Authorization", "Bearer "+cmp.Or(api.AdminToken.Reveal(), api.ReadToken.Reveal()))
	if upload != nil {
		req.Header.Set("Content-Type", mediaType)
	}
	resp, err := c.http.Do(req)
	if err != nil {
		return nil, unreachable(req, err, "api.listen or api.url in "+c.cfg.Path)
	}
	if resp.StatusCode < http.StatusMultipleChoices {
		return resp, nil
	}
	defer func() { _ = resp.Body.Close() }()
	return nil, c.refusal(resp)
}

func (c *Client) refusal(resp *http.Response) *wire.Problem {
	p := new(wire.Problem)
	switch err := json.NewDecoder(io.LimitReader(resp.Body, maxProblem)).Decode(p); {
	case resp.StatusCode == http.StatusUnauthorized:
		p.Detail = fmt.Sprintf("the server at %s refused the token; use the configuration and environment that it runs on (this is %s), or send it SIGHUP if the token has changed",
			resp.Request.URL.Host, c.cfg.Path)
	case err != nil || p.Detail == "":
		p.Detail = fmt.Sprintf("%s answered %s, and not as paystate's API does; check api.listen or api.url in %s", resp.Request.URL.Host, resp.Status, c.cfg.Path)
	}
	p.Status = resp.StatusCode
	return p
}

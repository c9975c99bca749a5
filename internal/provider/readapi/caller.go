package readapi

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/cenkalti/backoff/v5"
	"golang.org/x/time/rate"
)

const (
	// DefaultRate is in calls a second. Most providers publish no limit.
	DefaultRate = 10
	// MaxReply bounds a reply, in bytes.
	MaxReply = 16 << 20

	callTimeout = 20 * time.Second
	maxAttempts = 6
	firstRetry  = 200 * time.Millisecond
	// patience bounds the time that one call spends on retries and Retry-After.
	patience = time.Minute
	maxPause = time.Hour
)

// Endpoint is what a [Caller] needs to know of a server.
type Endpoint struct {
	// DefaultURL is the address of an account that names none.
	DefaultURL string
	// Authorize adds the credentials to each attempt.
	Authorize func(header http.Header, body []byte) error
	// RetryHeader names a header in which the server says "true" or "false" to a retry.
	RetryHeader string
	// KeySetting and URLSetting are the settings that errors point to.
	KeySetting, URLSetting string
}

// Caller calls one server and no other: it follows no redirect and no link. It
// keeps to a rate, obeys Retry-After, and retries what may clear up. It is safe
// for concurrent use.
type Caller struct {
	Endpoint
	account Account
	base    *url.URL
	client  *http.Client
	limiter *rate.Limiter

	mu sync.Mutex
	// notBefore holds back every call, since Retry-After speaks of the account.
	notBefore time.Time
}

// NewCaller refuses an address that would send the key in the clear.
func NewCaller(account Account, e Endpoint) (*Caller, error) {
	e.KeySetting, e.URLSetting = cmp.Or(e.KeySetting, "api_key"), cmp.Or(e.URLSetting, "api_url")
	base, err := url.Parse(cmp.Or(account.URL, e.DefaultURL))
	if err != nil || base.Host == "" || base.Scheme != "https" && (base.Scheme != "http" || !loopback(base.Hostname())) {
		return nil, fmt.Errorf("%s: it must begin with https://, except on localhost, so that keys and customers' data do not travel in the clear", e.URLSetting)
	}
	perSecond := cmp.Or(account.Rate, DefaultRate)
	return &Caller{
		Endpoint: e, account: account, base: base,
		client: &http.Client{
			Timeout:       callTimeout,
			CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		},
		limiter: rate.NewLimiter(rate.Limit(perSecond), 1),
	}, nil
}

func loopback(host string) bool { return host == "localhost" || net.ParseIP(host).IsLoopback() }

// Get asks for a path below the server's address. Each %s in the path takes one
// of the ids, which stays one segment whatever it holds.
func (c *Caller) Get(ctx context.Context, query url.Values, path string, ids ...string) (Reply, error) {
	for _, id := range ids {
		if strings.Trim(id, ".") == "" {
			return Reply{}, Errorf(NotFound, "%q cannot be an id; check the id", id)
		}
		before, after, _ := strings.Cut(path, "%s")
		path = before + url.PathEscape(id) + after
	}
	target := c.base.JoinPath(path)
	target.RawQuery = query.Encode()
	return c.call(ctx, "GET "+path, http.MethodGet, target, nil)
}

// Post sends JSON to the server's address. Errors call it by name, because the
// address may hold a secret.
func (c *Caller) Post(ctx context.Context, name string, body []byte) (Reply, error) {
	return c.call(ctx, name, http.MethodPost, c.base, body)
}

func (c *Caller) call(ctx context.Context, name, method string, target *url.URL, body []byte) (Reply, error) {
	pauses := backoff.ExponentialBackOff{InitialInterval: firstRetry, RandomizationFactor: 0.5, Multiplier: 2, MaxInterval: patience}
	giveUp := time.Now().Add(patience)
	for attempt := 1; ; attempt++ {
		if err := c.turn(ctx, name); err != nil {
			return Reply{}, err
		}
		reply, retry, err := c.attempt(ctx, name, method, target, body)
		if ctx.Err() != nil {
			return Reply{}, context.Cause(ctx)
		}
		if !retry || attempt == maxAttempts || time.Now().After(giveUp) {
			return reply, err
		}
		if err := Sleep(ctx, pauses.NextBackOff()); err != nil {
			return Reply{}, err
		}
	}
}

// turn waits until a call may be made.
func (c *Caller) turn(ctx context.Context, name string) error {
	c.mu.Lock()
	notBefore := c.notBefore
	c.mu.Unlock()
	if time.Until(notBefore) > patience {
		return Errorf(Unavailable, "%s: the server asked for no calls until %s; try again then", name, notBefore.UTC().Format(time.RFC3339))
	}
	if err := Sleep(ctx, time.Until(notBefore)); err != nil {
		return err
	}
	if spend, ok := ctx.Value(meterKey{}).(func() error); ok {
		if err := spend(); err != nil {
			return err
		}
	}
	return c.limiter.Wait(ctx)
}

func (c *Caller) attempt(ctx context.Context, name, method string, target *url.URL, body []byte) (_ Reply, retry bool, _ error) {
	request, err := http.NewRequestWithContext(ctx, method, target.String(), bytes.NewReader(body))
	if err != nil {
		return Reply{}, false, Errorf(Rejected, "%s: no request can be made of it; check %s", name, c.URLSetting)
	}
	request.Header.Set("Accept", "application/json")
	request.Header.Set("User-Agent", "paystate")
	if body != nil {
		request.Header.Set("Content-Type", "application/json")
	}
	if err := c.Authorize(request.Header, body); err != nil {
		return Reply{}, false, err
	}
	began := time.Now()
	response, err := c.client.Do(request)
	if err != nil {
		c.observe(0)
		return Reply{}, true, c.unreachable(name, err)
	}
	defer func() { _ = response.Body.Close() }()
	c.observe(response.StatusCode)
	reply := Reply{AsOf: asOf(began, response.Header), call: name, setting: c.URLSetting}
	reply.body, err = io.ReadAll(io.LimitReader(response.Body, MaxReply+1))
	switch {
	case response.StatusCode/100 != 2:
		err = c.statusError(name, response.StatusCode)
		retry = ReasonOf(err) == Unavailable
		if advice, unsaid := strconv.ParseBool(response.Header.Get(c.RetryHeader)); unsaid == nil {
			retry = advice
		}
		c.obey(response.Header.Get("Retry-After"))
		return Reply{}, retry, err
	case err != nil:
		return Reply{}, true, c.unreachable(name, err)
	case len(reply.body) > MaxReply:
		return Reply{}, false, reply.Malformed(fmt.Sprintf("it is over %d MiB", MaxReply>>20))
	}
	return reply, false, nil
}

func (c *Caller) observe(status int) {
	if c.account.Observe != nil {
		c.account.Observe(status)
	}
}

func (c *Caller) unreachable(name string, err error) error {
	if withURL, ok := errors.AsType[*url.Error](err); ok {
		err = withURL.Err
	}
	// net/http quotes what it cannot parse, and a server may echo the request.
	cause := strings.ReplaceAll(err.Error(), c.account.Key, "[hidden]")
	return Errorf(Unavailable, "%s got no answer from %s (%.200s); check %s and the network, then try again", name, c.base.Host, cause, c.URLSetting)
}

// obey reads Retry-After, which is a number of seconds or a date.
func (c *Caller) obey(retryAfter string) {
	var pause time.Duration
	if seconds, err := strconv.ParseFloat(retryAfter, 64); err == nil && seconds > 0 {
		pause = time.Duration(math.Min(seconds, maxPause.Seconds()) * float64(time.Second))
	} else if date, err := http.ParseTime(retryAfter); err == nil {
		pause = min(time.Until(date), maxPause)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if until := time.Now().Add(pause); until.After(c.notBefore) {
		c.notBefore = until
	}
}

type meterKey struct{}

// Metered returns a context under which spend is asked before every attempt,
// retries included. Its error ends the call, and is returned as it is.
func Metered(ctx context.Context, spend func() error) context.Context {
	return context.WithValue(ctx, meterKey{}, spend)
}

// Sleep waits for d, or fails when ctx ends.
func Sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
	case <-time.After(d):
	}
	return context.Cause(ctx)
}

package ingest

import (
	"context"
	"errors"
	"io"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/rs/zerolog"

	"github.com/paystate/paystate/eventlog"
	"github.com/paystate/paystate/internal/broker"
	"github.com/paystate/paystate/internal/httpserve"
	"github.com/paystate/paystate/internal/rejected"
)

// SeqHeader, on a 200, gives the event's sequence in the log.
const SeqHeader = "Paystate-Seq"

// answerWithin bounds all that a request waits for but its own upload.
const answerWithin = 2500 * time.Millisecond

// handler answers webhooks.
type handler struct {
	opts     Options
	sources  atomic.Pointer[sources]
	adopting sync.Mutex // held while sources is replaced
	metrics  *metrics
	bodies   bodies
	recent   recent
	health   health
	// These loggers are rationed, so that a flood cannot fill the log.
	refusals, outages zerolog.Logger

	// opened is closed once conn and rejected are set.
	opened   chan struct{}
	conn     *broker.Conn
	rejected *rejected.Keeper
}

func (h *handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	// A POST to any other path is to an unknown source, and so can be recovered.
	name, ok := strings.CutPrefix(r.URL.Path, "/webhooks/")
	if !ok && r.Method != http.MethodPost {
		http.Error(w, "not found; send webhooks to /webhooks/{source}", http.StatusNotFound)
		return
	}
	if r.Method != http.MethodPost {
		w.Header().Set("Allow", http.MethodPost)
		http.Error(w, "send webhooks with POST", http.StatusMethodNotAllowed)
		return
	}
	d := rejected.Delivery{Source: strings.TrimRight(name, "/"), ReceivedAt: time.Now(), Header: r.Header}
	source, result := h.deliver(w, r, d)
	h.metrics.count(source, result, time.Since(d.ReceivedAt))
}

// deliver answers one delivery. The source is nil if none takes it.
func (h *handler) deliver(w http.ResponseWriter, r *http.Request, d rejected.Delivery) (*source, outcome) {
	body, err := h.bodies.read(w, r)
	defer h.bodies.release(body)
	source := h.sources.Load().byName[d.Source]
	switch {
	case errors.Is(err, errTooLarge):
		http.Error(w, err.Error(), http.StatusRequestEntityTooLarge)
		return source, tooLarge
	case errors.Is(err, errCrowded):
		return source, h.unavailable(w, err)
	case err != nil:
		// Not a 4xx: nothing was kept, so the provider has to send it again.
		httpserve.Unavailable(w, "the body did not arrive whole; send it again")
		return source, incomplete
	}
	d.Body = body.bytes

	// Not the request's context: a delivery is kept even if its sender leaves.
	ctx, cancel := context.WithTimeout(context.Background(), answerWithin-body.waited)
	defer cancel()
	if source == nil {
		return nil, h.reject(ctx, w, d, errNoSource)
	}
	secret, err := source.provider.Verify(d.Header, d.Body, source.secrets, d.ReceivedAt)
	if err != nil {
		return source, h.reject(ctx, w, d, err)
	}
	source.verified(secret, d.ReceivedAt)
	return source, h.accept(ctx, w, source, d)
}

func (h *handler) accept(ctx context.Context, w http.ResponseWriter, source *source, d rejected.Delivery) outcome {
	if err := h.await(ctx); err != nil {
		return h.unavailable(w, err)
	}
	key := recentKey(d.Source, d.Body)
	if seq, ok := h.recent.get(key); ok {
		source.repeats.Add(1)
		acknowledge(w, seq)
		return duplicate
	}
	record := eventlog.Record{
		Source: d.Source, Provider: source.provider.Name(), Origin: eventlog.Webhook, ReceivedAt: d.ReceivedAt, Body: d.Body,
	}
	record.EventID, record.Type = source.provider.Envelope(d.Body)
	seq, err := h.conn.Log.Append(ctx, record)
	h.health.appended(err)
	if err != nil {
		return h.unavailable(w, err)
	}
	h.recent.add(key, seq)
	acknowledge(w, seq)
	return accepted
}

// plainText is shared, and spares net/http from sniffing each answer.
var plainText = []string{"text/plain; charset=utf-8"}

func acknowledge(w http.ResponseWriter, seq uint64) {
	header := w.Header()
	header[SeqHeader], header["Content-Type"] = []string{strconv.FormatUint(seq, 10)}, plainText
	_, _ = io.WriteString(w, "ok\n") // a provider that missed it sends the event again
}

var errNoSource = errors.New("no source takes webhooks at this URL; it should end in /webhooks/{source}")

func (h *handler) reject(ctx context.Context, w http.ResponseWriter, d rejected.Delivery, cause error) outcome {
	if rejected.LooksSigned(d.Header) {
		err := h.await(ctx)
		if err == nil {
			err = h.rejected.Keep(ctx, d)
		}
		if err != nil {
			return h.unavailable(w, err)
		}
		h.refusals.Warn().AnErr("cause", cause).Msg("rejecting deliveries; see `paystate rejected list`")
	}
	if errors.Is(cause, errNoSource) {
		http.Error(w, cause.Error(), http.StatusNotFound)
		return unknownSource
	}
	http.Error(w, cause.Error(), http.StatusUnauthorized)
	return badSignature
}

// unavailable keeps the cause from the public, since it may name our servers.
func (h *handler) unavailable(w http.ResponseWriter, cause error) outcome {
	h.outages.Error().Err(cause).Msg("answering webhooks with 503")
	httpserve.Unavailable(w, "the delivery cannot be stored now; send it again")
	return unavailable
}

// await returns nil once the log is open, unless it has been found damaged: a
// stream that replaced it would take the event, and no projector would read it.
func (h *handler) await(ctx context.Context) error {
	if !h.isOpen() {
		select {
		case <-h.opened:
		case <-ctx.Done():
			return errNotOpen
		}
	}
	return h.health.damage()
}

func (h *handler) isOpen() bool {
	select {
	case <-h.opened:
		return true
	default:
		return false
	}
}

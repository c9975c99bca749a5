package main

import (
	"bytes"
	"fmt"
	"iter"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/paystate/paystate/internal/provider/stripe"
	"github.com/paystate/paystate/internal/sample"
)

const (
	source = "stripe"
	secret = "whsec_only_for_the_benchmark"

	// disorderWindow is how many deliveries are shuffled together.
	disorderWindow = 1000
	// repeatShare of the events are delivered twice.
	repeatShare = 0.05

	smallBodies = "small"
	realBodies  = "real"
)

// history is a merchant's Stripe events, whose true final state is known.
type history struct{ sample.Options }

// newHistory shares no resource with any before it.
func (b *bench) newHistory(events int, bodies string) history {
	b.seeds++
	return history{sample.Options{Seed: b.seeds, Providers: []string{source}, Events: events, End: b.end, RealSize: bodies == realBodies}}
}

// deliveries streams the events with repeats and disorder.
func (h history) deliveries() iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		own := h.ownIDs()
		for e := range sample.Disorder(sample.Generate(h.Options), h.Seed, disorderWindow, repeatShare) {
			if !yield([]byte(own.Replace(string(e.Body)))) {
				return
			}
		}
	}
}

func (h history) bodies() [][]byte { return slices.Collect(h.deliveries()) }

// ownIDs marks the merchant's own ids, which every history counts from the same number.
func (h history) ownIDs() *strings.Replacer {
	return strings.NewReplacer("user-", fmt.Sprintf("user-%d-", h.Seed), "order-", fmt.Sprintf("order-%d-", h.Seed))
}

// eventsFor returns how many events make a little over so many resources.
func (b *bench) eventsFor(resources int) int {
	const trial, margin = 50_000, 1.01
	return int(math.Ceil(margin * float64(resources) * trial / float64(truthOf(b.newHistory(trial, smallBodies)).size())))
}

func meanSize(bodies [][]byte) (size int) {
	for _, body := range bodies {
		size += len(body)
	}
	return size / len(bodies)
}

// signed makes webhooks that stay fresh for five minutes.
func signed(source string, bodies [][]byte) []request {
	requests, now := make([]request, len(bodies)), time.Now()
	for i, body := range bodies {
		var head bytes.Buffer
		fmt.Fprintf(&head, "POST /webhooks/%s HTTP/1.1\r\nHost: localhost\r\nContent-Length: %d\r\n", source, len(body))
		_ = stripe.Provider{}.Sign(body, secret, now).Write(&head) // a Buffer takes all
		head.WriteString("\r\n")
		requests[i] = request{head.Bytes(), body}
	}
	return requests
}

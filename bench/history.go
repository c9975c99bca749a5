package main

import (
	"bytes"
	"fmt"
	"iter"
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
func (h history) deliveries() iter.Seq[sample.Event] {
	return sample.Disorder(sample.Generate(h.Options), h.Seed, disorderWindow, repeatShare)
}

func (h history) bodies() (bodies [][]byte) {
	for e := range h.deliveries() {
		bodies = append(bodies, e.Body)
	}
	return bodies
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

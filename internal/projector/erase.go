package projector

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/paystate/paystate/domain/fact"
	"github.com/paystate/paystate/eventlog"
	"github.com/paystate/paystate/internal/wait"
	"github.com/paystate/paystate/projections"
)

// resourcesPerRecord keeps a guest's Erase record far below the largest message.
const resourcesPerRecord = 1000

// Erasure says what an erasure touched.
type Erasure struct {
	// Records counts those of the log that were replaced by redacted copies.
	Records int
	// Customers have a guest's email too, and were left alone.
	Customers []string
}

// Erase removes a customer's personal data, and returns once the log, the feed,
// the rejected deliveries and this projector's files are clean. Once asked for,
// an erasure goes on even if ctx ends. A customer of whom the source has never
// spoken is [projections.ErrNotFound], because that is most likely a typo.
func (p *Projector) Erase(ctx context.Context, source, customer string, progress func(step string)) (Erasure, error) {
	if err := p.awaitCurrent(ctx, progress); err != nil {
		return Erasure{}, err
	}
	if err := p.checkCustomer(ctx, source, customer); err != nil {
		return Erasure{}, err
	}
	return p.erase(ctx, progress, eventlog.ControlRecord(eventlog.Erase{Source: source, Customer: customer}))
}

// EraseGuest is [Projector.Erase] for the resources that have the email and no
// customer. The log gets their keys and never the email, so a later purchase is
// not erased. With [projections.ErrNotFound] too, it names the email's customers.
func (p *Projector) EraseGuest(ctx context.Context, source, email string, progress func(step string)) (Erasure, error) {
	if err := p.awaitCurrent(ctx, progress); err != nil {
		return Erasure{}, err
	}
	resources, customers, err := p.store.WithEmail(ctx, source, email)
	if err != nil || len(resources) == 0 {
		return Erasure{Customers: customers}, cmp.Or(err, projections.ErrNotFound)
	}
	var requests []eventlog.Record
	for chunk := range slices.Chunk(resources, resourcesPerRecord) {
		requests = append(requests, eventlog.ControlRecord(eventlog.Erase{Source: source, Resources: chunk}))
	}
	result, err := p.erase(ctx, progress, requests...)
	result.Customers = customers
	return result, err
}

// awaitCurrent is catchUp for an operator, who is told what the wait is for.
func (p *Projector) awaitCurrent(ctx context.Context, progress func(step string)) error {
	began := time.Now()
	last, err := p.log.LastSeq(ctx)
	for err == nil && !p.reached(last) {
		// Progress starts the answer, and until then a refusal has its own status.
		if wait.For(ctx, pollEvery); time.Since(began) > time.Second {
			progress("waiting for the projector")
		}
		err = errors.Join(ctx.Err(), p.heldUp())
	}
	return err
}

func (p *Projector) erase(ctx context.Context, progress func(step string), requests ...eventlog.Record) (result Erasure, err error) {
	p.scrubFailed.set(nil)
	request, err := p.log.Append(ctx, requests...)
	for clean := false; err == nil && !clean; {
		wait.For(ctx, pollEvery)
		if step := p.scrubbing.Load(); step != nil {
			progress(*step)
		}
		if err = errors.Join(ctx.Err(), p.heldUp(), p.scrubFailed.get()); err == nil && p.reached(request) {
			var due uint64
			due, err = p.store.ScrubDue(ctx)
			clean = (due == 0 || due > request) && p.store.Meta().Traces == 0
		}
	}
	if err != nil {
		return result, fmt.Errorf("erase: %w; once it is in the log, it is tried again until it is done", err)
	}
	err = eachControl(ctx, p.log, math.MaxUint64, func(seq uint64, e eventlog.Erased) {
		if seq > request {
			result.Records += len(e.Records)
		}
	})
	return result, err
}

var errFound = errors.New("found")

func (p *Projector) checkCustomer(ctx context.Context, source, customer string) error {
	if customer == "" {
		return &projections.InvalidError{Parameter: "customer", Problem: "must be the provider's id of the customer"}
	}
	for _, kind := range fact.Kinds {
		page, err := p.store.List(ctx, projections.Filter{Kind: kind, Source: source, CustomerID: customer}, projections.Paging{Limit: 1})
		if err != nil || len(page.Items) > 0 {
			return err
		}
	}
	// Events that were kept but not applied may still speak of them.
	err := p.log.Read(ctx, 0, p.checkpoint(), func(records []eventlog.Record) error {
		for _, r := range records {
			if r.Source == source && bytes.Contains(r.Body, []byte(customer)) && p.translate(r).Verdict != fact.Applied &&
				projections.Mentions(r.Body, func(id string) bool { return id == customer }) {
				return errFound
			}
		}
		return nil
	})
	if err == nil {
		return fmt.Errorf("customer %q of source %s: %w; find the provider's id with `paystate search EMAIL`", customer, source, projections.ErrNotFound)
	}
	if errors.Is(err, errFound) {
		return nil
	}
	return err
}

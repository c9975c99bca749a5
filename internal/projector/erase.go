package projector

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math"

	"github.com/paystate/paystate/domain/fact"
	"github.com/paystate/paystate/eventlog"
	"github.com/paystate/paystate/projections"
)

// Erasure says what an erasure touched.
type Erasure struct {
	Records int `json:"records" doc:"The records of the log that were replaced by redacted copies."`
}

// Erase removes a customer's personal data, and returns once the log, the feed,
// the rejected deliveries and this projector's files are clean. Once asked for,
// an erasure goes on even if ctx ends. A customer of whom the source has never
// spoken is [projections.ErrNotFound], because that is most likely a typo.
func (p *Projector) Erase(ctx context.Context, source, customer string) (result Erasure, err error) {
	if err := p.catchUp(ctx); err != nil {
		return result, err
	}
	if err := p.checkCustomer(ctx, source, customer); err != nil {
		return result, err
	}
	p.scrubFailed.set(nil)
	request, err := p.append(ctx, eventlog.Erase{Source: source, Customer: customer})
	if err == nil {
		err = p.Wait(ctx, request)
	}
	for clean := false; err == nil && !clean; {
		sleep(ctx, pollEvery)
		due, failed := p.store.ScrubDue(ctx)
		err = errors.Join(failed, ctx.Err(), p.scrubFailed.get())
		clean = (due == 0 || due > request) && p.store.Meta().Traces == 0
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

package readapi

import (
	"context"
	"iter"
	"slices"

	"github.com/paystate/paystate/domain/fact"
)

// Tentative returns the listing of an endpoint that the provider may not have.
// Its absence, or another shape, then leaves it unconfirmed rather than failed.
func (l Listing) Tentative() Listing {
	pages := l.Pages
	l.Pages = func(ctx context.Context, cursor string) iter.Seq2[Page, error] {
		return func(yield func(Page, error) bool) {
			first := cursor == ""
			for page, err := range pages(ctx, cursor) {
				if first && slices.Contains([]Reason{NotFound, Rejected, Unsupported, Malformed}, ReasonOf(err)) {
					err = Errorf(Unconfirmed, "they cannot be listed, so only those that paystate has heard of are compared")
				}
				if first = false; !yield(page, err) {
					return
				}
			}
		}
	}
	return l
}

// Following returns the listing with follow called on each page, to add what
// the page's objects point to. Its error ends the listing before that page.
func (l Listing) Following(follow func(context.Context, *Page) error) Listing {
	pages := l.Pages
	l.Pages = func(ctx context.Context, cursor string) iter.Seq2[Page, error] {
		return func(yield func(Page, error) bool) {
			for page, err := range pages(ctx, cursor) {
				if err := follow(ctx, &page); err != nil {
					yield(Page{}, err)
					return
				}
				if !yield(page, err) {
					return
				}
			}
		}
	}
	return l
}

// Add takes in what was fetched for one resource. It returns the error if that
// would befall the next call too, and otherwise notes it among the failures.
func (p *Page) Add(kind fact.Kind, id string, objects []Object, err error) error {
	p.Objects = append(p.Objects, objects...)
	switch ReasonOf(err) {
	case "", Refused, Unavailable:
		return err
	}
	p.Failures = append(p.Failures, Failure{kind, id, err})
	return nil
}

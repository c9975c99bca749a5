package readapi

import (
	"context"
	"net/url"
	"strconv"
	"testing"

	"pgregory.net/rapid"
)

// A server may page in any way, cap its pages, and not say whether there is more.
// Whatever parameter is tried, a list that ends well is whole.
func TestAListThatEndsWellIsWhole(t *testing.T) {
	params := rapid.SampledFrom([]string{"offset", "page", "starting_after"})
	rapid.Check(t, func(t *rapid.T) {
		total, size := rapid.IntRange(0, 350).Draw(t, "total"), rapid.SampledFrom([]int{7, 20, 100}).Draw(t, "size")
		theirs, ours := params.Draw(t, "theirs"), params.Draw(t, "ours")
		firstPage, tells, strict := rapid.IntRange(0, 1).Draw(t, "firstPage"), rapid.Bool().Draw(t, "tells"), rapid.Bool().Draw(t, "strict")
		pager := Pager{Param: ours, Guessed: true, Get: func(_ context.Context, query url.Values) (b Batch, _ error) {
			if strict && ours != theirs && query.Has(ours) {
				return b, Errorf(Rejected, "unknown parameter")
			}
			from, err := strconv.Atoi(query.Get(theirs))
			switch {
			case err != nil:
			case theirs == "page":
				from = (from - firstPage) * size
			case theirs == "starting_after":
				from++
			}
			for i := from; i < min(from+size, total); i++ {
				b.Objects = append(b.Objects, Object{ID: strconv.Itoa(i)})
			}
			if tells {
				b.More = new(from+size < total)
			}
			return b, nil
		}}

		got, err := pager.All(t.Context())
		for i, object := range got {
			if object.ID != strconv.Itoa(i) {
				t.Fatalf("object %d is %s", i, object.ID)
			}
		}
		switch reason := ReasonOf(err); {
		case err == nil && len(got) != total:
			t.Fatalf("%d of %d passed for the whole", len(got), total)
		case err != nil && ours == theirs:
			t.Fatalf("with the right parameter: %v", err)
		case err != nil && reason != Partial && reason != Unconfirmed:
			t.Fatalf("got %v", err)
		case len(got) < total && (tells || size != 7) && reason != Partial:
			t.Fatalf("%d of %d, and only %v", len(got), total, err)
		}
	})
}

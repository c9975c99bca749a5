package readapi

import (
	"context"
	"iter"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/cespare/xxhash/v2"

	"github.com/paystate/paystate/internal/provider"
)

// PageSize is the number of objects asked for at once.
const PageSize = 100

// Batch is what one reply of a list holds.
type Batch struct {
	Objects []Object
	// More is whether the reply says that there are more, if it says.
	More *bool
}

// Batch reads the items of a list, each of which has its id in the field idKey.
func (r Reply) Batch(class Class, idKey string, items, more provider.Value) Batch {
	b := Batch{More: more.NotNull().Bool()}
	for _, item := range items.Items() {
		b.Objects = append(b.Objects, r.Object(class, idKey, item))
	}
	return b
}

// Pager walks a list that is asked for page by page. It makes every request
// itself, so nothing in a reply can lead it to another address.
type Pager struct {
	// Param asks for the next page. Its name says what it takes: "offset" and
	// "skip" a count, "page" and the like a page's number, any other the last id.
	Param string
	// Guessed says that the provider does not document Param.
	Guessed bool
	Get     func(ctx context.Context, query url.Values) (Batch, error)
}

// Pages is a [Listing]'s Pages. The list is whole only when the provider says
// that there is no more, or gives an empty page.
func (p Pager) Pages(ctx context.Context, cursor string) iter.Seq2[Page, error] {
	return func(yield func(Page, error) bool) {
		seen := map[uint64]bool{}
		var last Batch
		for {
			query := url.Values{"limit": {strconv.Itoa(PageSize)}}
			if cursor != "" {
				query.Set(p.Param, cursor)
			}
			batch, err := p.Get(ctx, query)
			known := len(seen)
			for _, object := range batch.Objects {
				seen[xxhash.Sum64String(object.ID)] = true
			}
			more := batch.More == nil && len(batch.Objects) > 0 || batch.More != nil && *batch.More
			switch {
			case p.Guessed && len(last.Objects) > 0 && ReasonOf(err) == Rejected:
				yield(Page{}, p.stuck(last, known, "was refused"))
				return
			case err != nil:
				yield(Page{}, err)
				return
			case len(batch.Objects) > 0 && len(seen) == known && p.numbered() && cursor == "1":
				cursor = "2" // so pages count from one, and the first was this
				continue
			case len(batch.Objects) > 0 && len(seen) == known:
				yield(Page{}, p.stuck(last, known, "brought the same page again"))
				return
			case !more:
				yield(Page{Objects: batch.Objects}, nil)
				return
			case len(batch.Objects) == 0 || batch.Objects[len(batch.Objects)-1].ID == "":
				yield(Page{Objects: batch.Objects}, Errorf(Partial, "the provider says that there are more, and gives nothing to go on from; try again later"))
				return
			}
			cursor, last = p.next(cursor, batch), batch
			if !yield(Page{Objects: batch.Objects, Next: cursor}, nil) {
				return
			}
		}
	}
}

func (p Pager) name() string {
	return strings.NewReplacer("_", "", "-", "").Replace(strings.ToLower(p.Param))
}

func (p Pager) numbered() bool {
	return slices.Contains([]string{"page", "pageno", "pagenum", "pagenumber", "pageindex"}, p.name())
}

func (p Pager) next(cursor string, batch Batch) string {
	n, _ := strconv.Atoi(cursor) // the first page has no cursor, and counts as zero
	switch {
	case p.numbered():
		return strconv.Itoa(n + 1)
	case p.name() == "offset", p.name() == "skip":
		return strconv.Itoa(n + len(batch.Objects))
	}
	return batch.Objects[len(batch.Objects)-1].ID
}

// stuck explains a list whose next page could not be asked for. A provider may
// cap its pages below what was asked, so a round number means that there is more.
func (p Pager) stuck(last Batch, listed int, how string) error {
	if !p.Guessed {
		return Errorf(Partial, "stopped after %d: asking for the next page %s; check the source's address, or try again later", listed, how)
	}
	const remedy = "ask the provider which parameter pages its lists, and set api_page_param to it"
	if n := len(last.Objects); last.More == nil && (n < 10 || n < PageSize && n%5 != 0) {
		return Errorf(Unconfirmed, "the provider listed %d, and nothing proves that this is all: asking for more with %q %s; %s", listed, p.Param, how, remedy)
	}
	return Errorf(Partial, "stopped after %d: asking for more with %q %s; %s", listed, p.Param, how, remedy)
}

// All returns the objects of a short list, such as one payment's refunds.
func (p Pager) All(ctx context.Context) (objects []Object, err error) {
	const most = 10 * PageSize
	for page, err := range p.Pages(ctx, "") {
		if objects = append(objects, page.Objects...); err != nil {
			return objects, err
		}
		if len(objects) >= most && page.Next != "" {
			return objects, Errorf(Partial, "stopped after %d objects for one resource; check it in the provider's portal", len(objects))
		}
	}
	return objects, nil
}

package console

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strconv"

	"github.com/paystate/paystate/projections"
)

// maxSteps is the most events on one page of a timeline.
const maxSteps = 100

// timeline is a run of a resource's events, in two orders.
type timeline struct {
	Source            string
	Happened, Arrived []*step
	// Total and Late count the whole history.
	Total, Late    int
	Earlier, Later string
}

type step struct {
	projections.HistoryItem
	// Place is in the order of happening, from 1.
	Place int
	// Late says that an event which happened after this one arrived before it.
	Late bool
	// Curve joins its rows in the two orders, in a box one wide and a row high for each step.
	Curve string
}

// timelineOf shows the newest events, or those up to the place that the address names.
func timelineOf(r *http.Request, source string, history []projections.HistoryItem) (timeline, error) {
	t, steps := timeline{Source: source, Total: len(history)}, make([]*step, len(history))
	firstArrival := len(history)
	for i, item := range slices.Backward(history) {
		steps[i] = &step{HistoryItem: item, Place: i + 1, Late: item.Arrived > firstArrival}
		if firstArrival = min(firstArrival, item.Arrived); steps[i].Late {
			t.Late++
		}
	}
	through, err := number(r, "through")
	end := min(cmp.Or(int(through), t.Total), t.Total)
	start := max(end-maxSteps, 0)
	if start > 0 {
		t.Earlier = with(r, "through", strconv.Itoa(start))
	}
	if end < t.Total {
		t.Later = with(r, "through", strconv.Itoa(end+maxSteps))
	}
	t.Happened = steps[start:end]
	t.Arrived = slices.SortedFunc(slices.Values(t.Happened), func(a, b *step) int { return a.Arrived - b.Arrived })
	for row, s := range t.Arrived {
		s.Curve = fmt.Sprintf("M0 %[1]d.5C.5 %[1]d.5 .5 %[2]d.5 1 %[2]d.5", s.Place-1-start, row)
	}
	return t, err
}

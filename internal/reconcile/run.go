package reconcile

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/paystate/paystate/domain/fact"
	"github.com/paystate/paystate/eventlog"
	"github.com/paystate/paystate/internal/provider/readapi"
	"github.com/paystate/paystate/projections"
)

// run is one request being carried out, or one automatic round.
type run struct {
	Options
	metrics *metrics
	src     *source
	// shape is the source's settings as the live model has them.
	shape   eventlog.Source
	report  func(Result)
	summary Summary

	// marks says what has become of each resource, by the hash of its key.
	marks map[uint64]mark
	// fresh holds the marks that the journal does not have yet, if there is one.
	fresh map[uint64]mark
	// outages counts the calls in a row that found the provider unavailable.
	outages int
}

// mark is a set of things that a run has done with a resource.
type mark uint8

const (
	checked   mark = 1 << iota // it has been compared with something
	whole                      // its own object was had, and all that goes with it
	outranked                  // an event is newer than that object
	added
	changed
)

func hashOf(key fact.Key) uint64 { return xxhash.Sum64String(string(key.Kind) + "/" + key.ID) }

func (r *run) has(key fact.Key, m mark) bool { return r.marks[hashOf(key)]&m != 0 }

// mark counts each resource once, however many objects speak of it.
func (r *run) mark(hash uint64, m mark) {
	news := m &^ r.marks[hash]
	if news == 0 {
		return
	}
	if r.marks[hash] |= m; r.fresh != nil {
		r.fresh[hash] |= m
	}
	if news&checked != 0 {
		r.summary.Checked++
	}
	if news&added != 0 {
		r.summary.Added++
	}
	if news&changed != 0 {
		r.summary.Changed++
	}
}

func (r *run) key(kind fact.Kind, id string) fact.Key {
	return fact.Key{Kind: kind, Source: r.src.name, ID: id}
}

// tell reports a result, and counts it if it is a shortfall.
func (r *run) tell(result Result) {
	switch result.Outcome {
	case Failed:
		r.summary.Failed++
	case Partial:
		r.summary.Partial++
	case Unconfirmed:
		r.summary.Unconfirmed++
	}
	result.Checked = r.summary.Checked
	r.report(result)
}

func (r *run) progress(doing string) {
	r.tell(Result{Outcome: Progress, Key: r.key("", ""), Detail: doing})
}

// fail reports a [*readapi.Error].
func (r *run) fail(key fact.Key, err error) Result {
	result, reason := Result{Outcome: Failed, Key: key, Detail: err.Error()}, readapi.ReasonOf(err)
	switch {
	case key.ID == "" && (reason == readapi.Unconfirmed || reason == readapi.Unsupported):
		result.Outcome = Unconfirmed
	case key.ID == "" && reason == readapi.Partial:
		result.Outcome = Partial
	}
	if result.Outcome != Unconfirmed {
		r.metrics.failures.WithLabelValues(r.src.name, string(reason)).Inc()
	}
	r.tell(result)
	return result
}

// maxOutages is how many calls in a row may find the provider unavailable.
const maxOutages = 3

// hopeless returns an error when, after this answer, further calls are futile.
func (r *run) hopeless(answer error) error {
	reason := readapi.ReasonOf(answer)
	if r.outages++; reason != readapi.Unavailable {
		r.outages = 0
	}
	if reason == readapi.Refused || r.outages >= maxOutages {
		return fmt.Errorf("stopped reconciling %s: %w", r.src.name, answer)
	}
	return nil
}

// known returns the resource as we have it, or nil.
func (r *run) known(ctx context.Context, key fact.Key) (fact.View, error) {
	timeline, err := r.Store.Timeline(ctx, key)
	if errors.Is(err, projections.ErrNotFound) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	return timeline.View(), nil
}

// quiet is how long after an event a snapshot is dated later, with a second to
// spare for clocks that differ.
const quiet = readapi.Margin + time.Second

// unsettled returns how long to wait until a snapshot would outrank the
// resource's newest event. One dated well ahead is not waited for.
func unsettled(known fact.View) time.Duration {
	if known == nil {
		return 0
	}
	if wait := time.Until(known.Common().UpdatedAt.Std().Add(quiet)); wait < 2*quiet {
		return max(wait, 0)
	}
	return 0
}

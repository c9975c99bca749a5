package reconcile

import (
	"cmp"
	"context"
	"iter"
	"slices"
	"time"

	"github.com/paystate/paystate/domain/fact"
	"github.com/paystate/paystate/eventlog"
	"github.com/paystate/paystate/internal/provider/readapi"
	"github.com/paystate/paystate/projections"
)

// fetch compares one resource with the provider. A [*readapi.Error] is the
// provider's answer, which the caller reports; any other error ends the run.
func (r *run) fetch(ctx context.Context, key fact.Key) error {
	known, err := r.known(ctx, key)
	if err != nil {
		return err
	}
	if err := readapi.Sleep(ctx, unsettled(known)); err != nil {
		return err
	}
	objects, answer := r.src.reader.Fetch(ctx, key.Kind, key.ID, known)
	if answer != nil && readapi.ReasonOf(answer) == "" {
		return answer
	}
	r.metrics.fetches.WithLabelValues(r.src.name).Inc()
	var snapshots []snapshot
	for i, object := range objects {
		s, err := r.read(object)
		if i == 0 && err == nil && s.key != key {
			err = r.misdirected(s)
		}
		if answer = cmp.Or(answer, err); i == 0 && err != nil {
			break
		}
		// A provider that ignores a filter answers with other resources' objects too.
		if err == nil && s.key == key {
			snapshots = append(snapshots, s)
		}
	}
	for i := range snapshots {
		snapshots[i].lacking = answer != nil
	}
	if err := r.settle(ctx, snapshots, eventlog.Reconcile); err != nil {
		return err
	}
	return cmp.Or(r.noteUntold(ctx, key, answer), answer)
}

func (r *run) misdirected(s snapshot) error {
	if s.key.ID == "" {
		return readapi.Errorf(readapi.Malformed, "the answer tells nothing of it; check the kind and the id")
	}
	return readapi.Errorf(readapi.Malformed, "the answer is about %s %q; ask for that instead", s.key.Kind.Singular(), s.key.ID)
}

// noteUntold puts a payment on the attention list, once, if a fetch has left
// its amount unknown. Every other reason to fetch is on that list by itself.
func (r *run) noteUntold(ctx context.Context, key fact.Key, answer error) error {
	if r.summary.DryRun || key.Kind != fact.Payments {
		return nil
	}
	known, err := r.known(ctx, key)
	if known == nil || !slices.ContainsFunc(known.Common().Concerns, func(c fact.Concern) bool { return c.Trouble == fact.AmountUntold }) {
		return err
	}
	for _, dismissed := range []bool{false, true} {
		query := projections.AttentionQuery{Source: key.Source, Reason: string(fact.Incomplete), Only: key, Dismissed: dismissed}
		if listed, _, err := r.Store.Attention(ctx, query); err != nil || len(listed) > 0 {
			return err
		}
	}
	failure := eventlog.FetchFailed{Source: key.Source, Kind: string(key.Kind), ID: key.ID, Cause: "the answer has none either"}
	if answer != nil {
		failure.Cause = answer.Error()
	}
	return r.append(ctx, eventlog.ControlRecord(failure))
}

// named compares the one resource asked for, and always says what came of it.
func (r *run) named(ctx context.Context, key fact.Key) error {
	answer := r.fetch(ctx, key)
	if readapi.ReasonOf(answer) != "" {
		r.fail(key, answer)
		return nil
	}
	if answer != nil || r.has(key, added|changed) {
		return answer
	}
	result := Result{Outcome: Unchanged, Key: key}
	if r.has(key, outranked) {
		result.Detail = "an event is newer than the provider's answer, and outranks it; if this stays so, check this machine's clock"
	}
	r.tell(result)
	return nil
}

// suspects compares all that automatic reconciliation would, with no regard
// for its pauses or its budget.
func (r *run) suspects(ctx context.Context) error {
	return r.fetchEach(ctx, "fetching what is flagged, overdue or long pending", func(yield func(fact.Key, error) bool) {
		for s, err := range suspects(ctx, r.Store, r.src.name, time.Now()) {
			if !yield(s.Key, err) {
				return
			}
		}
	}, func() error { return nil })
}

// fetchEach compares, one by one, those of the resources that the run has not,
// and calls done after each. A kind that cannot be had is reported once.
func (r *run) fetchEach(ctx context.Context, doing string, keys iter.Seq2[fact.Key, error], done func() error) error {
	asked, closed := map[fact.Key]bool{}, map[fact.Kind]bool{}
	for key, err := range keys {
		if err != nil {
			return err
		}
		if r.has(key, whole) || asked[key] || closed[key.Kind] {
			continue
		}
		var answer error
		if asked[key] = true; r.src.fetches(key.Kind) {
			r.progress(doing)
			answer = r.fetch(ctx, key)
		} else {
			answer = readapi.Errorf(readapi.Unsupported, "no way is known to fetch them from %s, so they were not compared", r.src.provider)
		}
		switch reason := readapi.ReasonOf(answer); {
		case answer == nil:
		case reason == "":
			return answer
		case reason == readapi.Unsupported, reason == readapi.Forbidden && !r.has(key, checked):
			closed[key.Kind] = true
			r.fail(r.key(key.Kind, ""), answer)
		default:
			r.fail(key, answer)
		}
		if err := cmp.Or(r.hopeless(answer), done()); err != nil {
			return err
		}
	}
	return nil
}

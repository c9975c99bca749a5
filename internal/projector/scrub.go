package projector

import (
	"bytes"
	"context"
	"encoding/json"
	"slices"
	"time"

	"github.com/paystate/paystate/changes"
	"github.com/paystate/paystate/domain/fact"
	"github.com/paystate/paystate/eventlog"
	"github.com/paystate/paystate/internal/broker"
	"github.com/paystate/paystate/internal/provider"
	"github.com/paystate/paystate/internal/provider/registry"
	"github.com/paystate/paystate/internal/rejected"
	"github.com/paystate/paystate/internal/wait"
	"github.com/paystate/paystate/projections"
)

const (
	scrubEvery = 200 * time.Millisecond
	// rejectedEvery is how often new rejected deliveries are searched for erased customers.
	rejectedEvery = 5 * time.Second
	// vouchedPerRecord keeps an Erased record far below the largest message.
	vouchedPerRecord = 5000
)

// scrubber removes from the streams and the files what the models have erased.
// Every step is safe to repeat, and the work stays due until the last is done.
type scrubber struct {
	*Projector
	rejectedAt   time.Time
	rejectedLast uint64
}

func (p *Projector) keepErased(ctx context.Context) error {
	s := &scrubber{Projector: p}
	for wait.For(ctx, scrubEvery) {
		if !p.store.Ready() || !p.store.Erased().Any("") {
			continue
		}
		err := s.sweep(ctx)
		if fatal(err) || ctx.Err() != nil {
			return err
		}
		if p.scrubFailed.set(err); err != nil {
			p.logger.Error().Err(err).Msg("an erasure is unfinished; trying again")
			wait.For(ctx, maxRetryDelay)
		}
	}
	return nil
}

func (s *scrubber) doing(step string) { s.scrubbing.Store(&step) }

func (s *scrubber) sweep(ctx context.Context) error {
	defer s.scrubbing.Store(nil)
	since, err := s.store.ScrubDue(ctx)
	if err == nil && since > 0 {
		s.doing("waiting for any backup or other erasure to end")
		err = s.conn.Lease(ctx, broker.Maintenance, s.scrub)
	}
	if err == nil && time.Since(s.rejectedAt) > rejectedEvery {
		err = s.scrubNewRejected(ctx)
	}
	if err == nil && s.store.Meta().Traces > 0 {
		err = s.vacuum(ctx)
	}
	return err
}

func (s *scrubber) scrub(ctx context.Context) error {
	s.doing("searching the log")
	// Another projector, or this one before a crash, may have done some of it.
	if err := s.catchUp(ctx); err != nil {
		return err
	}
	through := s.checkpoint()
	since, err := s.store.ScrubDue(ctx)
	if err != nil || since == 0 {
		return err
	}
	originals, copies, err := s.findPersonal(ctx, since, through)
	if err != nil {
		return err
	}
	if err := s.replace(ctx, originals, copies); err != nil {
		return err
	}
	// The changes of a later delivery never had personal data.
	if since == 1 {
		s.doing("cleaning the feed and the rejected deliveries")
		if err := s.scrubFeed(ctx, through); err != nil {
			return err
		}
		if err := s.scrubRejected(ctx, 0); err != nil {
			return err
		}
	}
	done, err := s.append(ctx, eventlog.Scrubbed{Through: through})
	if err != nil {
		return err
	}
	return s.Wait(ctx, done)
}

// findPersonal returns the records that hold an erased customer's data, and
// redacted copies of those that have none yet.
func (s *scrubber) findPersonal(ctx context.Context, since, through uint64) (originals []eventlog.Position, copies []eventlog.Record, err error) {
	erased, copied := s.store.Erased(), map[uint64]bool{}
	err = s.log.Read(ctx, since-1, through, func(records []eventlog.Record) error {
		for _, r := range records {
			if r.Replaces != 0 {
				copied[r.Replaces] = true
			} else if body := s.redact(erased, r); !bytes.Equal(body, r.Body) {
				originals = append(originals, r.Position())
				r.ID, r.Replaces, r.Body = eventlog.Record{}.ID, r.Seq, body
				copies = append(copies, r)
			}
		}
		return nil
	})
	return originals, slices.DeleteFunc(copies, func(r eventlog.Record) bool { return copied[r.Replaces] }), err
}

// redact returns a record's body as the log may keep it.
func (s *scrubber) redact(erased *projections.Erased, r eventlog.Record) []byte {
	control, _ := r.Control() // the models have read it
	if redacted, changed := erased.Redact(control); changed {
		return eventlog.ControlRecord(redacted).Body
	}
	if erased.Any(r.Source) && s.speaksOf(erased, r) {
		return provider.Erase(r.Body)
	}
	return r.Body
}

func (s *scrubber) speaksOf(erased *projections.Erased, r eventlog.Record) bool {
	event := s.translate(r)
	if event.Verdict != fact.Applied {
		return erased.Mentioned(r.Source, r.Body)
	}
	return slices.ContainsFunc(event.Facts, func(f fact.Fact) bool { return erased.Concerns(r.Source, f) })
}

func (p *Projector) translate(r eventlog.Record) fact.Event {
	return registry.Translate(r, p.store.Meta().Settings[r.Source])
}

// replace deletes the originals, but only once the feed has all that came of
// them and of their copies: a log with holes can no longer tell that.
func (s *scrubber) replace(ctx context.Context, originals []eventlog.Position, copies []eventlog.Record) error {
	copied, err := s.log.Append(ctx, copies...)
	if err == nil {
		err = s.Wait(ctx, copied)
	}
	if err != nil {
		return err
	}
	announced := s.checkpoint()
	s.doing("waiting for changes to be published")
	if err := s.feed.Wait(ctx, s.outbox, announced); err != nil {
		return err
	}
	s.doing("deleting the original records")
	for chunk := range slices.Chunk(originals, vouchedPerRecord) {
		if _, err := s.append(ctx, eventlog.Erased{Records: chunk, Announced: announced}); err != nil {
			return err
		}
		for _, original := range chunk {
			if err := s.log.Delete(ctx, original.Seq); err != nil {
				return err
			}
		}
	}
	return nil
}

func (s *scrubber) scrubFeed(ctx context.Context, through uint64) error {
	erased := s.store.Erased()
	for source := range s.store.Meta().Settings {
		if !erased.Any(source) {
			continue
		}
		err := s.feed.Erase(ctx, source, through+1, func(c changes.Change) bool {
			var row fact.Row
			unreadable := json.Unmarshal(c.State, &row) != nil
			// A replay may have removed the row, so that only the change says whose it was.
			theirs := erased.Has(fact.Key{Kind: c.Kind, Source: c.Source, ID: c.ResourceID}) ||
				erased.Has(fact.Key{Kind: fact.Customers, Source: c.Source, ID: fact.Value(row.CustomerID)})
			return theirs && (unreadable || row.Email != nil || row.UserID != nil || len(row.Metadata) > 0)
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// scrubRejected looks in every source's, since a delivery may have gone to a mistyped one.
func (s *scrubber) scrubRejected(ctx context.Context, after uint64) error {
	erased := s.store.Erased()
	_, err := rejected.New(s.conn).Redact(ctx, after, func(source string, body []byte) bool {
		return erased.Mentioned("", body) || erased.Mentioned(source, body)
	})
	return err
}

func (s *scrubber) scrubNewRejected(ctx context.Context) error {
	stream, err := s.conn.JS.Stream(ctx, broker.RejectedStream)
	if err != nil {
		return err
	}
	if last := stream.CachedInfo().State.LastSeq; last != s.rejectedLast {
		if err := s.scrubRejected(ctx, s.rejectedLast); err != nil {
			return err
		}
		s.rejectedLast = last
	}
	s.rejectedAt = time.Now()
	return nil
}

func (s *scrubber) vacuum(ctx context.Context) error {
	s.doing("waiting for any replay to end")
	return s.inWorkshop(ctx, projections.Trial, func() error {
		// The first wait is the long one, if any is, and must not stop projection.
		s.doing("waiting for changes to be published")
		if err := s.feed.Wait(ctx, s.outbox, s.checkpoint()); err != nil {
			return err
		}
		s.writing.Lock()
		defer s.writing.Unlock()
		if err := s.feed.Wait(ctx, s.outbox, s.checkpoint()); err != nil {
			return err
		}
		s.doing("rewriting " + projections.FileName)
		return s.store.Live().Vacuum()
	})
}

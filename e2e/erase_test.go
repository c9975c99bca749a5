package e2e

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/paystate/paystate/eventlog"
	"github.com/paystate/paystate/internal/cluster"
	"github.com/paystate/paystate/internal/provider"
	"github.com/paystate/paystate/internal/sample"
)

const (
	erasedCustomer = "cus_leaving"
	// personal is in the customer's email, name, address and metadata, and nowhere else.
	personal = "zyxwv"
	person   = `"email":"zyxwv@example.com","name":"Ms zyxwv","address":{"line1":"1 zyxwv Road"}`
	metadata = `"metadata":{"user_id":"user-zyxwv","note":"zyxwv likes tea"}`
)

func stripeEvent(n int, eventType, object string) sample.Event {
	id := fmt.Sprint("evt_leaving_", n)
	return sample.Event{Provider: "stripe", ID: id, Body: fmt.Appendf(nil,
		`{"id":%q,"object":"event","api_version":"2024-06-20","created":%d,"livemode":true,"type":%q,"data":{"object":{%s}}}`,
		id, 1_760_000_000+n, eventType, object)}
}

// customersEvents are enough for their erasure to take a moment. One of them is
// of a type that is kept but not applied.
func customersEvents() []sample.Event {
	events := []sample.Event{
		stripeEvent(0, "customer.created", `"object":"customer","id":"`+erasedCustomer+`",`+person+","+metadata),
		stripeEvent(1, "novelty.created", `"object":"novelty","id":"nov_1","customer":"`+erasedCustomer+`",`+person),
	}
	for n := 2; n < 30; n++ {
		events = append(events, stripeEvent(n, "charge.succeeded", fmt.Sprintf(
			`"object":"charge","id":"ch_leaving_%d","payment_intent":"pi_leaving_%[1]d","customer":%q,"amount":1990,"amount_captured":1990,`+
				`"currency":"usd","status":"succeeded","paid":true,"captured":true,"billing_details":{%s},%s`, n, erasedCustomer, person, metadata)))
	}
	return events
}

func (s *site) send(e sample.Event, secret string, want int) answer {
	s.t.Helper()
	a := post(signed(s.t.Context(), s.cfg.Ingest.Listen, e, secret))
	if a.status != want {
		s.t.Fatalf("event %s was answered with %d, want %d", e.ID, a.status, want)
	}
	return a
}

// filesWith lists the files of the data directory that hold the text.
func (s *site) filesWith(text string) (files []string) {
	s.t.Helper()
	must(s.t, filepath.WalkDir(s.cfg.DataDir, func(path string, entry fs.DirEntry, err error) error {
		var content []byte
		if err == nil && !entry.IsDir() {
			content, err = os.ReadFile(path)
		}
		if bytes.Contains(content, []byte(text)) {
			files = append(files, strings.TrimPrefix(path, s.cfg.DataDir))
		}
		if errors.Is(err, fs.ErrNotExist) {
			return nil // the server has just removed it
		}
		return err
	}))
	return files
}

func (s *site) erased() error {
	files := s.filesWith(personal)
	return unless(len(files) == 0, "personal data is in %v", files)
}

func TestAKillDuringAnErasure(t *testing.T) {
	t.Parallel()
	eachRole(t, func(t *testing.T, s *site, victim *cluster.Process) {
		l, events := s.load(), customersEvents()
		var redacted []delivery
		for _, e := range events {
			l.await(5)
			s.send(e, secret, http.StatusOK)
			e.Body = provider.Erase(e.Body)
			redacted = append(redacted, delivery{Event: e})
		}
		s.send(events[0], "a wrong secret", http.StatusUnauthorized)
		acked := l.stop()
		for _, place := range []string{"state.db", "PAYSTATE_EVENTS", "PAYSTATE_CHANGES", "PAYSTATE_REJECTED"} {
			eventually(t, "personal data to reach "+place, func() error {
				files := s.filesWith(personal)
				return unless(strings.Contains(fmt.Sprint(files), place), "it is only in %v", files)
			})
		}

		l = s.load()
		// Most kills land among the deletions, which follow the Erased record.
		stages := []eventlog.Control{eventlog.Erase{}, eventlog.Erased{}, eventlog.Erased{}, eventlog.Erased{}}
		at := stages[random(t).IntN(len(stages))]
		t.Logf("the kill follows the %s record", at.ControlType())
		s.interrupt(victim, at, 100*time.Millisecond, "erase", "stripe", erasedCustomer, "--yes")
		acked = slices.Concat(acked, l.stop(), redacted)
		eventually(t, "the erasure to end unasked", s.erased)
		s.verify(acked)

		s.run("replay")
		must(t, s.erased())

		for _, e := range events[:3] {
			e.Body = append(e.Body, '\n') // or ingest would remember it, and store nothing
			s.send(e, secret, http.StatusOK)
		}
		eventually(t, "the redeliveries to be erased", s.erased)

		s.stop(s.projector)
		s.deleteDatabase()
		s.start().verify(acked)
		s.stop(s.projector, s.ingest)
		must(t, s.erased())
	})
}

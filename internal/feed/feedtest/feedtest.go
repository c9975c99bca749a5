// Package feedtest makes changes and puts them on a feed, for tests.
package feedtest

import (
	"fmt"
	"testing"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/paystate/paystate/changes"
	"github.com/paystate/paystate/domain/fact"
	"github.com/paystate/paystate/eventlog"
)

// Payment returns the change that a webhook at a log sequence makes to a
// payment of the source "shop".
func Payment(seq uint64, id, status string) changes.Change {
	at := changes.Position{Seq: seq}
	return changes.Change{
		ID: changes.ID("test", at, 0, "1"), Kind: fact.Payments, Source: "shop", ResourceID: id,
		State: fmt.Appendf(nil, `{"id":%q,"status":%q}`, id, status),
		Cause: changes.Webhook, Position: at, Model: "1",
	}
}

// Payments returns a change for each log sequence from first to last, each to
// a payment of its own.
func Payments(first, last uint64) []changes.Change {
	var list []changes.Change
	for seq := first; seq <= last; seq++ {
		list = append(list, Payment(seq, fmt.Sprint("pay_", seq), "succeeded"))
	}
	return list
}

// Publish appends up to 1,000 changes to the feed.
func Publish(t testing.TB, js jetstream.JetStream, list ...changes.Change) {
	t.Helper()
	msgs := make([]*nats.Msg, len(list))
	for i, c := range list {
		msgs[i] = &nats.Msg{Subject: changes.Subject(c.Kind, c.Source), Data: c.AppendJSON(nil)}
	}
	if _, err := eventlog.PublishBatch(t.Context(), js, msgs, nil); err != nil {
		t.Fatal(err)
	}
}

// Seqs returns the log sequence of each change.
func Seqs(list []changes.Change) []uint64 {
	seqs := make([]uint64, len(list))
	for i, c := range list {
		seqs[i] = c.Position.Seq
	}
	return seqs
}

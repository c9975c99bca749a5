package projector

import (
	"context"
	"encoding/json"
	"fmt"
	"sync"
	"testing"
	"time"

	"github.com/rs/zerolog"

	"github.com/paystate/paystate/changes"
	"github.com/paystate/paystate/domain/fact"
	"github.com/paystate/paystate/domain/payment"
	"github.com/paystate/paystate/eventlog"
	"github.com/paystate/paystate/internal/broker"
	"github.com/paystate/paystate/internal/broker/brokertest"
	"github.com/paystate/paystate/internal/config"
	"github.com/paystate/paystate/internal/feed"
	"github.com/paystate/paystate/internal/wait"
	"github.com/paystate/paystate/projections"
)

// rig is a log with one Stripe source, shop.
type rig struct {
	t    testing.TB
	ctx  context.Context
	cfg  *config.Config
	conn *broker.Conn
}

func newRig(t *testing.T) *rig {
	t.Parallel()
	return newLog(t)
}

func newLog(t testing.TB) *rig {
	ctx, cancel := context.WithTimeout(t.Context(), 5*time.Minute)
	t.Cleanup(cancel)
	r := &rig{t: t, ctx: ctx, cfg: brokertest.Config(t)}
	brokertest.Serve(t, r.cfg)
	r.conn = brokertest.Connect(t, r.cfg)
	r.configure(eventlog.Source{Provider: "stripe"})
	return r
}

func (r *rig) check(err error) {
	r.t.Helper()
	if err != nil {
		r.t.Fatal(err)
	}
}

func (r *rig) configure(source eventlog.Source) {
	r.check(r.conn.Log.SyncSettings(r.ctx, eventlog.Settings{"shop": source}))
}

// intent returns an event about a payment of a customer, whose email follows from the id.
func intent(id, customer, status string, second int) string {
	return fmt.Sprintf(`{"id":"evt_%[1]s_%[4]d","object":"event","type":"payment_intent.%[3]s","created":%[4]d,"livemode":true,"data":{"object":{
		"id":%[1]q,"object":"payment_intent","status":%[3]q,"amount":1250,"currency":"usd","customer":%[2]q,
		"receipt_email":"%[2]s@example.com","metadata":{"order":"order-of-%[1]s"}}}}`, id, customer, status, 1767225600+second)
}

func (r *rig) deliver(bodies ...string) {
	records := make([]eventlog.Record, len(bodies))
	for i, body := range bodies {
		records[i] = eventlog.Record{Source: "shop", Provider: "stripe", Type: "test", Origin: eventlog.Webhook, Body: []byte(body)}
	}
	_, err := r.conn.Log.Append(r.ctx, records...)
	r.check(err)
}

// running is a projector that has been started.
type running struct {
	*Projector
	rig *rig
	// stop ends it, and returns what Run did.
	stop  func() error
	ended chan struct{}
}

func (r *rig) start(dir string) *running {
	store, err := projections.Open(dir)
	r.check(err)
	ctx, cancel := context.WithCancel(r.ctx)
	p := &running{rig: r, ended: make(chan struct{}), Projector: New(Options{
		Store: store, Conn: r.conn, Feed: feed.New(r.conn.JS, r.conn.Log.ID()), Log: zerolog.New(zerolog.NewTestWriter(r.t)),
	})}
	go func() {
		defer close(p.ended)
		err = p.Run(ctx)
	}()
	p.stop = sync.OnceValue(func() error {
		cancel()
		<-p.ended
		_ = store.Close()
		return err
	})
	r.t.Cleanup(func() { _ = p.stop() })
	return p
}

// settle waits until the log is projected and announced, with no replay due.
func (p *running) settle() *running {
	p.rig.t.Helper()
	for p.rig.check(p.catchUp(p.rig.ctx)); p.store.Meta().Outdated(); p.rig.check(p.catchUp(p.rig.ctx)) {
		wait.For(p.rig.ctx, pollEvery)
		p.rig.check(p.rig.ctx.Err())
	}
	p.rig.check(p.feed.Wait(p.rig.ctx, p.outbox, p.checkpoint()))
	return p
}

func (p *running) payment(id string) (got payment.Payment) {
	p.rig.t.Helper()
	doc, err := p.store.Get(p.rig.ctx, fact.Key{Kind: fact.Payments, Source: "shop", ID: id}, 0)
	p.rig.check(err)
	p.rig.check(json.Unmarshal(doc, &got))
	return got
}

// announced returns the feed, each change as "id status cause".
func (r *rig) announced() (lines []string) {
	stream, err := r.conn.JS.Stream(r.ctx, changes.Stream)
	r.check(err)
	for seq := range stream.CachedInfo().State.LastSeq {
		if msg, err := stream.GetMsg(r.ctx, seq+1); err == nil {
			c, err := feed.Decode(seq+1, msg.Data)
			r.check(err)
			lines = append(lines, fmt.Sprint(c.ResourceID, " ", c.Status(), " ", c.Cause))
		}
	}
	return lines
}

func (r *rig) wantAnnounced(want ...string) {
	r.t.Helper()
	if got := r.announced(); fmt.Sprint(got) != fmt.Sprint(want) {
		r.t.Errorf("the feed has %q, want %q", got, want)
	}
}

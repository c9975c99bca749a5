package rejected

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"testing"

	"github.com/paystate/paystate/internal/config"
)

const smallStream = 256 << 10

// junk is a forged delivery, of a size that varies with i.
func junk(to string, i int) Delivery {
	d := delivery(to, "suby", "forged", fmt.Sprint("junk", i))
	d.Body = fmt.Appendf(d.Body, "%*s", i%7*300, "")
	return d
}

// accounted checks that every delivery is either kept or counted as evicted.
func (r *rig) accounted(sent uint64) {
	r.Helper()
	var kept, evicted uint64
	for _, c := range r.counts() {
		kept, evicted = kept+c.Kept, evicted+c.Evicted
	}
	if kept+evicted != sent || evicted == 0 {
		r.Errorf("%d kept and %d evicted, of %d", kept, evicted, sent)
	}
	lanes, err := r.usage(r.Context())
	must(r, err)
	state, err := r.state(r.Context())
	must(r, err)
	var weight int64
	for _, used := range lanes {
		weight += used.weight
	}
	if weight < int64(state.Bytes) || len(lanes) > maxUnknownNames+1+2*len(r.cfg.Sources) {
		r.Errorf("%d lanes weigh %d, and take %d bytes", len(lanes), weight, state.Bytes)
	}
}

func TestJunkPushesOutOnlyJunk(t *testing.T) {
	r := start(t, smallStream)
	r.keep(
		delivery("store", "suby", "rotated", "another source's"),
		delivery("shpo", "suby", "shop-secret", "mistyped"),
		delivery("new", "suby", "new-secret", "not yet a source"),
	)
	r.flood(r.keeper, 300, func(i int) Delivery { return junk("shop", i) })
	r.flood(r.keeper, 300, func(i int) Delivery { return junk(fmt.Sprint("made-up-", i), i) })
	r.flood(r.keeper, 100, func(i int) Delivery { return junk("shpo", i) })
	large := junk("large", 0)
	large.Body = make([]byte, shareSize(r.cfg)*9/10)
	r.keep(large)
	r.keep(junk("shop", 999))

	r.equal(r.ids("store"), "another source's")
	r.equal(r.ids("new"), "not yet a source")
	if ids := r.ids("shop"); ids[0] != "mistyped" || ids[len(ids)-1] != "junk999" || slices.Contains(ids, "junk0") {
		t.Errorf("shop has %q, want the genuine one and the newest junk", ids)
	}
	r.server.Close()
	r.open()
	r.accounted(705)
	if counts := r.counts(); counts["store"].Evicted > 0 || counts["shop"].Evicted == 0 || counts[Unknown].Evicted == 0 {
		t.Errorf("counts = %+v", counts)
	}
}

func TestNewSourcesGetTheirShares(t *testing.T) {
	r := start(t, smallStream)
	r.cfg.Sources = nil
	r.flood(r.keeper, 200, func(i int) Delivery { return junk("made-up", i) })
	r.cfg.Sources = map[string]config.Source{"shop": source("suby", "shop-secret")}
	r.flood(r.keeper, 100, func(i int) Delivery { return junk("shop", i) })
	r.flood(r.keeper, 100, func(i int) Delivery { return delivery("shpo", "suby", "shop-secret", fmt.Sprint(i)) })
	r.accounted(400)
	if n := len(r.retry(Route{From: "shpo"}, 0)); n != 100 {
		t.Errorf("recovered %d of 100", n)
	}
}

func TestDeliveryLargerThanItsShareIsCounted(t *testing.T) {
	r := start(t, smallStream)
	large := junk("shop", 0)
	large.Body = make([]byte, smallStream/2)
	r.keep(junk("shop", 1), large)
	r.equal(r.ids("shop"), "junk1")
	r.accounted(2)
}

func TestQueueIsBoundedForEachSource(t *testing.T) {
	r := start(t, smallStream)
	r.keeper.running = true // so that nothing leaves the queue
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	for i := range maxWaiting {
		_ = r.keeper.Keep(ctx, junk("shop", 0))
		_ = r.keeper.Keep(ctx, junk(fmt.Sprint("made-up-", i), 0))
	}
	for name, want := range map[string]error{"shop": ErrBusy, "one-more": ErrBusy, "store": context.Canceled} {
		if err := r.keeper.Keep(ctx, junk(name, 0)); !errors.Is(err, want) {
			t.Errorf("%s: %v, want %v", name, err, want)
		}
	}
}

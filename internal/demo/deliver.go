package demo

import (
	"context"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/paystate/paystate/domain/fact"
	"github.com/paystate/paystate/internal/cli/term"
	"github.com/paystate/paystate/internal/client"
	"github.com/paystate/paystate/internal/provider/registry"
	"github.com/paystate/paystate/internal/sample"
	"github.com/paystate/paystate/internal/wire"
)

// connections is how many webhooks are in flight at once.
const connections = 32

// deliver posts the merchant's history in disorder, and returns once all of it can be queried.
func (d *demo) deliver(ctx context.Context) error {
	deliveries := slices.Collect(sample.Disorder(sample.Generate(d.merchant), seed, events, repeated))
	began := time.Now()
	seqs, err := d.post(ctx, deliveries)
	if err != nil {
		return err
	}
	if _, err := client.Call(ctx, d.api, wire.GetRecord, wire.RecordQuery{Seq: slices.Max(seqs)}); err != nil {
		return err
	}
	took := time.Since(began)

	d.arrivals = map[string][]int{}
	sent := map[string]int64{}
	for i, event := range deliveries {
		d.arrivals[event.ID] = append(d.arrivals[event.ID], i)
		sent[event.Provider]++
	}
	status, err := client.Call(ctx, d.api, wire.GetStatus, wire.None{})
	if err != nil {
		return err
	}
	counts := []string{"delivered", "applied", "repeats dropped"}
	table := term.NewTable(append([]string{"", "source"}, counts...)...).Right(counts...)
	for _, s := range status.Sources {
		// Ingest drops recent repeats itself, so the projector's count of them is short.
		applied := s.Events[fact.Applied]
		table.Row("", s.Name, sent[s.Name], applied, sent[s.Name]-applied)
	}
	d.out.Table(table)
	d.out.Linef("\n  %s over HTTP: verified, synced to disk and ready to query in %s s.", term.Count(len(deliveries), "webhook"), fmt.Sprintf("%.2f", took.Seconds()))
	return nil
}

// post returns the place in the log of each delivery.
func (d *demo) post(ctx context.Context, deliveries []sample.Event) (seqs []uint64, err error) {
	senders := map[string]*client.Sender{}
	for _, name := range registry.Names() {
		if senders[name], err = client.NewSender(d.cfg, name, ""); err != nil {
			return nil, err
		}
	}
	seqs = make([]uint64, len(deliveries))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(connections)
	for i, event := range deliveries {
		group.Go(func() (err error) {
			seqs[i], err = senders[event.Provider].Send(ctx, event.Body)
			return err
		})
	}
	return seqs, group.Wait()
}

package main

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/paystate/paystate/domain/fact"
	"github.com/paystate/paystate/domain/payment"
	"github.com/paystate/paystate/internal/sample"
	"github.com/paystate/paystate/internal/wire"
)

// questionRate is how often each kind of question is asked, a second.
const questionRate = 200

// question is a kind of query. It is asked about a random payment, and a random time.
type question struct {
	title string
	about func(sample.Row, time.Time) request
}

var questions = []question{
	{"Get", func(r sample.Row, _ time.Time) request {
		return apiRequest(wire.Get(fact.Payments), wire.GetQuery{Ref: wire.Ref{Source: source, ID: r.ID}})
	}},
	{"Filtered page", func(_ sample.Row, t time.Time) request {
		return apiRequest(wire.List(fact.Payments), wire.ListQuery{Filter: wire.Filter{Source: source, Status: string(payment.Succeeded), Until: t.UTC().Format(time.RFC3339)}})
	}},
	{"Search", func(r sample.Row, t time.Time) request {
		texts := []string{r.ID, r.Customer, cmp.Or(r.Reference, r.ID), cmp.Or(r.User, r.ID)}
		return apiRequest(wire.Search, wire.SearchQuery{Text: texts[t.Second()%len(texts)]})
	}},
	{"Access", func(r sample.Row, _ time.Time) request {
		return apiRequest(wire.Access, wire.AccessQuery{Customer: r.Customer})
	}},
}

// round holds the times of each of the questions, at one size.
type round struct {
	resources int
	took      []series
}

func (b *bench) queries(ctx context.Context) error {
	var small round
	if err := b.withServe(ctx, func(p *paystate) (err error) {
		small, err = (&dataSet{paystate: p, want: truth{}}).interrogate(ctx, max(b.resources/100, 100))
		return err
	}); err != nil {
		return err
	}
	d, err := b.largeSet(ctx)
	if err != nil {
		return err
	}
	large, err := d.interrogate(ctx, b.resources)
	if err != nil {
		return err
	}

	heading("Queries")
	paragraph("Each kind is asked %d times a second, all at once, while %s webhooks a second add to the resources. Times count from when a question was due. "+
		"Each is about a random payment or its customer; a search is for an id, a reference or a user; a page is the 100 succeeded payments before a random time.",
		questionRate, count(steadyRate))
	few, many := count(small.resources), count(large.resources)
	rows := [][]string{{"Over HTTP", "p50 at " + few + " resources", "p99", "p50 at " + many, "p99"}}
	for i, q := range questions {
		s, l := small.took[i], large.took[i]
		rows = append(rows, []string{q.title, millis(s.median()), millis(s.p99()), millis(l.median()), millis(l.p99())})
		b.under(fmt.Sprintf("%s, p99 at %s resources", q.title, many), l.p99(), 0.005, millis)
		b.under(fmt.Sprintf("%s, that p99 to the one at %s", q.title, few), l.p99()/s.p99(), 2, times)
	}
	table(rows)
	return nil
}

// interrogate fills the set, and times the questions while webhooks arrive.
func (d *dataSet) interrogate(ctx context.Context, resources int) (round, error) {
	if err := d.fill(ctx, resources); err != nil {
		return round{}, err
	}
	r := round{resources: d.want.size(), took: make([]series, len(questions))}
	rate, span := questionRate*len(questions), 2*d.b.span
	warm := rate * steadyWarmUp / steadyRate
	asked := d.draw(warm + int(span.Seconds()*float64(rate)))
	h := d.b.steadyHistory(span)
	d.expect(h)
	webhooks := signed(source, h.bodies())

	var timings []timing
	if _, err := d.measure(ctx, fmt.Sprint("queries-", resources), func() error {
		loads, ctx := errgroup.WithContext(ctx)
		loads.Go(func() error {
			_, err := pace(ctx, d.webhooks, webhooks, steadyRate, nil)
			return err
		})
		loads.Go(func() (err error) {
			timings, err = pace(ctx, d.queries, asked, rate, nil)
			return err
		})
		return loads.Wait()
	}); err != nil {
		return r, err
	}
	for i := warm; i < len(timings); i++ {
		r.took[i%len(questions)] = append(r.took[i%len(questions)], timings[i].took.Seconds())
	}
	return r, d.checkTruth(ctx, d.want)
}

// draw returns n requests, which go round the questions.
func (d *dataSet) draw(n int) []request {
	// A page that ends in the history's later half is full at any size.
	const recent = 45 * 24 * time.Hour
	payments := d.want[fact.Payments]
	ids, random := slices.Sorted(maps.Keys(payments)), rand.New(rand.NewPCG(1, 1))
	requests := make([]request, n)
	for i := range requests {
		at := d.b.end.Add(-time.Duration(random.Int64N(int64(recent))))
		requests[i] = questions[i%len(questions)].about(payments[ids[random.IntN(len(ids))]], at)
	}
	return requests
}

// Package demo runs the whole product on a made-up merchant's webhooks, tells
// what came of them, and checks that against what the merchant's customers did.
//
// It uses only what a user has: signed posts to ingest, and the HTTP API.
package demo

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/paystate/paystate/internal/cli/term"
	"github.com/paystate/paystate/internal/sample"
)

const (
	seed   = 1
	events = 1000
	// repeated is the share of events that are delivered twice.
	repeated = 0.15
)

// Options say how the demo ends.
type Options struct {
	// Serve keeps the product running until the context ends.
	Serve bool
	// Program is how the commands to try call paystate.
	Program string
}

// demo is one run.
type demo struct {
	Options
	*product
	out      *term.Printer
	merchant sample.Options
	truth    []sample.Resource
	// arrivals holds the places of each event in the order of sending, by its id.
	arrivals map[string][]int
}

// Run plays the demo in a temporary directory, which it removes. It fails if
// any resource ends otherwise than it should.
func Run(ctx context.Context, out *term.Printer, options Options) (err error) {
	dir, err := os.MkdirTemp("", "paystate-demo-")
	if err != nil {
		return fmt.Errorf("%w; set TMPDIR to a directory that this user can write to", err)
	}
	defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()
	p, err := start(ctx, dir)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, p.stop()) }()

	d := &demo{Options: options, product: p, out: out}
	d.merchant = sample.Options{Seed: seed, Events: events, End: time.Now().Truncate(time.Minute)}
	d.truth = slices.Collect(sample.Truth(d.merchant))
	out.Linef("A made-up merchant sells through Stripe, Subotiz, Suby.fi and SureLink. Here are 90 days")
	out.Linef("of its webhooks, as a bad network would bring them: shuffled, and some of them twice.")
	for i, act := range []struct {
		title string
		play  func(context.Context) error
	}{
		{"Signed webhooks in", d.deliver},
		{"The right state out, whatever the order", d.showStories},
		{"Answers for the app, the support desk and the accountant", d.showAnswers},
		{"The check", d.check},
	} {
		out.Linef("\n\n%s. %s\n", i+1, act.title)
		if err := act.play(ctx); err != nil {
			return err
		}
	}
	if options.Serve && out.Err() == nil {
		return d.linger(ctx)
	}
	out.Linef("\n\nLook around, and open the web console:  %s", term.Command(d.Program, "demo", "--serve"))
	out.Linef("Run it on your own secrets:             %s", term.Command(d.Program, "init"))
	return nil
}

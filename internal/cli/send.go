package cli

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/spf13/cobra"

	"github.com/paystate/paystate/domain/fact"
	"github.com/paystate/paystate/internal/client"
	"github.com/paystate/paystate/internal/config"
	"github.com/paystate/paystate/internal/importer"
	"github.com/paystate/paystate/internal/textfile"
	"github.com/paystate/paystate/internal/wire"
	"github.com/paystate/paystate/projections"
)

// How long send waits for the API before it posts, and for the projector to reach its event.
const (
	statusWait  = 3 * time.Second
	outcomeWait = 15 * time.Second
)

func (e *env) send() *cobra.Command {
	var base string
	c := e.command("send SOURCE FILE", "Sign a webhook body as its provider would, post it, and say what became of it", func(args []string) error {
		cfg, err := config.Parse(e.configPath)
		if err != nil {
			return err
		}
		sender, err := client.NewSender(cfg, args[0], base)
		if err != nil {
			return err
		}
		body, err := e.readBody(args[1])
		if err != nil {
			return err
		}
		before, _ := askBriefly(e, wire.GetStatus, wire.None{}, statusWait)
		seq, err := sender.Send(e.ctx, body)
		if err != nil {
			return err
		}
		event, err := askBriefly(e, wire.GetRecord, wire.RecordQuery{Seq: seq}, outcomeWait)
		if err != nil {
			// The send has succeeded: ingest runs without a projector too.
			answer(e, wire.Written{Seq: seq}, func(wire.Written) { e.out.Linef("The event is stored, as record %s of the log.", seq) })
			e.note.Linef("What becomes of it is not known yet: %s", err)
			return nil
		}
		// Ingest answers a recent repeat with the first delivery's record.
		if seq <= before.LogSeq && event.Outcome == fact.Applied {
			event.Outcome = fact.Duplicate
			for i := range event.Effects {
				event.Effects[i].Changes = []projections.FieldChange{}
			}
		}
		event.Body = nil // the sender has it
		answer(e, event, e.showOutcome)
		return nil
	})
	c.Long = c.Short + ".\n\nThe event goes into the log for good, so try made-up events on a source of their own."
	c.Example = "  paystate send shop event.json"
	c.Flags().StringVar(&base, "url", "", "post to the ingest at this `URL`, such as https://pay.example.com, to try your proxy too")
	return c
}

func (e *env) readBody(path string) ([]byte, error) {
	file, err := e.open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	body, err := io.ReadAll(io.LimitReader(textfile.NewReader(file), importer.MaxLine+1))
	switch {
	case err != nil:
		return nil, fmt.Errorf("read %s: %w", path, err)
	case len(body) == 0:
		return nil, fmt.Errorf("%s is empty; put one webhook's body in it", path)
	case len(body) > importer.MaxLine:
		return nil, fmt.Errorf("%s is over 1 MiB, the limit of a webhook; for a file of many, use `paystate import`", path)
	case holdsSeveral(body):
		return nil, fmt.Errorf("%s holds several bodies, and a webhook is one; load them with `paystate import`", path)
	}
	return body, nil
}

// holdsSeveral reports whether text starts with two JSON objects in a row.
func holdsSeveral(text []byte) bool {
	values := json.NewDecoder(bytes.NewReader(text))
	var first, second struct{}
	return values.Decode(&first) == nil && values.Decode(&second) == nil
}

// askBriefly makes a call that send can do without.
func askBriefly[In, Out any](e *env, route wire.Route[In, Out], in In, patience time.Duration) (out Out, err error) {
	c, err := e.connect()
	if err != nil {
		return out, err
	}
	ctx, cancel := context.WithTimeout(e.ctx, patience)
	defer cancel()
	if out, err = client.Call(ctx, c, route, in); errors.Is(err, context.DeadlineExceeded) {
		err = errors.New("the projector is behind; `paystate status` says how far")
	}
	return out, err
}

package cli

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/paystate/paystate/changes"
	"github.com/paystate/paystate/domain/fact"
	"github.com/paystate/paystate/internal/cli/term"
	"github.com/paystate/paystate/internal/client"
	"github.com/paystate/paystate/internal/wire"
	"github.com/paystate/paystate/projections"
)

const (
	tailPoll  = "30s"
	tailRetry = time.Second
)

func (e *env) tail() *cobra.Command {
	q := wire.ChangesQuery{Limit: projections.MaxLimit}
	var fromStart, follow bool
	c := e.command("tail", "Print changes as they happen", func([]string) error {
		if fromStart && q.After != "" {
			return usage("give --from-start or --after, not both")
		}
		if !fromStart && q.After == "" && follow {
			q.After = wire.AfterNow
		}
		c, err := e.connect()
		if err != nil {
			return err
		}
		if err := e.follow(c, q, follow); e.ctx.Err() == nil {
			return err
		}
		return nil // Ctrl-C is how a tail ends
	})
	c.Example = "  paystate tail --kind payments --status failed\n  paystate tail --follow=false --json"
	flags := c.Flags()
	flags.BoolVar(&fromStart, "from-start", false, "begin with all that the feed holds, rather than now")
	flags.StringVar(&q.After, "after", "", "begin after this `CURSOR`, from an export or the API")
	flags.BoolVar(&follow, "follow", true, "wait for more; with --follow=false, print what the feed holds and exit")
	flags.StringSliceVar(&q.Kinds, "kind", nil, "only these `KINDS`")
	flags.StringSliceVar(&q.Sources, "source", nil, "only these `SOURCES`")
	flags.StringSliceVar(&q.Statuses, "status", nil, "only changes that leave one of these `STATUSES`")
	flags.StringSliceVar(&q.Causes, "cause", nil, "only these `CAUSES`, such as webhook or import")
	return c
}

// follow outlasts a restart of the server, once it has had an answer.
func (e *env) follow(c *client.Client, q wire.ChangesQuery, forever bool) error {
	started, away := false, false
	for e.out.Err() == nil {
		page, err := client.Call(e.ctx, c, wire.Changes, q)
		if err != nil {
			if !forever || !started || refused(err) || e.ctx.Err() != nil {
				return err
			}
			if !away {
				e.note.Linef("The server is away; waiting for it, and missing nothing.")
			}
			away = true
			time.Sleep(tailRetry)
			continue
		}
		if !started && forever {
			e.note.Linef("Waiting for changes. Ctrl-C stops.")
			q.Wait = tailPoll
		}
		started, away, q.After = true, false, page.NextCursor
		for _, change := range page.Items {
			if e.json {
				e.out.JSONLine(change)
			} else {
				e.out.Linef("%s", changeLine(change))
			}
		}
		if !forever && !page.More {
			break
		}
	}
	return nil
}

// refused reports whether asking again would get the same answer.
func refused(err error) bool {
	p, ok := errors.AsType[*wire.Problem](err)
	return ok && p.Status < http.StatusInternalServerError
}

func changeLine(c changes.Change) string {
	state := fieldsOf(c.State)
	what := c.Status()
	switch previous := fact.Value(c.PreviousStatus); {
	case c.Removed():
		what = "removed"
	case what == "":
		what = "updated"
	case previous == what:
		what = "still " + what
	case previous != "":
		what = previous + " → " + what
	}
	parts := []string{what, state.money()}
	for _, field := range []string{"reference", "email", "flags"} {
		if state.has(field) {
			parts = append(parts, term.Text(state[field]))
		}
	}
	if c.Cause != changes.Webhook {
		parts = append(parts, "(by "+string(c.Cause)+")")
	}
	parts = slices.DeleteFunc(parts, func(part string) bool { return part == "" })
	return fmt.Sprintf("%-20s  %-48s  %s", state.brief("updated_at"), name(fact.Key{Kind: c.Kind, Source: c.Source, ID: c.ResourceID}), strings.Join(parts, "  "))
}

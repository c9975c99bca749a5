package cli

import (
	"github.com/spf13/cobra"

	"github.com/paystate/paystate/domain/fact"
	"github.com/paystate/paystate/internal/cli/term"
	"github.com/paystate/paystate/internal/push"
	"github.com/paystate/paystate/internal/subscriber"
	"github.com/paystate/paystate/internal/wire"
)

func (e *env) subscriber() *cobra.Command {
	return group("subscriber", "Manage the services that follow changes over NATS", e.addSubscriber(),
		e.command("list", "List the subscribers, and how far behind each is", func([]string) error {
			return ask(e, wire.ListSubscribers, wire.None{}, e.showSubscribers)
		}),
		e.command("remove NAME", "Remove a subscriber's credential and its place in the stream", func(args []string) error {
			return ask(e, wire.RemoveSubscriber, wire.SubscriberRef{Name: args[0]}, func(wire.None) { e.out.Linef("Removed subscriber %s.", args[0]) })
		}))
}

func (e *env) addSubscriber() *cobra.Command {
	var r wire.SubscriberRequest
	c := e.command("add NAME", "Add a subscriber that can read and not write, and say how it connects", func(args []string) error {
		r.Name = args[0]
		return ask(e, wire.AddSubscriber, wire.With[wire.SubscriberRequest]{Body: r}, func(c subscriber.Connection) { e.out.Block(c.Instructions()) })
	})
	c.Flags().StringVar((*string)(&r.Stream), "stream", string(subscriber.Changes), "the `STREAM` to follow: changes, or events for the providers' own bodies")
	c.Flags().BoolVar(&r.FromNow, "from-now", false, "skip what the stream already holds")
	c.Flags().IntVar(&r.InFlight, "in-flight", 1, "how many messages may await acknowledgement; only 1 keeps their order")
	return c
}

func (e *env) showSubscribers(list wire.Items[subscriber.Subscriber]) {
	table := term.NewTable("name", "stream", "pending", "in flight", "created").Right("pending", "in flight")
	for _, s := range list.Items {
		table.Row(s.Name, s.Stream, s.Pending, s.InFlight, s.Created)
	}
	if e.out.Table(table); table.Len() == 0 {
		e.out.Linef("There are no subscribers. Add one: paystate subscriber add NAME")
	}
}

func (e *env) push() *cobra.Command {
	var changeID string
	failures := e.command("failures [ENDPOINT]", "List the changes that endpoints have not taken", func(args []string) error {
		return ask(e, wire.PushFailures, wire.PushQuery{Endpoint: optional(args)}, e.showFailures)
	})
	resend := e.command("resend [ENDPOINT]", "Try failed pushes again now", func(args []string) error {
		r := wire.ResendRequest{Endpoint: optional(args), ChangeID: changeID}
		return ask(e, wire.PushResend, wire.With[wire.ResendRequest]{Body: r}, func(resent wire.Resent) {
			if resent.Count == 0 {
				e.out.Linef("No failed push matches.")
				return
			}
			e.out.Linef("Trying %s again. `paystate push failures` lists what is left.", term.Count(resent.Count, "change"))
		})
	})
	resend.Flags().StringVar(&changeID, "change", "", "only the change with this `ID`")
	return group("push", "See and resend what push endpoints have not taken", failures, resend)
}

func (e *env) showFailures(list wire.Items[push.Failure]) {
	table := term.NewTable("endpoint", "change", "resource", "attempts", "next", "error").Right("attempts").Wrap(proseWidth, "error")
	for _, f := range list.Items {
		next := term.Text(f.NextAttempt)
		if f.GivenUp() {
			next = "given up"
		}
		table.Row(f.Endpoint, f.ChangeID, name(fact.Key{Kind: f.Kind, Source: f.Source, ID: f.ResourceID}), f.Attempts, next, f.Error)
	}
	if e.out.Table(table); table.Len() == 0 {
		e.out.Linef("No push has failed.")
	}
}

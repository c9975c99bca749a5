package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/paystate/paystate/internal/cli/term"
	"github.com/paystate/paystate/internal/wire"
)

const beyondReach = `Erasure cannot reach backups and exports made before now, what subscribers and
push endpoints have already received, snapshots of the disk, or the provider's own records.`

func (e *env) erase() *cobra.Command {
	var yes bool
	c := e.command("erase SOURCE CUSTOMER_ID", "Remove a customer's personal data for good", func(args []string) error {
		r := wire.EraseRequest{Source: args[0], Customer: args[1]}
		if !yes {
			return fmt.Errorf("nothing was erased, because it cannot be undone; check the customer with `%s`, then add --yes",
				term.Command("paystate", "customer", r.Source, r.Customer))
		}
		erased, err := work(e, wire.Erase, wire.With[wire.EraseRequest]{Body: r}, nil, func(wire.None, *term.Meter) {})
		if err != nil {
			return err
		}
		answer(e, erased, func(wire.Erased) {
			e.out.Linef("Erased the email, name, address and metadata of customer %s at %s, from the log, the", r.Customer, r.Source)
			e.out.Linef("feed, the rejected deliveries and the database (%s redacted). Ids, amounts and statuses are kept.\n", term.Count(erased.Records, "record"))
			e.out.Block(beyondReach)
		})
		return nil
	})
	c.Long = c.Short + ": email, name, address and metadata, now and\nin events that arrive later. Ids, amounts and statuses are kept.\n\n" + beyondReach
	c.Flags().BoolVar(&yes, "yes", false, "confirm it; erasure cannot be undone")
	return c
}

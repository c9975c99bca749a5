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
	var guest string
	c := e.command("erase SOURCE [CUSTOMER_ID]", "Remove a customer's or a guest's personal data for good", func(args []string) error {
		if (len(args) == 2) == (guest != "") {
			return usage("write it as `paystate erase SOURCE CUSTOMER_ID` or `paystate erase SOURCE --guest EMAIL`")
		}
		r, who, check := wire.EraseRequest{Source: args[0], Guest: guest}, "the guest", term.Command("paystate", "search", guest)
		if guest == "" {
			r.Customer, who, check = args[1], "customer "+args[1], term.Command("paystate", "customer", args[0], args[1])
		}
		if !yes {
			return fmt.Errorf("nothing was erased, because it cannot be undone; check who it is with `%s`, then add --yes", check)
		}
		erased, err := work(e, wire.Erase, wire.With[wire.EraseRequest]{Body: r}, nil, func(wire.None, *term.Meter) {})
		if err != nil {
			return err
		}
		answer(e, erased, func(wire.Erased) {
			e.out.Linef("Erased the email, name, address and metadata of %s at %s, from the log, the", who, r.Source)
			e.out.Linef("feed, the rejected deliveries and the database (%s redacted). Ids, amounts and statuses are kept.\n", term.Count(erased.Records, "record"))
			for _, customer := range erased.Spared {
				e.out.Linef("Customer %s has that email too, and was not erased: %s\n", customer, term.Command("paystate", "erase", r.Source, customer, "--yes"))
			}
			e.out.Block(beyondReach)
		})
		return nil
	})
	c.Long = c.Short + ": email, name, address and metadata, now and\nin events that arrive later. Ids, amounts and statuses are kept.\n\n" + beyondReach
	c.Flags().StringVar(&guest, "guest", "", "erase the purchases so far that have this `email` and no customer id")
	c.Flags().BoolVar(&yes, "yes", false, "confirm it; erasure cannot be undone")
	return c
}

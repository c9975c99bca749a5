package cli

import (
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/paystate/paystate/domain/fact"
	"github.com/paystate/paystate/internal/config"
	"github.com/paystate/paystate/internal/wire"
)

// command returns a command whose arguments are checked and completed by its
// use line, such as "reconcile SOURCE [KIND ID]".
func (e *env) command(use, short string, run func(args []string) error) *cobra.Command {
	required, _, _ := strings.Cut(use, "[")
	least := len(strings.Fields(required)) - 1
	names := strings.Fields(strings.NewReplacer("[", "", "]", "").Replace(use))[1:]
	return &cobra.Command{
		Use: use, Short: short,
		Args: func(c *cobra.Command, args []string) error {
			if len(args) != least && len(args) != len(names) {
				return usage("write it as `%s %s`", c.Parent().CommandPath(), use)
			}
			if i := slices.Index(args, ""); i >= 0 {
				return usage("%s is empty", names[i])
			}
			return checkFlags(c.Flags())
		},
		ValidArgsFunction: func(_ *cobra.Command, args []string, _ string) ([]cobra.Completion, cobra.ShellCompDirective) {
			if len(args) >= len(names) {
				return nil, cobra.ShellCompDirectiveNoFileComp
			}
			return e.complete(names[len(args)])
		},
		RunE: func(_ *cobra.Command, args []string) error { return run(args) },
	}
}

// checkFlags refuses an empty value, as from a script's unset variable, which
// would otherwise drop a filter unnoticed. An empty cursor starts a loop.
func checkFlags(flags *pflag.FlagSet) (err error) {
	flags.Visit(func(f *pflag.Flag) {
		switch value := strings.TrimSpace(f.Value.String()); {
		case f.Name == "cursor" || f.Name == "after":
		case value == "" || value == "[]":
			err = usage("--%s is empty; give it a value, or leave it out", f.Name)
		case f.Name == "limit" && value == "0":
			err = usage("--limit is from 1 to 1000")
		}
	})
	return err
}

// kindCommand is a command whose first argument is a kind.
func (e *env) kindCommand(use, short string, run func(kind fact.Kind, args []string) error) *cobra.Command {
	return e.command(use, short, func(args []string) error {
		kind, err := fact.ParseKind(args[0])
		if err != nil {
			return usage("%w", err)
		}
		return run(kind, args[1:])
	})
}

// group returns a command that only holds others. Left to itself, cobra would
// answer a mistyped one with help and success.
func group(use, short string, commands ...*cobra.Command) *cobra.Command {
	g := &cobra.Command{
		Use: use, Short: short, Args: cobra.ArbitraryArgs, SuggestionsMinimumDistance: 2,
		RunE: func(c *cobra.Command, args []string) error {
			if len(args) == 0 {
				return c.Help()
			}
			if near := c.SuggestionsFor(args[0]); len(near) > 0 {
				return usage("unknown command %q, which is like %s", args[0], strings.Join(near, " and "))
			}
			return usage("unknown command %q", args[0])
		},
	}
	g.AddCommand(commands...)
	return g
}

// complete returns the values of an argument, by its name in a use line.
func (e *env) complete(name string) (values []cobra.Completion, directive cobra.ShellCompDirective) {
	switch name {
	case "FILE":
		return nil, cobra.ShellCompDirectiveDefault
	case "KIND":
		for _, kind := range fact.Kinds {
			values = append(values, string(kind))
		}
	case "SOURCE":
		if cfg, err := config.Parse(e.configPath); err == nil {
			values = slices.Sorted(maps.Keys(cfg.Sources))
		}
	}
	return values, cobra.ShellCompDirectiveNoFileComp
}

func (e *env) sourceFlag(c *cobra.Command, source *string) {
	c.Flags().StringVar(source, "source", "", "only this `SOURCE`")
	_ = c.RegisterFlagCompletionFunc("source", // fails only for a flag that is not there
		func(*cobra.Command, []string, string) ([]cobra.Completion, cobra.ShellCompDirective) {
			return e.complete("SOURCE")
		})
}

func (e *env) filterFlags(c *cobra.Command, f *wire.Filter) {
	e.sourceFlag(c, &f.Source)
	flags := c.Flags()
	flags.StringVar(&f.Status, "status", "", "only this `STATUS`")
	flags.StringVar(&f.CustomerID, "customer", "", "only this customer, by the provider's `ID`")
	flags.StringVar(&f.Reference, "reference", "", "only this order `REFERENCE`")
	flags.StringVar(&f.Since, "since", "", "updated at or after this `TIME`: RFC 3339, or a date in UTC")
	flags.StringVar(&f.Until, "until", "", "updated before this `TIME`")
	flags.SetNormalizeFunc(func(_ *pflag.FlagSet, name string) pflag.NormalizedName {
		if name == "customer-id" || name == "customer_id" { // as the API has it
			name = "customer"
		}
		return pflag.NormalizedName(name)
	})
}

func pagingFlags(c *cobra.Command, p *wire.Paging) {
	c.Flags().IntVar(&p.Limit, "limit", 100, "the most to show, up to 1000")
	c.Flags().StringVar(&p.Cursor, "cursor", "", "go on from the page that ended with this `CURSOR`")
}

// optional returns the one argument that a command may have, or "".
func optional(args []string) string { return strings.Join(args, "") }

package demo

import (
	"context"
	"os"
	"path/filepath"
	"slices"

	"github.com/paystate/paystate/internal/cli/term"
	"github.com/paystate/paystate/internal/sample"
)

// linger says what to try, and returns when ctx or the product ends.
func (d *demo) linger(ctx context.Context) error {
	another := d.merchant
	another.Seed, another.Events, another.Providers = seed+1, 1, []string{"stripe"}
	event, path := slices.Collect(sample.Generate(another))[0], filepath.Join(filepath.Dir(d.cfg.Path), "event.json")
	if err := os.WriteFile(path, event.Body, 0o600); err != nil {
		return err
	}
	subscriber, token := d.subscriber(), d.cfg.API.ReadToken.Reveal()

	d.out.Linef("\n\nIt is still running. The web console is at\n\n  %s/\n", d.cfg.API.URL)
	d.out.Linef("Sign in with this token, which reads only this demo: %s\n", token)
	d.out.Linef("In another terminal:\n\n  export PAYSTATE_CONFIG=%s", term.Command(d.cfg.Path))
	for _, args := range [][]string{
		{"status"},
		{"list", "payments", "--status", "refunded"},
		{"history", "subscription", subscriber.Provider, subscriber.ID},
		{"customer", subscriber.Provider, subscriber.Customer},
		{"access", "--user", subscriber.User},
		{"paid", d.order().Reference},
		{"attention"},
		{"report"},
		{"send", event.Provider, path},
		{"replay"},
	} {
		d.out.Linef("  %s %s", term.Command(d.Program), term.Command(args...))
	}
	d.out.Linef("  %s", term.Command("curl", "-H", "Authorization: Bearer "+token, d.cfg.API.URL+"/v1/access?user="+subscriber.User))
	d.out.Linef("\nCtrl-C stops it and removes its directory.")
	select {
	case <-ctx.Done():
	case <-d.stopped:
	}
	return nil
}

// Package cli is the paystate command.
//
// Apart from serve, init, demo and restore, every command is a client of the
// HTTP API. Answers go to standard output, as tables or with --json as JSON;
// progress, hints and errors go to standard error.
package cli

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/paystate/paystate/internal/cli/term"
	"github.com/paystate/paystate/internal/client"
	"github.com/paystate/paystate/internal/config"
	"github.com/paystate/paystate/internal/process"
	"github.com/paystate/paystate/internal/wire"
)

// env is what a command runs in.
type env struct {
	ctx        context.Context
	stdin      io.Reader
	stdout     io.Writer
	out, note  *term.Printer
	configPath string
	json       bool
}

// Run carries out a command line. A mistake in it is a [process.ErrUsage].
func Run(ctx context.Context, args []string, stdin io.Reader, stdout, stderr io.Writer) error {
	e := &env{ctx: ctx, stdin: stdin, stdout: stdout, out: term.New(stdout), note: term.New(stderr)}
	root := e.root()
	root.SetArgs(append([]string{}, args...)) // nil would mean os.Args
	root.SetOut(stdout)
	root.SetErr(stderr)
	switch err := root.Execute(); {
	case errors.Is(err, context.Canceled):
		return errors.New("interrupted")
	case err != nil:
		return shown{err}
	}
	return e.out.Err()
}

// shown is an error that may quote a provider's text.
type shown struct{ error }

func (s shown) Error() string { return term.SafeLines(s.error.Error()) }
func (s shown) Unwrap() error { return s.error }

func (e *env) root() *cobra.Command {
	root := group("paystate", "Turn payment providers' webhooks into state that you can query")
	root.Long = root.Short + ".\n\nNew here? `paystate demo` shows it at work, and `paystate init` sets it up for you."
	root.Version, root.SilenceErrors, root.SilenceUsage = process.Version, true, true
	root.SetVersionTemplate("paystate {{.Version}}\n")
	root.SetFlagErrorFunc(func(_ *cobra.Command, err error) error { return usage("%w", err) })
	root.PersistentFlags().StringVar(&e.configPath, "config", config.DefaultPath(), "the configuration `FILE`; PAYSTATE_CONFIG sets it too")
	root.PersistentFlags().BoolVar(&e.json, "json", false, "print JSON rather than tables")
	add := func(title string, commands ...*cobra.Command) {
		root.AddGroup(&cobra.Group{ID: title, Title: title})
		for _, c := range commands {
			c.GroupID = title
		}
		root.AddCommand(commands...)
	}
	add("Run:", e.demo(), e.init(), e.serve(), e.send())
	add("Ask:", e.get(), e.list(), e.history(), e.search(), e.event(), e.customer(),
		e.access(), e.paid(), e.attention(), e.status(), e.report(), e.export(), e.tail())
	add("Operate:", e.importFile(), e.replay(), e.reconcile(), e.rejected(), e.link(), e.dismiss(),
		e.subscriber(), e.push(), e.backup(), e.restore(), e.erase())
	return root
}

// connect needs a token, and none of the configuration's other secrets.
func (e *env) connect() (*client.Client, error) {
	cfg, err := config.LoadClient(e.configPath)
	if err != nil {
		return nil, err
	}
	return client.New(cfg), nil
}

// ask makes a call and prints its answer.
func ask[In, Out any](e *env, route wire.Route[In, Out], in In, show func(Out)) error {
	c, err := e.connect()
	if err != nil {
		return err
	}
	out, err := client.Call(e.ctx, c, route, in)
	if err == nil {
		answer(e, out, show)
	}
	return err
}

// answer prints a value as JSON, or else lets show print it for people.
func answer[T any](e *env, value T, show func(T)) {
	if e.json {
		e.out.JSON(value)
	} else {
		show(value)
	}
}

// work runs a job with its progress on standard error.
func work[In, Item, Result any](e *env, job wire.Job[In, Item, Result], in In, upload io.Reader, item func(Item, *term.Meter)) (result Result, err error) {
	c, err := e.connect()
	if err != nil {
		return result, err
	}
	meter := e.note.Meter()
	defer meter.Close()
	return client.Run(e.ctx, c, job, in, upload, client.Watcher[Item]{
		Progress: func(p wire.Progress) { meter.Show(p.Phase, p.Done, p.Total) },
		Item:     func(i Item) { item(i, meter) },
	})
}

// more says how to get the next page, if there is one.
func (e *env) more(cursor *string) {
	if cursor != nil {
		e.note.Linef("\nThere are more: add %s", term.Command("--cursor", *cursor))
	}
}

func usage(format string, args ...any) error {
	return fmt.Errorf(format+"; %w", append(args, process.ErrUsage)...)
}

package cli

import (
	"crypto/rand"
	_ "embed"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"text/template"

	"github.com/spf13/cobra"

	"github.com/paystate/paystate/internal/cli/term"
	"github.com/paystate/paystate/internal/config"
	"github.com/paystate/paystate/internal/datadir"
	"github.com/paystate/paystate/internal/provider/registry"
)

//go:embed paystate.toml.tmpl
var configTemplate string

var sourceName = regexp.MustCompile(`^[a-z0-9_-]{1,64}$`)

// newSource is a source that init sets up.
type newSource struct {
	Name     string `json:"name"`
	Provider string `json:"provider"`
	// SecretFile is relative to the configuration.
	SecretFile string `json:"secret_file"`
}

// initialized is what --json prints of init.
type initialized struct {
	Config  string      `json:"config"`
	Sources []newSource `json:"sources"`
}

func (e *env) init() *cobra.Command {
	var choices []string
	c := e.command("init", "Write a commented configuration, with a file for each secret", func([]string) error {
		sources, err := parseSources(choices)
		if err != nil {
			return err
		}
		if _, err := os.Lstat(e.configPath); err == nil {
			return fmt.Errorf("%s exists, and init overwrites nothing; edit it, or name another file with --config", e.configPath)
		}
		if err := writeConfig(e.configPath, sources); err != nil {
			return err
		}
		answer(e, initialized{e.configPath, sources}, e.showNextSteps)
		return nil
	})
	c.Example = "  paystate init\n  paystate init --source shop=suby --source cards=stripe"
	c.Flags().StringSliceVar(&choices, "source", registry.Names(), "a source to set up, as PROVIDER or `NAME=PROVIDER`; may be repeated")
	return c
}

func parseSources(choices []string) (sources []newSource, err error) {
	for _, choice := range choices {
		name, provider, named := strings.Cut(choice, "=")
		if !named {
			provider = name
		}
		switch {
		case !slices.Contains(registry.Names(), provider):
			return nil, usage("%q is not a provider; write --source NAME=PROVIDER with one of %s", provider, strings.Join(registry.Names(), ", "))
		case !sourceName.MatchString(name):
			return nil, usage("%q cannot name a source; use 1 to 64 of a-z, 0-9, _ and -", name)
		case slices.ContainsFunc(sources, func(s newSource) bool { return s.Name == name }):
			return nil, usage("two sources are named %s", name)
		}
		sources = append(sources, newSource{name, provider, "secrets/" + name + ".secret"})
	}
	return sources, nil
}

// writeConfig keeps any secret file that is there. A new one holds a random
// value, so the server starts, and nobody else can sign for the source.
func writeConfig(path string, sources []newSource) error {
	var text strings.Builder
	if err := template.Must(template.New("").Parse(configTemplate)).Execute(&text, sources); err != nil {
		return err
	}
	dir := filepath.Dir(path)
	for _, s := range sources {
		if err := writeNew(filepath.Join(dir, s.SecretFile), "replace-with-the-providers-secret-"+rand.Text()+"\n"); err != nil {
			return err
		}
	}
	return writeNew(path, text.String())
}

// writeNew writes a file for its owner alone, unless it exists.
func writeNew(path, text string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return fmt.Errorf("%w; run init in a directory that this user can write to", err)
	}
	return datadir.WriteOnce(filepath.Dir(path), filepath.Base(path), text)
}

func (e *env) showNextSteps(done initialized) {
	secrets, urls := term.NewTable(), term.NewTable()
	for _, s := range done.Sources {
		urls.Row("", s.Provider, "https://YOUR-HOST/webhooks/"+s.Name)
		secrets.Row("", s.Provider, filepath.Join(filepath.Dir(done.Config), s.SecretFile))
	}
	serve := []string{"paystate", "serve"}
	if done.Config != config.DefaultPath() {
		serve = append(serve, "--config", done.Config)
	}
	e.out.Linef("Wrote %s. Delete the sources in it that you do not use. Then:\n", done.Config)
	e.out.Linef("1. In each provider's portal, add a webhook endpoint. HTTPS at YOUR-HOST, by a reverse\n   proxy or a tunnel, must lead to %s.\n", config.Default().Ingest.Listen)
	e.out.Table(urls)
	e.out.Linef("\n2. Put the endpoint's signing secret in its file, in place of the random one there.\n")
	e.out.Table(secrets)
	e.out.Linef("\n3. Start the server: %s", term.Command(serve...))
	e.out.Linef("\n4. Send a test event from the portal, or a saved one with `paystate send SOURCE FILE`, and watch")
	e.out.Linef("   with `paystate tail`. For a test account, set the source's mode to \"test\" first.")
	e.out.Linef("   If nothing comes, `paystate status` and `paystate rejected list` say why.")
}

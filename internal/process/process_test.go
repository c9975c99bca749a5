package process_test

import (
	"bufio"
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/rs/zerolog"

	"github.com/paystate/paystate/internal/config"
	"github.com/paystate/paystate/internal/process"
)

// TestMain makes the test binary a small server when it is run as a child.
func TestMain(m *testing.M) {
	if os.Getenv("PAYSTATE_TEST_CHILD") == "" {
		os.Exit(m.Run())
	}
	process.Role("child", "A child.", func(ctx context.Context, _ *process.Reloader, log zerolog.Logger) error {
		log.Info().Msg("ready")
		<-ctx.Done()
		log.Info().Bool("terminated", errors.Is(context.Cause(ctx), process.ErrTerminated)).Send()
		return nil
	})
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func child(t *testing.T, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(t.Context(), os.Args[0], args...)
	cmd.Env = append(os.Environ(), "PAYSTATE_TEST_CHILD=1")
	return cmd
}

const shop = "[sources.shop]\nprovider = 'suby'\nsecrets = ['first']\n"

func write(t *testing.T, path, text string) string {
	must(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

func newFile(t *testing.T, text string) string {
	return write(t, filepath.Join(t.TempDir(), "paystate.toml"), text)
}

func TestExitCodes(t *testing.T) {
	tests := []struct {
		args []string
		code int
		says string
	}{
		{[]string{"--help"}, 0, "--config FILE"},
		{[]string{"--version"}, 0, "child "},
		{[]string{"--confg", "x"}, 2, "see --help"},
		{[]string{"serve"}, 2, `unexpected argument "serve"`},
		{[]string{"--config", "missing.toml"}, 1, "paystate init"},
		{[]string{"--config", newFile(t, strings.Replace(shop, "suby", "Suby", 1))}, 1, `sources.shop.provider: "Suby" is not a provider; use one of: `},
	}
	for _, tt := range tests {
		cmd := child(t, tt.args...)
		out, _ := cmd.CombinedOutput()
		if cmd.ProcessState.ExitCode() != tt.code || !strings.Contains(string(out), tt.says) {
			t.Errorf("%v: exit %d, %q; want %d, %q", tt.args, cmd.ProcessState.ExitCode(), out, tt.code, tt.says)
		}
	}
}

func TestSignals(t *testing.T) {
	for _, stop := range []syscall.Signal{syscall.SIGTERM, syscall.SIGINT} {
		path := newFile(t, shop)
		cmd := child(t, "--config", path)
		stderr, err := cmd.StderrPipe()
		must(t, err)
		must(t, cmd.Start())
		lines := bufio.NewScanner(stderr)
		says := func(want string) {
			t.Helper()
			if !lines.Scan() || !strings.Contains(lines.Text(), want) {
				t.Fatalf("logged %q, want %q", lines.Text(), want)
			}
		}
		says("ready")
		write(t, path, "not TOML")
		must(t, cmd.Process.Signal(syscall.SIGHUP))
		says("kept the old configuration")
		write(t, path, "[api]\nlisten = ':9'\n"+shop)
		must(t, cmd.Process.Signal(syscall.SIGHUP))
		says("reloaded")
		says(`["api.listen"]`)
		must(t, cmd.Process.Signal(stop))
		says(fmt.Sprint(`"terminated":`, stop == syscall.SIGTERM))
		must(t, cmd.Wait())
	}
}

func TestFlagsFindTheConfiguration(t *testing.T) {
	t.Setenv("PAYSTATE_CONFIG", "env.toml")
	for want, args := range map[string][]string{"env.toml": nil, "a.toml": {"--config", "a.toml"}, "b.toml": {"--config=b.toml"}} {
		if got, err := process.Flags("x", "", args, io.Discard); got != want || err != nil {
			t.Errorf("%v gives %q, %v", args, got, err)
		}
	}
	if _, err := process.Flags("x", "", []string{"-h"}, io.Discard); !errors.Is(err, flag.ErrHelp) {
		t.Errorf("-h gives %v", err)
	}
}

func TestReloadIsWholeOrNothing(t *testing.T) {
	path := newFile(t, shop)
	settings, err := process.Load(path, zerolog.Nop())
	must(t, err)
	secret := func(cfg *config.Config) string { return cfg.Sources["shop"].Secrets[0].Reveal() }
	var calls []string
	must(t, settings.BeforeChange(t.Context(), func(_ context.Context, next *config.Config) error {
		calls = append(calls, "before "+secret(next)+" under "+secret(settings.Current()))
		if secret(next) == "refused" {
			return errors.New("refused")
		}
		return nil
	}))
	settings.OnChange(func(*config.Config) { calls = append(calls, "after "+secret(settings.Current())) })

	for _, bad := range []string{"[", "", strings.Replace(shop, "first", "refused", 1), strings.Replace(shop, "suby", "paypal", 1)} {
		write(t, path, bad)
		if _, err := settings.Reload(t.Context()); err == nil || secret(settings.Current()) != "first" {
			t.Errorf("%q: error %v, secret %q", bad, err, secret(settings.Current()))
		}
	}
	write(t, path, "[ingest]\nlisten = ':9'\n"+strings.Replace(shop, "first", "second", 1))
	restart, err := settings.Reload(t.Context())
	must(t, err)
	if !slices.Equal(restart, []string{"ingest.listen"}) || settings.Current().Ingest.Listen != config.Default().Ingest.Listen {
		t.Errorf("restart for %v, listening on %s", restart, settings.Current().Ingest.Listen)
	}
	want := []string{"before first under first", "before refused under first", "before second under first", "after second"}
	if !slices.Equal(calls, want) {
		t.Errorf("calls = %q, want %q", calls, want)
	}
}

func TestAServerOutlivesTheReaderOfItsLog(t *testing.T) {
	cmd := child(t, "--config", newFile(t, shop))
	log, err := cmd.StderrPipe()
	must(t, err)
	must(t, cmd.Start())
	_, err = bufio.NewReader(log).ReadString('\n')
	must(t, errors.Join(err, log.Close(), cmd.Process.Signal(syscall.SIGTERM)))
	must(t, cmd.Wait()) // it logs once more as it stops
}

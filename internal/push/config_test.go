package push

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rs/zerolog"

	"github.com/paystate/paystate/internal/broker/brokertest"
	"github.com/paystate/paystate/internal/config"
	"github.com/paystate/paystate/internal/feed/feedtest"
	"github.com/paystate/paystate/internal/process"
)

func TestEndpointsRefuseFiltersThatCannotMatch(t *testing.T) {
	cfg := &config.Config{Sources: map[string]config.Source{"shop": {}}}
	for want, p := range map[string]config.Push{
		`push.app: unknown kind "refund"`: {Kinds: []string{"refund"}},
		"push.app.sources":                {Sources: []string{"shop", "shpo"}},
	} {
		cfg.Push = map[string]config.Push{"app": p}
		if _, err := Endpoints(cfg); err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("Endpoints = %v, want %s", err, want)
		}
	}

	cfg.Push = map[string]config.Push{"app": {Secret: config.NewSecret(secret), Kinds: []string{"payment"}, Sources: []string{"shop"}}}
	if got, err := Endpoints(cfg); err != nil || got["app"].Secret != secret || !got["app"].wants(pay(1, "a")) {
		t.Errorf("Endpoints = %v, %v", got, err)
	}
}

func TestPushFollowsReloads(t *testing.T) {
	t.Parallel()
	conn, old, moved := brokertest.Start(t), newReceiver(t, "*"), newReceiver(t, "")
	path := filepath.Join(t.TempDir(), "paystate.toml")
	write := func(url, secret, kind string) {
		text := fmt.Sprintf("[push.app]\nurl = %q\nsecret = %q\nkinds = [%q]\n", url, secret, kind)
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	write(old.URL, secret, "payments")
	configs, err := process.Load(path, zerolog.Nop())
	if err != nil {
		t.Fatal(err)
	}
	p := configured(t, conn, quick, nil)
	if err := p.Follow(t.Context(), configs); err != nil {
		t.Fatal(err)
	}
	run(t, p)
	feedtest.Publish(t, conn.JS, pay(1, "a"))
	awaitFailures(t, p, 1, nil)

	write(moved.URL, secret, "payments")
	if _, err := configs.Reload(t.Context()); err != nil {
		t.Fatal(err)
	}
	moved.want(t, 1)

	for _, bad := range [][2]string{{"not base64!", "payments"}, {secret, "refunds"}} {
		write(old.URL, bad[0], bad[1])
		if _, err := configs.Reload(t.Context()); err == nil || !strings.Contains(err.Error(), "push.app") || strings.Contains(err.Error(), bad[0]) {
			t.Errorf("Reload = %v, want it to name the endpoint and not its secret", err)
		}
	}
	feedtest.Publish(t, conn.JS, pay(2, "a"))
	moved.want(t, 1, 2)
}

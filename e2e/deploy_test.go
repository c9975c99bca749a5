//go:build unix

package e2e

import (
	"bytes"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/paystate/paystate/internal/app/apptest"
	"github.com/paystate/paystate/internal/cluster"
	"github.com/paystate/paystate/internal/config"
	"github.com/paystate/paystate/internal/ingest"
	"github.com/paystate/paystate/internal/sample"
)

// installed returns the path of a program, without which the test is skipped.
func installed(t *testing.T, program string) string {
	t.Helper()
	path, err := exec.LookPath(program)
	if err != nil {
		t.Skipf("%s is not installed", program)
	}
	return path
}

// shipped returns a file of the repository, with each old text replaced by a new one.
func shipped(t *testing.T, name string, oldNew ...string) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join("..", name))
	must(t, err)
	return strings.NewReplacer(oldNew...).Replace(string(text))
}

func succeed(t *testing.T, program string, args ...string) string {
	t.Helper()
	out, err := exec.CommandContext(t.Context(), program, args...).CombinedOutput()
	if err != nil {
		t.Fatalf("%s %v: %v\n%s", program, args, err, out)
	}
	return string(out)
}

func TestAlertsFireWhenTheyShould(t *testing.T) {
	t.Parallel()
	promtool := installed(t, "promtool")
	succeed(t, promtool, "check", "config", "--syntax-only", "../deploy/prometheus/prometheus.yml")
	succeed(t, promtool, "check", "rules", "../deploy/prometheus/alerts.yml")
	succeed(t, promtool, "test", "rules", "../deploy/prometheus/alerts_test.yml")
}

func TestEveryMetricThatIsNamedIsExported(t *testing.T) {
	t.Parallel()
	// A provider and an endpoint that are down give the series of failure too.
	down := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusUnauthorized) }))
	t.Cleanup(down.Close)
	p := apptest.Start(t, fmt.Sprintf(`
		[sources.shop]
		provider = "suby"
		secrets = [%q]
		api_key = "refused"
		api_url = %q
		[push.shipping]
		url = %[2]q
		secret = "whsec_%s"`, secret, down.URL, strings.Repeat("c2VjcmV0", 6)))
	for e := range history(1, 20, "suby") {
		p.Deliver("shop", e.Body)
	}

	// A selector is a name, with perhaps one label and its values.
	selector := regexp.MustCompile(`(paystate_\w+_\w+)(?:\{(\w+)[=!~]+"([^"]+)"\})?`)
	named := selector.FindAllStringSubmatch(shipped(t, "deploy/prometheus/alerts.yml")+shipped(t, "docs/deploy.md"), -1)
	must(t, unless(len(named) > 0, "no metric is named"))
	eventually(t, "every metric", func() (err error) {
		exported := p.Call(apptest.ReadToken, http.MethodGet, "/metrics", "").Body
		for _, match := range named {
			name, label := match[1], match[2]
			err = errors.Join(err, unless(bytes.Contains(exported, []byte("# TYPE "+name+" ")), "%s is not exported", name))
			for value := range strings.SplitSeq(match[3], "|") {
				series := regexp.MustCompile(fmt.Sprintf(`(?m)^%s\{.*\b%s=%q`, name, label, value))
				err = errors.Join(err, unless(label == "" || series.Match(exported), "%s has no %s=%q", name, label, value))
			}
		}
		return err
	})
}

func TestServiceUnitsAreValid(t *testing.T) {
	t.Parallel()
	analyze, dir, args := installed(t, "systemd-analyze"), t.TempDir(), []string{"verify"}
	for _, unit := range []string{"paystate.service", "paystate-ingest.service", "paystate-projector.service"} {
		args = append(args, filepath.Join(dir, unit))
		must(t, os.WriteFile(filepath.Join(dir, unit), []byte(shipped(t, "deploy/systemd/"+unit, "/usr/local/bin", bin)), 0o644))
	}
	// An unknown key is only a warning.
	if out := succeed(t, analyze, args...); strings.Contains(out, "paystate") {
		t.Error(out)
	}
}

func TestTheContainerListensBeyondLoopback(t *testing.T) {
	t.Parallel()
	cfg, err := config.Parse("../deploy/docker/config/paystate.toml")
	must(t, err)
	if cfg.Ingest.Listen != "0.0.0.0:8080" || cfg.API.Listen != "0.0.0.0:8081" {
		t.Errorf("it listens on %s and %s, where no published port reaches", cfg.Ingest.Listen, cfg.API.Listen)
	}
}

const nginxMain = `daemon off; master_process off; pid nginx.pid; error_log stderr; events {}
http {
	access_log off;
	client_body_temp_path t; proxy_temp_path t; fastcgi_temp_path t; uwsgi_temp_path t; scgi_temp_path t;
	%s
}`

// startNginx runs the shipped configuration in front of an ingest, and returns
// its address and a transport that trusts it and follows no redirect.
func startNginx(t *testing.T, upstream string) (string, *http.Transport) {
	t.Helper()
	nginx, dir := installed(t, "nginx"), t.TempDir()
	pki, err := cluster.New(cluster.Options{Dir: dir})
	must(t, err)
	listen, err := cluster.FreeAddresses(1)
	must(t, err)
	text := fmt.Sprintf(nginxMain, shipped(t, "deploy/nginx.conf", "listen 443", "listen "+listen[0], "127.0.0.1:8080", upstream,
		"/etc/ssl/paystate/fullchain.pem", cluster.CertFile, "/etc/ssl/paystate/privkey.pem", cluster.KeyFile))
	must(t, os.WriteFile(filepath.Join(dir, "nginx.conf"), []byte(text), 0o600))
	p := cluster.NewProcess("nginx", filepath.Join(dir, "nginx.log"), nginx, "-p", dir, "-c", filepath.Join(dir, "nginx.conf"))
	must(t, p.Start())
	t.Cleanup(p.Kill)

	ca, err := os.ReadFile(pki.CA)
	must(t, err)
	trust := &tls.Config{RootCAs: x509.NewCertPool()}
	trust.RootCAs.AppendCertsFromPEM(ca)
	eventually(t, "nginx", func() error {
		if !p.Running() {
			t.Fatalf("nginx has exited:\n%s", p.Tail())
		}
		conn, err := tls.Dial("tcp", listen[0], trust)
		if err != nil {
			return err
		}
		return conn.Close()
	})
	return listen[0], &http.Transport{TLSClientConfig: trust}
}

func TestWebhooksPassThroughNginx(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	address, transport := startNginx(t, s.cfg.Ingest.Listen)
	s.start()
	send := func(what string, req *http.Request, want int) http.Header {
		t.Helper()
		req.URL.Scheme = "https"
		resp, err := transport.RoundTrip(req)
		must(t, err)
		_, err = io.Copy(io.Discard, resp.Body)
		must(t, errors.Join(err, resp.Body.Close(), unless(resp.StatusCode == want, "%s: %s, want %d", what, resp.Status, want)))
		return resp.Header
	}

	var acked []delivery
	for e := range history(1, 80) {
		send("a webhook of "+e.Provider, signed(t.Context(), address, e, secret), http.StatusOK)
		acked = append(acked, delivery{Event: e})
	}
	s.verify(acked)

	event := acked[0].Event
	sized := func(n int) *http.Request {
		return signed(t.Context(), address, sample.Event{Provider: event.Provider, Body: bytes.Repeat([]byte(" "), n)}, secret)
	}
	slashed := signed(t.Context(), address, event, secret)
	slashed.URL.Path += "/"
	send("a trailing slash", slashed, http.StatusOK)
	send("a wrong secret", signed(t.Context(), address, event, "another"), http.StatusUnauthorized)
	send("the largest body", sized(ingest.MaxBody), http.StatusOK)
	send("a byte more", sized(ingest.MaxBody+1), http.StatusRequestEntityTooLarge)
	for path, want := range map[string]int{"/healthz": http.StatusOK, "/webhooks": http.StatusNotFound, "/metrics": http.StatusNotFound, "/v1/status": http.StatusNotFound} {
		req, err := http.NewRequestWithContext(t.Context(), http.MethodGet, "https://"+address+path, nil)
		must(t, err)
		send(path, req, want)
	}

	s.stop(s.projector, s.ingest)
	if header := send("with ingest down", signed(t.Context(), address, event, secret), http.StatusServiceUnavailable); header.Get("Retry-After") == "" {
		t.Error("with ingest down there is no Retry-After")
	}
}

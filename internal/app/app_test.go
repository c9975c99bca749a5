package app_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptrace"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/rs/zerolog"

	"github.com/paystate/paystate/eventlog"
	"github.com/paystate/paystate/internal/app"
	"github.com/paystate/paystate/internal/app/apptest"
	"github.com/paystate/paystate/internal/broker"
	"github.com/paystate/paystate/internal/broker/brokertest"
	"github.com/paystate/paystate/internal/datadir"
	"github.com/paystate/paystate/internal/ingest"
	"github.com/paystate/paystate/internal/process"
	"github.com/paystate/paystate/internal/wire"
	"github.com/paystate/paystate/projections"
)

const shop = "[sources.shop]\nprovider = 'stripe'\nsecrets = ['whsec_shop']\n"

func paid(n int) []byte {
	return fmt.Appendf(nil, `{"id":"evt_%d","created":1772323200,"livemode":true,"type":"payment_intent.succeeded","data":{"object":
		{"id":"pi_%[1]d","object":"payment_intent","status":"succeeded","amount":100,"currency":"usd","customer":"cus_%[1]d","metadata":{"uid":"u%[1]d"}}}}`, n)
}

// options loads the product's configuration anew, as another process would.
func options(t *testing.T, p *apptest.Product) app.Options {
	t.Helper()
	configs, err := process.Load(p.ConfigPath, zerolog.Nop())
	if err != nil {
		t.Fatal(err)
	}
	return app.Options{Config: configs}
}

// background runs a role until stop, which checks that it ended well.
func background(t *testing.T, role func(context.Context) error) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		if err := role(ctx); err != nil {
			t.Errorf("the role failed: %v", err)
		}
	}()
	stop = func() { cancel(); <-ended }
	t.Cleanup(stop)
	return stop
}

func awaitHealth(t *testing.T, base string, status int) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(5 * time.Millisecond) {
		if response, err := http.Get(base + "/healthz"); err == nil && response.Body.Close() == nil && response.StatusCode == status {
			return
		}
	}
	t.Fatalf("%s/healthz never gave %d", base, status)
}

func query(p *apptest.Product, target string) apptest.Reply {
	return p.Call(apptest.ReadToken, http.MethodGet, target, "")
}

func TestProjectorWaitsForIngestAndOutlastsIt(t *testing.T) {
	p := apptest.Start(t, shop)
	p.Stop()
	opts := options(t, p)
	runProjector := func(ctx context.Context) error { return app.Projector(ctx, opts) }
	stop := background(t, runProjector)
	awaitHealth(t, p.API, http.StatusServiceUnavailable)
	if reply := query(p, "/v1/access?customer=cus_1"); reply.Status != http.StatusServiceUnavailable || reply.Header.Get("Retry-After") == "" {
		t.Errorf("before ingest has started: %d %s", reply.Status, reply.Body)
	}
	stop() // a stop during the wait is no failure

	background(t, runProjector)
	ingestConfig := options(t, p).Config
	stopIngest := background(t, func(ctx context.Context) error { return ingest.RunAlone(ctx, ingestConfig, zerolog.Nop()) })
	awaitHealth(t, p.API, http.StatusOK)
	awaitHealth(t, p.Ingest, http.StatusOK)
	p.Deliver("shop", paid(1))

	stopIngest()
	if reply := query(p, "/v1/payments/shop/pi_1"); reply.Status != http.StatusOK {
		t.Errorf("a resource without the log: %d %s", reply.Status, reply.Body)
	}
	if reply := query(p, "/v1/status"); reply.Status != http.StatusServiceUnavailable || !strings.Contains(string(reply.Body), "ingest") {
		t.Errorf("status without the log: %d %s", reply.Status, reply.Body)
	}
	if reply := p.Call(apptest.AdminToken, http.MethodGet, "/v1/backup", ""); reply.Status != http.StatusServiceUnavailable {
		t.Errorf("a backup without the log: %d %s", reply.Status, reply.Body)
	}
}

func TestASecondProcessIsRefused(t *testing.T) {
	p := apptest.Start(t, shop)
	for name, role := range map[string]func(context.Context, app.Options) error{"serve": app.Serve, "projector": app.Projector} {
		if err := role(t.Context(), options(t, p)); !errors.Is(err, datadir.ErrInUse) {
			t.Errorf("%s: %v, want %v", name, err, datadir.ErrInUse)
		}
	}
	p.Deliver("shop", paid(1))
}

func TestADamagedLogStopsTheProcess(t *testing.T) {
	p := apptest.Start(t, shop)
	seq := p.Deliver("shop", paid(1))
	p.Stop()
	opts := options(t, p)
	server, err := broker.Start(opts.Config.Current(), zerolog.Nop())
	if err != nil {
		t.Fatal(err)
	}
	conn := brokertest.Connect(t, opts.Config.Current())
	if err := conn.Log.Delete(t.Context(), seq); err != nil {
		t.Fatal(err)
	}
	conn.Close()
	server.Close()

	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	if err := app.Serve(ctx, opts); !errors.Is(err, eventlog.ErrDamaged) || !strings.Contains(err.Error(), "restore") {
		t.Errorf("got %v, want %v with its remedy", err, eventlog.ErrDamaged)
	}
}

func TestALostDatabaseNeverGivesAWrongNo(t *testing.T) {
	const last = 5000
	p := apptest.Start(t, shop)
	var file strings.Builder
	for n := range last + 1 {
		fmt.Fprintf(&file, "%s\n", strings.ReplaceAll(string(paid(n)), "\n", ""))
	}
	p.Call(apptest.AdminToken, http.MethodPost, "/v1/import/shop", file.String())
	p.Stop()
	if err := os.Remove(filepath.Join(p.DataDir, projections.FileName)); err != nil {
		t.Fatal(err)
	}
	opts := options(t, p)
	background(t, func(ctx context.Context) error { return app.Serve(ctx, opts) })
	for {
		if response, err := http.Get(p.API + "/healthz"); err == nil && response.Body.Close() == nil {
			break
		}
	}
	right := map[string]string{
		fmt.Sprint("/v1/access?customer=cus_", last):      `"granted":true`,
		fmt.Sprint("/v1/payments/shop/pi_", last):         `"succeeded"`,
		fmt.Sprint("/v1/payments?customer_id=cus_", last): `"succeeded"`,
		fmt.Sprint("/v1/search?q=pi_", last):              `"succeeded"`,
		"/v1/report":                                      `"gross":"5001.00"`,
	}
	for deadline := time.Now().Add(time.Minute); len(right) > 0 && time.Now().Before(deadline); {
		for target, text := range right {
			if reply := query(p, target); reply.Status != http.StatusServiceUnavailable {
				if delete(right, target); !strings.Contains(string(reply.Body), text) {
					t.Errorf("%s: %d %s", target, reply.Status, reply.Body)
				}
			}
		}
	}
	if len(right) > 0 {
		t.Errorf("never answered: %v", right)
	}
}

func TestReload(t *testing.T) {
	p := apptest.Start(t, shop)
	p.Deliver("shop", paid(1))
	before := p.Config.Current()
	for name, toml := range map[string]string{
		"another provider":     strings.Replace(shop, "stripe", "suby", 1),
		"a push filter's typo": shop + "user_key = 'x'\n[push.a]\nurl = 'http://127.0.0.1:1'\nsecret = 'whsec_c2VjcmV0c2VjcmV0c2VjcmV0c2VjcmV0'\nkinds = ['refunds']",
	} {
		var was, is wire.Status
		p.Get("/v1/status", &was)
		if err := p.Reload(toml); err == nil || p.Config.Current() != before {
			t.Errorf("%s: the reload was not refused: %v", name, err)
		}
		if p.Get("/v1/status", &is); is.LogSeq != was.LogSeq {
			t.Errorf("%s: the refused file's settings reached the log", name)
		}
	}
	if err := p.Reload(shop + "user_key = 'uid'\n" + strings.ReplaceAll(shop, "shop", "second")); err != nil {
		t.Fatal(err)
	}
	p.Deliver("second", paid(2))
	for _, target := range []string{"/v1/access?user=u1", "/v1/access?customer=cus_2&source=second"} {
		if reply := query(p, target); !strings.Contains(string(reply.Body), `"granted":true`) {
			t.Errorf("%s: %s", target, reply.Body)
		}
	}
}

func TestADrainAnswersLongPolls(t *testing.T) {
	p := apptest.Start(t, shop)
	sent, answered := make(chan struct{}), make(chan string)
	go func() {
		ctx := httptrace.WithClientTrace(t.Context(), &httptrace.ClientTrace{WroteRequest: func(httptrace.WroteRequestInfo) { close(sent) }})
		request, _ := http.NewRequestWithContext(ctx, http.MethodGet, p.API+"/v1/changes?wait=60s", nil)
		request.Header.Set("Authorization", "Bearer "+apptest.ReadToken)
		response, err := (&http.Transport{DisableKeepAlives: true}).RoundTrip(request)
		if err != nil {
			answered <- err.Error()
			return
		}
		body, _ := io.ReadAll(response.Body)
		_ = response.Body.Close()
		answered <- string(body)
	}()
	<-sent
	p.Settle() // by now the server has taken the poll, which came first
	p.Stop()
	if answer := <-answered; !strings.Contains(answer, `"status":503`) || !strings.Contains(answer, "stopping") {
		t.Errorf("the poll got %s", answer)
	}
}

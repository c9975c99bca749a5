package console_test

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/paystate/paystate/domain/fact"
	"github.com/paystate/paystate/internal/app/apptest"
	"github.com/paystate/paystate/internal/provider/registry"
	"github.com/paystate/paystate/internal/sample"
	"github.com/paystate/paystate/internal/wire"
	"github.com/paystate/paystate/projections"
)

var screenshots = flag.String("screenshots", "", "a directory to save a picture of every page in")

// TestScreenshots shows every page on the demo's merchant: light, dark and on a phone.
func TestScreenshots(t *testing.T) {
	if *screenshots == "" {
		t.Skip("pass -screenshots DIR")
	}
	var sources string
	for _, name := range registry.Names() {
		sources += fmt.Sprintf("[sources.%s]\nprovider = %[1]q\nsecrets = [\"secret-of-%[1]s\"]\nuser_key = %q\nreference_key = %q\n", name, sample.UserKey, sample.ReferenceKey)
	}
	p := apptest.Start(t, sources)
	b := newBrowser(t, p.API)
	shoot := func(name, target string) {
		b.open(target)
		for _, look := range []struct {
			name, scheme string
			width        int64
		}{{"light", "light", 1280}, {"dark", "dark", 1280}, {"phone", "light", 375}} {
			b.emulate(look.width, 800, look.scheme)
			b.checkFit(target + " " + look.name)
			if err := os.WriteFile(filepath.Join(*screenshots, name+"-"+look.name+".png"), run(b, chromedp.FullScreenshot(100)), 0o644); err != nil {
				t.Fatal(err)
			}
		}
	}
	shoot("signin", "/signin")
	b.signIn("/")
	shoot("fresh", "/")

	merchant := sample.Options{Seed: 1, Events: 1000, End: time.Now().Truncate(time.Minute)}
	for e := range sample.Disorder(sample.Generate(merchant), 1, merchant.Events, 0.15) {
		p.Post(e.Provider, e.Provider, "secret-of-"+e.Provider, e.Body)
	}
	p.Settle()
	var disputes wire.Page[projections.Item]
	var payment fact.Row
	p.Get("/v1/attention?reason=open_dispute", &disputes)
	disputed := "/payments/stripe/" + disputes.Items[0].ID
	p.Get("/v1"+disputed, &payment)
	v := signedIn(t, p.API)
	for name, target := range map[string]string{
		"overview": "/", "transfers": "/?currency=CNY&days=90", "attention": "/attention", "search": "/search?q=" + *payment.Email, "missing": "/payments/stripe/pi_0",
		"filter": "/payments?status=payed", "payment": disputed, "customer": "/customers/stripe/" + *payment.CustomerID,
		"event":        v.do("GET", disputed, nil).links("/events/")[1],
		"subscription": v.do("GET", "/subscriptions?status=canceled&source=stripe", nil).links("/subscriptions/stripe/")[0],
	} {
		shoot(name, target)
	}
	for _, kind := range fact.Kinds {
		shoot(string(kind), "/"+string(kind))
	}
}

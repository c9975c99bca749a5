package stripe_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stripe/stripe-go/v85/webhook"

	"github.com/paystate/paystate/domain/fact"
	"github.com/paystate/paystate/eventlog"
	"github.com/paystate/paystate/internal/provider"
	pt "github.com/paystate/paystate/internal/provider/providertest"
	"github.com/paystate/paystate/internal/sample"
)

var suite = pt.Suite{
	Provider: adapter,
	Vector:   http.Header{"Stripe-Signature": {"t=1772323200,v1=e3943dfcd3ae3010f4443b435f2e015a400a961655f0d52aea36c200588c6bc2"}},
	Expires:  true, HasMode: true,
	Type: "charge.succeeded", Status: "succeeded",
	Body: func(e pt.Event) string {
		return fmt.Sprintf(`{"id":%q,"type":%q,"created":%d,"livemode":%t,"data":{"object":{"object":"charge","id":"ch_1","amount":3000,"currency":"usd",
			"status":%q,"captured":true,"billing_details":{"email":"PRIVATE"},"receipt_email":"PRIVATE","receipt_url":"https://pay.example/PRIVATE",
			"payment_intent":{"id":"pi_1","client_secret":"PRIVATE"},"metadata":{"user":"PRIVATE"}},"previous_attributes":{"shipping":{"name":"PRIVATE"}}}}`,
			e.ID, e.Type, e.At.Unix(), e.Live, e.Status)
	},
}

func TestConformance(t *testing.T) { pt.Run(t, suite) }
func FuzzVerify(f *testing.F)      { pt.FuzzVerify(f, suite) }

func FuzzBodies(f *testing.F) {
	seeds := map[string]eventlog.Record{"snapshot": fetched(0, "payment_intent", intent(`"status":"succeeded","latest_charge":`+charge(`"amount_captured":10`))).record(0)}
	for e := range sample.Generate(sample.Options{Providers: []string{"stripe"}, Events: 3000, End: pt.Epoch}) {
		seeds[e.Type] = pt.Webhook(string(e.Body))
	}
	pt.FuzzBodies(f, adapter.Translate, adapter.Envelope, []pt.Story{{Given: slices.Collect(maps.Values(seeds))}})
}

func TestHeadersMadeByStripesOwnLibrary(t *testing.T) {
	body, now := paid.record(0).Body, time.Unix(1767225610, 0)
	header := func(secret, scheme string, age time.Duration) string {
		return webhook.GenerateTestSignedPayload(&webhook.UnsignedPayload{Payload: body, Secret: secret, Timestamp: now.Add(-age), Scheme: scheme}).Header
	}
	signature := func(header string) string { return header[strings.Index(header, ","):] }
	right := header("whsec_new", "v1", 0)
	for _, tt := range []struct {
		name, header string
		want         error
	}{
		{"one signature", right, nil},
		{"the first of two", right + signature(header("whsec_rolled", "v1", 0)), nil},
		{"the last of three", header("whsec_rolled", "v1", 0) + signature(header("whsec_new", "v0", 0)) + signature(right), nil},
		{"300 seconds old", header("whsec_new", "v1", 300*time.Second), nil},
		{"301 seconds old", header("whsec_new", "v1", 301*time.Second), provider.ErrStale},
		{"301 seconds ahead", header("whsec_new", "v1", -301*time.Second), provider.ErrStale},
		{"an old signature with a new time", "t=1767225610" + signature(header("whsec_new", "v1", time.Hour)), provider.ErrSignature},
		{"another secret", header("whsec_rolled", "v1", 0), provider.ErrSignature},
		{"another scheme", header("whsec_new", "v0", 0), provider.ErrUnsigned},
		{"no time", signature(right), provider.ErrUnsigned},
	} {
		t.Run(tt.name, func(t *testing.T) {
			secret, err := adapter.Verify(http.Header{"Stripe-Signature": {tt.header}}, body, []string{"whsec_old", "whsec_new"}, now)
			if !errors.Is(err, tt.want) || err == nil && secret != 1 {
				t.Errorf("secret %d and %v, want secret 1 and %v", secret, err, tt.want)
			}
		})
	}
}

func TestStripesOwnLibraryAcceptsOurSampleWebhooks(t *testing.T) {
	for e := range sample.Generate(sample.Options{Providers: []string{"stripe"}, Events: 300, End: time.Now(), RealSize: true}) {
		header := adapter.Sign(e.Body, "whsec_a", time.Now()).Get("Stripe-Signature")
		event, err := webhook.ConstructEventWithOptions(e.Body, header, "whsec_a", webhook.ConstructEventOptions{IgnoreAPIVersionMismatch: true})
		if err != nil || event.ID != e.ID {
			t.Fatalf("event %q and %v, want %q", event.ID, err, e.ID)
		}
	}
}

func TestWhatIsNotApplied(t *testing.T) {
	for name, tt := range map[string]struct {
		record eventlog.Record
		want   fact.Verdict
	}{
		"a preview":             {hook(0, "invoice.upcoming", bill(`"id":"upcoming_in_1","status":"draft"`)).record(0), fact.Ignored},
		"another object":        {hook(0, "customer.source.created", `{"object":"card","id":"card_1"}`).record(0), fact.Ignored},
		"a refund of a balance": {hook(0, "refund.created", refund(`"payment_intent":null,"charge":null`)).record(0), fact.Ignored},
		"a payment elsewhere":   {hook(0, "invoice_payment.paid", link(`"status":"paid","payment":{"payment_record":"pr_1"}`)).record(0), fact.Ignored},
		"a thin event": {eventlog.Record{Body: []byte(
			`{"id":"evt_1","object":"v2.core.event","type":"v1.payment_intent.succeeded","created":"2026-01-01T00:00:00.000Z","related_object":{"id":"pi_1"}}`)}, fact.Ignored},
		"no object":              {hook(0, "charge.dispute.created", `null`).record(0), fact.Unreadable},
		"no invoice":             {hook(0, "invoice_payment.paid", `{}`).record(0), fact.Unreadable},
		"a refund with no id":    {hook(0, "refund.created", refund(`"id":null`)).record(0), fact.Unreadable},
		"a fraction of a cent":   {hook(0, "charge.succeeded", charge(`"amount":50.5`)).record(0), fact.Unreadable},
		"items that are no list": {hook(0, "customer.subscription.created", `{"id":"sub_1","items":{"data":7}}`).record(0), fact.Unreadable},
		"a sandbox's object":     {fetched(0, "charge", charge(`"livemode":false`)).record(0), fact.WrongMode},
	} {
		if got := adapter.Translate(tt.record, pt.Source); got.Verdict != tt.want {
			t.Errorf("%s is %s (%s), want %s", name, got.Verdict, got.Detail, tt.want)
		}
	}
}

// personalText knows personal data by its looks, where erasure goes by its name:
// an email, a phone number, a VAT number or an IP address.
var personalText = regexp.MustCompile(`\w@\w|"\+\d{7}|"[A-Z]{2}\d{9}"|"\d+\.\d+\.\d+\.\d+"`)

// The fixtures are real bodies that belong to another project, so they lie
// beside the repository.
func TestFixtures(t *testing.T) {
	const dir = "../../../../shared/fixtures/stripe"
	if _, err := os.Stat(dir); err != nil {
		t.Skip(err)
	}
	paths, _ := filepath.Glob(dir + "/*.json") // the pattern is well formed
	if len(paths) != 71 {
		t.Fatalf("%d fixtures, want 71", len(paths))
	}
	read := strings.Fields("payment_intent charge refund dispute checkout.session subscription invoice invoice_payment customer payment_method")
	for _, path := range paths {
		t.Run(filepath.Base(path), func(t *testing.T) {
			var envelope struct {
				Livemode bool
				Data     struct{ Object struct{ Object string } }
			}
			body, err := os.ReadFile(path)
			if err = errors.Join(err, json.Unmarshal(body, &envelope)); err != nil {
				t.Fatal(err)
			}
			translate := func(record eventlog.Record, source eventlog.Source) fact.Event {
				source.Test = !envelope.Livemode
				return adapter.Translate(record, source)
			}
			story := pt.Story{Name: "read", Given: []eventlog.Record{pt.Webhook(string(body))}}
			if !slices.Contains(read, envelope.Data.Object.Object) {
				story.Refused = "events of this type change no state"
			}
			pt.Tell(t, translate, []pt.Story{story})
			if left := personalText.Find(provider.Erase(body)); left != nil {
				t.Errorf("erasure leaves %s", left)
			}
			for _, f := range translate(story.Given[0], pt.Source).Facts {
				if h := f.Common(); h.UnknownStatus {
					t.Errorf("unknown status %q", h.ProviderStatus)
				}
			}
		})
	}
}

func BenchmarkTranslate(b *testing.B) {
	events := slices.Collect(sample.Generate(sample.Options{Providers: []string{"stripe"}, Events: 1000, End: time.Now(), RealSize: true}))
	b.ReportAllocs()
	for i := 0; b.Loop(); i++ {
		adapter.Translate(eventlog.Record{Body: events[i%len(events)].Body}, pt.Source)
	}
}

package console_test

import (
	"encoding/json"
	"fmt"
	"html"
	"io"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/paystate/paystate/internal/app/apptest"
)

const shop = `
[sources.shop]
provider = "stripe"
secrets = ["whsec_shop"]
user_key = "user_id"
reference_key = "order_id"
`

// start is noon two days ago, so that events fall on one day within the charts.
var start = time.Now().UTC().Truncate(24 * time.Hour).Add(-36 * time.Hour)

func quote(text string) string {
	quoted, _ := json.Marshal(text)
	return string(quoted)
}

// event returns a Stripe webhook of some seconds after start.
func event(id, eventType string, second int, object string) []byte {
	return fmt.Appendf(nil, `{"id":%s,"object":"event","created":%d,"livemode":true,"type":%q,"data":{"object":%s}}`,
		quote(id), start.Unix()+int64(second), eventType, object)
}

const euros = `"amount":1990,"currency":"eur"`

// intent returns a webhook of a payment with those fields.
func intent(id, status string, second int, fields string) []byte {
	return event(fmt.Sprint(id, "@", second), "payment_intent."+status, second,
		fmt.Sprintf(`{"id":%s,"object":"payment_intent","status":%q,%s}`, quote(id), status, fields))
}

func dispute(payment string, second int) []byte {
	return event("dispute of "+payment, "charge.dispute.created", second,
		`{"id":"dp_1","object":"dispute","payment_intent":`+quote(payment)+`,"status":"needs_response",`+euros+`}`)
}

// markup would show if any page took a provider's text for its own.
const markup = `"'><img src=/planted onerror=alert(1)><script>alert(2)</script>`

var awkwardIDs = []string{markup, "a/b//c/../d", "..", "/", "50% off?x=1#y", "支払い", strings.Repeat("W", 200)}

// deliverAwkward sends a disputed payment for each of awkwardIDs, all of one customer.
func deliverAwkward(p *apptest.Product) {
	metadata := fmt.Sprintf(`"metadata":{"order_id":%s,"user_id":%[1]s,%[1]s:%s}`, quote(markup), quote(strings.Repeat("W", 480)))
	bodies := [][]byte{event("evt_customer", "customer.created", 0, fmt.Sprintf(`{"id":%s,"object":"customer","email":%[1]s,%s}`, quote(markup), metadata))}
	for _, id := range awkwardIDs {
		bodies = append(bodies, dispute(id, 2), intent(id, "succeeded", 1, euros+`,"customer":`+quote(markup)+","+metadata))
	}
	p.Deliver("shop", bodies...)
}

// visitor is a browser that follows no redirect.
type visitor struct {
	t      *testing.T
	origin string
	cookie *http.Cookie
}

type reply struct {
	*http.Response
	HTML string
}

func (v *visitor) do(method, target string, form url.Values, headers ...string) reply {
	v.t.Helper()
	r, err := http.NewRequestWithContext(v.t.Context(), method, v.origin+target, strings.NewReader(form.Encode()))
	if err != nil {
		v.t.Fatal(err)
	}
	r.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	for i := 0; i < len(headers); i += 2 {
		r.Header.Set(headers[i], headers[i+1])
	}
	if v.cookie != nil {
		r.AddCookie(v.cookie)
	}
	response, err := http.DefaultTransport.RoundTrip(r)
	if err != nil {
		v.t.Fatal(err)
	}
	defer func() { _ = response.Body.Close() }()
	body, err := io.ReadAll(response.Body)
	if err != nil {
		v.t.Fatal(err)
	}
	for _, v.cookie = range response.Cookies() {
	}
	return reply{response, string(body)}
}

func signedIn(t *testing.T, origin string) *visitor {
	v := &visitor{t: t, origin: origin}
	v.do("POST", "/signin", url.Values{"token": {apptest.ReadToken}})
	return v
}

// see fails unless the page has the status, and its text the phrases in that order.
func (v *visitor) see(target string, status int, phrases ...string) reply {
	v.t.Helper()
	got := v.do("GET", target, nil)
	if got.StatusCode != status {
		v.t.Fatalf("GET %s = %d, want %d: %s", target, got.StatusCode, status, got.text())
	}
	rest := got.text()
	for _, phrase := range phrases {
		var found bool
		if _, rest, found = strings.Cut(rest, phrase); !found {
			v.t.Fatalf("GET %s lacks %q at its place in: %s", target, phrase, got.text())
		}
	}
	return got
}

var (
	tags  = regexp.MustCompile(`<[^>]*>`)
	hrefs = regexp.MustCompile(`href="(/[^"#]*)`)
)

func (r reply) text() string {
	return html.UnescapeString(strings.Join(strings.Fields(tags.ReplaceAllString(strings.ReplaceAll(r.HTML, "<wbr>", ""), " ")), " "))
}

// links returns the page's links that hold the text.
func (r reply) links(text string) (targets []string) {
	for _, m := range hrefs.FindAllStringSubmatch(r.HTML, -1) {
		if target := html.UnescapeString(m[1]); strings.Contains(target, text) {
			targets = append(targets, target)
		}
	}
	return targets
}

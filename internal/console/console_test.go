package console

import (
	"net/http/httptest"
	"net/url"
	"strconv"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/paystate/paystate/internal/config"
)

func TestSession(t *testing.T) {
	var s sessions
	now, tokens := time.Now(), config.API{ReadToken: config.NewSecret("read"), AdminToken: config.NewSecret("admin")}
	session := s.start("read", now)
	tests := []struct {
		name, session string
		tokens        config.API
		after         time.Duration
		valid         bool
	}{
		{"of the read token", session, tokens, sessionLife - time.Second, true},
		{"of the admin token", s.start("admin", now), tokens, 0, true},
		{"expired", session, tokens, sessionLife, false},
		{"its token changed", session, config.API{ReadToken: config.NewSecret("new"), AdminToken: tokens.AdminToken}, 0, false},
		{"its expiry altered", "9" + session, tokens, 0, false},
		{"of a token that is not set", s.start("", now), config.API{}, 0, false},
		{"the token itself", "read", tokens, 0, false},
		{"none", "", tokens, 0, false},
	}
	for _, tt := range tests {
		if got := new(sessions).valid(tt.session, tt.tokens, now.Add(tt.after)); got != tt.valid {
			t.Errorf("%s: valid = %v", tt.name, got)
		}
	}
}

func TestCookieIsSecureOverTLS(t *testing.T) {
	w := httptest.NewRecorder()
	setCookie(w, httptest.NewRequest("POST", "https://console.invalid/signin", nil), "session", 1)
	if cookie := w.Result().Cookies()[0]; !cookie.Secure {
		t.Errorf("cookie = %v", cookie)
	}
}

func FuzzLocal(f *testing.F) {
	for _, next := range []string{"", "/payments?a=b", "//other.invalid", "///other.invalid", `/\other.invalid`, "/\t/other.invalid", "https://other.invalid", "javascript:x", "/.//other.invalid", `/a/../\x`, "/%2F/x"} {
		f.Add(next)
	}
	f.Fuzz(func(t *testing.T, next string) {
		got := local(next)
		if _, err := url.ParseRequestURI(got); err != nil || got[0] != '/' || strings.HasPrefix(got, "//") || strings.ContainsAny(got, "\\\t\r\n ") {
			t.Errorf("local(%q) = %q", next, got)
		}
	})
}

func TestGrouped(t *testing.T) {
	for decimal, want := range map[string]string{"0": "0", "999.9999": "999.9999", "1000": "1,000", "-100.00": "-100.00", "-1234567.891": "-1,234,567.891"} {
		if got := grouped(decimal); got != want {
			t.Errorf("grouped(%s) = %s, want %s", decimal, got, want)
		}
	}
}

func TestAxisHoldsEveryBar(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		c := chart{Series: []series{{}, {Below: true}}}
		for _, sizes := range rapid.SliceOfN(rapid.SliceOfN(rapid.Float64Range(0, 1e18), 2, 2), 1, 90).Draw(t, "days") {
			c.Days = append(c.Days, day{Sizes: sizes})
		}
		if c.draw(0.01); len(c.Levels) < 2 || len(c.Levels) > maxLevels+3 || len(c.Dates) > maxDates {
			t.Fatalf("%d levels and %d dates", len(c.Levels), len(c.Dates))
		}
		for _, d := range c.Days {
			for _, b := range d.Bars {
				if y, height := share(t, b.Y), share(t, b.Height); y < -0.01 || y+height > 100.01 {
					t.Fatalf("a bar of %v leaves the chart: %+v", d.Sizes, b)
				}
			}
		}
	})
}

func share(t *rapid.T, text string) float64 {
	n, err := strconv.ParseFloat(strings.TrimSuffix(text, "%"), 64)
	if err != nil {
		t.Fatal(err)
	}
	return n
}

func TestDeepBodyIsNotIndented(t *testing.T) {
	body := strings.Repeat("[", 5000) + strings.Repeat("]", 5000)
	if got := bodyText([]byte(body)); got != body {
		t.Errorf("a body of %d bytes grew to %d", len(body), len(got))
	}
}

package feed_test

import (
	"strings"
	"testing"

	"github.com/paystate/paystate/internal/feed"
	"github.com/paystate/paystate/internal/feed/feedtest"
)

func TestParseFilter(t *testing.T) {
	list := strings.Fields
	f, err := feed.ParseFilter(list("payment orders"), list("shop"), list("succeeded completed"), list("webhook"))
	if err != nil || !f.Match(feedtest.Payment(1, "a", "succeeded")) || f.Match(feedtest.Payment(1, "a", "failed")) {
		t.Errorf("ParseFilter = %+v, %v", f, err)
	}

	for _, tt := range []struct{ kinds, statuses, causes, wantNamed string }{
		{kinds: "refunds", wantNamed: "payments"},
		{statuses: "shipped", wantNamed: "succeeded"},
		{kinds: "payments", statuses: "active", wantNamed: "succeeded"},
		{causes: "webhooks", wantNamed: "reconcile"},
	} {
		if _, err := feed.ParseFilter(list(tt.kinds), nil, list(tt.statuses), list(tt.causes)); err == nil || !strings.Contains(err.Error(), tt.wantNamed) {
			t.Errorf("ParseFilter(%+v) = %v, want an error that offers %s", tt, err, tt.wantNamed)
		}
	}
}

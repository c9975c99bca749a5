package wire

import "testing"

func TestTarget(t *testing.T) {
	for _, tt := range []struct {
		endpoint Endpoint
		in       any
		want     string
	}{
		{GetStatus.Endpoint, None{}, "/v1/status"},
		{GetRecord.Endpoint, RecordQuery{Seq: 7}, "/v1/log/7"},
		{GetEvent.Endpoint, Ref{Source: "{id}", ID: ".."}, "/v1/events/%7Bid%7D/%2E%2E"},
		{List("orders").Endpoint, ListQuery{Filter: Filter{Reference: "a&b+c"}, Paging: Paging{Limit: 5}}, "/v1/orders?limit=5&reference=a%26b%2Bc"},
		{Changes.Endpoint, ChangesQuery{Kinds: []string{"orders", "payouts"}, Causes: []string{}}, "/v1/changes?kind=orders%2Cpayouts"},
		{Replay.Endpoint, ReplayQuery{DryRun: true}, "/v1/replay?dry_run=true"},
	} {
		if got, body := tt.endpoint.Target(tt.in); got != tt.want || body != nil {
			t.Errorf("got %s with the body %v, want %s", got, body, tt.want)
		}
	}
	link := LinkRequest{Source: "shop"}
	if _, body := Link.Target(With[LinkRequest]{link}); body != link {
		t.Errorf("body = %v, want %v", body, link)
	}
}

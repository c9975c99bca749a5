package main

import (
	"io"
	"math"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"testing"
	"time"
)

// echo answers with the body as the sequence, and refuses "13".
func echo(t *testing.T) (address string) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		w.Header().Set("Paystate-Seq", string(body))
		if string(body) == "13" {
			http.Error(w, "unlucky", http.StatusServiceUnavailable)
		}
	}))
	t.Cleanup(server.Close)
	return server.Listener.Addr().String()
}

func numbered(n int) []request {
	var bodies [][]byte
	for i := range n {
		bodies = append(bodies, []byte(strconv.Itoa(i)))
	}
	return signed(source, bodies)
}

func TestFloodCountsAnswersAndFailsOnARefusal(t *testing.T) {
	senders, err := dialPool(t.Context(), echo(t), 4)
	if err != nil {
		t.Fatal(err)
	}
	defer senders.close()
	if n, err := senders.flood(t.Context(), numbered(13), 0); n != 13 || err != nil {
		t.Errorf("got %d, %v; want 13 answers", n, err)
	}
	_, err = senders.flood(t.Context(), numbered(20), 0)
	expectFault(t, "flood", err, "503 Service Unavailable: unlucky")
}

func TestPaceKeepsItsScheduleAndFailsOnARefusal(t *testing.T) {
	address := echo(t)
	timings, err := pace(t.Context(), address, numbered(13), 1000, nil)
	if err != nil {
		t.Fatal(err)
	}
	for i, got := range timings {
		if due := got.due.Sub(timings[0].due); got.seq != uint64(i) || due != time.Duration(i)*time.Millisecond {
			t.Errorf("request %d has sequence %d, and was due at %v", i, got.seq, due)
		}
	}
	_, err = pace(t.Context(), address, numbered(20), 1000, nil)
	expectFault(t, "pace", err, "503")
}

func TestQuantilesAreByNearestRank(t *testing.T) {
	var s series
	for i := range 200 {
		s = append(s, float64(200-i))
	}
	if got, want := []float64{s.quantile(0), s.median(), s.p99(), s.quantile(1)}, []float64{1, 100, 198, 200}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
	if got := (series{3, 1, 2}).spread(whole); got != "2 (1 to 3)" {
		t.Errorf("the spread is %q", got)
	}
}

func TestTargetsAreJudgedOnlyWhenMeasured(t *testing.T) {
	var b bench
	b.atLeast("met", 2, 2, times)
	b.under("missed", 0.005, 0.005, millis)
	b.atLeast("unmeasured", math.NaN(), 2, times)
	b.under("unmeasured", series{}.median(), 2, times)
	if want := []target{{"met", "at least 2×", "2.00×", true}, {"missed", "under 5 ms", "5.00 ms", false}}; !slices.Equal(b.targets, want) {
		t.Errorf("got %v, want %v", b.targets, want)
	}
}

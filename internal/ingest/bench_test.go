package ingest

import (
	"bufio"
	"bytes"
	"fmt"
	"net"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/rs/zerolog"

	"github.com/paystate/paystate/internal/broker"
)

// BenchmarkDeliver sends distinct 720-byte events over 256 connections. Its
// figures include the client and the embedded server.
func BenchmarkDeliver(b *testing.B) {
	r := newRig(b, threeSources)
	conn, err := broker.Connect(b.Context(), r.cfg, broker.Options{Server: r.server, Log: zerolog.Nop()})
	must(b, err)
	b.Cleanup(conn.Close)
	r.runOn(conn)
	requests := make([][]byte, b.N)
	for i := range requests {
		body := fmt.Appendf(nil, "%-720s", event(i))
		var request bytes.Buffer
		fmt.Fprintf(&request, "POST /webhooks/shop HTTP/1.1\r\nHost: x\r\nContent-Length: %d\r\n", len(body))
		must(b, sign("suby", "shop-old", body, 0).Write(&request))
		requests[i] = append(append(request.Bytes(), "\r\n"...), body...)
	}
	var next atomic.Int64
	var senders sync.WaitGroup
	b.ReportAllocs()
	b.ResetTimer()
	for range 256 {
		senders.Go(func() {
			if err := send(strings.TrimPrefix(r.url, "http://"), requests, &next); err != nil {
				b.Error(err)
			}
		})
	}
	senders.Wait()
	b.StopTimer()
	b.ReportMetric(float64(b.N)/b.Elapsed().Seconds(), "events/s")
}

func send(address string, requests [][]byte, next *atomic.Int64) error {
	conn, err := net.Dial("tcp", address)
	if err != nil {
		return err
	}
	defer func() { _ = conn.Close() }()
	answers := bufio.NewReader(conn)
	for i := next.Add(1); i <= int64(len(requests)); i = next.Add(1) {
		if _, err := conn.Write(requests[i-1]); err != nil {
			return err
		}
		res, err := http.ReadResponse(answers, nil)
		if err != nil {
			return err
		}
		if err := res.Body.Close(); err != nil { // which reads it to its end
			return err
		}
		if res.StatusCode != http.StatusOK {
			return fmt.Errorf("answer = %s", res.Status)
		}
	}
	return nil
}

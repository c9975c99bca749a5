package broker_test

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/paystate/paystate/eventlog"
	"github.com/paystate/paystate/internal/broker"
	"github.com/paystate/paystate/internal/broker/brokertest"
)

// A plain delete leaves the store as a secure one does that stops after its first step.
func TestAStartFinishesASecureDeleteThatWasCutShort(t *testing.T) {
	t.Parallel()
	const records = 40 // in three blocks
	body := func(seq uint64) []byte {
		return append(fmt.Appendf(nil, "<record %d>", seq), make([]byte, 500<<10)...)
	}
	cfg := brokertest.Config(t)
	server, conn := brokertest.Serve(t, cfg), brokertest.Connect(t, cfg)
	for seq := uint64(1); seq <= records; seq++ {
		if _, err := conn.Log.Append(t.Context(), eventlog.Record{Source: "shop", Provider: "suby", Origin: eventlog.Webhook, Body: body(seq)}); err != nil {
			t.Fatal(err)
		}
	}
	dir := filepath.Join(cfg.DataDir, broker.StoreDir, "jetstream", broker.Account, "streams", eventlog.Stream, "msgs")
	onDisk := func(seq uint64) (found bool) {
		files, err := os.ReadDir(dir)
		for _, file := range files {
			content, unread := os.ReadFile(filepath.Join(dir, file.Name()))
			found, err = found || bytes.Contains(content, fmt.Appendf(nil, "<record %d>", seq)), errors.Join(err, unread)
		}
		if err != nil {
			t.Fatal(err)
		}
		return found
	}

	deleted := map[uint64]bool{}
	for i, seq := range []uint64{2, 20, 1, records} {
		stream, err := conn.JS.Stream(t.Context(), eventlog.Stream)
		if err == nil {
			err = stream.DeleteMsg(t.Context(), seq)
		}
		server.Close()
		if i%2 == 1 { // as after a crash, the server has to check every entry
			err = errors.Join(err, os.Remove(filepath.Join(dir, "index.db")))
		}
		if deleted[seq] = true; err != nil || !onDisk(seq) {
			t.Fatalf("record %d is not left half deleted: %v", seq, err)
		}
		server, conn = brokertest.Serve(t, cfg), brokertest.Connect(t, cfg)
		if onDisk(seq) {
			t.Errorf("record %d is still on disk", seq)
		}
	}

	for seq := uint64(1); seq <= records; seq++ {
		r, err := conn.Log.Get(t.Context(), seq)
		if errors.Is(err, eventlog.ErrNotFound) != deleted[seq] || !deleted[seq] && !bytes.Equal(r.Body, body(seq)) {
			t.Errorf("record %d has %d bytes, %v; deleted: %t", seq, len(r.Body), err, deleted[seq])
		}
	}
	if last, err := conn.Log.LastSeq(t.Context()); last != records {
		t.Errorf("the log ends at %d, %v; want %d", last, err, records)
	}
}

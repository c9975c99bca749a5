package e2e

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/rs/zerolog"

	"github.com/paystate/paystate/changes"
	"github.com/paystate/paystate/domain/fact"
	"github.com/paystate/paystate/eventlog"
	"github.com/paystate/paystate/internal/broker"
	"github.com/paystate/paystate/internal/client"
	"github.com/paystate/paystate/internal/config"
	"github.com/paystate/paystate/internal/wire"
)

// host is an installation as its operator reaches it: by its configuration.
type host struct {
	t   *testing.T
	cfg *config.Config
	api *client.Client
}

func hostOf(t *testing.T, configPath string) *host {
	t.Helper()
	cfg, err := config.Load(configPath)
	must(t, err)
	return &host{t, cfg, client.New(cfg)}
}

// command returns a run of the operator's tool.
func (h *host) command(args ...string) *exec.Cmd {
	return exec.CommandContext(h.t.Context(), filepath.Join(bin, "paystate"), append(args, "--config", h.cfg.Path)...)
}

// run returns the standard output of a command that must succeed.
func (h *host) run(args ...string) []byte {
	h.t.Helper()
	cmd, stderr := h.command(args...), new(bytes.Buffer)
	cmd.Stderr = stderr
	out, err := cmd.Output()
	if err != nil {
		h.t.Fatalf("paystate %v: %v\n%s%s", args, err, out, stderr)
	}
	return out
}

// connect reaches the streams behind the product's back.
func (h *host) connect() *broker.Conn {
	h.t.Helper()
	ctx, cancel := context.WithTimeout(h.t.Context(), patience)
	defer cancel()
	conn, err := broker.Connect(ctx, h.cfg, broker.Options{Name: "test", Log: zerolog.Nop()})
	must(h.t, err)
	h.t.Cleanup(conn.Close)
	return conn
}

// settle waits until the projector has nothing left to do.
func (h *host) settle() (status wire.Status) {
	h.t.Helper()
	eventually(h.t, "the projector to catch up", func() (err error) {
		if status, err = client.Call(h.t.Context(), h.api, wire.GetStatus, wire.None{}); err != nil {
			return err
		}
		return unless(status.ProjectedSeq == status.LogSeq && status.Rebuild == nil && status.Unavailable == "", "the status is %+v", status)
	})
	return status
}

// list returns the resources of the kinds, as the API has them now.
func (h *host) list(kinds ...fact.Kind) (state, error) {
	all := state{}
	for _, kind := range kinds {
		for query := (wire.ListQuery{Paging: wire.Paging{Limit: 1000}}); ; {
			page, err := client.Call(h.t.Context(), h.api, wire.List(kind), query)
			if err != nil {
				return nil, err
			}
			for _, doc := range page.Items {
				var row fact.Row
				must(h.t, json.Unmarshal(doc, &row))
				all[fact.Key{Kind: kind, Source: row.Source, ID: row.ID}] = canonical(doc)
			}
			if query.Cursor = fact.Value(page.NextCursor); query.Cursor == "" {
				break
			}
		}
	}
	return all, nil
}

// state returns every resource, once the projector has caught up.
func (h *host) state() state {
	h.t.Helper()
	h.settle()
	all, err := h.list(fact.Kinds...)
	must(h.t, err)
	return all
}

// changes returns the feed from a cursor to its present end.
func (h *host) changes(after string) (all []changes.Change, next string, err error) {
	for page := (wire.ChangePage{NextCursor: after, More: true}); page.More; next = page.NextCursor {
		if page, err = client.Call(h.t.Context(), h.api, wire.Changes, wire.ChangesQuery{After: page.NextCursor, Limit: 1000}); err != nil {
			return nil, "", err
		}
		all = append(all, page.Items...)
	}
	return all, next, nil
}

// verify checks that the log has each delivery where its answer said, that the
// state is their clean fold, and that the feed leads there without a repeat.
func (h *host) verify(acked []delivery) {
	h.t.Helper()
	h.verifyLog(acked)
	h.verifyState(fold(h.cfg, acked))
}

func (h *host) verifyLog(acked []delivery) {
	h.t.Helper()
	stored := h.log()
	for _, d := range acked {
		if d.seq != 0 && !bytes.Equal(stored[d.seq].Body, d.Body) {
			h.t.Fatalf("event %s was acknowledged as record %d, which is now %q", d.ID, d.seq, stored[d.seq].EventID)
		}
	}
}

// log returns every record, by sequence.
func (h *host) log() map[uint64]eventlog.Record {
	h.t.Helper()
	last, conn, stored := h.settle().LogSeq, h.connect(), map[uint64]eventlog.Record{}
	defer conn.Close()
	must(h.t, conn.Log.Read(h.t.Context(), 0, last, func(records []eventlog.Record) error {
		for _, r := range records {
			stored[r.Seq] = r
		}
		return nil
	}))
	return stored
}

func (h *host) verifyState(want state) {
	h.t.Helper()
	must(h.t, errors.Join(unless(len(want) > 0, "there is no state to compare"), h.state().differs(want)))
	copied, cursor := newMirror(), ""
	eventually(h.t, "the feed to lead to the state", func() error {
		news, next, err := h.changes(cursor)
		if err != nil {
			return err
		}
		for _, c := range news {
			must(h.t, copied.apply(c))
		}
		cursor = next
		return copied.differs(want)
	})
}

func isUnavailable(err error) bool {
	problem, ok := errors.AsType[*wire.Problem](err)
	return ok && problem.Status == http.StatusServiceUnavailable
}

package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"

	"github.com/goccy/go-json"
	"golang.org/x/sync/errgroup"

	"github.com/paystate/paystate/domain/fact"
	"github.com/paystate/paystate/internal/client"
	"github.com/paystate/paystate/internal/sample"
	"github.com/paystate/paystate/internal/wire"
)

// truth holds what should be stored, by kind and id.
type truth map[fact.Kind]map[string]sample.Row

func truthOf(h history) truth {
	t := truth{}
	t.add(h)
	return t
}

func (t truth) add(h history) {
	own := h.ownIDs()
	for r := range sample.Truth(h.Options) {
		r.User, r.Reference = own.Replace(r.User), own.Replace(r.Reference)
		t.put(r.Kind, r.Row())
	}
}

func (t truth) put(kind fact.Kind, r sample.Row) {
	if t[kind] == nil {
		t[kind] = map[string]sample.Row{}
	}
	t[kind][r.ID] = r
}

func (t truth) size() (n int) {
	for _, rows := range t {
		n += len(rows)
	}
	return n
}

// checkTruth fails unless paystate holds exactly what it should.
func (p *paystate) checkTruth(ctx context.Context, want truth) error {
	if err := p.settle(ctx); err != nil {
		return err
	}
	for _, kind := range fact.Kinds {
		exported, into := io.Pipe()
		var export errgroup.Group
		export.Go(func() error {
			_, err := client.Download(ctx, p.api, wire.Export(kind), wire.ExportQuery{Format: wire.JSONLines}, into)
			return into.CloseWithError(err)
		})
		err := compareRows(exported, maps.Clone(want[kind]))
		_ = exported.Close() // ends a download that is no longer read
		_ = export.Wait()    // its error came through the pipe
		if err != nil {
			return fmt.Errorf("paystate's %s: %w", kind, err)
		}
	}
	return nil
}

// compareRows reads JSON Lines, and empties want as it goes.
func compareRows(lines io.Reader, want map[string]sample.Row) error {
	scanner := bufio.NewScanner(lines)
	scanner.Buffer(nil, 1<<24)
	for scanner.Scan() {
		var got sample.Row
		if err := json.Unmarshal(scanner.Bytes(), &got); err != nil {
			return errors.Join(err, scanner.Err())
		}
		if truth := want[got.ID]; got.Plain() != truth {
			return fmt.Errorf("wrong state:\n got %+v\nwant %+v", got, truth)
		}
		delete(want, got.ID)
	}
	if err := scanner.Err(); err != nil {
		return err
	}
	for id := range want {
		return fmt.Errorf("%d are missing, such as %s", len(want), id)
	}
	return nil
}

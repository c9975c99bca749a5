package main

import (
	"fmt"
	"slices"

	"github.com/goccy/go-json"
)

// object is a part of a Stripe object. The baseline and the peer mirror objects
// as Stripe sent them, where paystate derives resources from them.
type object struct {
	ID                string `json:"id"`
	Status            string `json:"status"`
	Amount            int64  `json:"amount"`
	AmountRefunded    int64  `json:"amount_refunded"`
	CancelAtPeriodEnd bool   `json:"cancel_at_period_end"`
}

type event struct {
	ID      string `json:"id"`
	Type    string `json:"type"`
	Created int64  `json:"created"`
	Data    struct {
		Object object `json:"object"`
	} `json:"data"`
}

func decodeAll[T any, Doc ~[]byte](docs []Doc) ([]T, error) {
	all := make([]T, len(docs))
	for i, doc := range docs {
		if err := json.Unmarshal(doc, &all[i]); err != nil {
			return nil, err
		}
	}
	return all, nil
}

// checkMirror fails unless each object is stored as its newest event has it.
// A mirror cannot order the events of one second, so any of those will do.
func checkMirror(events []event, stored []object) error {
	newest := map[string][]event{}
	for _, e := range events {
		switch id := e.Data.Object.ID; {
		case newest[id] == nil || e.Created > newest[id][0].Created:
			newest[id] = []event{e}
		case e.Created == newest[id][0].Created:
			newest[id] = append(newest[id], e)
		}
	}
	for _, got := range stored {
		if !slices.ContainsFunc(newest[got.ID], func(e event) bool { return e.Data.Object == got }) {
			return fmt.Errorf("wrong state:\n got %+v\nwant that of one of %+v", got, newest[got.ID])
		}
		delete(newest, got.ID)
	}
	for id := range newest {
		return fmt.Errorf("%d objects are missing, such as %s", len(newest), id)
	}
	return nil
}

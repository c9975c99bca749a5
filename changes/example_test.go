package changes_test

import (
	"context"
	"encoding/json"
	"fmt"
	"log"
	"os"

	"github.com/nats-io/nats.go"

	"github.com/paystate/paystate/changes"
)

func ExampleSubscribe() {
	nc, err := nats.Connect("nats://127.0.0.1:4222", nats.UserInfo("shipping", os.Getenv("NATS_PASSWORD")), nats.MaxReconnects(-1))
	if err != nil {
		log.Fatal(err)
	}
	defer nc.Close()

	err = changes.Subscribe(context.Background(), nc, "shipping", func(_ context.Context, c changes.Change) error {
		fmt.Println(c.Kind, c.ResourceID, c.Status())
		return nil
	})
	log.Print(err)
}

// A message of the stream, an item of /v1/changes and a pushed body all read the same.
func ExampleChange() {
	body := `{"id":"chg_5f0c2a9e41d7b386_42_0","kind":"payments","source":"shop","resource_id":"pay_1",
		"previous_status":"pending","state":{"id":"pay_1","status":"succeeded","amount":"19.90"},
		"cause":"webhook","position":{"seq":42,"index":0},"model":"1"}`

	var c changes.Change
	if err := json.Unmarshal([]byte(body), &c); err != nil {
		log.Fatal(err)
	}
	fmt.Println(changes.Subject(c.Kind, c.Source))
	fmt.Println(c.ResourceID, "went from", *c.PreviousStatus, "to", c.Status(), "by", c.Cause)
	// Output:
	// paystate.changes.payments.shop
	// pay_1 went from pending to succeeded by webhook
}

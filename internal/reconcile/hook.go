package reconcile

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"iter"
	"net/http"
	"strconv"
	"time"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"github.com/paystate/paystate/domain/fact"
	"github.com/paystate/paystate/internal/provider"
	"github.com/paystate/paystate/internal/provider/neutral"
	"github.com/paystate/paystate/internal/provider/readapi"
)

// maxHookCursor bounds a cursor, which a resumable run stores.
const maxHookCursor = 4 << 10

// hook reads a source through the merchant's own endpoint, which answers
// signed questions with objects in paystate's vocabulary.
type hook struct {
	source string
	caller *readapi.Caller
}

// question asks for one resource, or without an ID for a page of a kind.
type question struct {
	Source string    `json:"source"`
	Kind   fact.Kind `json:"kind"`
	ID     string    `json:"id,omitempty"`
	Cursor string    `json:"cursor,omitempty"`
}

func newHook(source string, account readapi.Account) (readapi.Reader, error) {
	signer, err := standardwebhooks.NewWebhook(account.Key)
	if err != nil || account.Key == "" {
		return nil, errors.New(`hook_secret: it is missing, or is not a Standard Webhooks secret; make one with: echo "whsec_$(openssl rand -base64 32)"`)
	}
	caller, err := readapi.NewCaller(account, readapi.Endpoint{
		KeySetting: "hook_secret", URLSetting: "hook_url",
		Authorize: func(header http.Header, body []byte) error {
			id, now := "ask_"+rand.Text(), time.Now()
			signature, err := signer.Sign(id, now, body)
			header.Set(standardwebhooks.HeaderWebhookID, id)
			header.Set(standardwebhooks.HeaderWebhookTimestamp, strconv.FormatInt(now.Unix(), 10))
			header.Set(standardwebhooks.HeaderWebhookSignature, signature)
			return err
		},
	})
	return hook{source, caller}, err
}

func (h hook) ask(ctx context.Context, q question) (readapi.Reply, error) {
	q.Source = h.source
	body, _ := json.Marshal(q) // strings only
	return h.caller.Post(ctx, "the hook", body)
}

// vet gives an object its type, and refuses one with a misspelt field, which
// translation would pass over.
func (h hook) vet(object readapi.Object) ([]readapi.Object, error) {
	record, err := neutral.Record(h.source, "", object.Kind, object.AsOf, object.Body)
	if err != nil {
		return nil, readapi.Errorf(readapi.Malformed, "the hook's answer cannot be used: %v; correct the hook", err)
	}
	object.Type = record.Type
	return []readapi.Object{object}, nil
}

func (hook) Kinds() []fact.Kind { return fact.Kinds }

func (h hook) Fetch(ctx context.Context, kind fact.Kind, id string, _ fact.View) ([]readapi.Object, error) {
	reply, err := h.ask(ctx, question{Kind: kind, ID: id})
	if err != nil {
		return nil, err
	}
	objects, err := reply.One(readapi.Class{Kind: kind}, "id", id, readapi.Bare)
	if err != nil {
		return nil, err
	}
	return h.vet(objects[0])
}

func (h hook) Listings() (listings []readapi.Listing) {
	for _, kind := range fact.Kinds {
		pages := func(ctx context.Context, cursor string) iter.Seq2[readapi.Page, error] {
			return h.pages(ctx, kind, cursor)
		}
		listings = append(listings, readapi.Listing{Name: string(kind), Kind: kind, Pages: pages})
	}
	return listings
}

func (h hook) pages(ctx context.Context, kind fact.Kind, cursor string) iter.Seq2[readapi.Page, error] {
	return func(yield func(readapi.Page, error) bool) {
		for asked := map[string]bool{}; ; {
			asked[cursor] = true
			page, err := h.page(ctx, kind, cursor)
			if err == nil && page.Next != "" && (asked[page.Next] || len(page.Objects)+len(page.Failures) == 0) {
				err = readapi.Errorf(readapi.Partial, "the hook's next_cursor leads nowhere new; make it move on with each page, and null on the last")
			}
			if !yield(page, err) || err != nil || page.Next == "" {
				return
			}
			cursor = page.Next
		}
	}
}

func (h hook) page(ctx context.Context, kind fact.Kind, cursor string) (page readapi.Page, err error) {
	reply, err := h.ask(ctx, question{Kind: kind, Cursor: cursor})
	if err != nil {
		return page, err
	}
	err = reply.Read(func(v provider.Value) error {
		if page.Next = v.Get("next_cursor").Text(); !v.Get("items").IsArray() || len(page.Next) > maxHookCursor {
			return reply.Malformed(`a list is {"items": [...], "next_cursor": null or a short text}`)
		}
		for _, item := range v.Get("items").Items() {
			object := reply.Object(readapi.Class{Kind: kind}, "id", item)
			objects, err := h.vet(object)
			if err := page.Add(kind, object.ID, objects, err); err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return readapi.Page{}, err
	}
	return page, nil
}

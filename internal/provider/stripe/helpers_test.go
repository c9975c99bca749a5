package stripe_test

import (
	"fmt"
	"testing"

	"github.com/paystate/paystate/domain/fact"
	"github.com/paystate/paystate/domain/foldtest"
	"github.com/paystate/paystate/eventlog"
	pt "github.com/paystate/paystate/internal/provider/providertest"
	"github.com/paystate/paystate/internal/provider/stripe"
)

var adapter stripe.Provider

// The API versions on either side of Stripe's change of shapes.
const older, basil = "2024-06-20", "2025-03-31.basil"

// told is a webhook or, where it has no version, a snapshot. Its time is in
// seconds into 2026, which begins at 1767225600.
type told struct {
	second                              int
	version, typeName, object, previous string
}

func hook(second int, eventType, object string) told {
	return told{second: second, version: older, typeName: eventType, object: object}
}

func fetched(second int, name, object string) told {
	return told{second: second, typeName: name, object: object}
}

func (e told) after(previous string) told {
	e.previous = `,"previous_attributes":{` + previous + `}`
	return e
}

func (e told) in(version string) told {
	e.version = version
	return e
}

// record gives later events smaller ids, so that no case passes by their order.
func (e told) record(place int) eventlog.Record {
	at := foldtest.Second(e.second).Std()
	if e.version == "" {
		return eventlog.Record{Type: e.typeName, AsOf: at, Body: []byte(e.object)}
	}
	return eventlog.Record{Body: fmt.Appendf(nil, `{"id":"evt_%d","api_version":%q,"created":%d,"livemode":true,"type":%q,"data":{"object":%s%s}}`,
		999-place, e.version, at.Unix(), e.typeName, e.object, e.previous)}
}

// history is what Stripe told, and some fields of the resource that it gives.
type history struct {
	name  string
	given []told
	then  string
}

// run checks one resource of each history.
func run(t *testing.T, kind fact.Kind, id string, histories []history) {
	t.Helper()
	var stories []pt.Story
	for _, h := range histories {
		story := pt.Story{Name: h.name, Then: map[string]string{string(kind) + "/" + id: h.then}}
		for i, e := range h.given {
			story.Given = append(story.Given, e.record(i))
		}
		stories = append(stories, story)
	}
	pt.Tell(t, adapter.Translate, stories)
}

// viewOf folds a history that speaks of one resource only.
func viewOf(t *testing.T, given ...told) fact.View {
	t.Helper()
	var facts []fact.Fact
	for i, e := range given {
		facts = append(facts, adapter.Translate(e.record(i), pt.Source).Facts...)
	}
	return foldtest.Fold(t, facts[0].Common().ID, facts...)
}

// object returns a maker of one object's JSON. Of two fields with one name the
// adapter reads the first, so those given to the maker override the usual ones.
func object(usual string) func(fields string) string {
	return func(fields string) string { return "{" + fields + "," + usual + "}" }
}

var (
	intent  = object(`"object":"payment_intent","id":"pi_1","created":1767225600,"amount":5000,"currency":"usd","customer":"cus_1"`)
	charge  = object(`"object":"charge","id":"ch_1","created":1767225605,"payment_intent":"pi_1","amount":5000,"currency":"usd","status":"succeeded","captured":true,"amount_refunded":0`)
	refund  = object(`"object":"refund","id":"re_1","created":1767225660,"payment_intent":"pi_1","charge":"ch_1","currency":"usd","status":"succeeded"`)
	dispute = object(`"object":"dispute","id":"dp_1","created":1767225660,"payment_intent":"pi_1","charge":"ch_1","amount":5000,"currency":"usd"`)
	session = object(`"object":"checkout.session","id":"cs_1","status":"complete","mode":"payment","amount_total":5000,"currency":"usd","customer":"cus_1"`)
	bill    = object(`"object":"invoice","id":"in_1","total":5000,"currency":"usd","customer":"cus_1"`)
	link    = object(`"object":"invoice_payment","id":"inpay_1","invoice":"in_1","currency":"usd","payment":{"payment_intent":"pi_1"}`)
)

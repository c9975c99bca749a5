package registry

import (
	"testing"

	"github.com/paystate/paystate/domain/fact"
	"github.com/paystate/paystate/domain/payment"
	"github.com/paystate/paystate/eventlog"
	"github.com/paystate/paystate/internal/provider"
	pt "github.com/paystate/paystate/internal/provider/providertest"
)

func TestNeutralSnapshotsFollowTheProvidersRules(t *testing.T) {
	at := func(name string) *payment.Fact {
		record := pt.Snapshot(1, "state.payments", `{"id":"1","status":"succeeded"}`)
		record.Provider = name
		return Translate(record, pt.Source).Facts[0].(*payment.Fact)
	}
	if f := at("subotiz"); !f.Final || f.DisputeRevokes {
		t.Errorf("at Subotiz: %+v", f)
	}
	if f := at("suby"); f.Final || !f.DisputeRevokes {
		t.Errorf("at Suby: %+v", f)
	}
}

func TestAWebhookCannotPassForANeutralSnapshot(t *testing.T) {
	record := pt.Webhook(`{"id":"1","type":"state.payments","status":"succeeded"}`)
	record.Provider, record.Type = "suby", "state.payments"
	if event := Translate(record, pt.Source); event.Verdict != fact.Ignored {
		t.Errorf("event = %+v", event)
	}
}

type broken struct{ provider.Provider }

func (broken) Name() string { return "broken" }

func TestARecordThatNoAdapterReadsIsUnreadable(t *testing.T) {
	known := providers
	providers = append(providers, broken{})
	t.Cleanup(func() { providers = known })
	for _, name := range []string{"broken", "unheard-of"} {
		event := Translate(eventlog.Record{Provider: name, EventID: "evt_1"}, pt.Source)
		if event.Verdict != fact.Unreadable || event.ID != "evt_1" {
			t.Errorf("%s: %+v", name, event)
		}
	}
}

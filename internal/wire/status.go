package wire

import (
	"github.com/paystate/paystate/domain/fact"
	"github.com/paystate/paystate/internal/rejected"
)

// Status says how an installation is doing, as one projector sees it.
type Status struct {
	LogSeq       uint64    `json:"log_seq" doc:"The log's last sequence, read now."`
	ProjectedSeq uint64    `json:"projected_seq" doc:"Equal to log_seq when caught up."`
	LagEvents    uint64    `json:"lag_events"`
	LagSeconds   float64   `json:"lag_seconds"`
	Unavailable  string    `json:"unavailable,omitempty" doc:"Why questions of access and payment get 503."`
	Problem      string    `json:"problem,omitempty" doc:"Why projection, a replay or an erasure is being tried again."`
	Rebuild      *Progress `json:"rebuild" doc:"Null unless the models are being rebuilt."`

	LogID     string           `json:"log_id"`
	Model     string           `json:"model" doc:"Names the translation version and the settings in effect."`
	Version   string           `json:"version"`
	Resources int64            `json:"resources"`
	Sources   []SourceStatus   `json:"sources"`
	Rejected  []rejected.Count `json:"rejected"`
	Disk      Disk             `json:"disk"`

	FailingPush []PushStatus `json:"failing_push,omitempty" doc:"The push endpoints that have not taken some changes."`
}

// PushStatus says what an endpoint has not taken.
type PushStatus struct {
	Endpoint string `json:"endpoint"`
	Changes  int    `json:"changes"`
	Error    string `json:"error" doc:"That of the oldest change."`
}

// SourceStatus says what a source has delivered.
type SourceStatus struct {
	Name        string                 `json:"name"`
	Provider    string                 `json:"provider"`
	Mode        string                 `json:"mode" enum:"live,test"`
	Retired     bool                   `json:"retired" doc:"It keeps its state and takes no webhooks."`
	Events      map[fact.Verdict]int64 `json:"events" doc:"Deliveries by outcome."`
	LastEventAt *fact.Time             `json:"last_event_at"`
	Secrets     []SecretStatus         `json:"secrets" doc:"In the order of the configuration."`
	KeyRefused  bool                   `json:"key_refused,omitempty" doc:"The provider's API or the hook has refused this projector's key, and not taken it since."`
}

// SecretStatus says whether a webhook secret is still in use.
type SecretStatus struct {
	LastVerifiedAt *fact.Time `json:"last_verified_at"`
}

// Disk says how full the data directory's disk is.
type Disk struct {
	FreeBytes  uint64   `json:"free_bytes"`
	SizeBytes  uint64   `json:"size_bytes"`
	LogBytes   uint64   `json:"log_bytes"`
	StateBytes uint64   `json:"state_bytes"`
	DaysLeft   *float64 `json:"days_left" doc:"At the rate of the last 7 days; null without events in them."`
}

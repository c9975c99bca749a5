package api

import (
	"context"

	"github.com/paystate/paystate/internal/answers"
	"github.com/paystate/paystate/internal/wire"
)

// status adds how the calls to other services are going.
func (s *server) status(ctx context.Context, _ wire.None) (wire.Status, error) {
	status, err := s.Status(ctx)
	if err != nil {
		return status, err
	}
	for i, source := range status.Sources {
		status.Sources[i].KeyRefused = s.Reconciler.Refused(source.Name)
	}
	failures, err := s.Pusher.Failures(ctx, "")
	for i, f := range failures {
		if i == 0 || f.Endpoint != failures[i-1].Endpoint {
			status.FailingPush = append(status.FailingPush, wire.PushStatus{Endpoint: f.Endpoint, Error: f.Error})
		}
		status.FailingPush[len(status.FailingPush)-1].Changes++
	}
	return status, answers.LogFailed(err)
}

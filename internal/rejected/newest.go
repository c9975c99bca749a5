package rejected

import (
	"context"
	"errors"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/paystate/paystate/internal/broker"
)

// Newest returns the sequence and time of the last delivery that is filed under
// a name that [Store.Summary] shows, or zeros if none is.
func (s *Store) Newest(ctx context.Context, name string) (seq uint64, receivedAt time.Time, err error) {
	msg, err := s.conn.Rejected.GetLastMsgForSubject(ctx, broker.RejectedPrefix+laneName(name)+".>")
	if errors.Is(err, jetstream.ErrMsgNotFound) {
		return 0, time.Time{}, nil
	} else if err != nil {
		return 0, time.Time{}, err
	}
	return msg.Sequence, decode(msg).ReceivedAt, nil
}

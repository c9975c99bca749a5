package broker

import (
	"context"
	"time"

	"github.com/nats-io/nats.go/jetstream"
	"github.com/rs/zerolog"
)

const (
	roamProbe = time.Second
	// roamAfter is how many probes in a row must fail. Fewer than an election
	// lasts is harmless, since nothing can be written during one anyway.
	roamAfter = 4
)

// roam moves a connection off a server that is cut off from the rest of its
// cluster, until the connection is closed. Such a server still answers pings,
// so the client alone would stay with it for as long as that lasts.
func roam(js jetstream.JetStream, log zerolog.Logger) {
	tick := time.NewTicker(roamProbe)
	defer tick.Stop()
	for nc, failed := js.Conn(), 0; !nc.IsClosed(); <-tick.C {
		if nc.ConnectedClusterName() == "" || reachesLeader(js) {
			failed = 0
		} else if failed++; failed%roamAfter == 0 {
			log.Warn().Str("server", nc.ConnectedServerName()).Msg("this NATS server reaches no majority of its cluster; trying another")
			_ = nc.ForceReconnect() // fails only once it is closed
		}
	}
}

func reachesLeader(js jetstream.JetStream) bool {
	ctx, cancel := context.WithTimeout(context.Background(), roamProbe)
	defer cancel()
	_, err := js.AccountInfo(ctx)
	return err == nil
}

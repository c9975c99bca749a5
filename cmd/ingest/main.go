// Command ingest is paystate's public process: it verifies webhooks and appends
// them to the log. It runs the embedded NATS server unless nats.url is set.
package main

import (
	"github.com/paystate/paystate/internal/ingest"
	"github.com/paystate/paystate/internal/process"
)

func main() {
	process.Role("ingest", "Verifies payment webhooks and appends them to paystate's log.", ingest.RunAlone)
}

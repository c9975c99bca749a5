package e2e

import (
	"testing"
	"time"

	"github.com/paystate/paystate/internal/cluster"
)

func TestKillsUnderLoad(t *testing.T) {
	t.Parallel()
	s, dice := newSite(t).start(), random(t)
	l := s.load()
	victims := [][]*cluster.Process{{s.ingest}, {s.projector}, {s.ingest, s.projector}}
	for round := range int(rounds) {
		l.await(1 + dice.IntN(300))
		for _, p := range victims[round%len(victims)] {
			time.Sleep(time.Duration(dice.Int64N(int64(2 * time.Millisecond))))
			p.Kill()
		}
		// Some rounds kill it again while it recovers.
		if p := victims[round%len(victims)][0]; dice.IntN(3) == 0 {
			must(t, p.Start())
			time.Sleep(time.Duration(dice.Int64N(int64(200 * time.Millisecond))))
			p.Kill()
		}
		s.start()
	}
	l.await(100)
	acked := l.stop()
	s.verify(acked)
	t.Logf("%d rounds, %d events acknowledged, %d requests unanswered", rounds, len(acked), l.unanswered.Load())
}

package sample

import (
	"iter"
	"math/rand/v2"
)

// Disorder delivers events as a bad network would. It holds up to window of
// them and lets them go at random, so a window as long as the history shuffles
// all of it. A share of them, from 0 to 1, is delivered a second time.
func Disorder(events iter.Seq[Event], seed uint64, window int, repeat float64) iter.Seq[Event] {
	return func(yield func(Event) bool) {
		random := rand.New(rand.NewPCG(seed, 1))
		var held []Event
		release := func(keep int) bool {
			for len(held) > keep {
				i, last := random.IntN(len(held)), len(held)-1
				e := held[i]
				held[i], held = held[last], held[:last]
				if !yield(e) {
					return false
				}
			}
			return true
		}
		for e := range events {
			held = append(held, e)
			if random.Float64() < repeat {
				held = append(held, e)
			}
			if !release(max(window-1, 0)) {
				return
			}
		}
		release(0)
	}
}

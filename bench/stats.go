package main

import (
	"math"
	"slices"
)

// series holds repeated measurements of one thing.
type series []float64

// quantile is by nearest rank, and NaN of nothing.
func (s series) quantile(q float64) float64 {
	if len(s) == 0 {
		return math.NaN()
	}
	rank := int(math.Ceil(q * float64(len(s))))
	return slices.Sorted(slices.Values(s))[max(rank, 1)-1]
}

func (s series) median() float64 { return s.quantile(0.5) }
func (s series) p99() float64    { return s.quantile(0.99) }

// spread is the median, with the lowest and the highest if there are several.
func (s series) spread(format func(float64) string) string {
	if len(s) < 2 {
		return format(s.median())
	}
	return format(s.median()) + " (" + format(slices.Min(s)) + " to " + format(slices.Max(s)) + ")"
}

func seriesOf[T any](runs []T, figure func(T) float64) (s series) {
	for _, r := range runs {
		s = append(s, figure(r))
	}
	return s
}

package console

import (
	"fmt"
	"math"
	"strconv"
	"time"
)

// chart is bars by day. Its lengths are percentages, so that the drawing
// stretches to any width while its text keeps its size. They alone pass through
// floats: every figure that is read comes as text.
type chart struct {
	Title, Summary string
	Series         []series
	Days           []day
	Levels, Dates  []tick
}

type series struct {
	Name, Class string
	// Below draws it downwards from the axis.
	Below bool
}

type day struct {
	Date time.Time
	// Sizes and Figures have one for each series, or none on a day of nothing.
	Sizes   []float64
	Figures []string

	X, Width, Tip string
	Bars          []bar
}

type bar struct{ X, Y, Width, Height, Class string }

type tick struct {
	At, Label string
	Zero      bool
}

const (
	// maxLevels and maxDates keep the labels of the axes apart on a phone.
	maxLevels = 5
	maxDates  = 4
	// barShare is how much of its day's width a bar takes.
	barShare = 0.72
	// minHeight keeps the smallest bar visible.
	minHeight = 0.006
)

func percent(share float64) string { return strconv.FormatFloat(100*share, 'f', 2, 64) + "%" }

// draw lays the chart out. unit is the least that two levels may differ by.
func (c *chart) draw(unit float64) *chart {
	high, low := unit, 0.0
	for _, d := range c.Days {
		var stack [2]float64
		for i, size := range d.Sizes {
			stack[c.Series[i].side()] += size
		}
		high, low = max(high, stack[0]), max(low, stack[1])
	}
	step := roundUp(max((high+low)/maxLevels, unit))
	above, below := int(math.Ceil(high/step)), int(math.Ceil(low/step))
	levels := float64(above + below)
	for i := -below; i <= above; i++ {
		c.Levels = append(c.Levels, tick{percent(float64(above-i) / levels), short(float64(i) * step), i == 0})
	}

	width, axis := 1/float64(len(c.Days)), float64(above)/levels
	for i := range c.Days {
		d, x := &c.Days[i], float64(i)*width
		d.X, d.Width, d.Tip = percent(x), percent(width), d.Date.Format("2 Jan 2006")
		for j, figure := range d.Figures {
			d.Tip += fmt.Sprintf("\n%s: %s", c.Series[j].Name, figure)
		}
		top, bottom := axis, axis
		for j, size := range d.Sizes {
			if size <= 0 {
				continue
			}
			height, y := max(size/step/levels, minHeight), bottom
			if c.Series[j].Below {
				bottom += height
			} else {
				top -= height
				y = top
			}
			d.Bars = append(d.Bars, bar{percent(x + width*(1-barShare)/2), percent(y), percent(width * barShare), percent(height), c.Series[j].Class})
		}
		if every := (len(c.Days) + maxDates - 1) / maxDates; (len(c.Days)-1-i)%every == 0 {
			c.Dates = append(c.Dates, tick{At: percent(x + width/2), Label: d.Date.Format("2 Jan")})
		}
	}
	return c
}

func (s series) side() int {
	if s.Below {
		return 1
	}
	return 0
}

// roundUp returns the least of 1, 2 or 5 times a power of ten that reaches n.
func roundUp(n float64) float64 {
	power := math.Pow(10, math.Floor(math.Log10(n)))
	for _, times := range []float64{1, 2, 5} {
		if times*power >= n {
			return times * power
		}
	}
	return 10 * power
}

// short writes a level of an axis: 1500 is 1.5k.
func short(level float64) string {
	suffixes := []string{"", "k", "M", "B", "T"}
	for ; math.Abs(level) >= 1000 && len(suffixes) > 1; level /= 1000 {
		suffixes = suffixes[1:]
	}
	return fmt.Sprintf("%.4g%s", level, suffixes[0])
}

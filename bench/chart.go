package main

import (
	"bytes"
	"fmt"
	"html"
	"os"
	"slices"
)

// The chart's measures, in pixels.
const (
	chartWidth = 760
	margin     = 20
	barsLeft   = 205
	barsWidth  = 480
	rowHeight  = 24
	barHeight  = 16
	headHeight = 62
	panelGap   = 14
)

var colours = map[string]string{serveName: "#1f6feb", ingestName: "#9cc2f7", baselineName: "#8c959f", peerName: "#8c959f"}

// panel is a group of bars.
type panel struct {
	title string
	bars  []bar
}

type bar struct {
	system string
	rates  series
}

func (r race) panel(title string, systems []string) panel {
	p := panel{title: title}
	for _, name := range systems {
		p.bars = append(p.bars, bar{name, seriesOf(r[name], lap.queryable)})
	}
	return p
}

func (b *bench) writeChart() error {
	if b.chart == "" {
		return nil
	}
	if len(b.panels) == 0 {
		return fmt.Errorf("nothing to draw in %s: the chart compares systems in the sections throughput and slow-disk", b.chart)
	}
	return os.WriteFile(b.chart, drawChart(b.panels), 0o644)
}

// drawChart puts every panel on one scale, and on white for dark pages too.
func drawChart(panels []panel) []byte {
	var most float64
	for _, p := range panels {
		for _, bar := range p.bars {
			most = max(most, slices.Max(bar.rates))
		}
	}
	x := func(rate float64) float64 { return barsLeft + barsWidth*rate/most }

	var body bytes.Buffer
	text := func(x float64, y int, style, words string) {
		fmt.Fprintf(&body, "<text x=\"%.0f\" y=\"%d\" %s>%s</text>\n", x, y, style, html.EscapeString(words))
	}
	const title = "Webhooks a second, durable and queryable"
	text(margin, 30, `font-size="17" font-weight="bold"`, title)
	text(margin, 50, `fill="#57606a"`, "Bars are medians; lines span the runs. Ingest alone acknowledges, and keeps no state to query.")
	y := headHeight
	for _, p := range panels {
		y += panelGap + rowHeight
		text(margin, y-8, `font-weight="bold"`, p.title)
		for _, bar := range p.bars {
			low, high := x(slices.Min(bar.rates)), x(slices.Max(bar.rates))
			text(barsLeft-8, y+13, `text-anchor="end"`, titles[bar.system])
			fmt.Fprintf(&body, "<rect x=\"%d\" y=\"%d\" width=\"%.1f\" height=\"%d\" fill=\"%s\"/>\n", barsLeft, y, x(bar.rates.median())-barsLeft, barHeight, colours[bar.system])
			fmt.Fprintf(&body, "<path d=\"M%.1f %dH%.1f\" stroke=\"#1f2328\" stroke-width=\"1.5\"/>\n", low, y+barHeight/2, high)
			text(high+6, y+13, "", whole(bar.rates.median()))
			y += rowHeight
		}
	}
	return fmt.Appendf(nil, `<svg xmlns="http://www.w3.org/2000/svg" width="%[1]d" height="%[2]d" viewBox="0 0 %[1]d %[2]d" role="img" font-family="sans-serif" font-size="13" fill="#1f2328">
<title>%[3]s</title>
<rect width="100%%" height="100%%" fill="#fff"/>
%[4]s</svg>
`, chartWidth, y+panelGap, title, body.Bytes())
}

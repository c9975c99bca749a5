package main

import (
	"fmt"
	"math"
	"os"
	"reflect"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
)

var began = time.Now()

// progress goes to standard error, which leaves standard output to the report.
func progress(format string, args ...any) {
	fmt.Fprintf(os.Stderr, "[%4.0f s] %s\n", time.Since(began).Seconds(), fmt.Sprintf(format, args...))
}

func heading(title string)                 { fmt.Printf("## %s\n\n", title) }
func paragraph(format string, args ...any) { fmt.Printf(format+"\n\n", args...) }

// table prints rows, of which the first is the header.
func table(rows [][]string) {
	for i, cells := range rows {
		fmt.Printf("| %s |\n", strings.Join(cells, " | "))
		if i == 0 {
			fmt.Printf("|%s\n", strings.Repeat("---|", len(cells)))
		}
	}
	fmt.Println()
}

// figure formats a number, or leaves blank one that was not measured.
func figure(format string, x float64) string {
	if math.IsNaN(x) {
		return ""
	}
	return fmt.Sprintf(format, x)
}

func whole(x float64) string     { return humanize.Comma(int64(math.Round(x))) }
func count(n int) string         { return humanize.Comma(int64(n)) }
func times(x float64) string     { return figure("%.2f×", x) }
func percent(x float64) string   { return figure("%.0f%%", 100*x) }
func seconds(s float64) string   { return figure("%.2f s", s) }
func millis(s float64) string    { return figure("%.2f ms", s*1e3) }
func micros(s float64) string    { return figure("%.0f µs", s*1e6) }
func megabytes(b float64) string { return figure("%.0f MB", b/1e6) }

// target is a figure beside what it should be.
type target struct {
	measure, goal, figure string
	met                   bool
}

// atLeast records a target, unless its figure is NaN for want of a system.
func (b *bench) atLeast(measure string, got, goal float64, format func(float64) string) {
	if !math.IsNaN(got) {
		b.targets = append(b.targets, target{measure, "at least " + trimZeros(format(goal)), format(got), got >= goal})
	}
}

// under is atLeast for a figure that should be low.
func (b *bench) under(measure string, got, goal float64, format func(float64) string) {
	if !math.IsNaN(got) {
		b.targets = append(b.targets, target{measure, "under " + trimZeros(format(goal)), format(got), got < goal})
	}
}

func trimZeros(figure string) string { return strings.Replace(figure, ".00", "", 1) }

func (b *bench) printTargets() {
	if len(b.targets) == 0 {
		return
	}
	heading("Targets")
	if !reflect.DeepEqual(b.sizes, fullSizes) {
		paragraph("The targets are set for the default sizes, and this run had others.")
	}
	rows := [][]string{{"Measure", "Target", "Figure", "Result"}}
	for _, t := range b.targets {
		result := "**missed**"
		if t.met {
			result = "met"
		}
		rows = append(rows, []string{t.measure, t.goal, t.figure, result})
	}
	table(rows)
}

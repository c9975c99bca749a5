package main

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"
)

type options struct {
	only, systems, bodies []string
	sizes

	bin, peerDir, chart, profiles string
}

type sizes struct {
	events, repeats int
	limit, span     time.Duration

	growth                     []int
	resources, payments, stuck int
}

var (
	fullSizes = sizes{
		events: 100_000, repeats: 3, limit: 5 * time.Second, span: 5 * time.Second,
		growth: []int{100_000, 1_000_000}, resources: 1_000_000, payments: 10_000, stuck: 5000,
	}
	quickSizes = sizes{
		events: 3000, repeats: 1, limit: time.Second, span: time.Second,
		growth: []int{5000, 10_000}, resources: 10_000, payments: 500, stuck: 200,
	}
)

func parseOptions(args []string) (options, error) {
	// -quick only changes the defaults, so that other flags still count.
	o, quick, err := parseOver(fullSizes, args)
	if err == nil && quick {
		o, _, err = parseOver(quickSizes, args)
	}
	if err == nil && (min(o.events, o.resources) < 1000 || min(o.repeats, o.payments, o.stuck) < 1 || min(o.limit, o.span) < time.Second) {
		err = errors.New("-events and -resources must be at least 1000, -limit and -span at least 1s, and other counts at least 1")
	}
	return o, err
}

func parseOver(defaults sizes, args []string) (o options, quick bool, err error) {
	cache, err := os.UserCacheDir()
	if err != nil {
		return o, false, err
	}
	var names []string
	for _, s := range sections {
		names = append(names, s.name)
	}
	o.sizes = defaults
	f := flag.NewFlagSet("bench", flag.ContinueOnError)
	choose(f, &o.only, "only", "sections to run", names...)
	choose(f, &o.systems, "systems", "systems to compare", serveName, ingestName, baselineName, peerName)
	choose(f, &o.bodies, "bodies", "sizes of body for throughput", smallBodies, realBodies)
	f.BoolVar(&quick, "quick", false, "a smoke run: every section, at sizes too small to judge a target")
	f.IntVar(&o.events, "events", o.events, "events in a run of throughput; half as many on the slow disk")
	f.IntVar(&o.repeats, "repeats", o.repeats, "runs behind each median")
	f.DurationVar(&o.limit, "limit", o.limit, "how long the baseline and the peer are timed, if the events last")
	f.DurationVar(&o.span, "span", o.span, "how long a latency is sampled")
	f.Func("growth", fmt.Sprintf("ascending `counts` of stored events to measure at, with commas (default %v)", o.growth), func(list string) (err error) {
		o.growth, err = ascending(list)
		return err
	})
	f.IntVar(&o.resources, "resources", o.resources, "resources stored for the second round of queries; the first has a hundredth")
	f.IntVar(&o.payments, "payments", o.payments, "payments of the one large customer")
	f.IntVar(&o.stuck, "stuck", o.stuck, "slow and idle connections")
	f.StringVar(&o.bin, "bin", "", "`directory` with paystate, ingest and projector (default: build them)")
	f.StringVar(&o.peerDir, "peer", filepath.Join(cache, "paystate-bench"), "`directory` that the peer is installed in, and kept")
	f.StringVar(&o.chart, "chart", "", "SVG `file` to draw the throughput in")
	f.StringVar(&o.profiles, "profile", "", "`directory` for CPU and heap profiles of paystate under each load")
	if err = f.Parse(args); err == nil && f.NArg() > 0 {
		err = fmt.Errorf("unexpected argument %q; -h lists the flags", f.Arg(0))
	}
	return o, quick, err
}

// choose adds a flag that picks some of all.
func choose(f *flag.FlagSet, picked *[]string, name, usage string, all ...string) {
	*picked = all
	f.Func(name, usage+": a `list` of some of "+strings.Join(all, ","), func(list string) error {
		*picked = strings.Split(list, ",")
		for _, word := range *picked {
			if !slices.Contains(all, word) {
				return fmt.Errorf("%q is not one of %s", word, strings.Join(all, ", "))
			}
		}
		return nil
	})
}

func ascending(list string) (counts []int, err error) {
	last := 0
	for word := range strings.SplitSeq(list, ",") {
		n, err := strconv.Atoi(word)
		if err != nil || n <= last {
			return nil, fmt.Errorf("%q is not a number above %d", word, last)
		}
		counts, last = append(counts, n), n
	}
	return counts, nil
}

func (o options) runs(system string) bool { return slices.Contains(o.systems, system) }

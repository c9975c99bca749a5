package ingest

import (
	"context"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/paystate/paystate/internal/datadir"
	"github.com/paystate/paystate/internal/rejected"
)

// outcome is what became of a delivery.
type outcome int

const (
	accepted outcome = iota
	duplicate
	badSignature
	unknownSource
	tooLarge
	incomplete
	unavailable
	outcomes // how many there are
)

var outcomeNames = [outcomes]string{"accepted", "duplicate", "bad_signature", "unknown_source", "too_large", "incomplete", "unavailable"}

const prefix = "paystate_ingest_"

type metrics struct {
	deliveries *prometheus.CounterVec
	duration   prometheus.Histogram
	// unknown counts for every name that is no source, since senders choose those.
	unknown [outcomes]prometheus.Counter
}

func newMetrics() *metrics {
	m := &metrics{
		deliveries: prometheus.NewCounterVec(prometheus.CounterOpts{
			Name: prefix + "deliveries_total", Help: "Webhook deliveries, by what became of them.",
		}, []string{"source", "outcome"}),
		duration: prometheus.NewHistogram(prometheus.HistogramOpts{
			Name: prefix + "delivery_duration_seconds", Help: "Time from a delivery's headers to its 200.",
			Buckets: []float64{.0005, .001, .0025, .005, .01, .025, .05, .1, .25, .5, 1, 2.5},
		}),
	}
	m.unknown = m.counters(rejected.Unknown)
	return m
}

// counters start at zero, so that a rate shows the very first failure.
func (m *metrics) counters(source string) (counters [outcomes]prometheus.Counter) {
	for i, name := range outcomeNames {
		counters[i] = m.deliveries.WithLabelValues(source, name)
	}
	return counters
}

func (m *metrics) count(s *source, result outcome, took time.Duration) {
	if s == nil {
		m.unknown[result].Inc()
		return
	}
	s.counters[result].Inc()
	if result == accepted || result == duplicate {
		m.duration.Observe(took.Seconds())
	}
}

func describe(name, help string, labels ...string) *prometheus.Desc {
	return prometheus.NewDesc(prefix+name, help, labels, nil)
}

var (
	lastDelivery = describe("last_delivery_timestamp_seconds", "When a source's last delivery verified, or 0 if none has.", "source")
	logWritable  = describe("log_writable", "1 if the log takes writes, else 0.")
	logBytes     = describe("log_bytes", "The size of the log.")
	diskFree     = describe("disk_free_bytes", "Free space on the disk of data_dir.")
	diskSize     = describe("disk_size_bytes", "The size of the disk of data_dir.")
	rejectedKept = describe("rejected_deliveries", "Rejected deliveries that are kept, from all ingests.", "source")
	evictions    = describe("rejected_evictions_total", "Rejected deliveries dropped for lack of room, by all ingests.", "source")
)

// collector reads the metrics that are kept elsewhere. It leaves out those it
// cannot read, since a scrape matters most when something is down.
type collector struct{ *handler }

func (collector) Describe(ch chan<- *prometheus.Desc) {
	for _, desc := range []*prometheus.Desc{lastDelivery, logWritable, logBytes, diskFree, diskSize, rejectedKept, evictions} {
		ch <- desc
	}
}

func (c collector) Collect(ch chan<- prometheus.Metric) {
	gauge := func(desc *prometheus.Desc, value float64, labels ...string) {
		ch <- prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, value, labels...)
	}
	ctx, cancel := context.WithTimeout(context.Background(), probeTimeout)
	defer cancel()
	cfg := c.opts.Config.Current()
	if free, size, err := datadir.Space(cfg.DataDir); err == nil {
		gauge(diskFree, float64(free))
		gauge(diskSize, float64(size))
	}
	if c.healthy(ctx) == nil {
		gauge(logWritable, 1)
	} else {
		gauge(logWritable, 0)
	}
	if !c.isOpen() {
		return
	}
	gauge(logBytes, float64(c.health.logBytes.Load()))
	for name, source := range c.sources.Load().byName {
		gauge(lastDelivery, float64(source.last.Load())/1000, name)
	}

	counts, err := rejected.New(c.conn).Summary(ctx)
	if err != nil {
		return
	}
	totals := map[string]rejected.Count{rejected.Unknown: {}}
	for name := range cfg.Sources {
		totals[name] = rejected.Count{}
	}
	for _, count := range counts {
		name := count.Source
		if _, ok := totals[name]; !ok {
			name = rejected.Unknown
		}
		totals[name] = rejected.Count{Kept: totals[name].Kept + count.Kept, Evicted: totals[name].Evicted + count.Evicted}
	}
	for name, total := range totals {
		gauge(rejectedKept, float64(total.Kept), name)
		ch <- prometheus.MustNewConstMetric(evictions, prometheus.CounterValue, float64(total.Evicted), name)
	}
}

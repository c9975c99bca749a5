package reconcile

import (
	"strconv"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/paystate/paystate/internal/provider/readapi"
)

// metrics is a [prometheus.Collector].
type metrics struct {
	calls, fetches, failures, snapshots *prometheus.CounterVec
	budget                              *prometheus.GaugeVec
}

func newMetrics() *metrics {
	counter := func(name, help string, labels ...string) *prometheus.CounterVec {
		return prometheus.NewCounterVec(prometheus.CounterOpts{Name: "paystate_reconcile_" + name, Help: help}, labels)
	}
	return &metrics{
		calls:     counter("calls_total", "Calls to a provider or hook, retries included, by HTTP status; 0 is no answer.", "source", "status"),
		fetches:   counter("fetches_total", "Resources and pages asked for.", "source"),
		failures:  counter("failures_total", "Resources and pages for which there was no usable answer.", "source", "reason"),
		snapshots: counter("snapshots_total", "Snapshots appended to the log.", "source"),
		budget: prometheus.NewGaugeVec(prometheus.GaugeOpts{
			Name: "paystate_reconcile_budget_remaining", Help: "Calls that automatic reconciliation may still make today.",
		}, []string{"source"}),
	}
}

// start makes a source's series exist, so that a first failure shows as a rise.
func (m *metrics) start(source string) {
	m.fetches.WithLabelValues(source)
	m.snapshots.WithLabelValues(source)
	for _, reason := range []readapi.Reason{
		readapi.NotFound, readapi.Refused, readapi.Forbidden, readapi.Rejected, readapi.Unavailable, readapi.Malformed, readapi.Partial,
	} {
		m.failures.WithLabelValues(source, string(reason))
	}
}

func (m *metrics) called(source string, status int) {
	m.calls.WithLabelValues(source, strconv.Itoa(status)).Inc()
}

func (m *metrics) all() []prometheus.Collector {
	return []prometheus.Collector{m.calls, m.fetches, m.failures, m.snapshots, m.budget}
}

func (m *metrics) Describe(out chan<- *prometheus.Desc) {
	for _, c := range m.all() {
		c.Describe(out)
	}
}

func (m *metrics) Collect(out chan<- prometheus.Metric) {
	for _, c := range m.all() {
		c.Collect(out)
	}
}

package push

import (
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
)

type metrics struct {
	attempts *prometheus.CounterVec
	dropped  *prometheus.CounterVec
	failures *prometheus.GaugeVec
	backlog  *prometheus.GaugeVec
}

func newMetrics(reg prometheus.Registerer) metrics {
	with := promauto.With(reg)
	return metrics{
		attempts: with.NewCounterVec(prometheus.CounterOpts{
			Name: "paystate_push_attempts_total",
			Help: "Requests to push endpoints, by outcome: delivered or failed.",
		}, []string{"endpoint", "outcome"}),
		dropped: with.NewCounterVec(prometheus.CounterOpts{
			Name: "paystate_push_dropped_total",
			Help: "Undelivered changes that can no longer be resent.",
		}, []string{"endpoint"}),
		failures: with.NewGaugeVec(prometheus.GaugeOpts{
			Name: "paystate_push_failures",
			Help: "Undelivered changes, by state: retrying or given_up.",
		}, []string{"endpoint", "state"}),
		backlog: with.NewGaugeVec(prometheus.GaugeOpts{
			Name: "paystate_push_backlog",
			Help: "Changes of the feed that the endpoint had not reached when it last read.",
		}, []string{"endpoint"}),
	}
}

// begin starts an endpoint's counters at zero, so that a rate shows their first step.
func (m metrics) begin(endpoint string) {
	m.attempts.WithLabelValues(endpoint, "delivered")
	m.attempts.WithLabelValues(endpoint, "failed")
	m.dropped.WithLabelValues(endpoint)
	m.backlog.WithLabelValues(endpoint)
}

// forget removes the gauges of an endpoint that this process no longer serves.
func (m metrics) forget(endpoint string) {
	m.failures.DeletePartialMatch(prometheus.Labels{"endpoint": endpoint})
	m.backlog.DeleteLabelValues(endpoint)
}

package answers

import (
	"context"

	"github.com/prometheus/client_golang/prometheus"
)

var (
	attentionItems = prometheus.NewDesc("paystate_attention_items", "Items on the attention list.", []string{"reason"}, nil)
	diskFree       = prometheus.NewDesc("paystate_projector_disk_free_bytes", "Bytes that can still be written to the data directory's disk.", nil, nil)
	diskSize       = prometheus.NewDesc("paystate_projector_disk_size_bytes", "The size of that disk.", nil, nil)
	diskDays       = prometheus.NewDesc("paystate_projector_disk_days_left", "How long that disk lasts at the rate of the last 7 days.", nil, nil)
	stateBytes     = prometheus.NewDesc("paystate_projector_state_bytes", "Bytes that the database has in use.", nil, nil)
)

// Collector returns the metrics of attention and of the disk. What cannot be
// read, as during a rebuild, is left out rather than shown as zero.
func (a *Answers) Collector() prometheus.Collector { return collector{a} }

type collector struct{ *Answers }

func (collector) Describe(descs chan<- *prometheus.Desc) {
	for _, desc := range []*prometheus.Desc{attentionItems, diskFree, diskSize, diskDays, stateBytes} {
		descs <- desc
	}
}

func (c collector) Collect(metrics chan<- prometheus.Metric) {
	gauge := func(desc *prometheus.Desc, value float64, labels ...string) {
		metrics <- prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, value, labels...)
	}
	ctx, cancel := context.WithTimeout(context.Background(), logTimeout)
	defer cancel()
	disk, err := c.Disk(ctx)
	if disk.SizeBytes > 0 {
		gauge(diskFree, float64(disk.FreeBytes))
		gauge(diskSize, float64(disk.SizeBytes))
	}
	if err == nil {
		gauge(stateBytes, float64(disk.StateBytes))
	}
	if disk.DaysLeft != nil {
		gauge(diskDays, *disk.DaysLeft)
	}
	if counts, err := c.AttentionCounts(ctx); err == nil {
		for reason, n := range counts {
			gauge(attentionItems, float64(n), reason)
		}
	}
}

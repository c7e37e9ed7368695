package metrics

import (
	"github.com/prometheus/client_golang/prometheus"

	"millrace/handlers/engine/core"
)

// Of the engine's fine buckets, every fourth is kept: they double from half a millisecond to 18 minutes.
const firstBucket, lastBucket, bucketStride = 9 * 4, 30 * 4, 4

// scrape takes the figures of one scrape.
type scrape chan<- prometheus.Metric

func (s scrape) gauge(metric *prometheus.Desc, value float64, labels ...string) {
	s <- prometheus.MustNewConstMetric(metric, prometheus.GaugeValue, value, labels...)
}

func (s scrape) counter(metric *prometheus.Desc, value float64, labels ...string) {
	s <- prometheus.MustNewConstMetric(metric, prometheus.CounterValue, value, labels...)
}

func (s scrape) histogram(metric *prometheus.Desc, h *core.Histogram, labels ...string) {
	buckets, upTo := map[float64]uint64{}, uint64(0)
	for bucket, count := range h.Counts[:lastBucket+1] {
		if upTo += count; bucket >= firstBucket && bucket%bucketStride == 0 {
			buckets[core.BucketLimit(bucket).Seconds()] = upTo
		}
	}
	s <- prometheus.MustNewConstHistogram(metric, h.Count, h.Sum.Seconds(), buckets, labels...)
}

func (s scrape) pool(pool core.PoolStatistics) {
	s.gauge(workers, float64(pool.Workers), pool.Name)
	s.gauge(busy, float64(pool.Busy), pool.Name)
	s.gauge(queued, float64(pool.Queued), pool.Name)
	for _, step := range pool.Steps {
		s.histogram(wait, &step.Wait.Total, pool.Name, step.Flow, step.Step)
		s.histogram(work, &step.Work.Total, pool.Name, step.Flow, step.Step)
	}
}

func flag(set bool) float64 {
	if set {
		return 1
	}
	return 0
}

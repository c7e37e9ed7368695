package core

import (
	"math"
	"time"

	"millrace/domain"
)

const (
	// Statistics cover the running period and the one before, so that a change shows within seconds.
	statisticsPeriod = 5 * time.Second
	// Buckets rise by a factor of 2^(1/4), from a microsecond to over an hour.
	bucketsPerDoubling = 4
	buckets            = 33 * bucketsPerDoubling
)

// Histogram counts durations in buckets about a fifth apart.
type Histogram struct {
	Counts [buckets]uint64
	Count  uint64
	Sum    time.Duration
}

// BucketLimit is the longest duration that a bucket counts.
func BucketLimit(bucket int) time.Duration {
	return time.Duration(math.Exp2(float64(bucket)/bucketsPerDoubling) * float64(time.Microsecond))
}

func bucketOf(d time.Duration) int {
	return min(int(math.Ceil(math.Log2(float64(max(d.Microseconds(), 1)))*bucketsPerDoubling)), buckets-1)
}

func (h *Histogram) add(bucket int, d time.Duration) {
	h.Counts[bucket]++
	h.Count++
	h.Sum += d
}

func (h *Histogram) merge(other *Histogram) {
	for i, count := range other.Counts {
		h.Counts[i] += count
	}
	h.Count, h.Sum = h.Count+other.Count, h.Sum+other.Sum
}

// Mean is zero for an empty histogram.
func (h *Histogram) Mean() time.Duration { return h.Sum / time.Duration(max(h.Count, 1)) }

// Quantile is the limit of the bucket that holds the given fraction of the durations.
func (h *Histogram) Quantile(fraction float64) time.Duration {
	seen := uint64(0)
	for bucket, count := range h.Counts {
		if seen += count; count > 0 && float64(seen) >= fraction*float64(h.Count) {
			return BucketLimit(bucket)
		}
	}
	return 0
}

// timing measures one kind of duration, both of late and since the start.
type timing struct {
	period                   int64
	current, previous, total Histogram
}

func (t *timing) roll(now domain.Time) {
	switch period := int64(now) / statisticsPeriod.Microseconds(); period {
	case t.period:
	case t.period + 1:
		t.period, t.previous, t.current = period, t.current, Histogram{}
	default:
		t.period, t.previous, t.current = period, Histogram{}, Histogram{}
	}
}

func (t *timing) add(d time.Duration, now domain.Time) {
	t.roll(now)
	bucket := bucketOf(d)
	t.current.add(bucket, d)
	t.total.add(bucket, d)
}

// Timing is a copy of some durations: those of the last five to ten seconds, and all since the start.
type Timing struct{ Recent, Total Histogram }

func (t *Timing) include(source *timing, now domain.Time) {
	source.roll(now)
	t.Recent.merge(&source.current)
	t.Recent.merge(&source.previous)
	t.Total.merge(&source.total)
}

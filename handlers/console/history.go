package console

import (
	"context"
	"slices"
	"sync"
	"time"

	"millrace/handlers/operations"
)

const (
	sampleInterval = 5 * time.Second
	samplesKept    = int(30*time.Minute/sampleInterval) + 1
)

type sample struct {
	at time.Time
	operations.Pulse
}

// history is the last half hour, for the plots.
type history struct {
	mu      sync.Mutex
	samples []sample
}

func (h *history) add(s sample) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if len(h.samples) == samplesKept {
		h.samples = slices.Delete(h.samples, 0, 1)
	}
	h.samples = append(h.samples, s)
}

func (h *history) all() []sample {
	h.mu.Lock()
	defer h.mu.Unlock()
	return slices.Clone(h.samples)
}

// Sample feeds the plots until ctx ends. It reads a few counters from memory, and never the database.
func (c *Console) Sample(ctx context.Context) {
	ticker := time.NewTicker(sampleInterval)
	defer ticker.Stop()
	for {
		if pulse, err := c.service.Pulse(); err == nil { // a node that is starting has nothing to plot
			c.history.add(sample{time.Now(), pulse})
		}
		select {
		case <-ticker.C:
		case <-ctx.Done():
			return
		}
	}
}

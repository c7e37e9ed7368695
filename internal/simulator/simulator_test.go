// Package simulator drives the real domain and core through faults, on a
// simulated clock and with no goroutine, and checks the hub's promises from
// what senders, backends and operators see. A seed fixes a whole run.
package simulator

import (
	"flag"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	"millrace/domain"
)

const usualSeeds = 2000

var seeds = flag.Int("seeds", usualSeeds, "how many runs to simulate")

func TestPromisesHoldThroughFaults(t *testing.T) {
	var (
		mu             sync.Mutex
		passed, failed int
		reached        = map[string]int{}
	)
	t.Cleanup(func() {
		if passed < usualSeeds {
			return
		}
		for _, sight := range requiredSights() {
			if reached[sight] == 0 {
				t.Errorf("no seed reached %s", sight)
			}
		}
		t.Log("seeds that reached each sight:", reached)
	})
	for seed := 1; seed <= *seeds; seed++ {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			w := newWorld(seed, false)
			err := caught(w.run)
			mu.Lock()
			defer mu.Unlock()
			if err == nil {
				passed++
				for sight := range w.sights {
					reached[sight]++
				}
				return
			}
			if failed++; failed == 1 {
				t.Log("trace:\n" + strings.Join(traceOf(seed), "\n"))
			}
			t.Errorf("seed %d: %v\nto run it alone: go test ./internal/simulator -run 'TestPromisesHoldThroughFaults/^%d$' -seeds %d", seed, err, seed, seed)
		})
	}
}

func requiredSights() []string {
	sights := []string{sightLostDecision, sightUnheardDecision, sightStaleSnapshot, sightGracefulStop, sightLateLanding, sightSplitBatch, sightRefusedReload}
	for _, eventType := range domain.EventTypes() {
		sights = append(sights, string(eventType))
	}
	for _, kind := range domain.Kinds() {
		sights = append(sights, string(kind))
	}
	return sights
}

func traceOf(seed int) []string {
	w := newWorld(seed, true)
	if err := caught(w.run); err != nil {
		w.note("%v", err)
	}
	return w.trace
}

func TestASeedFixesTheWholeRun(t *testing.T) {
	for seed := 1; seed <= 10; seed++ {
		if !slices.Equal(traceOf(seed), traceOf(seed)) {
			t.Errorf("seed %d ran in two ways", seed)
		}
	}
}

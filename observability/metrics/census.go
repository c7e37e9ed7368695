package metrics

import (
	"time"

	"millrace/handlers/engine"
)

const (
	// censusPatience is how long a scrape waits for a new census before it makes do with the last.
	censusPatience = 50 * time.Millisecond
	// restFactor keeps censuses to a twentieth of the time. One of a million messages takes about a second.
	restFactor = 19
)

// censusTaker keeps scrapes quick and cheap, however large the backlog. It is not for concurrent use.
type censusTaker struct {
	take    func() engine.Census
	last    takenCensus
	running chan takenCensus // nil unless one is being taken, or has not been picked up
}

type takenCensus struct {
	census    engine.Census
	restUntil time.Time
}

func (t *censusTaker) latest() engine.Census {
	if len(t.running) > 0 {
		t.last, t.running = <-t.running, nil
	}
	if t.running == nil && time.Now().After(t.last.restUntil) {
		t.running = make(chan takenCensus, 1)
		go takeCensus(t.take, t.running)
	}
	if t.running != nil {
		var impatient <-chan time.Time
		if t.last.census != nil {
			impatient = time.After(censusPatience)
		}
		select {
		case t.last = <-t.running:
			t.running = nil
		case <-impatient:
		}
	}
	return t.last.census
}

func takeCensus(take func() engine.Census, taken chan<- takenCensus) {
	began := time.Now()
	census := take()
	taken <- takenCensus{census, time.Now().Add(restFactor * time.Since(began))}
}

package expr

import (
	"encoding/json"
	"fmt"
	"time"
)

// An evaluation's budget is counted rather than timed, so that it ends the same way on every
// node. The clock is only a backstop for work inside gojq that is not counted.
const (
	baseSteps         = 20_000_000
	stepsPerInputByte = 16
	baseBytes         = 256 << 20
	bytesPerInputByte = 32
	maxDuration       = 20 * time.Second
	maxValueDepth     = 1000

	// What things take in memory, roughly.
	elementBytes = 16
	memberBytes  = 48
	objectBytes  = 256
	frameBytes   = 512
)

// limitError ends an evaluation. It is raised as a panic, so that jq's try cannot swallow it.
type limitError string

func (e limitError) Error() string { return string(e) }

const (
	errTooManySteps limitError = "it takes too many steps; look for an endless loop, or replace nested loops with INDEX or group_by"
	errTooMuchData  limitError = "it builds too much data; look for endless recursion, or replace a reduce that grows its result with map, add or group_by"
)

// budget is what an evaluation may still spend. It is a context.Context because gojq asks
// its context for Done before every instruction, which is the one place to count them.
type budget struct {
	steps, bytes int
	instructions uint
	spent        time.Duration
	checked      time.Time
}

func newBudget() budget { return budget{steps: baseSteps, bytes: baseBytes} }

func (b *budget) allowFor(inputBytes int) {
	b.steps += inputBytes * stepsPerInputByte
	b.bytes += inputBytes * bytesPerInputByte
}

func (b *budget) Deadline() (time.Time, bool) { return time.Time{}, false }
func (b *budget) Err() error                  { return nil }
func (b *budget) Value(any) any               { return nil }

func (b *budget) Done() <-chan struct{} {
	b.work(1)
	if b.instructions++; b.instructions%128 == 0 {
		now := time.Now()
		// A process that was frozen for a while must not blame the expression.
		b.spent += min(now.Sub(b.checked), time.Second)
		b.checked = now
		if b.spent > maxDuration {
			panic(errTooManySteps)
		}
	}
	return nil
}

// resume leaves out the time that the caller took between two results.
func (b *budget) resume() { b.checked = time.Now() }

func (b *budget) work(steps int) {
	if b.steps -= steps; b.steps < 0 {
		panic(errTooManySteps)
	}
}

func (b *budget) allocate(bytes int) {
	if b.bytes -= bytes; b.bytes < 0 {
		panic(errTooMuchData)
	}
}

// descend pays for visiting one value at the given depth.
func (b *budget) descend(depth int) {
	b.work(1)
	if depth > maxValueDepth {
		panic(limitError(fmt.Sprintf("it builds a value nested more than %d levels deep; look for endless recursion", maxValueDepth)))
	}
}

// weigh pays for a walk over v, and returns no more than the size of its JSON text.
// Parts of a value can be shared, so that may be far more than it takes in memory.
func (b *budget) weigh(v value, depth int) int {
	b.descend(depth)
	size := 1
	switch v := v.(type) {
	case string:
		size += len(v)
	case json.Number:
		size = len(v)
	case []any:
		for _, element := range v {
			size += 1 + b.weigh(element, depth+1)
		}
	case map[string]any:
		for key, member := range v {
			size += 4 + len(key) + b.weigh(member, depth+1)
		}
	}
	return size
}

// copyBytes is what a copy of v takes, leaving out the values within it.
func copyBytes(v value) int {
	switch v := v.(type) {
	case string:
		return len(v)
	case []any:
		return len(v) * elementBytes
	case map[string]any:
		return objectBytes + len(v)*memberBytes
	}
	return 0
}

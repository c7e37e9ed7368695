package main

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

// Between collections the heap may grow by heapHeadroom, or by three fifths if that is more. Go's own
// rule, doubling, collects a small heap too often, and takes a million waiting messages past 500 MB.
// A tighter rule would slow the other flows, since every collection walks the whole backlog.
const (
	heapHeadroom     = 80 << 20
	minGrowthPercent = 60
	smallestHeap     = 4 << 20 // the runtime's own floor, which it also scales by the percentage
)

// paceCollector sets the garbage collector's pace after every collection, unless GOGC does.
func paceCollector() {
	if os.Getenv("GOGC") == "" {
		repace(nil)
	}
}

func repace(*byte) {
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(live)
	debug.SetGCPercent(int(max(100*heapHeadroom/max(live[0].Value.Uint64(), smallestHeap), minGrowthPercent)))
	runtime.AddCleanup(new(*byte), repace, nil) // garbage already, so the next collection calls again
}

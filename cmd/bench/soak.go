package main

import (
	"fmt"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"
)

// soak runs bulk traffic for ten minutes beside an open write transaction, and then watches the hub idle.
func (h *hub) soak(deliver func(count int)) {
	l := h.lab
	bystander := must(pgx.Connect(l.ctx, l.url("bench")))
	defer bystander.Close(l.ctx)
	must(bystander.Exec(l.ctx, "BEGIN ISOLATION LEVEL REPEATABLE READ; CREATE TABLE bystander AS SELECT 1"))

	const periods = 10
	wave := l.scaled(50_000)
	var (
		rates  []float64
		memory []int
	)
	length := time.Duration(l.scaled(int(time.Minute)))
	for len(rates) < periods {
		began, sent := time.Now(), 0
		for ; time.Since(began) < length; sent += wave {
			deliver(wave)
		}
		rates, memory = append(rates, perSecond(sent, time.Since(began))), append(memory, h.megabytes("VmRSS"))
	}
	name := fmt.Sprintf("soak of %s: ", periods*length)
	first, last := median(rates[:3]), median(rates[periods-3:])
	l.target(name+"throughput in each tenth", last >= 0.8*first, "flat", "%.0f", rates)
	l.target(name+"memory in each tenth", slices.Min(memory[periods-3:]) <= slices.Max(memory[:3])*5/4, "flat", "%d MB", memory)

	time.Sleep(2 * time.Second)
	const head = "SELECT max(last) FROM millrace.heads"
	before, idle := l.number(head), h.idleShare(10*time.Second)
	appended := l.number(head) - before
	l.target("idle hub", idle < 0.01 && appended == 0, "1% and none", "%.2f%% of a core, %.0f events", 100*idle, appended)
}

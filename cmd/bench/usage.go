package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"
)

const tick = 10 * time.Millisecond // USER_HZ on Linux

// usage is a reading of cumulative CPU time and WAL bytes.
type usage struct {
	hub, postgres, load time.Duration
	wal                 float64
}

// usage attributes the CPU time of processes to the hub, to the postmaster and its children, or to the senders and the sink.
func (h *hub) usage() (u usage) {
	u.wal = h.number("SELECT (pg_current_wal_insert_lsn() - '0/0')::float8")
	postmaster, _, _ := strings.Cut(string(must(os.ReadFile(filepath.Join(h.data(), "postmaster.pid")))), "\n")
	for _, path := range must(filepath.Glob("/proc/[0-9]*/stat")) {
		stat, err := os.ReadFile(path)
		if err != nil {
			continue // the process has ended
		}
		fields := strings.Fields(string(stat[strings.LastIndexByte(string(stat), ')')+1:]))
		var cpu time.Duration
		for _, ticks := range fields[11:15] { // utime, stime, cutime, cstime
			cpu += time.Duration(must(strconv.Atoi(ticks))) * tick
		}
		switch pid, parent := filepath.Base(filepath.Dir(path)), fields[1]; {
		case pid == strconv.Itoa(h.process.Process.Pid):
			u.hub += cpu
		case pid == strconv.Itoa(os.Getpid()):
			u.load += cpu
		case pid == postmaster || parent == postmaster:
			u.postgres += cpu
		}
	}
	return u
}

// idleShare is the part of one core that the hub uses over a while.
func (h *hub) idleShare(over time.Duration) float64 {
	before := h.usage()
	time.Sleep(over)
	return float64(h.usage().hub-before.hub) / float64(over)
}

// megabytes reads the hub's resident memory: VmRSS now, or VmHWM at its peak.
func (h *hub) megabytes(field string) int {
	status := string(must(os.ReadFile(fmt.Sprintf("/proc/%d/status", h.process.Process.Pid))))
	_, rest, _ := strings.Cut(status, field+":")
	return must(strconv.Atoi(strings.Fields(rest)[0])) * 1024 / 1e6
}

package postgres

import (
	"os"
	"path"
	"strconv"
	"strings"
	"syscall"
)

// memoryBytes is the machine's memory, or the limit of this process's container or service if that is lower.
func memoryBytes() uint64 {
	var info syscall.Sysinfo_t
	if err := syscall.Sysinfo(&info); err != nil {
		return 0
	}
	memory := uint64(info.Totalram) * uint64(info.Unit) //nolint:unconvert // Totalram has 32 bits on some processors
	for _, file := range memoryLimitFiles() {
		text, _ := os.ReadFile(file) // a missing file sets no limit, and neither does "max"
		if limit, err := strconv.ParseUint(strings.TrimSpace(string(text)), 10, 64); err == nil {
			memory = min(memory, limit)
		}
	}
	return memory
}

func memoryLimitFiles() []string {
	files := []string{"/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes"}
	groups, _ := os.ReadFile("/proc/self/cgroup")
	for line := range strings.Lines(string(groups)) {
		if group, ok := strings.CutPrefix(strings.TrimSpace(line), "0::"); ok {
			files = append(files, path.Join("/sys/fs/cgroup", group, "memory.max"))
		}
	}
	return files
}

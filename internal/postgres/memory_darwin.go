package postgres

import "golang.org/x/sys/unix"

// memoryBytes is the machine's memory.
func memoryBytes() uint64 {
	memory, err := unix.SysctlUint64("hw.memsize")
	if err != nil {
		return 0
	}
	return memory
}

package datadir

import (
	"fmt"
	"syscall"
)

// Free returns the bytes that can still be written to dir's disk.
func Free(dir string) (uint64, error) {
	var disk syscall.Statfs_t
	if err := syscall.Statfs(dir, &disk); err != nil {
		return 0, fmt.Errorf("measure the free space of data_dir: %w", err)
	}
	return disk.Bavail * uint64(disk.Bsize), nil
}

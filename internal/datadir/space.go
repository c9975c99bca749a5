package datadir

import (
	"fmt"
	"syscall"
)

// Space returns how many bytes this user can still write to the disk that holds
// dir, and the size of that disk.
func Space(dir string) (free, total uint64, err error) {
	var disk syscall.Statfs_t
	if err := syscall.Statfs(dir, &disk); err != nil {
		return 0, 0, fmt.Errorf("measure the disk of %s: %w", dir, err)
	}
	return disk.Bavail * uint64(disk.Bsize), disk.Blocks * uint64(disk.Bsize), nil
}

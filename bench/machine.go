package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"time"

	"github.com/prometheus/procfs"
)

func (b *bench) describeMachine() error {
	proc, err := procfs.NewDefaultFS()
	if err != nil {
		return fmt.Errorf("the benchmark needs Linux: %w", err)
	}
	cpus, cpuErr := proc.CPUInfo()
	memory, memoryErr := proc.Meminfo()
	load, loadErr := proc.LoadAvg()
	kernel, kernelErr := os.ReadFile("/proc/sys/kernel/osrelease")
	sync, syncErr := syncTime(b.dir)
	if err := errors.Join(cpuErr, memoryErr, loadErr, kernelErr, syncErr); err != nil {
		return err
	}
	heading("Machine")
	paragraph("%d cores (%s), shared with the load; %.0f GB of memory; Linux %s; %s. The disk syncs a 4 KB append in %s. "+
		"The load average was %.1f at the start, on %s. Command: `%s`.",
		runtime.NumCPU(), cpus[0].ModelName, float64(*memory.MemTotalBytes)/1e9, strings.TrimSpace(string(kernel)), runtime.Version(),
		millis(sync), load.Load1, time.Now().Format(time.DateOnly), strings.Join(append([]string{"go run ./bench"}, os.Args[1:]...), " "))
	if b.repeats > 1 {
		paragraph("A figure with a range after it is the median of %d runs, with their lowest and highest.", b.repeats)
	}
	return nil
}

// syncTime is the median, in seconds, of a small append and its sync.
func syncTime(dir string) (float64, error) {
	f, err := os.Create(filepath.Join(dir, "sync"))
	if err != nil {
		return 0, err
	}
	var took series
	for i := 0; i < 100 && err == nil; i++ {
		start := time.Now()
		_, err = f.Write(make([]byte, 4096))
		err = errors.Join(err, f.Sync())
		took = append(took, time.Since(start).Seconds())
	}
	return took.median(), errors.Join(err, f.Close())
}

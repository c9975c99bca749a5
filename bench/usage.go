package main

import (
	"os"
	"runtime"
	"slices"
	"time"

	"github.com/prometheus/procfs"
)

const memoryEvery = 50 * time.Millisecond

// usage is what some work cost.
type usage struct {
	elapsed time.Duration
	// cpu and loadCPU are the seconds that the system and this program computed.
	cpu, loadCPU float64
	// peak is the most resident memory seen in the system's first process.
	peak float64
}

// meter runs work, and watches processes meanwhile.
func meter(work func() error, pids ...int) (u usage, err error) {
	runtime.GC() // now, and so seldom during the work
	done, peak := make(chan struct{}), make(chan uint64)
	go func() {
		var most uint64
		for ticks := time.Tick(memoryEvery); ; {
			select {
			case <-ticks:
				most = max(most, memoryOf(pids[0]).VmRSS)
			case <-done:
				peak <- max(most, memoryOf(pids[0]).VmRSS)
				return
			}
		}
	}()
	cpu, loadCPU := familyCPU(pids), statOf(os.Getpid()).CPUTime()
	start := time.Now()
	err = work()
	u.elapsed = time.Since(start)
	close(done)
	u.loadCPU = statOf(os.Getpid()).CPUTime() - loadCPU
	u.cpu, u.peak = familyCPU(pids)-cpu, float64(<-peak)
	return u, err
}

func (u usage) plus(v usage) usage {
	return usage{u.elapsed + v.elapsed, u.cpu + v.cpu, u.loadCPU + v.loadCPU, max(u.peak, v.peak)}
}

func (u usage) rate(n int) float64 { return float64(n) / u.elapsed.Seconds() }

// familyCPU includes living children, since PostgreSQL has one for each connection.
func familyCPU(pids []int) (seconds float64) {
	all, _ := procfs.AllProcs() // describeMachine has shown that /proc can be read
	for _, p := range all {
		if stat := statOf(p.PID); slices.Contains(pids, stat.PID) || slices.Contains(pids, stat.PPID) {
			seconds += stat.CPUTime()
		}
	}
	return seconds
}

// statOf is zero for a process that has ended, which its load then reports.
func statOf(pid int) (stat procfs.ProcStat) {
	if p, err := procfs.NewProc(pid); err == nil {
		stat, _ = p.Stat()
	}
	return stat
}

// memoryOf is zero for a process that has ended.
func memoryOf(pid int) (status procfs.ProcStatus) {
	if p, err := procfs.NewProc(pid); err == nil {
		status, _ = p.NewStatus()
	}
	return status
}

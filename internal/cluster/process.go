package cluster

import (
	"fmt"
	"os"
	"os/exec"
)

const tailBytes = 4 << 10

// Process is a program that can be started, killed and started again. It is not
// safe for concurrent use.
type Process struct {
	Name string
	// Log is the file that gets its output, over all its runs.
	Log string

	argv   []string
	cmd    *exec.Cmd
	exited chan struct{}
}

// NewProcess returns a program that has not been started.
func NewProcess(name, log string, argv ...string) *Process {
	return &Process{Name: name, Log: log, argv: argv}
}

// Start runs the program, unless it is running.
func (p *Process) Start() error {
	if p.Running() {
		return nil
	}
	log, err := os.OpenFile(p.Log, os.O_CREATE|os.O_APPEND|os.O_WRONLY, 0o600)
	if err != nil {
		return err
	}
	defer func() { _ = log.Close() }() // the child has its own descriptor
	cmd, exited := exec.Command(p.argv[0], p.argv[1:]...), make(chan struct{})
	cmd.Stdout, cmd.Stderr = log, log
	if err := cmd.Start(); err != nil {
		return fmt.Errorf("start %s: %w", p.Name, err)
	}
	p.cmd, p.exited = cmd, exited
	go func() {
		defer close(exited)
		_ = cmd.Wait() // its log says why it ended
	}()
	return nil
}

// Running reports whether the program has been started and has not exited.
func (p *Process) Running() bool {
	select {
	case <-p.exited:
		return false
	default:
		return p.cmd != nil
	}
}

// PID returns the process id of its latest run.
func (p *Process) PID() int { return p.cmd.Process.Pid }

// ExitCode returns how its latest run ended, once it has: -1 for a signal.
func (p *Process) ExitCode() int { return p.cmd.ProcessState.ExitCode() }

// Signal sends a signal to the running program.
func (p *Process) Signal(signal os.Signal) error { return p.cmd.Process.Signal(signal) }

// Kill ends the program as kill -9 does, and waits until it is gone.
func (p *Process) Kill() {
	if p.Running() {
		_ = p.cmd.Process.Kill() // fails only if it has just exited
		<-p.exited
	}
}

// Tail returns the end of its log.
func (p *Process) Tail() string {
	log, err := os.ReadFile(p.Log)
	if err != nil {
		return err.Error()
	}
	return string(log[max(0, len(log)-tailBytes):])
}

// Package program builds the allocator and the worker, and runs them as real processes.
package program

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"sync"
	"syscall"
	"time"
)

// timeout bounds a start that takes a second or two on an idle machine.
const timeout = 2 * time.Minute

var (
	servingLine = regexp.MustCompile(`serving on http://(\S+)\n`)
	workingLine = regexp.MustCompile(`the worker is running`)
)

// Built holds the programs' paths.
type Built struct{ Allocator, Worker string }

// Build compiles the programs into dir. The working directory must be inside the module.
func Build(ctx context.Context, dir string) (Built, error) {
	output, err := exec.CommandContext(ctx, "go", "build", "-buildvcs=false", "-o", dir+"/", "temper/cmd/allocator", "temper/cmd/worker").CombinedOutput()
	if err != nil {
		return Built{}, fmt.Errorf("build the programs: %w\n%s", err, output)
	}
	return Built{filepath.Join(dir, "allocator"), filepath.Join(dir, "worker")}, nil
}

// Process is a program that was started.
type Process struct {
	Stdout, Stderr Transcript

	cmd    *exec.Cmd
	exited chan struct{}
	err    error // set before exited closes
}

// Transcript is what a process has written so far.
type Transcript struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (t *Transcript) Write(p []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.text.Write(p)
}

func (t *Transcript) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.text.String()
}

// Start runs a program with PATH and the given settings alone, so that it
// cannot pick up the user's own DATABASE_URL.
func Start(path string, env []string, args ...string) (*Process, error) {
	p := &Process{cmd: exec.Command(path, args...), exited: make(chan struct{})}
	p.cmd.Env = append([]string{"PATH=" + os.Getenv("PATH")}, env...)
	p.cmd.Stdout, p.cmd.Stderr, p.cmd.SysProcAttr = &p.Stdout, &p.Stderr, endWithParent()
	if err := p.cmd.Start(); err != nil {
		return nil, err
	}
	go func() {
		p.err = p.cmd.Wait()
		close(p.exited)
	}()
	return p, nil
}

// PID is the process's id.
func (p *Process) PID() int { return p.cmd.Process.Pid }

// Output is all that the process has written.
func (p *Process) Output() string { return p.Stdout.String() + p.Stderr.String() }

// Serving waits until a server takes requests, and gives its host and port.
func (p *Process) Serving() (string, error) {
	match, err := p.Await(servingLine)
	if err != nil {
		return "", err
	}
	return match[1], nil
}

// Working waits until a worker begins its first pass.
func (p *Process) Working() error {
	_, err := p.Await(workingLine)
	return err
}

// Await waits until the output matches, and gives the match with its groups.
func (p *Process) Await(pattern *regexp.Regexp) ([]string, error) {
	for deadline := time.Now().Add(timeout); ; time.Sleep(5 * time.Millisecond) {
		running := p.Running()
		if match := pattern.FindStringSubmatch(p.Output()); match != nil {
			return match, nil
		}
		if !running || time.Now().After(deadline) {
			return nil, fmt.Errorf("%s never wrote %q, only:\n%s", p.cmd, pattern, p.Output())
		}
	}
}

// Running says whether the process has yet to end.
func (p *Process) Running() bool {
	select {
	case <-p.exited:
		return false
	default:
		return true
	}
}

// Wait waits for the end, and fails unless the exit status is 0.
func (p *Process) Wait() error {
	if <-p.exited; p.err != nil {
		return fmt.Errorf("%s: %w\n%s", p.cmd, p.err, p.Stderr.String())
	}
	return nil
}

// Signal sends a signal, unless the process has ended.
func (p *Process) Signal(signal syscall.Signal) { _ = p.cmd.Process.Signal(signal) }

// Stop sends SIGTERM and waits. It fails unless the process ends cleanly.
func (p *Process) Stop() error {
	p.Signal(syscall.SIGTERM)
	overdue := time.AfterFunc(timeout, p.Kill)
	defer overdue.Stop()
	return p.Wait()
}

// Kill is kill -9, and waits for the end.
func (p *Process) Kill() {
	p.Signal(syscall.SIGKILL)
	<-p.exited
}

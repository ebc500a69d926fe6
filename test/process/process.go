// Package process runs the programs that tests and benchmarks need, and leaves none of them behind.
package process

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"
)

// Process is a child in a process group of its own, so that stopping it stops its descendants too.
type Process struct {
	Name   string
	PID    int
	log    string
	exited chan struct{}
	err    error
}

// Start runs a command with its output, its working directory and its JVMs' temporary files in dir.
// The command's standard input stays open for as long as this program lives.
func Start(dir, name string, env []string, command ...string) (*Process, error) {
	p := &Process{Name: name, log: filepath.Join(dir, name+".log"), exited: make(chan struct{})}
	log, err := os.Create(p.log)
	if err != nil {
		return nil, err
	}
	defer log.Close()
	cmd := exec.Command(command[0], command[1:]...)
	cmd.Dir, cmd.Stdout, cmd.Stderr = dir, log, log
	cmd.Env = append(cmd.Environ(), env...)
	cmd.Env = append(cmd.Env,
		fmt.Sprintf("JAVA_TOOL_OPTIONS=%s -XX:-UsePerfData '-Djava.io.tmpdir=%s'", os.Getenv("JAVA_TOOL_OPTIONS"), dir))
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if _, err := cmd.StdinPipe(); err != nil {
		return nil, err
	}
	if err := cmd.Start(); err != nil {
		return nil, fmt.Errorf("starting %s: %w", name, err)
	}
	p.PID = cmd.Process.Pid
	go func() {
		p.err = cmd.Wait()
		p.killGroup()
		close(p.exited)
	}()
	return p, nil
}

// Run waits for a command to succeed, and returns its output.
func Run(ctx context.Context, dir, name string, env []string, command ...string) (string, error) {
	p, err := Start(dir, name, env, command...)
	if err != nil {
		return "", err
	}
	defer p.Stop()
	if err := p.Wait(ctx); err != nil {
		return "", err
	}
	return p.Output(), nil
}

// FreeAddresses returns different loopback addresses on which nothing listens just now.
func FreeAddresses(count int) ([]string, error) {
	var addresses []string
	for range count {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			return nil, err
		}
		defer listener.Close()
		addresses = append(addresses, listener.Addr().String())
	}
	return addresses, nil
}

// killGroup returns when the group is gone, so that nothing writes to a directory that is being removed.
func (p *Process) killGroup() {
	for deadline := time.Now().Add(5 * time.Second); time.Now().Before(deadline); time.Sleep(20 * time.Millisecond) {
		if syscall.Kill(-p.PID, syscall.SIGKILL) != nil {
			return
		}
	}
}

// Running says whether the process has yet to exit.
func (p *Process) Running() bool {
	select {
	case <-p.exited:
		return false
	default:
		return true
	}
}

// Stop kills the process and its descendants.
func (p *Process) Stop() {
	if p.Running() {
		p.killGroup()
	}
	<-p.exited
}

// Wait fails unless the process exits with success.
func (p *Process) Wait(ctx context.Context) error {
	if err := p.Await(ctx, "its end", func() (bool, error) { return !p.Running(), nil }); err != nil {
		return err
	}
	if p.err != nil {
		return p.explain(p.err)
	}
	return nil
}

// Await polls until done, and fails when the process has exited without getting there.
func (p *Process) Await(ctx context.Context, what string, done func() (bool, error)) error {
	for {
		running := p.Running()
		if ok, err := done(); ok || err != nil {
			return err
		}
		if !running {
			return p.explain(errors.Join(fmt.Errorf("it exited before %s", what), p.err))
		}
		select {
		case <-ctx.Done():
			return p.explain(fmt.Errorf("waiting for %s: %w", what, ctx.Err()))
		case <-time.After(50 * time.Millisecond):
		}
	}
}

// Output is all that the process has printed.
func (p *Process) Output() string {
	output, _ := os.ReadFile(p.log) // The file is ours, and a missing one reads as no output yet.
	return string(output)
}

func (p *Process) explain(err error) error {
	lines := strings.Split(p.Output(), "\n")
	return fmt.Errorf("%s: %w\nIts last output:\n%s", p.Name, err, strings.Join(lines[max(0, len(lines)-60):], "\n"))
}

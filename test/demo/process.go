package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"
)

// process is a child in a process group of its own, so that stopping it stops its descendants too.
type process struct {
	name   string
	log    string
	pid    int
	exited chan struct{}
	err    error
}

// start runs a command with its output, its working directory and its JVMs' temporary files in dir.
func start(dir, name string, env []string, command ...string) (*process, error) {
	p := &process{name: name, log: filepath.Join(dir, name+".log"), exited: make(chan struct{})}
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
	if err := cmd.Start(); err != nil {
		return nil, fmt.Errorf("starting %s: %w", name, err)
	}
	p.pid = cmd.Process.Pid
	go func() {
		p.err = cmd.Wait()
		p.killGroup()
		close(p.exited)
	}()
	return p, nil
}

// run waits for a command to succeed, and returns its output.
func run(ctx context.Context, dir, name string, env []string, command ...string) (string, error) {
	p, err := start(dir, name, env, command...)
	if err != nil {
		return "", err
	}
	defer p.stop()
	if err := p.wait(ctx); err != nil {
		return "", err
	}
	return p.output(), nil
}

// killGroup returns when the group is gone, so that nothing writes to a directory that is being removed.
func (p *process) killGroup() {
	for deadline := time.Now().Add(5 * time.Second); time.Now().Before(deadline); time.Sleep(20 * time.Millisecond) {
		if syscall.Kill(-p.pid, syscall.SIGKILL) != nil {
			return
		}
	}
}

func (p *process) running() bool {
	select {
	case <-p.exited:
		return false
	default:
		return true
	}
}

func (p *process) stop() {
	if p.running() {
		p.killGroup()
	}
	<-p.exited
}

func (p *process) wait(ctx context.Context) error {
	if err := p.await(ctx, "its end", func() (bool, error) { return !p.running(), nil }); err != nil {
		return err
	}
	if p.err != nil {
		return p.explain(p.err)
	}
	return nil
}

// await polls until done, and fails when the process has exited without getting there.
func (p *process) await(ctx context.Context, what string, done func() (bool, error)) error {
	for {
		running := p.running()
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

func (p *process) output() string {
	output, _ := os.ReadFile(p.log) // The file is ours, and a missing one reads as no output yet.
	return string(output)
}

func (p *process) explain(err error) error {
	lines := strings.Split(p.output(), "\n")
	return fmt.Errorf("%s: %w\nIts last output:\n%s", p.name, err, strings.Join(lines[max(0, len(lines)-60):], "\n"))
}

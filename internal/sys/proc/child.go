package proc

import (
	"context"
	"io"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"syscall"
	"time"
)

// Child is a process in a group of its own. On Linux it gets TERM if this process dies.
type Child struct {
	ID
	// Done is closed when it has exited; Code is valid from then on.
	Done <-chan struct{}
	Code int
}

// Start starts cmd, whose streams must be files or nil: Done does not wait for output.
// If cmd asks for Setctty, its standard output becomes its controlling terminal.
func Start(cmd *exec.Cmd) (*Child, error) {
	done := make(chan struct{})
	child := &Child{Done: done}
	started := make(chan error)
	terminal := cmd.SysProcAttr != nil && cmd.SysProcAttr.Setctty
	cmd.SysProcAttr = tied(syscall.SysProcAttr{Setpgid: true})
	if terminal { // a session's leader leads a group too
		cmd.SysProcAttr = tied(syscall.SysProcAttr{Setsid: true, Setctty: true, Ctty: 1})
	}
	go func() {
		// The parent-death signal fires when the spawning thread ends, so
		// that thread is kept for as long as the child lives.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		if err := cmd.Start(); err != nil {
			started <- err
			return
		}
		child.ID = Identify(cmd.Process.Pid)
		started <- nil
		_ = cmd.Wait() // the state says how it ended
		child.Code = ExitCode(cmd.ProcessState)
		close(done)
	}()
	if err := <-started; err != nil {
		return nil, err
	}
	return child, nil
}

// ReapOrphans collects adopted processes that have ended. Until then a script
// that polls their pid takes them for alive. Children in this process's own
// group, and those named, are left to whoever started them.
func ReapOrphans(except ...ID) {
	self, group := os.Getpid(), syscall.Getpgrp()
	for _, p := range list() {
		if p.zombie && p.parent == self && p.group != group && !slices.Contains(except, p.ID) {
			_, _ = syscall.Wait4(p.PID, nil, syscall.WNOHANG, nil) // its status is nobody's concern
		}
	}
}

// ContainCommand is the hidden subcommand that must call Contain with its arguments.
const ContainCommand = "contain"

// PutInContainer rewrites cmd, which has not started, to run under Contain, in a process of this program.
// It is for a caller that has other children, and so cannot adopt the orphans of one.
func PutInContainer(cmd *exec.Cmd) error {
	self, err := os.Executable()
	cmd.Path, cmd.Args = self, slices.Concat([]string{self, ContainCommand, cmd.Path}, cmd.Args[1:])
	return err
}

// Contain runs a program until it exits or ctx ends. It then ends all that the program has
// started, however that has hidden itself, and returns the program's exit code.
func Contain(ctx context.Context, argv []string, grace time.Duration) (int, error) {
	if err := AdoptOrphans(); err != nil {
		return 0, err
	}
	cmd := exec.Command(argv[0], argv[1:]...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Stdin, os.Stdout, os.Stderr
	child, err := Start(cmd)
	if err != nil {
		return 0, err
	}
	for reap, running := time.Tick(100*time.Millisecond), true; running; {
		select {
		case <-reap:
			ReapOrphans(child.ID)
		case <-child.Done:
			running = false
		case <-ctx.Done():
			running = false
		}
	}
	Family{Parent: os.Getpid(), Leader: child.ID}.End(grace)
	<-child.Done
	return child.Code, nil
}

// Detached is a process in a session of its own, which outlives its caller.
type Detached struct {
	ID
	// Stdin ends when LetGo is called, or the caller dies.
	Stdin io.WriteCloser
	cmd   *exec.Cmd
}

// Detach starts a program. It gets files from descriptor 3 on, and its standard error is added to the file log.
func Detach(argv []string, env Env, log string, files ...*os.File) (Detached, error) {
	crashes, err := os.OpenFile(log, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return Detached{}, err
	}
	defer func() { _ = crashes.Close() }() // only the child writes to it
	d := Detached{cmd: exec.Command(argv[0], argv[1:]...)}
	d.cmd.Dir, d.cmd.Env, d.cmd.Stderr, d.cmd.ExtraFiles, d.cmd.SysProcAttr = "/", env, crashes, files, &syscall.SysProcAttr{Setsid: true}
	if d.Stdin, err = d.cmd.StdinPipe(); err != nil {
		return d, err
	}
	HideInherited()
	if err := d.cmd.Start(); err != nil {
		return d, err
	}
	d.ID = Identify(d.cmd.Process.Pid)
	return d, nil
}

// LetGo ends the process's input. It is collected when it exits, so that a long-lived caller keeps no zombie.
func (d Detached) LetGo() {
	_ = d.Stdin.Close()              // what was written has been, or has failed, already
	go func() { _ = d.cmd.Wait() }() // its end is on record elsewhere
}

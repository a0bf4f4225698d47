// Package relay lets a confined process have a command run for it outside.
//
// The two meet in a door, a folder that only that process may write. They talk through named pipes,
// which work in every kind of confinement, as sockets do not: Codex's sandbox forbids them all.
package relay

import (
	"bufio"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"sync"
	"syscall"

	"github.com/synlynk/synlynk/internal/sys/proc"
)

// bell is the pipe in a door on which a caller names the folder of its call.
const bell = "bell"

// Request is a command line, without its program, and the folder in which it was given.
type Request struct {
	Args []string `json:"args"`
	Dir  string   `json:"dir"`
}

// call is one side of a call's pipes. The caller writes the first two.
type call struct {
	// request stays open for as long as the caller lives, and code carries the exit code.
	request, stdin, stdout, stderr, code *os.File
}

func pipeNames() []string { return []string{"request", "stdin", "stdout", "stderr", "code"} }

// openCall opens the pipes in the order in which the other side does, since each waits for that.
func openCall(dir string, asCaller bool) (c call, err error) {
	for i, pipe := range []**os.File{&c.request, &c.stdin, &c.stdout, &c.stderr, &c.code} {
		mode := os.O_RDONLY
		if asCaller == (i < 2) {
			mode = os.O_WRONLY
		}
		if *pipe, err = os.OpenFile(filepath.Join(dir, pipeNames()[i]), mode|syscall.O_NOFOLLOW, 0); err != nil {
			c.close()
			return call{}, err
		}
	}
	return c, nil
}

func (c call) close() {
	for _, pipe := range []*os.File{c.request, c.stdin, c.stdout, c.stderr, c.code} {
		_ = pipe.Close() // a pipe holds nothing unwritten, and may be closed already
	}
}

// Door answers calls until it is closed.
type Door struct {
	Path string
	bell *os.File
}

// Open makes a door. command gives the command for a request, which gets TERM if its caller ends first.
func Open(path string, command func(Request) *exec.Cmd) (*Door, error) {
	if err := cmp.Or(os.RemoveAll(path), os.MkdirAll(path, 0o700), syscall.Mkfifo(filepath.Join(path, bell), 0o600)); err != nil {
		return nil, err
	}
	pipe, err := os.OpenFile(filepath.Join(path, bell), os.O_RDWR, 0) // as a writer too, so that it never reads an end
	if err != nil {
		return nil, err
	}
	go func() {
		for rings := bufio.NewScanner(pipe); rings.Scan(); {
			go answer(filepath.Join(path, filepath.Base(rings.Text())), command)
		}
	}()
	return &Door{path, pipe}, nil
}

// Close removes the door. Commands that still run are the owner's to end.
func (d *Door) Close() error { return errors.Join(d.bell.Close(), os.RemoveAll(d.Path)) }

func answer(dir string, command func(Request) *exec.Cmd) {
	c, err := openCall(dir, false)
	if err != nil { // its caller has gone
		return
	}
	defer c.close()
	var r Request
	if json.NewDecoder(c.request).Decode(&r) != nil {
		return
	}
	cmd := command(r)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = c.stdin, c.stdout, c.stderr
	if err := cmd.Start(); err != nil {
		_, _ = fmt.Fprintln(c.stderr, err) // if the caller has gone, nobody needs it
		return
	}
	go func() {
		_, _ = io.Copy(io.Discard, c.request)
		_ = cmd.Process.Signal(syscall.SIGTERM) // mostly it has ended
	}()
	_ = cmd.Wait() // the state says how it ended
	_, _ = io.WriteString(c.code, strconv.Itoa(proc.ExitCode(cmd.ProcessState)))
}

// Answers reports whether a door is open, and this process may use it.
func Answers(door string) bool {
	pipe, err := ring(door)
	return err == nil && pipe.Close() == nil
}

func ring(door string) (*os.File, error) {
	return os.OpenFile(filepath.Join(door, bell), os.O_WRONLY|syscall.O_NONBLOCK, 0)
}

// Call has a request run, and returns its exit code. stdin is read at once, so give nil for a command that needs none.
func Call(door string, r Request, stdin io.Reader, stdout, stderr io.Writer) (int, error) {
	c, err := connect(door)
	if err != nil {
		return 0, err
	}
	defer c.close()
	if err := json.NewEncoder(c.request).Encode(r); err != nil {
		return 0, err
	}
	go func() {
		if stdin != nil {
			_, _ = io.Copy(c.stdin, stdin) // the command need not read it all
		}
		_ = c.stdin.Close()
	}()
	var copying sync.WaitGroup
	copying.Go(func() { _, _ = io.Copy(stderr, c.stderr) }) // there is nowhere to report that this failed
	if _, err := io.Copy(stdout, c.stdout); err != nil {
		return 0, err
	}
	copying.Wait()
	said, err := io.ReadAll(c.code)
	code, codeErr := strconv.Atoi(string(said))
	if err != nil || codeErr != nil {
		return 0, cmp.Or(err, errors.New("it gave no answer"))
	}
	return code, nil
}

func connect(door string) (call, error) {
	dir, err := os.MkdirTemp(door, "call-")
	if err != nil {
		return call{}, err
	}
	defer func() { _ = os.RemoveAll(dir) }() // open pipes need no names
	for _, name := range pipeNames() {
		if err := syscall.Mkfifo(filepath.Join(dir, name), 0o600); err != nil {
			return call{}, err
		}
	}
	pipe, err := ring(door)
	if err != nil {
		return call{}, err
	}
	_, err = io.WriteString(pipe, filepath.Base(dir)+"\n")
	if err = errors.Join(err, pipe.Close()); err != nil {
		return call{}, err
	}
	return openCall(dir, true)
}

package relay

import (
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

func shellDoor(t *testing.T) *Door {
	door, err := Open(filepath.Join(t.TempDir(), "door"), func(r Request) *exec.Cmd {
		cmd := exec.Command("/bin/sh", append([]string{"-c"}, r.Args...)...)
		cmd.Dir = r.Dir
		return cmd
	})
	if err != nil {
		t.Fatal(err)
	}
	return door
}

func TestACallCarriesItsStreamsAndItsCode(t *testing.T) {
	door, large := shellDoor(t), strings.Repeat("x", 1<<20)
	var stdout, stderr strings.Builder
	code, err := Call(door.Path, Request{Args: []string{"cat; pwd >&2; exit 3"}, Dir: "/"}, strings.NewReader(large), &stdout, &stderr)
	if code != 3 || err != nil || stdout.String() != large || stderr.String() != "/\n" {
		t.Errorf("exit %d (%v), %d bytes, and %q", code, err, stdout.Len(), stderr.String())
	}
	if _, err := Call(door.Path, Request{Args: []string{"true"}, Dir: "/none"}, nil, io.Discard, io.Discard); err == nil {
		t.Error("a command that could not start succeeded")
	}
	if !Answers(door.Path) || door.Close() != nil || Answers(door.Path) {
		t.Error("a door should answer until it is closed")
	}
}

type leaving struct{}

func (leaving) Write([]byte) (int, error) { return 0, io.ErrClosedPipe }

func TestACommandEndsWithItsCaller(t *testing.T) {
	door, dir := shellDoor(t), t.TempDir()
	const script = `trap 'touch ended; exit' TERM; echo ready; for i in $(seq 200); do sleep 0.1; done`
	if _, err := Call(door.Path, Request{Args: []string{script}, Dir: dir}, nil, leaving{}, io.Discard); !errors.Is(err, io.ErrClosedPipe) {
		t.Fatal(err)
	}
	for deadline := time.Now().Add(15 * time.Second); ; time.Sleep(10 * time.Millisecond) {
		if _, err := os.Stat(filepath.Join(dir, "ended")); err == nil {
			break
		} else if time.Now().After(deadline) {
			t.Fatal("it ran on")
		}
	}
}

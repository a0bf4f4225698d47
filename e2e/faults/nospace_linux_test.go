package faults

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/synlynk/synlynk/e2e/rig"
)

// Only git's objects are on the small disk, as when the database still has room in pages that it holds.
func TestWorkThatTheDiskHasNoRoomToCommitIsNotCompleted(t *testing.T) {
	if err := smallDisks(); err != nil {
		t.Skip(err)
	}
	p := rig.New(t, nil)
	objects, kept := p.Path(".git/objects"), filepath.Join(p.Dir, "objects")
	p.Must(errors.Join(os.Rename(objects, kept), os.Mkdir(objects, 0o700), mount(objects)))
	t.Cleanup(func() { p.Must(syscall.Unmount(objects, syscall.MNT_DETACH)) })
	p.Must(os.CopyFS(objects, os.DirFS(kept)))
	filler := filepath.Join(objects, "filler")
	// Git's complaint has an "a" in it, whatever else it says.
	p.StandIn("a", "claude", "begin; echo work >a; cat /dev/zero >"+filler+"; result")
	j := p.Do("a", "x")
	if p.Want(j, "failed/error"); !strings.Contains(j.Detail, "could not be put on the branch") {
		t.Error(j.Detail)
	}
	p.Must(os.Remove(filler))
	p.OK("jobs", "clean")
	if got := p.Git("show", j.Branch+":a"); got != "work" {
		t.Errorf("the branch has %q", got)
	}
}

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
	p.Open(objects)
	// Git's complaint has an "a" in it, whatever else it says.
	p.StandIn("a", "claude", "begin; echo work >a; cat /dev/zero >"+filler+"; result")
	j := p.Do("a", "x")
	p.Want(j, "failed/error")
	if !strings.Contains(j.Detail, "could not be put on the branch") {
		t.Error(j.Detail)
	}
	p.Must(os.Remove(filler))
	p.OK("jobs", "clean")
	if got := p.Git("show", j.Branch+":a"); got != "work" {
		t.Errorf("the branch has %q", got)
	}
}

func TestALandThatFillsTheDiskLeavesTheCheckoutWhole(t *testing.T) {
	if err := smallDisks(); err != nil {
		t.Skip(err)
	}
	p := rig.New(t, map[string]string{"a-changed": "old\n", "z-changed": "old\n"})
	disk := filepath.Join(p.Dir, "disk")
	p.Must(errors.Join(os.Mkdir(disk, 0o700), mount(disk)))
	t.Cleanup(func() { p.Must(syscall.Unmount(disk, syscall.MNT_DETACH)) })
	p.Must(os.CopyFS(disk+"/repo", os.DirFS(p.Root)))
	p.Root = disk + "/repo"
	p.StandIn("a", "text", "receipt; echo new | tee a-changed z-changed; mkdir many; for n in $(seq 3000); do echo same >many/$n; done")
	j := p.Do("a", "x")
	p.OK("jobs", "accept", j.ID) // so many files are a concern

	var room syscall.Statfs_t
	p.Must(syscall.Statfs(disk, &room))
	p.Must(os.WriteFile(disk+"/filler", make([]byte, (room.Bavail-1500)*page), 0o600))
	if r := p.Run("jobs", "land", j.ID); r.Code != 1 || !strings.Contains(r.Stderr, "disk is full") || p.Git("status", "--porcelain") != "" {
		t.Fatalf("the checkout has %.200q after %.600v", p.Git("status", "--porcelain"), r)
	}
	p.Must(os.Remove(disk + "/filler"))
	p.OK("jobs", "land", j.ID)
	if p.Read("many/3000") != "same\n" || p.Git("status", "--porcelain") != "" {
		t.Error("the next land did not bring all the files")
	}
}

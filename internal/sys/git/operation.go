package git

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// operation is what git was in the middle of in one checkout, as the files in its git folder tell.
type operation struct {
	merging []string // the commits being merged in
	// rebaseRef is what is being rebased, rebaseFrom the commit at which that stood, and picking the commit being replayed.
	rebaseRef, rebaseFrom, picking string
	applying, bisecting            bool
	picks                          bool // a merge, a squash, a cherry-pick or a revert has left its state
	cherryPicking                  bool
	autostash                      string // uncommitted changes that a merge or a rebase put aside
}

func readOperation(gitDir string) (op operation) {
	has := func(name string) bool { return exists(filepath.Join(gitDir, name)) }
	read := func(name string) string {
		raw, _ := os.ReadFile(filepath.Join(gitDir, name)) // mostly there is none
		return strings.TrimSpace(string(raw))
	}
	op.merging, op.autostash = strings.Fields(read("MERGE_HEAD")), read("MERGE_AUTOSTASH")
	op.applying, op.bisecting = has("rebase-apply/applying"), has("BISECT_START")
	op.cherryPicking = has("CHERRY_PICK_HEAD")
	op.picks = slices.ContainsFunc([]string{"MERGE_HEAD", "MERGE_MSG", "SQUASH_MSG", "CHERRY_PICK_HEAD", "REVERT_HEAD", "sequencer"}, has)
	for _, dir := range []string{"rebase-merge/", "rebase-apply/"} {
		if from := read(dir + "orig-head"); from != "" && !op.applying {
			op.rebaseRef, op.rebaseFrom, op.autostash = read(dir+"head-name"), from, read(dir+"autostash")
			op.picking = read(dir+"stopped-sha") + read(dir+"original-commit") // each kind of rebase has one of them
		}
	}
	return op
}

func (op operation) rebasing() bool { return op.rebaseFrom != "" }

// awaitsCommit reports whether the next commit is meant to conclude it.
func (op operation) awaitsCommit() bool { return len(op.merging) > 0 || op.cherryPicking }

// combines reports whether it is one that can end in a conflict.
func (op operation) combines() bool { return op.picks || op.applying || op.rebasing() }

// quitOperation forgets whatever git is in the middle of, and changes no file of the worktree.
func (w Worktree) quitOperation(ctx context.Context) error {
	op, g := readOperation(w.admin()), w.git()
	// Git's own ways to quit these would push their autostash onto the user's list of stashes.
	errs := []error{os.RemoveAll(filepath.Join(w.admin(), "rebase-merge")), os.RemoveAll(filepath.Join(w.admin(), "rebase-apply"))}
	if op.combines() {
		errs = append(errs, g.do(ctx, "update-ref", "-d", "MERGE_AUTOSTASH"))
		errs = append(errs, g.do(ctx, "update-ref", "-d", "REBASE_HEAD"))
		errs = append(errs, g.do(ctx, "cherry-pick", "--quit"))
	}
	if op.bisecting {
		errs = append(errs, g.do(ctx, "bisect", "reset", "HEAD"))
	}
	return errors.Join(errs...)
}

// InOperation reports whether a merge, a rebase or the like is under way in the worktree.
func (w Worktree) InOperation() bool {
	return w.Checkout().InOperation()
}

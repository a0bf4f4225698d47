package git

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"time"
)

// assembly works out the commit that holds an attempt's work. A change is always
// measured from the commit on which it was made, so where HEAD ended is never one.
// It makes commits, but moves no ref and changes no file of the worktree.
type assembly struct {
	Worktree
	SaveOptions
	seal  *seal
	head  status
	op    operation
	trail trail
	// taken holds the commits whose work has been taken in, though the branch may not have those very commits.
	taken map[string]bool
}

func (a assembly) onBranch() bool {
	return a.head.branch == a.Branch && a.head.commit != "" && !a.op.rebasing()
}

// noteConflicts records what only the index knows, before staging changes that.
func (a assembly) noteConflicts(ctx context.Context) error {
	at := &a.seal.Attempt
	if len(a.head.conflicts()) == 0 && !a.op.combines() && !a.trail.combines() {
		return nil
	}
	at.Combined = true
	if !a.op.rebasing() {
		at.Conflicts = appendNew(at.Conflicts, a.head.conflicts()...)
		at.Unresolved = appendNew(at.Unresolved, a.undecided(ctx, a.head)...)
	}
	return a.writeSeal(*a.seal)
}

// assemble takes the index as the uncommitted work. staged says whether that may differ from HEAD.
func (a assembly) assemble(ctx context.Context, staged bool) (out outcome, err error) {
	head := a.head.commit
	out = outcome{Was: head, Snapshot: head}
	if staged || head == "" || len(a.op.merging) > 0 {
		if out.Snapshot, err = a.commitStaged(ctx, slices.Concat([]string{head}, a.op.merging)); err != nil {
			return out, err
		}
	}
	untouched := len(a.trail.moves) == 0 && head == cmp.Or(a.Start, head) && a.Merging == ""
	if out.Plain = a.onBranch() && untouched && !a.op.combines() && !a.op.bisecting; out.Plain {
		out.Tip = out.Snapshot
		return out, nil
	}
	if a.onBranch() {
		out.Tip, err = a.withResetsRepaired(ctx, out.Snapshot)
	} else if out.Was, err = a.Repo.Tip(ctx, a.Branch); err == nil {
		out.Tip, err = a.gather(ctx, cmp.Or(out.Was, a.Start, out.Snapshot), out.Snapshot)
	}
	if err == nil {
		out.Tip, err = a.withBase(ctx, out.Tip)
	}
	if a.op.autostash != "" {
		a.seal.Shelved = appendNew(a.seal.Shelved, a.op.autostash)
	}
	abandoned := a.trail.abandoned()
	if a.trail.made(head) {
		abandoned = append(abandoned, head)
	}
	for _, commit := range abandoned {
		if err == nil && !a.taken[commit] && !a.Repo.hasChangesOf(ctx, out.Tip, commit) {
			a.seal.Abandoned = appendNew(a.seal.Abandoned, commit)
		}
	}
	return out, err
}

// gather adds to the branch's commit the work of a HEAD that has left the branch.
func (a assembly) gather(ctx context.Context, branch, snapshot string) (tip string, err error) {
	if tip, err = a.withResetsRepaired(ctx, branch); err != nil {
		return "", err
	}
	if a.op.rebasing() {
		return a.undoRebase(ctx, tip, snapshot)
	}
	head := a.head.commit
	// With new edits on another branch the agent has moved on. Otherwise it is only looking around.
	if last, ok := a.trail.lastWorkedOn(a.Branch); ok && (snapshot == head || a.head.branch == "(detached)") {
		if tip, err = a.take(ctx, tip, last, a.trail.fork(last)); err != nil {
			return "", err
		}
	}
	fork := a.trail.fork(head)
	if head != "" && !a.trail.visited(head) { // with no log to go by, all of it may be the agent's
		if fork, err = a.Repo.MergeBase(ctx, tip, head); err != nil {
			return "", err
		}
	}
	a.taken[head] = true
	return a.take(ctx, tip, snapshot, fork)
}

// undoRebase takes the work as it was before the rebase, and the edits made since it stopped, committed
// or not, to files that it was not replaying. Anything done to those that it was is set aside.
func (a assembly) undoRebase(ctx context.Context, tip, snapshot string) (_ string, err error) {
	a.seal.Attempt.Rebasing = true
	head, before := a.trail.beforeOwnCommits(a.head.commit), a.op.rebaseFrom
	if tip, err = a.take(ctx, tip, before, a.trail.fork(before)); err != nil || snapshot == head {
		return tip, err
	}
	var replayed []string
	if a.op.picking != "" {
		replayed, _ = a.Repo.ChangedFiles(ctx, a.op.picking+"^", a.op.picking) // a root commit has only its conflicts
	}
	replayed = append(replayed, a.head.conflicts()...)
	for _, reset := range a.trail.resetsInRebase() { // what these files differ by may be the reset's doing, and not the agent's
		stale, err := a.Repo.ChangedFiles(ctx, reset.from, reset.to)
		if err != nil {
			return "", err
		}
		replayed = append(replayed, stale...)
	}
	var rest string
	err = a.inScratch(ctx, snapshot, func(g runner) (err error) {
		if head != a.head.commit { // so that one commit has all the edits, should it be set aside
			a.taken[a.head.commit] = true
			if snapshot, err = g.commitIndex(ctx, a.Message, head); err != nil {
				return err
			}
		}
		if err = g.resetPaths(ctx, head, replayed); err == nil {
			rest, err = g.commitIndex(ctx, a.Message, head)
		}
		return err
	})
	if err == nil {
		tip, err = a.combine(ctx, head, tip, rest, tip)
	}
	if err != nil {
		return "", err
	}
	if missing, _, err := a.Repo.missing(ctx, head, snapshot, tip, cmp.Or(a.op.picking, tip)); missing > 0 || err != nil {
		a.seal.Shelved = appendNew(a.seal.Shelved, snapshot)
	}
	return tip, nil
}

// take adds to tip the work that was done from fork to line. If it was done on
// commits that tip lacks, those are someone else's, and stay out.
func (a assembly) take(ctx context.Context, tip, line, fork string) (_ string, err error) {
	if line == fork {
		return tip, nil
	}
	a.taken[line] = true
	if line, err = a.withResetsRepaired(ctx, line); err != nil {
		return "", err
	}
	if fork == "" {
		return a.combine(ctx, "", tip, line, tip)
	}
	if own, err := a.Repo.Contains(ctx, tip, fork); err != nil {
		return "", err
	} else if !own {
		return a.combine(ctx, fork, tip, line, tip)
	}
	shared, err := a.Repo.MergeBase(ctx, tip, line)
	switch {
	case err != nil || shared == line:
		return tip, err
	case shared == tip:
		return line, nil
	}
	if newer, _ := a.Repo.Contains(ctx, shared, fork); newer { // else the line began by amending its fork
		fork = shared
	}
	return a.combine(ctx, fork, tip, line, tip, line)
}

// withResetsRepaired makes up for a soft or mixed reset onto commits that the files lacked, as
// `git reset --soft main` is once main has moved. To git, that removes all that those commits did.
func (a assembly) withResetsRepaired(ctx context.Context, line string) (_ string, err error) {
	for _, m := range a.trail.moves {
		if m.resets() && m.from != "" {
			if line, err = a.withResetRepaired(ctx, line, m); err != nil {
				return "", err
			}
		}
	}
	return line, nil
}

func (a assembly) withResetRepaired(ctx context.Context, line string, reset move) (string, error) {
	// A later checkout may have carried the files to an older commit.
	onto, err := a.Repo.MergeBase(ctx, line, reset.to)
	if err != nil || onto == "" {
		return line, err
	}
	had, err := a.Repo.MergeBase(ctx, reset.from, onto)
	if err != nil || had == "" || had == onto {
		return line, err
	}
	// The agent may well undo its own commits, so only those of others are evidence.
	others := a.trail.fork(onto)
	if known, _ := a.Repo.Contains(ctx, had, others); known || others == "" {
		return line, nil
	}
	// The log does not say which kind of reset it was. After a hard one, their changes are there.
	missing, all, err := a.Repo.missing(ctx, had, others, line)
	if err != nil || 2*missing <= all {
		return line, err
	}
	return a.combine(ctx, had, line, onto, line)
}

// withBase gives back to a line of work whatever it has dropped of its base.
func (a assembly) withBase(ctx context.Context, line string) (string, error) {
	if a.Start == "" {
		return line, nil
	}
	kept, err := a.Repo.Contains(ctx, line, a.Start)
	if err != nil || kept && a.Merging == "" {
		return line, err
	}
	a.seal.Attempt.Rewrote = a.seal.Attempt.Rewrote || !kept
	base := a.Merging
	if base == "" {
		if base, err = a.Repo.MergeBase(ctx, a.Start, a.Base); err != nil || base == "" {
			return line, err
		}
	}
	shared, err := a.Repo.MergeBase(ctx, line, base)
	if err != nil || shared == base {
		return line, err
	}
	if amended, _ := a.Repo.Contains(ctx, line, a.trail.amended(base)); amended { // its files came from the base all the same
		shared = base
	}
	return a.combine(ctx, shared, line, base, line, base)
}

// combine commits, with the given parents, ours plus the change from base to theirs. Conflicts keep their markers.
// An empty base has no files.
func (a assembly) combine(ctx context.Context, base, ours, theirs string, parents ...string) (commit string, err error) {
	if base == "" {
		if base, err = a.Repo.emptyTree(ctx); err != nil {
			return "", err
		}
	}
	err = a.inScratch(ctx, ours, func(g runner) error {
		if err := g.do(ctx, "checkout-index", "--all", "-u"); err != nil {
			return err
		}
		if _, _, err := g.ask(ctx, "merge-recursive", base, "--", ours, theirs); err != nil {
			return err
		}
		conflicts, err := g.conflicts(ctx)
		if err == nil {
			err = g.feed(ctx, conflicts, "update-index", "--add", "--remove", "--replace", "-z", "--stdin")
		}
		if err == nil {
			commit, err = g.commitIndex(ctx, a.Message, parents...)
		}
		a.seal.Attempt.Unresolved = appendNew(a.seal.Attempt.Unresolved, conflicts...)
		return err
	})
	if err == nil && len(parents) == 1 {
		if changed, err := a.Repo.ChangedFiles(ctx, parents[0], commit); err == nil && len(changed) == 0 {
			return parents[0], nil
		}
	}
	return commit, err
}

// inScratch runs git with an index of its own that holds a commit, and an empty folder for its files.
func (a assembly) inScratch(ctx context.Context, commit string, do func(runner) error) (err error) {
	dir := filepath.Join(a.admin(), "synlynk-scratch")
	files := filepath.Join(dir, "files")
	if err := errors.Join(os.RemoveAll(dir), os.MkdirAll(files, 0o700)); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()
	g := runner{dir: files, env: a.Repo.Env.With("GIT_INDEX_FILE", filepath.Join(dir, "index")), args: []string{"--git-dir=" + a.admin(), "--work-tree=" + files}}
	g = g.with("core.sparseCheckout=false", "core.splitIndex=false", "core.safecrlf=false", "merge.directoryRenames=false")
	if err := g.do(ctx, "read-tree", commit); err != nil {
		return err
	}
	return do(g)
}

// commitStaged commits the worktree's index, by a copy that is thrown away. To make a tree, git writes the index
// again, and first reads each file that is as new as that. The copy is dated later than any file, so none is read.
func (a assembly) commitStaged(ctx context.Context, parents []string) (commit string, err error) {
	index, later := filepath.Join(a.admin(), "synlynk-staged"), time.Now().Add(time.Minute)
	_ = os.Remove(index + ".lock") // left by a save that was killed; if it stays, git says so
	if err := errors.Join(os.RemoveAll(index), copyIndex(filepath.Join(a.admin(), "index"), index)); err != nil {
		return "", err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(index)) }()
	_ = os.Chtimes(index, later, later) // it only saves time
	g := a.git().with("core.splitIndex=false")
	g.env = g.env.With("GIT_INDEX_FILE", index)
	return g.commitIndex(ctx, a.Message, parents...)
}

// commitIndex commits the index. An empty parent is left out.
func (g runner) commitIndex(ctx context.Context, message string, parents ...string) (string, error) {
	tree, err := g.run(ctx, "write-tree")
	if err != nil {
		return "", err
	}
	args := []string{"commit-tree", "--no-gpg-sign", "-m", message, tree}
	for _, p := range slices.DeleteFunc(slices.Clone(parents), isZero) {
		args = append(args, "-p", p)
	}
	commit, err := g.run(ctx, args...)
	if err != nil { // the user may have no identity
		return g.anonymous().run(ctx, args...)
	}
	return commit, nil
}

func appendNew(list []string, more ...string) []string {
	for _, item := range more {
		if !slices.Contains(list, item) {
			list = append(list, item)
		}
	}
	return list
}

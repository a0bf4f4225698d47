package git

import (
	"context"
	"errors"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/synlynk/synlynk/internal/sys/safefile"
)

// Merge merges a commit into the worktree's HEAD and returns the result, which is that commit if
// it descends from HEAD. If files conflict it returns them instead, and leaves the merge unfinished.
func (w Worktree) Merge(ctx context.Context, commit, message string) (tip string, conflicts []string, err error) {
	return w.merge(ctx, "--ff", commit, message)
}

// MergeInto is Merge, but always makes a commit whose first parent is HEAD.
func (w Worktree) MergeInto(ctx context.Context, commit, message string) (tip string, conflicts []string, err error) {
	return w.merge(ctx, "--no-ff", commit, message)
}

func (w Worktree) merge(ctx context.Context, how, commit, message string) (tip string, conflicts []string, err error) {
	g := w.git().with("rerere.enabled=false", "submodule.recurse=false", "maintenance.auto=false", "gc.auto=0")
	if err := g.do(ctx, "var", "GIT_COMMITTER_IDENT"); err != nil {
		g = g.anonymous()
	}
	// Whatever the user's config could change about it is spelt out.
	if err := g.do(ctx, "merge", "--quiet", "--no-edit", "--no-squash", "--commit", "--no-autostash",
		"--no-verify-signatures", "--no-gpg-sign", "--no-overwrite-ignore", how, "--message="+message, commit); err != nil {
		if conflicts, _ = g.conflicts(ctx); len(conflicts) == 0 { // with none, err says what went wrong
			return "", nil, err
		}
		return "", conflicts, nil
	}
	tip, err = w.Head(ctx)
	return tip, nil, err
}

// Reset puts the worktree and its branch at a commit, and drops any merge under way. It is for one that nobody has worked in.
func (w Worktree) Reset(ctx context.Context, commit string) error {
	return w.git().with("submodule.recurse=false").do(ctx, "reset", "--quiet", "--hard", commit)
}

// Switch puts a fresh worktree on its branch, or with a commit at that, off any branch. It keeps what has been
// changed in the files, and reports whether it could: if that is in the way, it is thrown away.
func (w Worktree) Switch(ctx context.Context, commit string) (kept bool, err error) {
	to := []string{"--detach", commit}
	if commit == "" {
		to = []string{w.Branch}
	}
	args := slices.Concat([]string{"switch", "--quiet", "--no-recurse-submodules"}, to)
	if w.git().do(ctx, args...) == nil {
		return true, nil
	}
	return false, w.git().do(ctx, append(args, "--force")...)
}

// Scour makes a worktree that nobody has worked in as it was when checked out. Ignored files go too.
func (w Worktree) Scour(ctx context.Context) error {
	err := w.Reset(ctx, "HEAD")
	untracked, listErr := w.git().run(ctx, "ls-files", "-z", "--others", "--directory")
	for _, path := range splitNUL(untracked) { // `git clean` stops at a read-only folder
		err = errors.Join(err, safefile.RemoveTree(filepath.Join(w.Path, path)))
	}
	if hasSubmodules(w.Path) {
		err = errors.Join(err, w.git().do(ctx, "submodule", "--quiet", "foreach", "--recursive", "git reset --quiet --hard && git clean -qffdx"))
	}
	return errors.Join(err, listErr)
}

// Head is the worktree's commit.
func (w Worktree) Head(ctx context.Context) (string, error) {
	return w.git().run(ctx, "rev-parse", "HEAD")
}

// conflicts lists the paths that are in conflict in the index.
func (g runner) conflicts(ctx context.Context) ([]string, error) {
	out, err := g.run(ctx, "diff-files", "-z", "--name-only", "--diff-filter=U")
	return slices.Compact(splitNUL(out)), err
}

// CommitEdits moves a detached HEAD to a new commit of its files, with the present content of some of them.
func (w Worktree) CommitEdits(ctx context.Context, paths []string, message string, parents ...string) (string, error) {
	g := w.git()
	if err := g.feed(ctx, paths, "update-index", "-z", "--stdin"); err != nil {
		return "", err
	}
	commit, err := g.commitIndex(ctx, message, parents...)
	if err == nil {
		err = g.do(ctx, "update-ref", "--no-deref", "HEAD", commit)
	}
	return commit, err
}

// Continues reports whether onto lies on the line of tip's first parents, so that a branch
// that moves from one to the other keeps its own history as its main line.
func (r Repo) Continues(ctx context.Context, tip, onto string) (bool, error) {
	out, err := r.git().run(ctx, "rev-list", "--first-parent", "--parents", tip, "--not", onto)
	oldest := strings.Fields(out[strings.LastIndexByte(out, '\n')+1:])
	return len(oldest) > 1 && oldest[1] == onto, err
}

// mergeBase is the newest commit that two others both hold. It is empty if they share none.
func (r Repo) mergeBase(ctx context.Context, a, b string) (string, error) {
	commit, _, err := r.git().ask(ctx, "merge-base", a, b)
	return commit, err
}

func (r Repo) emptyTree(ctx context.Context) (string, error) { return r.git().run(ctx, "mktree") }

// Keep holds a commit under a ref, so that it is never collected.
func (r Repo) Keep(ctx context.Context, ref, commit string) error {
	return r.git().do(ctx, "update-ref", ref, commit)
}

// LinesChanged counts the lines added and removed between two commits. Binary files count for nothing.
func (r Repo) LinesChanged(ctx context.Context, from, to string) (added, removed int, err error) {
	out, err := r.git().run(ctx, "diff-tree", "-r", "--numstat", "--find-renames", from, to)
	for line := range strings.Lines(out) {
		counts := strings.SplitN(line, "\t", 3)
		plus, _ := strconv.Atoi(counts[0]) // "-" for a binary file
		minus, _ := strconv.Atoi(counts[1])
		added, removed = added+plus, removed+minus
	}
	return added, removed, err
}

// HasResolved reports whether the index remembers a conflict, as `git apply --3way` or a squash leaves one.
func (w Worktree) HasResolved(ctx context.Context) bool {
	out, _ := w.git().run(ctx, "ls-files", "--resolve-undo") // a worktree that has gone remembers none
	return out != ""
}

package git

import (
	"cmp"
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
	g := w.git().with("rerere.enabled=false", "submodule.recurse=false", "maintenance.auto=false", "gc.auto=0")
	if err := g.do(ctx, "var", "GIT_COMMITTER_IDENT"); err != nil {
		g = g.anonymous()
	}
	// Whatever the user's config could change about it is spelt out.
	if err := g.do(ctx, "merge", "--quiet", "--no-edit", "--no-squash", "--commit", "--no-autostash",
		"--no-verify-signatures", "--no-gpg-sign", "--no-overwrite-ignore", "--ff", "--message="+message, commit); err != nil {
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

// Scour puts a worktree that nobody has worked in at a commit, as if it had just been checked out. Ignored files go too, but for those to keep.
func (w Worktree) Scour(ctx context.Context, commit string, keep ...string) error {
	untracked, err := w.Untracked(ctx)
	for _, path := range untracked { // `git clean` stops at a read-only folder
		if !slices.Contains(keep, path) {
			err = errors.Join(err, safefile.RemoveTree(filepath.Join(w.Path, path)))
		}
	}
	if err = cmp.Or(err, w.Reset(ctx, commit)); err == nil && hasSubmodules(w.Path) && len(keep) == 0 {
		err = w.git().do(ctx, "submodule", "--quiet", "foreach", "--recursive", "git reset --quiet --hard && git clean -qffdx")
	}
	return err
}

// Untracked lists what git does not track in the worktree, ignored or not. A folder with no tracked file stands for all in it.
func (w Worktree) Untracked(ctx context.Context) ([]string, error) {
	out, err := w.git().run(ctx, "ls-files", "-z", "--others", "--directory")
	return splitNUL(out), err
}

// Unchanged reports whether each tracked file is as HEAD has it.
func (w Worktree) Unchanged(ctx context.Context) bool {
	st, err := w.git().status(ctx, "no", "--ignore-submodules=all")
	return err == nil && len(st.changes) == 0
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

// Continues reports whether onto lies on the line of tip's first parents, so that a branch
// that moves from one to the other keeps its own history as its main line.
func (r Repo) Continues(ctx context.Context, tip, onto string) (bool, error) {
	out, err := r.git().run(ctx, "rev-list", "--first-parent", "--parents", tip, "--not", onto)
	oldest := strings.Fields(out[strings.LastIndexByte(out, '\n')+1:])
	return len(oldest) > 1 && oldest[1] == onto, err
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

package git

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// mergeArgs is `git merge` with whatever the user's config could change about it spelt out.
func mergeArgs(more ...string) []string {
	return append([]string{"merge", "--quiet", "--no-edit", "--no-squash", "--commit", "--no-autostash",
		"--no-verify-signatures", "--no-gpg-sign", "--no-overwrite-ignore"}, more...)
}

// Merge merges a commit into the worktree's HEAD and returns the result. If
// files conflict it returns them instead, and leaves the merge unfinished.
func (w Worktree) Merge(commit, message string) (tip string, conflicts []string, err error) {
	g := w.git().with("rerere.enabled=false", "submodule.recurse=false", "maintenance.auto=false", "gc.auto=0")
	if _, err := g.run("var", "GIT_COMMITTER_IDENT"); err != nil {
		g = g.anonymous()
	}
	if _, err := g.run(mergeArgs("--ff", "--message="+message, commit)...); err != nil {
		out, _ := g.run("diff-files", "-z", "--name-only", "--diff-filter=U") // with none, err says what went wrong
		if conflicts = slices.Compact(splitNUL(out)); len(conflicts) == 0 {
			return "", nil, err
		}
		return "", conflicts, nil
	}
	tip, err = g.run("rev-parse", "HEAD")
	return tip, nil, err
}

// AbortMerge undoes an unfinished merge.
func (w Worktree) AbortMerge() error {
	_, err := w.git().run("merge", "--abort")
	return err
}

// merging lists the commits of an unfinished merge.
func (w Worktree) merging() []string {
	raw, _ := os.ReadFile(filepath.Join(w.admin(), "MERGE_HEAD")) // there is mostly none
	return strings.Fields(string(raw))
}

// WithMarkers picks the paths that hold a conflict marker in a commit.
func (r Repo) WithMarkers(commit string, paths []string) ([]string, error) {
	if len(paths) == 0 {
		return nil, nil
	}
	out, _, err := r.git().ask("grep", "-z", "--no-color", "--no-recurse-submodules", "--files-with-matches", "--extended-regexp", "-e", "^(<{7}|>{7}) ", commit)
	var marked []string
	for _, found := range splitNUL(out) {
		if path := strings.TrimPrefix(found, commit+":"); slices.Contains(paths, path) {
			marked = append(marked, path)
		}
	}
	return marked, err
}

// Keep holds a commit under a ref, so that it is never collected.
func (r Repo) Keep(ref, commit string) error {
	_, err := r.git().run("update-ref", ref, commit)
	return err
}

// LinesChanged counts the lines added and removed between two commits. Binary files count for nothing.
func (r Repo) LinesChanged(from, to string) (added, removed int, err error) {
	out, err := r.git().run("diff-tree", "-r", "--numstat", "--find-renames", from, to)
	for line := range strings.Lines(out) {
		counts := strings.SplitN(line, "\t", 3)
		plus, _ := strconv.Atoi(counts[0]) // "-" for a binary file
		minus, _ := strconv.Atoi(counts[1])
		added, removed = added+plus, removed+minus
	}
	return added, removed, err
}

// ErrMoved means that a branch is no longer where it was expected.
var ErrMoved = errors.New("the branch has moved")

// Advance moves a branch from one commit to a descendant of it. Where the
// branch is checked out it is fast-forwarded there, which git refuses if that
// would overwrite an uncommitted change. Elsewhere the ref is compared and swapped.
func (r Repo) Advance(branch, from, to, why string) error {
	ref := "refs/heads/" + branch
	if r.rebasing(ref) {
		return fmt.Errorf("%s is being rebased", branch)
	}
	out, err := r.git().run("for-each-ref", "--format=%(refname)%00%(objectname)%00%(worktreepath)", ref)
	if err != nil {
		return err
	}
	checkout, unmoved := strings.CutPrefix(out, ref+"\x00"+from+"\x00")
	if !unmoved {
		return ErrMoved
	}
	if _, gone := os.Stat(checkout); gone != nil {
		_, err = r.git().run("update-ref", "-m", why, ref, to, from)
	} else {
		g := runner{dir: checkout, env: r.Env.With("GIT_REFLOG_ACTION", why)}
		_, err = g.with("maintenance.auto=false", "gc.auto=0").run(mergeArgs("--ff-only", to)...)
	}
	if err != nil {
		if now, _ := r.Tip(branch); now != from { // in doubt it is tried again
			return ErrMoved
		}
	}
	return err
}

// rebasing reports whether some checkout is rebasing a ref. It has it detached meanwhile, and will set it when done.
func (r Repo) rebasing(ref string) bool {
	dirs := []string{r.CommonDir}
	linked, _ := os.ReadDir(filepath.Join(r.CommonDir, "worktrees")) // there may be none
	for _, entry := range linked {
		dirs = append(dirs, filepath.Join(r.CommonDir, "worktrees", entry.Name()))
	}
	for _, dir := range dirs {
		for _, kind := range []string{"rebase-merge", "rebase-apply"} {
			if name, _ := os.ReadFile(filepath.Join(dir, kind, "head-name")); strings.TrimSpace(string(name)) == ref {
				return true
			}
		}
	}
	return false
}

package git

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
)

// SaveOptions say how a worktree is saved.
type SaveOptions struct {
	Message string
	// Droppings are gitignore patterns for new files that are nobody's work.
	Droppings []string
	// HasSecret, if set, keeps a file out of the commit.
	HasSecret func(Addition) bool
	// Start is the commit that an agent was handed, and Base the one that its work is measured
	// from. The branch keeps what Start had of Base, and all of Merging, a commit that was being merged
	// in. All are empty for a person's edits: a person may mean to take the branch off its base.
	Start, Base, Merging string
}

// Saved is the state of a worktree's branch after Save.
type Saved struct {
	Tip string
	// Left lists work that was not committed: large new files, nested repositories, changed copies,
	// ignored files, links that lead out, files that git would not take, and those in Secret.
	Left, Secret []string
	// Installed lists the new folders of dependencies or build output that git does not ignore. They are no work, and were not committed.
	Installed []string
	// Elsewhere lists commits made in the worktree whose changes the branch lacks: stashes, and the tips of side branches.
	Elsewhere []string
	// SetAside lists the files of those that the agent did not throw away: stashes, side branches, and what a rebase had half done.
	SetAside []string
	// Conflicts lists the files that were in conflict. Unresolved lists those of them
	// that are surely still so, whether or not git could put markers in them.
	Conflicts, Unresolved []string
	// Combined says that commits or patches were combined, so that conflict markers may be git's.
	Combined bool
	// Rebasing says that a rebase was left unfinished, and has been undone.
	Rebasing bool
	// Rewrote says that the branch had been moved off Start.
	Rewrote bool
}

// Save puts the work done in the worktree on its branch, with no hook and no
// signature, and leaves the worktree on that branch with no operation open. No other
// branch moves. If it is killed at any point, calling it again gives the same result.
func (w Worktree) Save(ctx context.Context, o SaveOptions) (Saved, error) {
	ctx = context.WithoutCancel(ctx)
	if err := w.Rejoin(ctx); err != nil {
		return Saved{}, err
	}
	s, err := w.readSeal()
	if err != nil {
		return Saved{}, fmt.Errorf("git no longer knows the worktree: %w", err)
	}
	_ = w.Relink() // the agent may have put a repository of its own there, and these commands do without it
	if err := w.unswap(ctx, &s); err != nil {
		return Saved{}, err
	}
	if s.Pending != nil {
		if err := w.apply(ctx, &s, *s.Pending); err != nil {
			return Saved{}, err
		}
	}
	if err := w.watchAll(ctx, s); err != nil {
		return Saved{}, err
	}
	st, err := w.status(ctx)
	if err != nil {
		return Saved{}, err
	}
	moves := w.Repo.reflog(ctx, w.admin(), "HEAD")
	if s.Attempt.Moves > len(moves) { // the log has been cut
		s.Attempt.Moves = 0
	}
	a := assembly{Worktree: w, SaveOptions: o, seal: &s, head: st, op: readOperation(w.admin()), trail: newTrail(moves[s.Attempt.Moves:]), taken: map[string]bool{}}
	if err := a.noteConflicts(ctx); err != nil {
		return Saved{}, err
	}
	staged, err := w.stage(ctx, s, st, o, !a.onBranch())
	if err != nil {
		return Saved{}, err
	}
	if err := w.rememberWithheld(ctx, &s, staged.secret); err != nil {
		return Saved{}, err
	}
	if !slices.Equal(s.Installed, staged.installed) {
		s.Installed = staged.installed
		if err := w.writeSeal(s); err != nil {
			return Saved{}, err
		}
	}
	saved := Saved{Left: slices.Compact(slices.Sorted(slices.Values(staged.left))), Secret: staged.secret, Installed: staged.installed}
	out, err := a.assemble(ctx, staged.any)
	if err != nil {
		return saved, err
	}
	out.Keep = slices.Concat(staged.left, staged.others)
	if out.Plain {
		err = w.moveBranch(ctx, out)
	} else {
		s.Pending = &out
		if err = w.writeSeal(s); err == nil {
			err = w.apply(ctx, &s, out)
		}
	}
	if err != nil {
		return saved, err
	}
	at := s.Attempt
	saved.Tip, saved.Conflicts, saved.Unresolved = out.Tip, slices.Concat(at.Conflicts, at.Unresolved), at.Unresolved
	saved.Combined, saved.Rebasing, saved.Rewrote = at.Combined, at.Rebasing, at.Rewrote
	saved.Elsewhere, saved.SetAside, err = w.elsewhere(ctx, s, newTrail(moves), st.branch, out.Tip)
	return saved, err
}

// outcome is where a save leaves the branch and the worktree.
type outcome struct {
	// Plain says that only the branch has to move.
	Plain bool `json:"-"`
	// Was is the branch's commit before, Tip the one after, and Snapshot the one that has the worktree's files as they are.
	Was      string `json:"was"`
	Tip      string `json:"tip"`
	Snapshot string `json:"snapshot"`
	// Keep lists the files that differ from Snapshot, and must not be written over.
	Keep []string `json:"keep"`
}

func (w Worktree) moveBranch(ctx context.Context, out outcome) error {
	if out.Tip == out.Was {
		return nil
	}
	return w.git().do(ctx, "update-ref", "-m", "synlynk: save work", "refs/heads/"+w.Branch, out.Tip, out.Was)
}

// apply brings the branch and the worktree to an outcome. Each step can be repeated.
func (w Worktree) apply(ctx context.Context, s *seal, out outcome) error {
	g := w.git()
	for _, commit := range s.Shelved { // HEAD's log keeps a commit from being collected
		if err := g.do(ctx, "update-ref", "--no-deref", "-m", "synlynk: set aside", "HEAD", commit); err != nil {
			return err
		}
	}
	if now, err := w.Repo.Tip(ctx, w.Branch); err != nil {
		return err
	} else if now == out.Was {
		if err := w.moveBranch(ctx, out); err != nil {
			return err
		}
	}
	differing, err := w.Repo.ChangedFiles(ctx, out.Snapshot, out.Tip)
	if err == nil && len(differing) > 0 {
		// A file that the index already has as it should be is left alone on disk.
		err = g.resetPaths(ctx, out.Tip, slices.DeleteFunc(differing, func(path string) bool { return !Under(out.Keep, path) }))
		if err == nil {
			err = g.do(ctx, "read-tree", "--reset", "-u", "--no-recurse-submodules", out.Snapshot, out.Tip)
		}
	}
	if err == nil {
		err = g.do(ctx, "symbolic-ref", "-m", "synlynk: save work", "HEAD", "refs/heads/"+w.Branch)
	}
	if err == nil {
		err = w.quitOperation(ctx)
	}
	if err != nil {
		return err
	}
	s.Pending = nil
	return w.writeSeal(*s)
}

// elsewhere finds the commits made in the worktree whose changes tip lacks, and the files of those that were set aside.
func (w Worktree) elsewhere(ctx context.Context, s seal, all trail, head, tip string) (commits, setAside []string, err error) {
	for _, stash := range slices.Concat(w.ownStashes(ctx, all, head, s.Time), s.Stashed, s.Shelved) {
		paths, err := w.Repo.stashedBeyond(ctx, stash, tip)
		if err != nil {
			return nil, nil, err
		}
		if len(paths) > 0 {
			commits, setAside = append(commits, stash), append(setAside, paths...)
		}
	}
	for _, commit := range s.Abandoned {
		if w.Repo.hasChangesOf(ctx, tip, commit) {
			continue
		}
		paths, err := w.Repo.onSideBranch(ctx, commit, tip)
		if err != nil {
			return nil, nil, err
		}
		commits, setAside = append(commits, commit), append(setAside, paths...)
	}
	return commits, slices.Compact(slices.Sorted(slices.Values(setAside))), nil
}

// onSideBranch lists the files that a commit's line changed and tip has otherwise, if a branch holds that commit.
func (r Repo) onSideBranch(ctx context.Context, commit, tip string) ([]string, error) {
	holder, err := r.git().run(ctx, "for-each-ref", "--count=1", "--contains", commit, "refs/heads/", keptRefs)
	if err != nil || holder == "" {
		return nil, err
	}
	fork, err := r.MergeBase(ctx, tip, commit)
	if err == nil && fork == "" {
		fork, err = r.emptyTree(ctx)
	}
	if err != nil {
		return nil, err
	}
	return r.changedBeyond(ctx, fork, commit, tip)
}

// changedBeyond lists the files that differ between two commits, and that tip does not have as the second does.
func (r Repo) changedBeyond(ctx context.Context, from, to, tip string) ([]string, error) {
	changed, listErr := r.ChangedFiles(ctx, from, to)
	lacking, lackErr := r.ChangedFiles(ctx, tip, to)
	return intersect(changed, lacking), errors.Join(listErr, lackErr)
}

// intersect keeps those of paths that are among others. It changes both lists.
func intersect(paths, others []string) []string {
	slices.Sort(others)
	return slices.DeleteFunc(paths, func(path string) bool {
		_, found := slices.BinarySearch(others, path)
		return !found
	})
}

// stashedBeyond lists the files of a stash, unless tip has all its changes. A third parent holds the untracked files.
func (r Repo) stashedBeyond(ctx context.Context, stash, tip string) (paths []string, err error) {
	empty, emptyErr := r.emptyTree(ctx)
	untracked, err := r.Commit(ctx, stash+"^3")
	for _, part := range [][2]string{{stash + "^", stash}, {empty, cmp.Or(untracked, empty)}} {
		if missing, _, missErr := r.missing(ctx, part[0], part[1], tip); missing > 0 || missErr != nil {
			lacking, listErr := r.changedBeyond(ctx, part[0], part[1], tip)
			paths, err = append(paths, lacking...), errors.Join(err, listErr)
		}
	}
	return paths, errors.Join(err, emptyErr)
}

// hasChangesOf reports whether tip holds a commit, or all that it changed, as after a squash. In doubt it does not.
func (r Repo) hasChangesOf(ctx context.Context, tip, commit string) bool {
	fork, err := r.MergeBase(ctx, tip, commit)
	if err != nil || fork == "" || fork == commit {
		return fork == commit
	}
	missing, all, err := r.missing(ctx, fork, commit, tip)
	return err == nil && missing == 0 && all > 0
}

// CommitWithheld commits some files that Save left out for a secret, and nothing else. It gives the branch's commit.
func (w Worktree) CommitWithheld(ctx context.Context, paths []string, message string) (string, error) {
	ctx = context.WithoutCancel(ctx)
	st, err := w.git().status(ctx, "no", "--ignore-submodules=all")
	tip, tipErr := w.Repo.Tip(ctx, w.Branch)
	if err := cmp.Or(err, tipErr); err != nil {
		return "", err
	}
	if st.branch != w.Branch || w.InOperation() || slices.ContainsFunc(st.changes, func(c change) bool { return c.staged && !slices.Contains(paths, c.path) }) {
		return "", fmt.Errorf("%s is off its branch, or has other changes staged", w.Path)
	}
	if err := w.git().with("core.safecrlf=false").feed(ctx, paths, "update-index", "--add", "--remove", "-z", "--stdin"); err != nil {
		return "", err
	}
	commit, err := w.git().commitIndex(ctx, message, tip)
	if err != nil {
		return "", err
	}
	return commit, w.moveBranch(ctx, outcome{Was: tip, Tip: commit})
}

package git

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// maxNewFile is the largest new file that is committed on an agent's behalf.
const maxNewFile = 10 << 20

// Saved is the state of a worktree's branch after Save.
type Saved struct {
	Tip string
	// Head is the commit that was checked out, which Tip holds. It is empty on an unborn branch.
	Head string
	// Left lists work that was not committed: large new files, nested
	// repositories, changed copies, and files that git would not take.
	Left []string
	// Elsewhere lists commits made in the worktree that the branch lacks: stashes, and the tips of side branches.
	Elsewhere []string
}

// Save commits what is uncommitted to the worktree's branch, with no hook and
// no signature. It leaves out copied files, untouched setup output, and new
// files that match the gitignore patterns in droppings. If HEAD has left the
// branch, the branch takes that work in and no other branch moves.
func (w Worktree) Save(message string, droppings []string) (Saved, error) {
	s, err := w.readSeal()
	if err != nil {
		return Saved{}, fmt.Errorf("git no longer knows the worktree: %w", err)
	}
	g := w.git()
	st, err := g.status("all", "--ignore-submodules=none")
	if err != nil {
		return Saved{}, err
	}
	saved := Saved{Tip: st.commit, Head: st.commit}
	var add, remove, unstage []string
	for _, c := range st.changes {
		switch how := w.treatment(s, c); {
		case c.added && covered(droppings, c.path), how == ignoreIt:
		case how == leaveIt:
			saved.Left = append(saved.Left, strings.TrimSuffix(c.path, "/"))
		case c.gone:
			remove = append(remove, c.path)
			continue
		default:
			add = append(add, c.path)
			continue
		}
		if c.staged {
			unstage = append(unstage, ":(literal)"+c.path)
		}
	}
	if err := g.feed(unstage, "reset", "--quiet", "--pathspec-from-file=-", "--pathspec-file-nul"); err != nil {
		return saved, err
	}
	if err := g.feed(remove, "update-index", "--force-remove", "-z", "--stdin"); err != nil {
		return saved, err
	}
	tries := maxStageTries
	rejected, err := stage(g, add, &tries)
	if err != nil {
		return saved, err
	}
	staged := len(add)+len(remove) > len(rejected)
	for path, original := range s.Copied {
		if now := w.fingerprint(change{path: path}); now != original && now != absent {
			rejected = append(rejected, path)
		}
	}
	saved.Left = slices.Sorted(slices.Values(append(saved.Left, rejected...)))
	if saved.Tip, err = w.commit(st, message, staged); err != nil {
		return saved, err
	}
	saved.Elsewhere = w.elsewhere(saved.Tip)
	return saved, nil
}

// Unsaved lists the files that Save would commit now, and changes nothing. It does not look into submodules.
func (w Worktree) Unsaved(droppings []string) (paths []string, err error) {
	s, err := w.readSeal()
	if err != nil {
		return nil, err
	}
	st, err := w.git().status("all", "--ignore-submodules=all")
	for _, c := range st.changes {
		if dropped := c.added && covered(droppings, c.path); !dropped && w.treatment(s, c) == commitIt {
			paths = append(paths, c.path)
		}
	}
	return paths, err
}

const maxStageTries = 200

// stage adds paths to the index. Git takes all or none, so after a failure the
// halves are tried apart, and one unreadable file does not keep out the rest.
func stage(g runner, paths []string, tries *int) (rejected []string, err error) {
	g.env = g.env.With("LANGUAGE", "en") // for blames to read
	err = g.with("core.safecrlf=false").feed(paths, "update-index", "--add", "--replace", "-z", "--stdin")
	if *tries--; err == nil || *tries < 0 || !blames(err, paths) {
		return nil, err
	}
	if len(paths) == 1 {
		return paths, nil
	}
	first, err := stage(g, paths[:len(paths)/2], tries)
	if err != nil {
		return nil, err
	}
	second, err := stage(g, paths[len(paths)/2:], tries)
	return slices.Concat(first, second), err
}

// blames reports whether a failure to stage is the fault of one of the paths. Git names
// the path that it was at even when it is the repository that cannot be written, as on a full disk.
func blames(err error, paths []string) bool {
	said := func(words string) bool { return strings.Contains(err.Error(), words) }
	return slices.ContainsFunc(paths, said) && !slices.ContainsFunc([]string{
		"No space left", "uota exceeded", "Out of diskspace", "loose object", "failed to insert into database", "index.lock", "new index file",
	}, said)
}

type treatment int

const (
	commitIt treatment = iota
	ignoreIt           // it is not the agent's work
	leaveIt            // it is, but it does not belong in a commit
)

func (w Worktree) treatment(s seal, c change) treatment {
	setup, fromSetup := s.Setup[c.path]
	_, copied := s.Copied[c.path]
	switch {
	case copied, fromSetup && setup == w.fingerprint(c):
		return ignoreIt
	case c.nested, c.added && w.size(c.path) > maxNewFile:
		return leaveIt
	}
	return commitIt
}

func (w Worktree) size(path string) int64 {
	if info, err := os.Lstat(filepath.Join(w.Path, path)); err == nil {
		return info.Size()
	}
	return 0
}

// commit makes the branch hold the index, HEAD's history, its own, and that of an unfinished merge.
func (w Worktree) commit(st status, message string, staged bool) (string, error) {
	g, ref := w.git(), "refs/heads/"+w.Branch
	var parents []string
	if st.commit != "" {
		parents = append(parents, st.commit)
	}
	onBranch, was := st.branch == w.Branch, st.commit
	if !onBranch {
		var err error
		if was, err = w.Repo.Tip(w.Branch); err != nil {
			return "", err
		}
		if was != "" {
			if held, _ := w.Repo.Contains(st.commit, was); !held { // in doubt, keep both
				parents = append(parents, was)
			}
		}
	}
	merging := w.merging()
	parents = append(parents, merging...)
	tip := st.commit
	if staged || len(parents) != 1 || tip == "" {
		var err error
		if tip, err = w.commitIndex(message, parents); err != nil {
			return "", err
		}
	}
	if tip != was {
		if _, err := g.run("update-ref", "-m", "synlynk: save work", ref, tip, was); err != nil {
			return "", err
		}
	}
	if len(merging) > 0 {
		if _, err := g.run("merge", "--quit"); err != nil {
			return "", err
		}
	}
	if !onBranch {
		if _, err := g.run("symbolic-ref", "HEAD", ref); err != nil {
			return "", err
		}
	}
	return tip, nil
}

func (w Worktree) commitIndex(message string, parents []string) (string, error) {
	g := w.git()
	tree, err := g.run("write-tree")
	if err != nil {
		return "", err
	}
	args := []string{"commit-tree", "--no-gpg-sign", "-m", message, tree}
	for _, p := range parents {
		args = append(args, "-p", p)
	}
	commit, err := g.run(args...)
	if err != nil { // the user may have no identity
		return g.anonymous().run(args...)
	}
	return commit, nil
}

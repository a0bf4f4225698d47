package git

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/synlynk/synlynk/internal/safefile"
)

// Worktree is a linked worktree on a branch of its own. The last element of
// Path must be unique in the repository.
type Worktree struct {
	Repo   Repo
	Path   string
	Branch string
	// Confined marks a worktree that a sandboxed program writes. A repository
	// that it leaves there may name commands in its config, so git never runs in one.
	Confined bool
}

// admin is the worktree's own git folder.
func (w Worktree) admin() string {
	return filepath.Join(w.Repo.CommonDir, "worktrees", filepath.Base(w.Path))
}

// git names both folders outright, so a lost or replaced .git file cannot
// lead a command into another repository.
func (w Worktree) git() runner {
	return runner{dir: w.Path, env: w.Repo.Env, args: []string{"--git-dir=" + w.admin(), "--work-tree=" + w.Path}}
}

// shared runs a step that changes git's list of worktrees or its config,
// which are not safe under parallel writers.
func (r Repo) shared(step func() error) error {
	lock, err := safefile.LockDir(r.CommonDir)
	if err != nil {
		return err
	}
	defer lock.Release()
	return step()
}

// Exists reports whether the worktree's folder is there.
func (w Worktree) Exists() bool {
	_, err := os.Stat(w.Path)
	return err == nil
}

// Create checks the branch out, first making it at start unless start is empty.
// With no branch, it checks out start itself.
func (w Worktree) Create(start string) error {
	add := w.add
	if w.Branch != "" && start != "" && !w.Exists() && w.Repo.ordinary() {
		add = w.link
	}
	if err := add(start); err != nil {
		return err
	}
	_, err := w.git().with(w.Repo.parallelCheckout()...).run("read-tree", "--reset", "-u", "--no-recurse-submodules", "HEAD")
	return err
}

// largeIndex is the size of the index of some 200 files, below which a checkout is too short to share out.
const largeIndex = 16 << 10

// parallelCheckout is the setting that has git write a large tree on every core, unless the user has set it either way.
func (r Repo) parallelCheckout() []string {
	if index, err := os.Stat(filepath.Join(r.GitDir, "index")); err != nil || index.Size() < largeIndex {
		return nil
	}
	if own, err := r.Config("checkout.workers"); err != nil || own != "" {
		return nil
	}
	return []string{"checkout.workers=0"}
}

// add has git make the worktree, with no files yet.
func (w Worktree) add(start string) error {
	args := []string{"worktree", "add", "--quiet", "--no-checkout", w.Path, w.Branch}
	if w.Branch == "" {
		args = []string{"worktree", "add", "--quiet", "--no-checkout", "--detach", w.Path, start}
	} else if start != "" {
		args = []string{"worktree", "add", "--quiet", "--no-checkout", "--no-track", "-b", w.Branch, w.Path, start}
	}
	return w.Repo.shared(func() error {
		if err := os.RemoveAll(w.admin()); err != nil { // left by a folder that was deleted by hand
			return err
		}
		_, err := w.Repo.git().run(args...)
		return err
	})
}

// Remove deletes the worktree, whatever it holds. The branch stays.
func (w Worktree) Remove() error {
	// Without its seal, a half-deleted tree is never mistaken for an agent's deletions.
	if err := os.Remove(w.sealPath()); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if os.RemoveAll(w.Path) != nil {
		// Tools such as Go's module cache leave read-only folders. The second removal reports what remains.
		_ = filepath.WalkDir(w.Path, func(path string, d fs.DirEntry, err error) error {
			if err == nil && d.IsDir() {
				_ = os.Chmod(path, 0o700)
			}
			return nil
		})
		if err := os.RemoveAll(w.Path); err != nil {
			return err
		}
	}
	return w.Repo.shared(func() error { return os.RemoveAll(w.admin()) })
}

// DeleteBranch deletes the branch if it is still at tip. Git refuses if it is checked out anywhere.
func (w Worktree) DeleteBranch(tip string) error {
	return w.Repo.shared(func() error {
		if now, err := w.Repo.Tip(w.Branch); err != nil || now != tip {
			return err
		}
		_, err := w.Repo.git().run("branch", "--quiet", "-D", w.Branch)
		return err
	})
}

// DropStaleLocks removes the lock files of git commands that were killed.
// No process may be at work in the worktree.
func (w Worktree) DropStaleLocks() {
	for _, lock := range []string{
		filepath.Join(w.admin(), "index.lock"), filepath.Join(w.admin(), "HEAD.lock"),
		filepath.Join(w.Repo.CommonDir, "refs", "heads", w.Branch+".lock"),
		filepath.Join(w.admin(), "reftable", "tables.list.lock"),
	} {
		_ = os.Remove(lock) // if one stays, the command that needs it says so
	}
}

// Relink points the worktree's .git file at its git folder again, after the
// file was lost or the repository was moved.
func (w Worktree) Relink() error {
	file := filepath.Join(w.Path, ".git")
	if target, _ := pointer(file, "gitdir: "); safefile.Resolve(target) == safefile.Resolve(w.admin()) {
		return nil
	}
	return os.WriteFile(file, []byte("gitdir: "+w.admin()+"\n"), 0o666)
}

// Hiding returns a value for GIT_CONFIG_PARAMETERS under which git ignores
// paths, on top of the user's own ignore file. The list is written to file.
func (w Worktree) Hiding(paths []string, file string) (string, error) {
	own, _, err := w.Repo.git().ask("config", "--type=path", "--get", "core.excludesFile")
	if err != nil {
		return "", err
	}
	if own == "" {
		own = filepath.Join(w.Repo.Env.XDG("XDG_CONFIG_HOME", ".config"), "git", "ignore")
	}
	patterns, _ := os.ReadFile(own) // most users have none
	literal := strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`, " ", `\ `, "\n", "?")
	for _, path := range paths {
		patterns = append(patterns, "\n/"+literal.Replace(path)...)
	}
	setting := "'core.excludesFile=" + strings.ReplaceAll(file, "'", `'\''`) + "'"
	return strings.TrimSpace(w.Repo.Env.Get("GIT_CONFIG_PARAMETERS") + " " + setting), os.WriteFile(file, append(patterns, '\n'), 0o600)
}

// Registered reports whether git still lists the worktree.
func (w Worktree) Registered() bool {
	_, err := os.Stat(w.admin())
	return err == nil
}

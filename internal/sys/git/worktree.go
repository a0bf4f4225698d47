package git

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/synlynk/synlynk/internal/sys/flock"
	"github.com/synlynk/synlynk/internal/sys/safefile"
)

// Worktree is a linked worktree on a branch of its own. The last element of
// Path must be unique in the repository.
type Worktree struct {
	Repo   Repo
	Path   string
	Branch string
	// movedFrom is the Path at which it was made, if Followed found it elsewhere.
	movedFrom string
	// Confined marks a worktree that a sandboxed program writes. A repository
	// that it leaves there may name commands in its config, so git never runs in one.
	Confined bool
	// lent marks the one that Lend gives, whose private repository is thrown away.
	lent bool
}

// admin is the worktree's own git folder.
func (w Worktree) admin() string {
	return filepath.Join(w.Repo.CommonDir, "worktrees", filepath.Base(cmp.Or(w.movedFrom, w.Path)))
}

// Followed is the worktree where `git worktree move` has taken it, if it has.
func (w Worktree) Followed() Worktree {
	if top, ok := linkedAt(w.admin()); ok && !samePath(top, w.Path) {
		w.movedFrom, w.Path = w.Path, top
	}
	return w
}

// Checkout is the worktree as a checkout of its repository.
func (w Worktree) Checkout() Repo {
	return Repo{Top: w.Path, GitDir: w.admin(), CommonDir: w.Repo.CommonDir, Env: w.Repo.Env}
}

// Moved reports whether Followed found the worktree in another place.
func (w Worktree) Moved() bool { return w.movedFrom != "" }

// Locked reports whether someone has asked, with `git worktree lock`, that the worktree be kept.
func (w Worktree) Locked() bool {
	why, err := os.ReadFile(filepath.Join(w.admin(), "locked"))
	_, sealed := w.Sealed() // git also locks a worktree while it makes it
	return err == nil && (sealed || len(why) == 0)
}

// Belongs reports whether the folder is this repository's to change. The folder says whose it
// is. Where it does not, because it or its repository has gone, maker is the repository that made it.
func (w Worktree) Belongs(maker Identity) bool {
	target, ok := pointer(filepath.Join(w.Path, ".git"), "gitdir: ")
	switch target = publicGitDir(target); {
	case ok && samePath(target, w.admin()):
		return true
	case ok && exists(target) && filepath.Base(target) == filepath.Base(w.admin()):
		return false
	}
	return w.Repo.Is(maker)
}

// git names both folders outright, so a lost or replaced .git file cannot
// lead a command into another repository.
func (w Worktree) git() runner {
	return runner{dir: w.Path, env: w.Repo.Env, args: []string{"--git-dir=" + w.admin(), "--work-tree=" + w.Path}}
}

// shared runs a step that changes git's list of worktrees or its config,
// which are not safe under parallel writers.
func (r Repo) shared(step func() error) error {
	lock, err := flock.Dir(r.CommonDir)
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

// Folder is the path of a folder of the worktree, which no link may lead out of. dir is empty for the top.
func (w Worktree) Folder(dir string) (string, error) {
	if dir == "" {
		return w.Path, nil
	}
	path := filepath.Join(w.Path, dir)
	top, _ := filepath.EvalSymlinks(w.Path) // without it, there is no folder in it either
	resolved, err := filepath.EvalSymlinks(path + string(filepath.Separator))
	if err != nil || resolved != filepath.Join(top, dir) {
		return "", errors.New("the worktree has no folder " + dir)
	}
	return path, nil
}

// Create checks the branch out, first making it at start unless start is empty.
// With no branch, it checks out start itself. mayDiffer says that the
// user's settings can make the fresh files differ from their commit, which Seal must be told.
func (w Worktree) Create(ctx context.Context, start string) (mayDiffer bool, err error) {
	newBranch, branchErr := w.Branch != "" && start != "", make(chan error, 1)
	if newBranch { // beside the reading of the settings, since each costs a process
		go func() { branchErr <- w.Repo.git().do(ctx, "branch", "--quiet", "--no-track", w.Branch, start) }()
	} else {
		close(branchErr)
	}
	config, err := w.Repo.settings(ctx, worktreeSettings)
	if err := cmp.Or(<-branchErr, err); err != nil {
		return false, err
	}
	if newBranch && !w.Exists() && w.Repo.ordinary(config) {
		err = w.link()
	} else {
		err = w.add(ctx, start)
	}
	if err == nil {
		err = w.shareCryptKeys()
	}
	if err != nil {
		return false, err
	}
	_, hasAttributes := config[attributesSetting]
	_, ignoresCase := config[caseSetting]
	return hasAttributes || ignoresCase, w.git().with(w.Repo.parallelCheckout(config)...).do(ctx, "read-tree", "--reset", "-u", "--no-recurse-submodules", "HEAD")
}

// shareCryptKeys lets git-crypt, which looks in a worktree's own git folder, find the keys of an unlocked repository.
func (w Worktree) shareCryptKeys() error {
	const keys = "git-crypt"
	if !exists(filepath.Join(w.Repo.CommonDir, keys)) {
		return nil
	}
	return os.Symlink(filepath.Join("..", "..", keys), filepath.Join(w.admin(), keys))
}

// largeIndex is the size of the index of some 200 files, below which a checkout is too short to share out.
const largeIndex = 16 << 10

// parallelCheckout is the setting that has git write a large tree on every core, unless the user has set it either way.
func (r Repo) parallelCheckout(config map[string]string) []string {
	if index, err := os.Stat(filepath.Join(r.GitDir, "index")); err != nil || index.Size() < largeIndex {
		return nil
	}
	return []string{workersSetting + "=" + cmp.Or(config[workersSetting], "0")}
}

// add has git make the worktree, with no files yet: on its branch, or if it has none at start.
func (w Worktree) add(ctx context.Context, start string) error {
	args := []string{"worktree", "add", "--quiet", "--no-checkout", w.Path, w.Branch}
	if w.Branch == "" {
		args = []string{"worktree", "add", "--quiet", "--no-checkout", "--detach", w.Path, start}
	}
	return w.Repo.shared(func() error {
		if err := os.RemoveAll(w.admin()); err != nil { // left by a folder that was deleted by hand
			return err
		}
		return w.Repo.git().do(ctx, args...)
	})
}

// Remove deletes the worktree, whatever it holds. The branch stays.
func (w Worktree) Remove() error {
	// Without its seal, a half-deleted tree is never mistaken for an agent's deletions.
	if err := os.Remove(w.sealPath()); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err := safefile.RemoveTree(w.Path); err != nil {
		return err
	}
	return w.Repo.shared(func() error { return safefile.RemoveTree(w.admin()) })
}

// DeleteBranch deletes the branch, or returns ErrMoved if it is no longer at tip. Git refuses if it is checked out anywhere.
func (w Worktree) DeleteBranch(ctx context.Context, tip string) error {
	return w.Repo.shared(func() error {
		if now, err := w.Repo.Tip(ctx, w.Branch); err != nil || now != tip {
			return cmp.Or(err, ErrMoved)
		}
		return w.Repo.git().do(ctx, "branch", "--quiet", "-D", w.Branch)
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
	if target, _ := pointer(filepath.Join(w.Path, ".git"), "gitdir: "); samePath(target, w.admin()) {
		return nil
	}
	return w.pointAt(w.admin())
}

// globLiteral makes a path a pattern that matches only that.
var globLiteral = strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`, " ", `\ `, "\n", "?")

// Hiding returns a value for GIT_CONFIG_PARAMETERS under which git ignores
// paths, on top of the user's own ignore file. The list is written to file.
func (w Worktree) Hiding(ctx context.Context, paths []string, file string) (string, error) {
	own, _, err := w.Repo.git().ask(ctx, "config", "--type=path", "--get", "core.excludesFile")
	if err != nil {
		return "", err
	}
	usual := filepath.Join(w.Repo.Env.XDG("XDG_CONFIG_HOME", ".config"), "git", "ignore")
	patterns, _ := os.ReadFile(cmp.Or(own, usual)) // most users have none
	for _, path := range paths {
		patterns = append(patterns, "\n/"+globLiteral.Replace(path)...)
	}
	setting := "'core.excludesFile=" + strings.ReplaceAll(file, "'", `'\''`) + "'"
	return strings.TrimSpace(w.Repo.Env.Get("GIT_CONFIG_PARAMETERS") + " " + setting), os.WriteFile(file, append(patterns, '\n'), 0o600)
}

// Registered reports whether git still lists the worktree.
func (w Worktree) Registered() bool { return exists(w.admin()) }

package git

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"github.com/synlynk/synlynk/internal/sys/plain"
	"github.com/synlynk/synlynk/internal/sys/safefile"
)

// While an agent runs, its worktree belongs to a private repository, which has a copy of the user's refs and
// settings and borrows their objects. Whatever the agent does with git stays there until Rejoin imports its work.
//
// The private repository lies in the worktree's own git folder, and the worktree is a linked one of it too.
// So HEAD, the index and an open operation have the same form on both sides, and pass between them as files.

// The names of the private repository's folder: an agent's, and that of a command whose doings are thrown away.
const (
	privateName = "synlynk-private"
	lentName    = "synlynk-lent"
)

func (w Worktree) privateRepo() string {
	if w.lent {
		return filepath.Join(w.admin(), lentName)
	}
	return filepath.Join(w.admin(), privateName)
}

// privateAdmin is the worktree's own git folder within the private repository.
func (w Worktree) privateAdmin() string {
	return filepath.Join(w.privateRepo(), "worktrees", filepath.Base(w.admin()))
}

// publicGitDir is a worktree's git folder in the user's repository, given that or its private one.
func publicGitDir(gitDir string) string {
	if repo := filepath.Dir(filepath.Dir(gitDir)); filepath.Base(repo) == privateName || filepath.Base(repo) == lentName {
		return filepath.Dir(repo)
	}
	return gitDir
}

func (w Worktree) privateGit() runner {
	return runner{dir: w.privateRepo(), env: w.Repo.Env, args: []string{"--git-dir=" + w.privateAdmin()}}
}

// loan records what the private repository was given. Its file exists from just before the worktree is handed over until the work is back.
type loan struct {
	Config string `json:"config"`
	Refs   refs   `json:"refs"`
	// Moves counts the entries of HEAD's log. If the user's side gains any, something has used that meanwhile.
	Moves int `json:"moves"`
	// Returning is set once the private HEAD and index have begun to replace the worktree's own.
	Returning bool `json:"returning,omitempty"`
}

func (w Worktree) loanPath() string { return filepath.Join(w.admin(), "synlynk-loan.json") }

func (w Worktree) writeLoan(l loan) error {
	raw, _ := json.Marshal(l) // it always encodes
	return safefile.WriteDerived(w.loanPath(), string(raw))
}

// Isolate hands a sealed worktree to its private repository. The stashes and branches that an earlier attempt made there are still there.
// A Confined one stays as it is, but for those who see Private's Pointer in place of its .git file.
func (w Worktree) Isolate(ctx context.Context) error {
	var l loan
	var config privateConfig
	var configErr, refsErr error
	var reading sync.WaitGroup
	reading.Go(func() { config, configErr = w.privateConfig(ctx) })
	l.Refs, refsErr = w.Repo.git().listRefs(ctx, "refs/heads", "refs/tags", "refs/remotes", "refs/notes", "refs/replace")
	l.Moves = len(w.Repo.reflog(ctx, w.admin(), "HEAD"))
	reading.Wait()
	l.Config = config.local
	err := cmp.Or(configErr, refsErr)
	if err == nil && config.promisor != "" && !w.lent {
		w.fetchRecentBlobs(ctx, config.promisor)
	}
	for _, step := range []func() error{
		func() error { return w.layOutPrivate(config) },
		func() error { return mirrorState(w.admin(), w.privateAdmin(), true, !w.Confined) },
		func() error { return w.lendRefs(ctx, l.Refs) },
		func() error { return w.handOver(l) },
	} {
		if err == nil {
			err = step()
		}
	}
	if err != nil {
		return fmt.Errorf("make its private git folder: %w", err)
	}
	return nil
}

func (w Worktree) handOver(l loan) (err error) {
	if !w.lent {
		err = w.writeLoan(l)
	}
	if gitDir := safefile.Resolve(w.privateAdmin()); err == nil && w.Confined {
		err = os.WriteFile(w.Private().Pointer, []byte("gitdir: "+gitDir+"\n"), 0o666)
	} else if err == nil {
		err = w.pointAt(gitDir)
	}
	return err
}

// Lend is Isolate for a command whose commits, stashes and settings are to be thrown away. Reclaim does that, and so does Rejoin.
func (w Worktree) Lend(ctx context.Context) (Worktree, error) {
	w.lent = true
	if err := w.Reclaim(); err != nil {
		return w, err
	}
	return w, w.Isolate(ctx)
}

// Reclaim makes a worktree that was lent an ordinary one again.
func (w Worktree) Reclaim() error {
	if w.lent = true; !exists(w.privateRepo()) {
		return nil
	}
	_ = w.Relink() // the command may have put a repository of its own there
	return safefile.RemoveTree(w.privateRepo())
}

// Private is what a command needs in order to use an isolated worktree.
type Private struct {
	// Folders lists those that git writes: the private repository first, and the submodules' last.
	Folders []string
	// Settings is the copy of the user's global settings, for GIT_CONFIG_GLOBAL. Pointer is a Confined worktree's .git file.
	Settings, Pointer string
	// Credentials lists the user's files of settings that hold one, which the copies lack.
	Credentials []string
}

// Private describes the worktree's private repository.
func (w Worktree) Private() Private {
	listed, _ := os.ReadFile(w.credentialList()) // mostly there is none
	p := Private{
		Folders:  []string{w.privateRepo(), w.privateAdmin()},
		Settings: filepath.Join(w.privateRepo(), "global"), Pointer: filepath.Join(w.admin(), "synlynk-pointer"), Credentials: splitNUL(string(listed)),
	}
	if modules := filepath.Join(w.admin(), "modules"); exists(modules) {
		p.Folders = append(p.Folders, modules)
	}
	return p
}

func (w Worktree) credentialList() string { return filepath.Join(w.admin(), "synlynk-credentials") }

// pointAt replaces the worktree's .git file in one step.
func (w Worktree) pointAt(gitDir string) error {
	next := filepath.Join(w.admin(), "synlynk-dot-git")
	text := []byte("gitdir: " + gitDir + "\n")
	if os.WriteFile(next, text, 0o666) == nil && os.Rename(next, filepath.Join(w.Path, ".git")) == nil {
		return nil
	}
	return os.WriteFile(filepath.Join(w.Path, ".git"), text, 0o666) // the worktree is on another disk
}

// layOutPrivate writes the files of the private repository that gitrepository-layout(5) lists, but for its refs.
func (w Worktree) layOutPrivate(config privateConfig) error {
	private, users := w.privateRepo(), w.Repo.CommonDir
	files := map[string]string{
		"config": config.local, "global": config.global, noPushFile: noPushText, alternatesFile: w.alternates(),
		"HEAD": "ref: refs/heads/synlynk-unborn\n", // so that no branch counts as checked out elsewhere
	}
	admin, _ := filepath.Rel(private, w.privateAdmin()) // it lies inside
	files[admin+"/commondir"], files[admin+"/gitdir"] = "../..\n", filepath.Join(safefile.Resolve(w.Path), ".git")+"\n"
	if w.Repo.hasReftable() {
		files["HEAD"], files["refs/heads"] = "ref: refs/heads/.invalid\n", "this repository uses the reftable format\n"
		if !exists(filepath.Join(private, "reftable")) {
			files["reftable/tables.list"] = ""
		}
	}
	errs := []error{os.MkdirAll(filepath.Join(private, "refs"), 0o777), os.RemoveAll(filepath.Join(private, "shallow")), os.RemoveAll(filepath.Join(private, "hooks"))}
	if errs = append(errs, os.RemoveAll(w.credentialList())); len(config.credentials) > 0 {
		errs = append(errs, os.WriteFile(w.credentialList(), []byte(strings.Join(config.credentials, "\x00")), 0o666))
	}
	for name, text := range files {
		errs = append(errs, writeBelow(filepath.Join(private, name), []byte(text), 0o666))
	}
	for _, name := range []string{"shallow", "info/exclude", "info/attributes", "info/grafts"} {
		if text, err := os.ReadFile(filepath.Join(users, name)); err == nil {
			errs = append(errs, writeBelow(filepath.Join(private, name), text, 0o666))
		}
	}
	if s, _ := w.readSeal(); len(s.Excludes) > 0 { // it has just been written
		own, _ := os.ReadFile(filepath.Join(users, "info", "exclude")) // there may be none
		errs = append(errs, writeBelow(filepath.Join(private, "info", "exclude"), append(own, "\n"+strings.Join(s.Excludes, "\n")+"\n"...), 0o666))
	}
	if keys := filepath.Join(users, "git-crypt"); exists(keys) && !exists(filepath.Join(w.privateAdmin(), "git-crypt")) {
		errs = append(errs, os.Symlink(keys, filepath.Join(w.privateAdmin(), "git-crypt")))
	}
	return errors.Join(append(errs, lendHooks(safefile.Resolve(filepath.Join(users, "hooks")), filepath.Join(private, "hooks")))...)
}

const alternatesFile = "objects/info/alternates"

// alternates is the text with which the private repository borrows the user's objects.
func (w Worktree) alternates() string {
	return safefile.Resolve(filepath.Join(w.Repo.CommonDir, "objects")) + "\n"
}

func writeBelow(path string, data []byte, mode fs.FileMode) error {
	return cmp.Or(os.MkdirAll(filepath.Dir(path), 0o777), os.WriteFile(path, data, mode))
}

// lendHooks lets the agent's commits run the user's hooks where they lie, and keeps those that it installs from them.
// Its pre-push refuses, for a push that the user's global settings lead past noPush.
func lendHooks(from, to string) error {
	entries, _ := os.ReadDir(from) // most repositories have none
	var err error
	for _, entry := range entries {
		hook := filepath.Join(from, entry.Name())
		if info, statErr := os.Stat(hook); statErr == nil && info.Mode().IsRegular() && info.Mode()&0o111 != 0 && filepath.Ext(hook) != ".sample" {
			script := "#!/bin/sh\nexec " + plain.Command([]string{hook}) + ` "$@"` + "\n"
			err = errors.Join(err, writeBelow(filepath.Join(to, entry.Name()), []byte(script), 0o777))
		}
	}
	return errors.Join(err, writeBelow(filepath.Join(to, "pre-push"), []byte("#!/bin/sh\necho '"+strings.Trim(noPush, "/")+"' >&2\nexit 1\n"), 0o777))
}

// Isolated reports whether the worktree has been handed to its private repository, and is not back.
func (w Worktree) Isolated() bool { return exists(w.loanPath()) }

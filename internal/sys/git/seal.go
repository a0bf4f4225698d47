package git

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/synlynk/synlynk/internal/sys/safefile"
)

// seal records what a worktree held when it was handed to an agent, so that
// none of it is taken for the agent's work. Only a whole worktree has one.
type seal struct {
	// Copied maps each copied file to a fingerprint of its content.
	Copied map[string]string `json:"copied"`
	// Setup maps each path that setup changed to a fingerprint of its content.
	Setup map[string]string `json:"setup"`
	// Ignored maps each ignored file that setup made, and that is no known by-product, to its stamp.
	Ignored map[string]string `json:"ignored,omitempty"`
	// Withheld maps each file that was left out for a secret to a fingerprint of its content. Whoever saves next may not know that secret.
	Withheld map[string]string `json:"withheld,omitempty"`
	// Installed lists the folders of dependencies that the last save left out. They may hold very many files, none of which is looked at.
	Installed []string `json:"installed,omitempty"`
	// Index is the stamp of the index, which is the same as long as nobody has run git here.
	Index string `json:"index,omitempty"`
	Time  int64  `json:"time,omitempty"` // in Unix seconds

	// Abandoned and Shelved list commits made here that the branch may lack: those that
	// HEAD walked away from, and those that hold what an unfinished operation had not committed.
	Abandoned []string `json:"abandoned,omitempty"`
	Shelved   []string `json:"shelved,omitempty"`
	// Excludes lists the patterns that the agent added to its private repository's info/exclude.
	Excludes []string `json:"excludes,omitempty"`
	// Stashed lists the stashes in its private repository.
	Stashed []string `json:"stashed,omitempty"`
	Attempt attempt  `json:"attempt,omitzero"`
	// Swapped is set while a Swap is in force.
	Swapped []Change `json:"swapped,omitempty"`
	// Pending is set while a save changes the worktree, so that the next one finishes it.
	Pending *outcome `json:"pending,omitempty"`
}

// attempt is what saving has learnt about the attempt under way. Saving clears the
// signs of it from git, and may have to be repeated.
type attempt struct {
	// Moves counts the entries of HEAD's reflog that came before it.
	Moves      int      `json:"moves,omitempty"`
	Combined   bool     `json:"combined,omitempty"`
	Conflicts  []string `json:"conflicts,omitempty"`
	Unresolved []string `json:"unresolved,omitempty"`
	Rebasing   bool     `json:"rebasing,omitempty"`
	Rewrote    bool     `json:"rewrote,omitempty"`
}

func (w Worktree) sealPath() string { return filepath.Join(w.admin(), "synlynk-seal.json") }

// Seal marks the worktree as whole. copied lists files that must never be
// committed. Whatever else differs from HEAD is recorded as setup output.
// mayDiffer says that a setup has run, or is what Create gave.
func (w Worktree) Seal(ctx context.Context, copied []string, mayDiffer bool) error {
	s := seal{Copied: map[string]string{}, Setup: map[string]string{}, Ignored: map[string]string{}, Time: time.Now().Unix()}
	for _, path := range copied {
		s.Copied[path] = w.fingerprint(ctx, change{path: path})
	}
	if mayDiffer || hasSubmodules(w.Path) || w.mayStartDirty() {
		if err := w.recordAsSetup(ctx, &s, nil); err != nil {
			return err
		}
	}
	s.Index = stamp(filepath.Join(w.admin(), "index"))
	return errors.Join(w.keepReflog(ctx), w.beginAttempt(ctx, s))
}

// keepReflog makes HEAD's log, to which git then adds even where the user has turned reflogs off.
func (w Worktree) keepReflog(ctx context.Context) error {
	log := filepath.Join(w.admin(), "logs", "HEAD")
	if w.Repo.hasReftable() { // with an entry, since git does not say where its first one came from
		return w.git().with("core.logAllRefUpdates=true").do(ctx, "symbolic-ref", "-m", "synlynk: begin", "HEAD", "refs/heads/"+w.Branch)
	}
	if exists(log) {
		return nil
	}
	return errors.Join(os.MkdirAll(filepath.Dir(log), 0o777), os.WriteFile(log, nil, 0o666))
}

// BeginAttempt hands a worktree that has been saved to another attempt.
func (w Worktree) BeginAttempt(ctx context.Context) error {
	s, err := w.readSeal()
	if err != nil {
		return err
	}
	return w.beginAttempt(ctx, s)
}

func (w Worktree) beginAttempt(ctx context.Context, s seal) error {
	s.Attempt = attempt{Moves: len(w.Repo.reflog(ctx, w.admin(), "HEAD"))}
	return w.writeSeal(s)
}

// Reseal records what a command has changed since Save as setup output, so that
// it is never committed as the agent's work. left is what Save left, which stays work.
func (w Worktree) Reseal(ctx context.Context, left []string) error {
	s, err := w.readSeal()
	if err = cmp.Or(err, w.Reclaim()); err == nil {
		err = w.unswap(ctx, &s)
	}
	if err == nil {
		err = w.recordAsSetup(ctx, &s, left)
	}
	if err != nil {
		return err
	}
	return w.writeSeal(s)
}

// recordAsSetup records all that the worktree holds beyond HEAD, but for what is at or under the paths in work.
func (w Worktree) recordAsSetup(ctx context.Context, s *seal, work []string) error {
	st, err := w.status(ctx)
	if err != nil {
		return err
	}
	unwatched, submodules, err := w.unwatched(ctx)
	for _, path := range unwatched {
		st.changes = append(st.changes, change{path: path})
	}
	for _, path := range submodules { // a merge may move a pointer, and leave the submodule where it is
		st.changes = append(st.changes, change{path: path, nested: true})
	}
	work = slices.Concat(work, s.Installed)
	for _, c := range st.changes {
		if !Under(work, c.path) {
			s.Setup[c.path] = w.fingerprint(ctx, c)
		}
	}
	for _, path := range w.ignoredWork(ctx, *s, st) {
		if !Under(work, path) {
			s.Ignored[path] = stamp(filepath.Join(w.Path, path))
		}
	}
	return err
}

func (w Worktree) rememberWithheld(ctx context.Context, s *seal, paths []string) error {
	if len(paths) == 0 {
		return nil
	}
	s.Withheld = map[string]string{}
	for _, path := range paths {
		s.Withheld[path] = w.fingerprint(ctx, change{path: path})
	}
	return w.writeSeal(*s)
}

// Under reports whether a path is one of some others, or lies under one.
func Under(others []string, path string) bool {
	return slices.ContainsFunc(others, func(other string) bool {
		rest, ok := strings.CutPrefix(path, other)
		return ok && (rest == "" || rest[0] == '/')
	})
}

func (w Worktree) writeSeal(s seal) error {
	raw, _ := json.Marshal(s) // it always encodes
	return safefile.WriteDerived(w.sealPath(), string(raw))
}

// mayStartDirty reports whether a fresh checkout can differ from its commit,
// as it does when attributes convert a file, or two names differ only in case.
// Ruling that out spares most jobs a scan of the tree.
func (w Worktree) mayStartDirty() bool {
	index, err := os.ReadFile(filepath.Join(w.admin(), "index"))
	split, _ := fs.Glob(os.DirFS(w.admin()), "sharedindex.*") // the pattern is well formed
	// Only an index of version 2 that is not split spells out every path.
	if err != nil || runtime.GOOS != "linux" || len(split) > 0 || !bytes.HasPrefix(index, []byte("DIRC\x00\x00\x00\x02")) || bytes.Contains(index, []byte("attributes")) {
		return true
	}
	return slices.ContainsFunc([]string{
		filepath.Join(w.Repo.CommonDir, "info", "attributes"),
		filepath.Join(w.Repo.Env.XDG("XDG_CONFIG_HOME", ".config"), "git", "attributes"),
		"/etc/gitattributes",
	}, exists)
}

func (w Worktree) readSeal() (seal, error) {
	s := seal{Ignored: map[string]string{}}
	raw, err := os.ReadFile(w.sealPath())
	if err == nil {
		err = json.Unmarshal(raw, &s)
	}
	return s, err
}

// Sealed reports whether the worktree is there and whole, and lists the files copied into it.
func (w Worktree) Sealed() (copied []string, ok bool) {
	s, err := w.readSeal()
	return slices.Sorted(maps.Keys(s.Copied)), err == nil && w.Exists()
}

const absent = "absent"

// stamp changes whenever a file is written. Unlike a fingerprint, it does not read the file.
func stamp(path string) string {
	info, err := os.Lstat(path)
	if err != nil {
		return absent
	}
	return fmt.Sprint(info.Size(), info.ModTime().UnixNano())
}

// fingerprint changes whenever a path's kind, mode or content does.
func (w Worktree) fingerprint(ctx context.Context, c change) string {
	path := filepath.Join(w.Path, c.path)
	info, err := os.Lstat(path)
	if err != nil {
		return absent
	}
	sum := sha256.New()
	// A path that cannot be read is fingerprinted by its mode alone.
	switch {
	case c.nested && w.Confined:
		describeFiles(sum, path)
	case c.nested && !exists(filepath.Join(path, ".git")): // a submodule that is not checked out
	case c.nested:
		_ = runner{dir: path, env: w.Repo.Env}.stream(ctx, nil, sum, "status", "--porcelain=v2", "--branch")
	case info.Mode().IsRegular():
		if f, err := os.Open(path); err == nil {
			_, _ = io.Copy(sum, f)
			_ = f.Close()
		}
	default:
		target, _ := os.Readlink(path)
		_, _ = io.WriteString(sum, target)
	}
	return fmt.Sprintf("%s %x", info.Mode(), sum.Sum(nil)[:16])
}

// describeFiles writes what changes whenever a file under dir does, its .git folder aside.
func describeFiles(to io.Writer, dir string) {
	// What cannot be read is left out, and the callback returns no error.
	_ = filepath.WalkDir(dir, func(path string, d fs.DirEntry, err error) error {
		if err != nil {
			return nil
		}
		if d.IsDir() && d.Name() == ".git" {
			return fs.SkipDir
		}
		if info, err := d.Info(); err == nil && !d.IsDir() {
			_, _ = fmt.Fprintln(to, path[len(dir):], info.Mode(), info.Size(), info.ModTime().UnixNano())
		}
		return nil
	})
}

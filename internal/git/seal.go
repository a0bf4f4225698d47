package git

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/synlynk/synlynk/internal/safefile"
)

// seal records what a worktree held when it was handed to an agent, so that
// none of it is taken for the agent's work. Only a whole worktree has one.
type seal struct {
	// Copied maps each copied file to a fingerprint of its content.
	Copied map[string]string `json:"copied"`
	// Setup maps each path that setup changed to a fingerprint of its content.
	Setup map[string]string `json:"setup"`
}

func (w Worktree) sealPath() string { return filepath.Join(w.admin(), "synlynk-seal.json") }

// Seal marks the worktree as whole. copied lists files that must never be
// committed. Whatever else differs from HEAD is recorded as setup output.
func (w Worktree) Seal(copied []string, ranSetup bool) error {
	s := seal{Copied: map[string]string{}, Setup: map[string]string{}}
	for _, path := range copied {
		s.Copied[path] = w.fingerprint(change{path: path})
	}
	if ranSetup || w.mayStartDirty() {
		st, err := w.git().status("all", "--ignore-submodules=none")
		if err != nil {
			return err
		}
		for _, c := range st.changes {
			s.Setup[c.path] = w.fingerprint(c)
		}
	}
	return w.writeSeal(s)
}

// Reseal records what a command has changed since Save as setup output, so that
// it is never committed as the agent's work. left is what Save left, which stays work.
func (w Worktree) Reseal(left []string) error {
	s, err := w.readSeal()
	if err != nil {
		return err
	}
	st, err := w.git().status("all", "--ignore-submodules=none")
	if err != nil || len(st.changes) == 0 {
		return err
	}
	for _, c := range st.changes {
		if !slices.Contains(left, strings.TrimSuffix(c.path, "/")) {
			s.Setup[c.path] = w.fingerprint(c)
		}
	}
	return w.writeSeal(s)
}

func (w Worktree) writeSeal(s seal) error {
	raw, err := json.Marshal(s)
	if err != nil {
		return err
	}
	return safefile.WriteDerived(w.sealPath(), string(raw))
}

// mayStartDirty reports whether a fresh checkout can differ from its commit,
// as it does when attributes convert a file, or two names differ only in case.
// Ruling that out spares most jobs a scan of the tree.
func (w Worktree) mayStartDirty() bool {
	index, err := os.ReadFile(filepath.Join(w.admin(), "index"))
	if err != nil || runtime.GOOS != "linux" || bytes.Contains(index, []byte("attributes")) {
		return true
	}
	return slices.ContainsFunc([]string{
		filepath.Join(w.Repo.CommonDir, "info", "attributes"),
		filepath.Join(w.Repo.Env.XDG("XDG_CONFIG_HOME", ".config"), "git", "attributes"),
		filepath.Join(w.Repo.Env.Get("HOME"), ".gitattributes"),
	}, func(path string) bool { _, err := os.Stat(path); return err == nil })
}

func (w Worktree) readSeal() (seal, error) {
	var s seal
	raw, err := os.ReadFile(w.sealPath())
	if err != nil {
		return s, err
	}
	err = json.Unmarshal(raw, &s)
	return s, err
}

// Sealed reports whether the worktree is there and whole, and lists the files copied into it.
func (w Worktree) Sealed() (copied []string, ok bool) {
	s, err := w.readSeal()
	return slices.Sorted(maps.Keys(s.Copied)), err == nil && w.Exists()
}

const absent = "absent"

// fingerprint changes whenever a path's kind, mode or content does.
func (w Worktree) fingerprint(c change) string {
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
	case c.nested:
		_ = runner{dir: path, env: w.Repo.Env}.stream(nil, sum, "status", "--porcelain=v2", "--branch")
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

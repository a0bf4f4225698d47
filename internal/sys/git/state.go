package git

import (
	"cmp"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// ownState reports whether a name in a worktree's git folder is of its HEAD, its index or an open operation.
// The rest says where the folder belongs, is synlynk's own, or holds submodules, which their own .git files lead to.
func ownState(name string) bool {
	top, _, _ := strings.Cut(name, "/")
	switch top {
	case "commondir", "gitdir", "locked", "modules", "git-crypt", "lfs":
		return false
	}
	return !strings.HasPrefix(top, "synlynk") && !strings.HasSuffix(name, ".lock")
}

// stateFiles lists those files of a git folder.
func stateFiles(gitDir string) (files map[string]bool, err error) {
	files = map[string]bool{}
	return files, fs.WalkDir(os.DirFS(gitDir), ".", func(name string, d fs.DirEntry, err error) error {
		switch {
		case err != nil || name == ".":
			return err
		case d.IsDir() && !ownState(name):
			return fs.SkipDir
		case d.Type().IsRegular() && ownState(name):
			files[name] = true
		}
		return nil
	})
}

// mirrorState makes those files of one git folder as another has them. Each is replaced in one step, and it can be repeated.
// Without withHead, the file HEAD stays as it is. mayLink says that nobody will change either index in place.
func mirrorState(from, to string, withHead, mayLink bool) error {
	wanted, err := stateFiles(from)
	present, presentErr := stateFiles(to)
	if err := cmp.Or(err, presentErr); err != nil {
		return err
	}
	if !withHead {
		delete(wanted, "HEAD")
		delete(present, "HEAD")
	}
	// A list of tables, and HEAD, come after what they name.
	names := slices.SortedFunc(maps.Keys(wanted), func(a, b string) int { return strings.Compare(stateOrder(a), stateOrder(b)) })
	for _, name := range names {
		if err := replaceFile(filepath.Join(from, name), filepath.Join(to, name), filepath.Join(to, "synlynk-next"), mayLink && name == "index"); err != nil {
			return err
		}
	}
	for name := range present {
		if !wanted[name] {
			err = errors.Join(err, os.Remove(filepath.Join(to, name)))
			for dir := filepath.Dir(name); dir != "." && os.Remove(filepath.Join(to, dir)) == nil; { // an empty rebase-merge is a rebase
				dir = filepath.Dir(dir)
			}
		}
	}
	return err
}

func stateOrder(name string) string {
	if name == "HEAD" || name == "index" || name == "reftable/tables.list" {
		return "1" + name
	}
	return "0" + name
}

// replaceFile copies a file by way of a temporary name. One that is never changed in place, as an index or an object, is linked. Either way it keeps its time.
func replaceFile(from, to, temporary string, unchanging bool) error {
	defer func() { _ = os.Remove(temporary) }() // a rename onto the same file leaves it
	err := errors.Join(os.RemoveAll(temporary), mkdirLikeParent(filepath.Dir(to)))
	if err == nil && (!unchanging || os.Link(from, temporary) != nil) {
		err = copyIndex(from, temporary)
	}
	if err != nil {
		return err
	}
	return os.Rename(temporary, to)
}

// mkdirLikeParent makes a folder, and any above it, with the mode of the one that holds it. In a shared repository the group may write there.
func mkdirLikeParent(dir string) error {
	if exists(dir) {
		return nil
	}
	if err := mkdirLikeParent(filepath.Dir(dir)); err != nil {
		return err
	}
	parent, err := os.Stat(filepath.Dir(dir))
	if err == nil {
		err = os.Mkdir(dir, 0o777)
	}
	if errors.Is(err, fs.ErrExist) { // another job was first
		return nil
	} else if err != nil {
		return err
	}
	return os.Chmod(dir, parent.Mode()&(fs.ModePerm|fs.ModeSetgid))
}

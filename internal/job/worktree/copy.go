package worktree

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
)

// copyFiles copies the files, folders and globs of worktree.copy from the checkout.
func (b *Builder) copyFiles() (copied []string, err error) {
	// The root keeps a symlink in the commit from leading a copy elsewhere.
	to, err := os.OpenRoot(b.Tree.Path)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, to.Close()) }()
	from := os.DirFS(b.Records.Project.Root)
	for _, pattern := range b.Copy {
		matches, err := fs.Glob(from, filepath.Clean(pattern))
		if err != nil {
			return nil, fmt.Errorf("%s: %w", pattern, err)
		}
		if len(matches) == 0 {
			b.Note("worktree.copy: nothing matches " + pattern)
		}
		for _, match := range matches {
			err := fs.WalkDir(from, match, func(path string, d fs.DirEntry, err error) error {
				switch {
				case err != nil:
					return err
				case d.Name() == ".git" && d.IsDir():
					return fs.SkipDir
				case d.IsDir() || d.Name() == ".git":
					return nil
				}
				if _, err := to.Lstat(path); err == nil { // git tracks it, so the job has it, and may change it
					return nil
				}
				copied = append(copied, path)
				return b.copyFile(to, path, d.Type() == fs.ModeSymlink)
			})
			if err != nil {
				return nil, err
			}
		}
	}
	return copied, nil
}

func (b *Builder) copyFile(to *os.Root, path string, link bool) error {
	if err := to.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return err
	}
	if link {
		target, err := os.Readlink(filepath.Join(b.Records.Project.Root, path))
		if err != nil {
			return err
		}
		return to.Symlink(target, path)
	}
	source, err := b.Records.Project.Path(path)
	if err != nil {
		return err
	}
	info, err := os.Stat(source)
	if err != nil || !info.Mode().IsRegular() {
		return err
	}
	data, err := os.ReadFile(source)
	if err != nil {
		return err
	}
	return to.WriteFile(path, data, info.Mode().Perm())
}

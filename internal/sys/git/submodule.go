package git

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

func hasSubmodules(dir string) bool { return exists(filepath.Join(dir, ".gitmodules")) }

// FillSubmodules checks out every submodule that it can, from the
// repository's own copy where there is one, so that no network is needed.
func (w Worktree) FillSubmodules(ctx context.Context) error {
	return w.fill(ctx, w.Path, filepath.Join(w.Repo.GitDir, "modules"))
}

func (w Worktree) fill(ctx context.Context, dir, copies string) error {
	if !hasSubmodules(dir) {
		return nil
	}
	g := runner{dir: dir, env: w.Repo.Env}
	out, _, err := g.ask(ctx, "config", "-z", "--file", ".gitmodules", "--get-regexp", `^submodule\..*\.path$`)
	errs := []error{err}
	for _, entry := range splitNUL(out) {
		key, path, _ := strings.Cut(entry, "\n")
		section := strings.TrimSuffix(key, ".path")
		name := strings.TrimPrefix(section, "submodule.")
		if !filepath.IsLocal(name) || !filepath.IsLocal(path) || filepath.Clean(path) == "." {
			continue // git itself rejects these
		}
		local := filepath.Join(copies, name)
		_, err := os.Stat(local)
		if err == nil {
			_, err = g.with(section+".url="+local, section+".active=true", "protocol.file.allow=always").
				run(ctx, "submodule", "update", "--checkout", "--", path)
		}
		if err != nil {
			err = w.fillFromRemote(ctx, g, path)
		}
		if err == nil {
			err = w.fill(ctx, filepath.Join(dir, path), filepath.Join(local, "modules"))
		}
		if err != nil {
			errs = append(errs, fmt.Errorf("submodule %s: %w", path, err))
		}
	}
	return errors.Join(errs...)
}

func (w Worktree) fillFromRemote(ctx context.Context, g runner, path string) error {
	err := w.Repo.shared(func() error {
		err := g.do(ctx, "submodule", "init", "--", path)
		if err == nil {
			err = g.do(ctx, "submodule", "sync", "--", path)
		}
		return err
	})
	if err == nil {
		err = g.do(ctx, "submodule", "update", "--checkout", "--", path)
	}
	return err
}

// SubmodulesWithOwnCommits lists submodules that hold commits made in this
// worktree. Those commits live in the worktree's git folder and die with it.
func (w Worktree) SubmodulesWithOwnCommits(ctx context.Context) ([]string, error) {
	if !hasSubmodules(w.Path) {
		return nil, nil
	}
	// A clone's reflog holds only its checkouts; anything else made a commit.
	const script = `if git reflog --format=%gs | grep -qvE '^(clone|checkout|reset):'; then printf '%s\0' "$displaypath"; fi`
	out, err := w.git().run(ctx, "submodule", "--quiet", "foreach", "--recursive", script)
	return splitNUL(out), err
}

// AloneHas reports whether the repository at a path of the worktree has a commit that was
// neither fetched from a remote nor taken from the user's own copy of that submodule.
func (w Worktree) AloneHas(ctx context.Context, path, commit string) bool {
	has := func(top string, args ...string) bool {
		dir := filepath.Join(top, path)
		if !exists(filepath.Join(dir, ".git")) {
			return false
		}
		out, err := runner{dir: dir, env: w.Repo.Env}.run(ctx, args...)
		return err == nil && out != ""
	}
	anywhere, fetched := []string{"cat-file", "-t", commit}, []string{"for-each-ref", "--count=1", "--contains", commit, "refs/remotes"}
	return !w.Confined && has(w.Path, anywhere...) && !has(w.Path, fetched...) && !has(w.Repo.Top, anywhere...)
}

// Submodules lists the worktree's, which a confined program must leave as they are,
// since `git status` runs git inside each. A missing one gets an empty folder.
func (w Worktree) Submodules(ctx context.Context) ([]string, error) {
	_, submodules, err := w.unwatched(ctx)
	if err != nil {
		return nil, err
	}
	root, err := os.OpenRoot(w.Path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = root.Close() }() // it holds nothing unwritten
	var paths []string
	for _, path := range submodules {
		if err := root.MkdirAll(path, 0o777); err != nil {
			return nil, fmt.Errorf("submodule %s: %w", path, err)
		}
		paths = append(paths, filepath.Join(w.Path, path))
	}
	return paths, nil
}

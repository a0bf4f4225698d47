package git

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/synlynk/synlynk/internal/sys/plain"
	"github.com/synlynk/synlynk/internal/sys/safefile"
)

// A sandboxed agent may have meant harm, and could write anything in its private repository. Before its work is
// imported, all that git would obey is taken out, its objects are hashed again, and what names an object or a path is checked.

var errUnsafe = errors.New("it is not as git leaves one, or a commit holds a repository of the agent's own, so only its files remain")

// keptFile matches the files of a private repository that hold only data. W stands for the worktree's own folder there.
var keptFile = plain.Pattern(`^(packed-refs|info/exclude|(refs|logs|reftable)/.+|W/(HEAD|index|sharedindex\.\w+|logs/HEAD|reftable/.+|` +
	`MERGE_(HEAD|MSG|MODE|AUTOSTASH)|(CHERRY_PICK|REVERT)_HEAD|SQUASH_MSG|BISECT_START|` +
	`rebase-(merge|apply)/(head-name|orig-head|stopped-sha|original-commit|autostash|applying)))$`)

// disarm removes every other file, and whatever is no plain file, and puts back those that say how git is to behave.
func (w Worktree) disarm(l loan) error {
	private := w.privateRepo()
	own, _ := filepath.Rel(private, w.privateAdmin()) // it lies inside
	err := filepath.WalkDir(private, func(path string, d fs.DirEntry, err error) error {
		name := strings.TrimPrefix(path, private+"/")
		if rest, isOwn := strings.CutPrefix(name, own+"/"); isOwn {
			name = "W/" + rest
		}
		switch {
		case err != nil:
			return err
		case d.IsDir() && filepath.Dir(name) == "worktrees" && name != own:
			return cmp.Or(safefile.RemoveTree(path), fs.SkipDir)
		case d.IsDir():
			return os.Chmod(path, 0o700)
		case d.Type().IsRegular() && (keptFile().MatchString(name) || objectFile().MatchString(name) && !strings.HasSuffix(name, ".promisor")):
			return os.Chmod(path, 0o644)
		}
		return os.Remove(path)
	})
	if err != nil {
		return err
	}
	if err := w.layOutPrivate(privateConfig{local: l.Config}); err != nil {
		return fmt.Errorf("%w: %w", errUnsafe, err)
	}
	for _, name := range []string{"config.worktree", "info/sparse-checkout"} {
		if text, readErr := os.ReadFile(filepath.Join(w.admin(), name)); readErr == nil {
			err = errors.Join(err, writeBelow(filepath.Join(w.privateAdmin(), name), text, 0o666))
		}
	}
	return err
}

// importConfinedObjects takes in the private repository's objects as git does those of a stranger's push, and then removes them there.
func (w Worktree) importConfinedObjects(ctx context.Context) error {
	objects := filepath.Join(w.privateRepo(), "objects")
	alternates := filepath.Join(w.privateRepo(), alternatesFile)
	g := w.Repo.git()
	g.env = g.env.With("GIT_OBJECT_DIRECTORY", objects)
	if err := os.Remove(alternates); err != nil { // so that only its own are listed
		return err
	}
	listed, err := g.output(ctx, nil, "cat-file", "--batch-all-objects", "--unordered", "--batch-check=%(objectname)")
	if err := os.WriteFile(alternates, []byte(w.alternates()), 0o666); err != nil {
		return err
	}
	if err == nil && listed != "" {
		pack, packing := io.Pipe()
		go func() {
			_ = packing.CloseWithError(g.stream(ctx, strings.NewReader(listed), packing, "pack-objects", "--quiet", "--stdout", "--local", "--window=0")) // it returns nil
		}()
		err = w.Repo.git().stream(ctx, pack, nil, "unpack-objects", "-q", "--strict")
		_ = pack.Close() // likewise
	}
	if err != nil && !strings.Contains(err.Error(), syscall.ENOSPC.Error()[1:]) { // with room made, the next try may work
		err = fmt.Errorf("%w (%w)", errUnsafe, err)
	}
	if err != nil {
		return err
	}
	if err := errors.Join(os.RemoveAll(objects), writeBelow(alternates, []byte(w.alternates()), 0o666), w.dropForgedLFS()); err != nil {
		return err
	}
	return w.ShareObjects()
}

// dropForgedLFS removes the objects of Git LFS whose content does not have their name.
func (w Worktree) dropForgedLFS() error {
	files, _ := fs.Glob(os.DirFS(w.privateRepo()), "lfs/objects/*/*/*") // the pattern is well formed
	for _, name := range files {
		path, sum := filepath.Join(w.privateRepo(), name), sha256.New()
		if file, err := os.Open(path); err == nil {
			_, _ = io.Copy(sum, file) // one that cannot be read has another sum
			_ = file.Close()
		}
		if fmt.Sprintf("%x", sum.Sum(nil)) != filepath.Base(name) {
			if err := os.RemoveAll(path); err != nil {
				return err
			}
		}
	}
	return nil
}

var objectName = plain.Pattern(`^[0-9a-f]{7,64}$`)

// vet refuses a private repository in which what should name an object could pass for an option, whose
// index names a path outside the worktree, or by which git would take a repository of the agent's for a submodule.
func (w Worktree) vet(ctx context.Context, l loan, now refs) error {
	op := readOperation(w.privateAdmin())
	commits := slices.Concat(op.merging, []string{op.rebaseFrom, op.picking, op.autostash})
	for name, value := range now {
		if value != l.Refs[name] && !strings.HasPrefix(value, "ref: ") {
			commits = append(commits, value)
		}
	}
	moves := w.Repo.reflog(ctx, w.privateAdmin(), "HEAD")
	for _, m := range slices.Concat(moves, w.Repo.reflog(ctx, w.privateRepo(), "refs/stash")) {
		commits = appendNew(commits, m.from, m.to)
	}
	if head, _ := os.ReadFile(filepath.Join(w.privateAdmin(), "HEAD")); !bytes.HasPrefix(head, []byte("ref: refs/heads/")) { // its absence has been ruled out
		commits = append(commits, cmp.Or(strings.TrimSpace(string(head)), "none"))
	}
	commits = slices.DeleteFunc(commits, func(name string) bool { return name == "" })
	index, err := w.privateGit().run(ctx, "ls-files", "-z", "--stage")
	if err != nil || op.rebaseRef != "" && op.rebaseRef != "detached HEAD" && now[op.rebaseRef] == "" ||
		slices.ContainsFunc(commits, func(name string) bool { return !objectName().MatchString(name) }) {
		return errUnsafe
	}
	nested, err := w.ownRepositories(ctx)
	if err != nil {
		return err
	}
	for _, entry := range splitNUL(index) {
		about, path, _ := strings.Cut(entry, "\t")
		if !filepath.IsLocal(path) || strings.Contains("/"+strings.ToLower(path)+"/", "/.git/") || strings.HasPrefix(about, modeSubmodule) && slices.Contains(nested, path) {
			return errUnsafe
		}
	}
	if len(nested) == 0 {
		return nil
	}
	g := w.Repo.git()
	g.env = g.env.With("GIT_LITERAL_PATHSPECS", "1")
	for _, commit := range commits {
		if entries, _ := g.run(ctx, slices.Concat([]string{"ls-tree", "--full-tree", commit, "--"}, nested)...); strings.Contains("\n"+entries, "\n"+modeSubmodule) { // a tag of a blob has none
			return errUnsafe
		}
	}
	return nil
}

// ownRepositories lists the folders of the worktree that have a .git, and are not among the submodules that it was given.
func (w Worktree) ownRepositories(ctx context.Context) (nested []string, err error) {
	_, submodules, err := w.unwatched(ctx)
	// What cannot be read, git cannot enter either, and the callback returns no other error.
	_ = filepath.WalkDir(w.Path, func(path string, d fs.DirEntry, err error) error {
		name := strings.TrimPrefix(path, w.Path+"/")
		switch {
		case err != nil || name == ".git":
			return nil
		case d.Name() == ".git":
			nested = append(nested, filepath.Dir(name))
		case !slices.Contains(submodules, name):
			return nil
		}
		if d.IsDir() {
			return fs.SkipDir
		}
		return nil
	})
	return nested, err
}

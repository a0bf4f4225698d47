package git

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// refs maps full names to objects. A symbolic ref has "ref: " and its target.
type refs map[string]string

func (g runner) listRefs(ctx context.Context, patterns ...string) (refs, error) {
	out, err := g.run(ctx, append([]string{"for-each-ref", "--format=%(refname) %(objectname) %(symref)"}, patterns...)...)
	listed := refs{}
	for line := range strings.Lines(out) {
		if fields := strings.Fields(line); len(fields) > 2 {
			listed[fields[0]] = "ref: " + fields[2]
		} else if len(fields) == 2 {
			listed[fields[0]] = fields[1]
		}
	}
	return listed, err
}

// lendRefs gives the private repository the user's refs as they are now.
func (w Worktree) lendRefs(ctx context.Context, lent refs) error {
	if w.Repo.hasReftable() {
		return w.setPrivateRefs(ctx, lent)
	}
	private := w.privateRepo()
	var packed strings.Builder
	var errs []error
	for name, value := range lent {
		if !strings.HasPrefix(value, "ref: ") {
			packed.WriteString(value + " " + name + "\n") // with no header, git sorts them itself
		}
	}
	for name := range looseRefs(private) {
		if lent[name] != "" {
			errs = append(errs, os.Remove(filepath.Join(private, name)))
		}
	}
	for name, value := range lent {
		if strings.HasPrefix(value, "ref: ") {
			errs = append(errs, writeBelow(filepath.Join(private, name), []byte(value+"\n"), 0o666))
		}
	}
	return errors.Join(append(errs, os.WriteFile(filepath.Join(private, "packed-refs"), []byte(packed.String()), 0o666))...)
}

// setPrivateRefs sets some refs of the private repository through git.
func (w Worktree) setPrivateRefs(ctx context.Context, set refs) (err error) {
	var updates strings.Builder
	for name, value := range set {
		if target, symbolic := strings.CutPrefix(value, "ref: "); symbolic {
			err = errors.Join(err, w.privateGit().do(ctx, "symbolic-ref", name, target))
		} else {
			fmt.Fprintf(&updates, "update %s %s\n", name, value)
		}
	}
	// By its own folder, so that the worktree's HEAD gets no entry in its log.
	g := runner{dir: w.privateRepo(), env: w.Repo.Env, args: []string{"--git-dir=" + w.privateRepo()}}
	return errors.Join(err, g.stream(ctx, strings.NewReader(updates.String()), nil, "update-ref", "--stdin"))
}

// looseRefs reads the refs of a repository that have a file each.
func looseRefs(repo string) refs {
	found := refs{}
	// A folder that cannot be read shows when git is asked, and the callback returns no error.
	_ = fs.WalkDir(os.DirFS(repo), "refs", func(name string, d fs.DirEntry, err error) error {
		if err == nil && !d.IsDir() {
			text, _ := os.ReadFile(filepath.Join(repo, name))
			found[name] = strings.TrimSpace(string(text))
		}
		return nil
	})
	return found
}

// ShowBranches gives an isolated worktree some of the user's branches as they are now.
func (w Worktree) ShowBranches(ctx context.Context, branches []string) error {
	var names []string
	for _, branch := range branches {
		if branch != w.Branch && branch != "" {
			names = append(names, "refs/heads/"+branch)
		}
	}
	if len(names) == 0 || !w.Isolated() {
		return nil
	}
	now, err := w.Repo.git().listRefs(ctx, names...)
	return cmp.Or(err, w.setPrivateRefs(ctx, now))
}

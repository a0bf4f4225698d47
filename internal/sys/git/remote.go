package git

import (
	"context"
	"fmt"
	"maps"
	"os/exec"
	"slices"
	"strings"

	"github.com/synlynk/synlynk/internal/sys/problem"
	"github.com/synlynk/synlynk/internal/sys/proc"
)

// PushRemote is the remote to which git would push a branch that is based on base.
func (r Repo) PushRemote(ctx context.Context, base string) (string, error) {
	remotes, err := r.Remotes(ctx)
	if err != nil {
		return "", err
	}
	for _, key := range []string{"branch." + base + ".pushRemote", "remote.pushDefault", "branch." + base + ".remote"} {
		if name, err := r.Config(ctx, key); err != nil || slices.Contains(remotes, name) {
			return name, err
		}
	}
	switch {
	case slices.Contains(remotes, "origin"):
		return "origin", nil
	case len(remotes) == 1:
		return remotes[0], nil
	}
	return "", problem.Refusal("no_remote", "this repository has no remote named origin").
		Fix("add one with `git remote add origin URL`, or name one with `git config remote.pushDefault NAME`")
}

// Push makes a remote's branch hold a commit. It never forces, and never
// prompts. The user's pre-push hook runs, since Git LFS uploads from it.
func (r Repo) Push(ctx context.Context, remote, commit, branch string) error {
	_, err := r.Network(ctx, "push", "--quiet", "--no-follow-tags", "--", remote, commit+":refs/heads/"+branch)
	return err
}

// PushedTip is the commit that a branch has where a remote is pushed to, or empty.
func (r Repo) PushedTip(ctx context.Context, remote, branch string) (string, error) {
	url, err := r.git().run(ctx, "remote", "get-url", "--push", "--", remote)
	if err != nil {
		return "", err
	}
	out, err := r.Network(ctx, "ls-remote", "--", url, "refs/heads/"+branch)
	tip, _, _ := strings.Cut(out, "\t")
	return strings.TrimSpace(tip), err
}

// Network runs a git command that talks to a remote, and ends it, with its helpers, when ctx ends.
func (r Repo) Network(ctx context.Context, args ...string) (string, error) {
	cmd := exec.Command("git", args...)
	cmd.Dir, cmd.Env = r.Top, r.Env.With("PWD", r.Top).With("GIT_TERMINAL_PROMPT", "0")
	out, err := proc.Output(ctx, cmd, 1<<20)
	if err == nil && out.Code != 0 {
		err = fmt.Errorf("%s (exit status %d)", strings.TrimSpace(out.Stderr), out.Code)
	}
	if err != nil {
		return "", fmt.Errorf("git %s: %w", args[0], err)
	}
	return out.Stdout, nil
}

// ForkOwner is the account under which a remote is hosted, if another remote
// is under another, as the repository that it was forked from is. Else it is empty.
func (r Repo) ForkOwner(ctx context.Context, remote string) (string, error) {
	out, _, err := r.git().ask(ctx, "config", "-z", "--get-regexp", `^remote\..*\.url$`)
	owners := map[string]string{}
	for _, entry := range splitNUL(out) {
		key, url, _ := strings.Cut(entry, "\n")
		// Both HOST:OWNER/NAME and SCHEME://HOST/OWNER/NAME end alike, and a local path has no colon.
		if parts := strings.FieldsFunc(url, func(r rune) bool { return r == '/' || r == ':' }); len(parts) > 2 && strings.Contains(url, ":") {
			owners[key] = parts[len(parts)-2]
		}
	}
	own := owners["remote."+remote+".url"]
	for _, other := range owners {
		if !strings.EqualFold(other, own) {
			return own, err
		}
	}
	return "", err
}

// BranchAtRemote is a local or remote-tracking branch's name as a remote knows it.
func (r Repo) BranchAtRemote(ctx context.Context, name string) (string, error) {
	ref, _, err := r.git().ask(ctx, "rev-parse", "--verify", "--quiet", "--symbolic-full-name", name)
	if tracking, ok := strings.CutPrefix(ref, "refs/remotes/"); ok {
		_, name, _ = strings.Cut(tracking, "/")
	}
	return strings.TrimPrefix(name, "refs/heads/"), err
}

// Pack makes ref a commit with no parent that holds files, so that they can travel by a remote.
func (r Repo) Pack(ctx context.Context, ref string, files map[string]string) error {
	var script strings.Builder
	fmt.Fprintf(&script, "commit %s\ncommitter synlynk <synlynk@localhost> now\ndata 0\n", ref)
	for _, name := range slices.Sorted(maps.Keys(files)) {
		fmt.Fprintf(&script, "M 100644 inline %s\ndata %d\n%s\n", name, len(files[name]), files[name])
	}
	return r.git().stream(ctx, strings.NewReader(script.String()), nil, "fast-import", "--quiet", "--force", "--date-format=now")
}

// Unpack reads a file of the commit at ref, byte for byte.
func (r Repo) Unpack(ctx context.Context, ref, name string) (string, error) {
	return r.git().output(ctx, nil, "cat-file", "blob", ref+":"+name)
}

// RemoteURL is the address of a remote. It is empty if there is no such remote.
func (r Repo) RemoteURL(ctx context.Context, name string) string {
	url, _ := r.git().run(ctx, "remote", "get-url", "--", name) // git fails for an unknown name
	return url
}

// Remotes lists the remotes' names.
func (r Repo) Remotes(ctx context.Context) ([]string, error) {
	out, err := r.git().run(ctx, "remote")
	return strings.Fields(out), err
}

// OnRemote reports whether a branch of a remote held a commit when it was last fetched.
func (r Repo) OnRemote(ctx context.Context, remote, commit string) (bool, error) {
	holder, err := r.git().run(ctx, "for-each-ref", "--count=1", "--contains", commit, "refs/remotes/"+remote+"/")
	return holder != "", err
}

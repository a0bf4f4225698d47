// Package git runs git as a program, so that users' config, filters and
// credentials apply. Its commands run no hooks, and never act on a repository
// that the caller's environment names. A command stops when its context ends, but for those that
// save work or move a checkout, which run to their end.
package git

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"go/version"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/synlynk/synlynk/internal/sys/problem"
	"github.com/synlynk/synlynk/internal/sys/proc"
	"github.com/synlynk/synlynk/internal/sys/safefile"
)

// Oldest is the first release of git that does all that is asked of it here.
const Oldest = "2.34"

// exitUsage is git's exit code for an option that it does not know.
const exitUsage = 129

// Scrub drops the variables with which git points a hook at its own repository
// and commit, and those that change what a pathspec means.
func Scrub(env proc.Env) proc.Env {
	return env.Without("GIT_DIR", "GIT_WORK_TREE", "GIT_IMPLICIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR",
		"GIT_OBJECT_DIRECTORY", "GIT_ALTERNATE_OBJECT_DIRECTORIES", "GIT_QUARANTINE_PATH", "GIT_GRAFT_FILE",
		"GIT_SHALLOW_FILE", "GIT_PREFIX", "GIT_INTERNAL_SUPER_PREFIX", "GIT_NAMESPACE", "GIT_CONFIG",
		"GIT_AUTHOR_DATE", "GIT_REFLOG_ACTION",
		"GIT_LITERAL_PATHSPECS", "GIT_GLOB_PATHSPECS", "GIT_NOGLOB_PATHSPECS", "GIT_ICASE_PATHSPECS")
}

// Repo is a checkout.
type Repo struct {
	Top       string // the top of the working tree
	GitDir    string // this checkout's own git folder
	CommonDir string // the git folder that all worktrees share
	Env       proc.Env
	// shielded keeps the terminal's signals from git, for work that Ctrl-C must not cut short.
	shielded bool
}

// Discover finds the checkout that holds dir, an absolute path, without starting a process.
func Discover(dir string, env proc.Env) (Repo, bool) {
	for ; ; dir = filepath.Dir(dir) {
		gitDir := filepath.Join(dir, ".git")
		if target, ok := pointer(gitDir, "gitdir: "); ok {
			gitDir = publicGitDir(target)
		}
		if _, err := os.Stat(filepath.Join(gitDir, "HEAD")); err == nil {
			repo := Repo{Top: dir, GitDir: gitDir, CommonDir: gitDir, Env: Scrub(env)}
			if common, ok := pointer(filepath.Join(gitDir, "commondir"), ""); ok {
				repo.CommonDir = common
			}
			return repo, true
		}
		if dir == filepath.Dir(dir) {
			return Repo{}, false
		}
	}
}

// pointer reads a file that holds a path, which may be relative to the file.
func pointer(file, prefix string) (string, bool) {
	raw, err := os.ReadFile(file)
	path, ok := strings.CutPrefix(strings.TrimRight(string(raw), "\r\n"), prefix)
	return safefile.From(filepath.Dir(file), path), ok && err == nil
}

// runner runs git in one place.
type runner struct {
	dir  string
	env  proc.Env
	args []string // before the subcommand
	// ownGroup starts git in a process group of its own.
	ownGroup bool
}

// git runs in the checkout. Where that is not known, or has been removed, it runs on the repository alone.
func (r Repo) git() runner {
	g := runner{dir: r.Top, env: r.Env, ownGroup: r.shielded}
	switch {
	case r.CommonDir == "" || exists(r.Top):
	case exists(r.GitDir):
		g.dir, g.args = r.CommonDir, []string{"--git-dir=" + r.GitDir}
	default:
		g.dir, g.args = r.CommonDir, []string{"--git-dir=" + r.CommonDir}
	}
	return g
}

// with adds settings, each NAME=VALUE.
func (g runner) with(settings ...string) runner {
	g.args = slices.Clip(g.args)
	for _, s := range settings {
		g.args = append(g.args, "-c", s)
	}
	return g
}

// Anonymous is an environment in which git commits under a fallback identity.
func Anonymous(env proc.Env) proc.Env {
	return env.WithAll(map[string]string{
		"GIT_AUTHOR_NAME": "synlynk", "GIT_AUTHOR_EMAIL": "synlynk@localhost",
		"GIT_COMMITTER_NAME": "synlynk", "GIT_COMMITTER_EMAIL": "synlynk@localhost",
	})
}

func (g runner) anonymous() runner {
	g.env = Anonymous(g.env)
	return g
}

func (g runner) command(ctx context.Context, args ...string) *exec.Cmd {
	// Only an empty value turns the monitor off in every release: before 2.36, "false" names a program.
	g = g.with("core.hooksPath=/dev/null", "core.fsmonitor=")
	cmd := exec.CommandContext(ctx, "git", append(g.args, args...)...)
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) } // on TERM, unlike KILL, git removes its lock files
	if g.ownGroup {                                                          // with what it has started, such as a signing program that waits for a person
		cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGTERM) }
	}
	cmd.Dir, cmd.SysProcAttr = g.dir, &syscall.SysProcAttr{Setpgid: g.ownGroup}
	cmd.Env = append(g.env.With("PWD", g.dir), "GIT_TERMINAL_PROMPT=0", "GIT_OPTIONAL_LOCKS=0")
	return cmd
}

func (g runner) stream(ctx context.Context, stdin io.Reader, stdout io.Writer, args ...string) error {
	var stderr bytes.Buffer
	cmd := g.command(ctx, args...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = stdin, stdout, &stderr
	err := cmd.Run()
	switch {
	case err != nil && ctx.Err() != nil:
		return fmt.Errorf("git %s: %w", args[0], ctx.Err())
	case errors.Is(err, exec.ErrNotFound):
		return problem.Input("no_git", "git is not installed").Fix("install git %s or later", Oldest)
	case err != nil && cmd.ProcessState.ExitCode() == exitUsage:
		reason, _, _ := strings.Cut(stderr.String(), "\n") // the rest is its help page
		return problem.Refusal("old_git", "git %s: %s (%w)", args[0], reason, err).Fix("install git %s or later", Oldest)
	case err != nil:
		return fmt.Errorf("git %s: %s (%w)", args[0], strings.TrimSpace(stderr.String()), err)
	}
	return nil
}

// output returns the output byte for byte. stdin may be nil.
func (g runner) output(ctx context.Context, stdin io.Reader, args ...string) (string, error) {
	var out strings.Builder
	err := g.stream(ctx, stdin, &out, args...)
	return out.String(), err
}

// run returns the output without its last line end.
func (g runner) run(ctx context.Context, args ...string) (string, error) {
	out, err := g.output(ctx, nil, args...)
	return strings.TrimSuffix(out, "\n"), err
}

// do runs a command whose output is not wanted.
func (g runner) do(ctx context.Context, args ...string) error {
	return g.stream(ctx, nil, nil, args...)
}

// feed gives paths, if there are any, to a command that reads them NUL-separated.
func (g runner) feed(ctx context.Context, paths []string, args ...string) error {
	if len(paths) == 0 {
		return nil
	}
	return g.stream(ctx, strings.NewReader(strings.Join(paths, "\x00")+"\x00"), nil, args...)
}

// ask runs a command that answers no by exiting 1.
func (g runner) ask(ctx context.Context, args ...string) (out string, yes bool, err error) {
	out, err = g.run(ctx, args...)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && exit.ExitCode() == 1 {
		return "", false, nil
	}
	return out, err == nil, err
}

func splitNUL(out string) []string {
	return strings.FieldsFunc(out, func(r rune) bool { return r == 0 })
}

// Init makes dir a repository whose one commit, on main, holds its files.
func Init(ctx context.Context, dir string, env proc.Env) error {
	if err := (runner{dir: dir, env: Scrub(env)}).do(ctx, "init", "--quiet", "--initial-branch=main"); err != nil {
		return err
	}
	return CommitAll(ctx, dir, env, "Start")
}

// CommitAll commits everything in a throwaway repository, in synlynk's name. It leaves no gc running behind.
func CommitAll(ctx context.Context, dir string, env proc.Env, message string) error {
	g := runner{dir: dir, env: Scrub(env)}.with("user.name=synlynk", "user.email=synlynk@localhost", "maintenance.auto=false", "gc.auto=0")
	if err := g.do(ctx, "add", "--all"); err != nil {
		return err
	}
	return g.do(ctx, "commit", "--quiet", "--no-gpg-sign", "--allow-empty", "--message="+message)
}

// Version is the installed git's, as major.minor.
func Version(ctx context.Context, env proc.Env) (string, error) {
	out, err := runner{dir: "/", env: env}.run(ctx, "version")
	parts := strings.SplitN(strings.TrimPrefix(out, "git version "), ".", 3)
	return strings.Join(parts[:min(len(parts), 2)], "."), err
}

// needRelease refuses a git older than Oldest.
func needRelease(ctx context.Context, env proc.Env) error {
	release, err := Version(ctx, env)
	if err == nil && version.Compare("go"+release, "go"+Oldest) < 0 {
		return problem.Refusal("old_git", "git %s is too old", release).Fix("install git %s or later", Oldest)
	}
	return err
}

// Unattended is the repository for commands that must ask nobody for a passphrase, and that end, with all they have started, when their context does.
func (r Repo) Unattended() Repo {
	r.shielded, r.Env = true, r.Env.Without("DISPLAY", "WAYLAND_DISPLAY", "GPG_TTY").With("SSH_ASKPASS_REQUIRE", "never")
	return r
}

package git

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/synlynk/synlynk/internal/proc"
)

func TestGitTakesANewWorktreeForItsOwn(t *testing.T) {
	for name, setup := range map[string][]string{"ordinary": {"status"}, "sparse": {"sparse-checkout", "set", "--no-cone", "/kept"}} {
		t.Run(name, func(t *testing.T) {
			dir, home := t.TempDir(), t.TempDir()
			env := proc.Env{"PATH=" + os.Getenv("PATH"), "HOME=" + home, "GIT_CONFIG_NOSYSTEM=1"}
			if err := errors.Join(os.WriteFile(filepath.Join(dir, "kept"), nil, 0o600), os.WriteFile(filepath.Join(dir, "other"), nil, 0o600), Init(dir, env)); err != nil {
				t.Fatal(err)
			}
			git := func(in string, args ...string) string {
				t.Helper()
				out, err := runner{dir: in, env: env}.run(args...)
				if err != nil {
					t.Fatal(err)
				}
				return out
			}
			git(dir, setup...)
			repo, _ := Discover(dir, env)
			w := Worktree{Repo: repo, Path: filepath.Join(home, "trees", "job-1"), Branch: "dispatch/a/job-1"}
			if err := w.Create(git(dir, "rev-parse", "HEAD")); err != nil {
				t.Fatal(err)
			}
			_, err := os.Stat(filepath.Join(w.Path, "other"))
			if want := name == "ordinary"; repo.ordinary() != want || (err == nil) != want {
				t.Errorf("ordinary is %v, and the file outside the sparse set gives %v", repo.ordinary(), err)
			}
			git(dir, "worktree", "prune")
			git(dir, "fsck")
			if got := git(w.Path, "status", "--short", "--branch"); got != "## "+w.Branch {
				t.Errorf("the status is %q", got)
			}
			if got := git(dir, "worktree", "list"); !strings.Contains(got, "["+w.Branch+"]") {
				t.Errorf("the worktrees are %q", got)
			}
			git(dir, "worktree", "remove", w.Path)
		})
	}
}

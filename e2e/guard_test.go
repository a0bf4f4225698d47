package e2e

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/synlynk/synlynk/e2e/rig"
	"github.com/synlynk/synlynk/internal/job"
	"github.com/synlynk/synlynk/internal/sys/proc"
)

// usersGit is all of a repository's refs and settings that are not synlynk's.
func usersGit(p *rig.Project) string {
	refs := p.Git("for-each-ref", "refs/heads/main", "refs/heads/mine", "refs/heads/side", "refs/tags", "refs/stash", "refs/remotes")
	return refs + p.Read(".git/config") + p.Read(".git/hooks/pre-commit") + p.Git("stash", "list") + p.Git("ls-remote", "origin")
}

// guarded is a project with a remote, and a stash of the user's.
func guarded(t *testing.T) *rig.Project {
	t.Helper()
	p := withHistory(t)
	addRemote(p)
	p.Git("push", "-q", "origin", "main")
	p.Write("README.md", "the user's own edit\n")
	p.Git("stash", "-q")
	return p
}

// asEachUser runs a test as root and as an ordinary user. Only root can be both.
func asEachUser(t *testing.T, test func(t *testing.T, become func(*rig.Project))) {
	t.Parallel()
	t.Run("as this user", func(t *testing.T) { test(t, func(*rig.Project) {}) })
	if os.Geteuid() == 0 {
		t.Run("as an ordinary user", func(t *testing.T) { test(t, func(p *rig.Project) { p.Attr = withoutPrivilege(t) }) })
	}
}

func TestEachJobHasItsOwnStashes(t *testing.T) { asEachUser(t, testOwnStashes) }

func testOwnStashes(t *testing.T, become func(*rig.Project)) {
	p := guarded(t)
	become(p)
	before := usersGit(p)
	arm(p, "one")
	arm(p, "two")
	one := begin(p, scripted("touch alpha; git stash -u; pause one; git stash pop"))
	awaitPause(p, "one")
	two := begin(p, scripted("touch beta; git stash -u; pause two; git stash pop"))
	awaitPause(p, "two")
	disarm(p, "one")
	wantFiles(t, "the first", lastAttempt(p, one).FilesChanged, "alpha")
	disarm(p, "two")
	wantFiles(t, "the second", lastAttempt(p, two).FilesChanged, "beta")
	wantFiles(t, "one with nothing to stash", done(p, scripted("git stash; git stash pop; touch gamma")).FilesChanged, "gamma")

	left := done(p, scripted("touch four; git stash -u"))
	wantFiles(t, "a stash that was left", left.LeftUncommitted, "four")
	again := p.Job("dispatch", "--resume", left.ID, "--task", "sh: "+scripted("git stash pop"), "--wait")
	if wantFiles(t, "the next attempt", again.FilesChanged, "four"); len(again.LeftUncommitted) > 0 || usersGit(p) != before {
		t.Errorf("it left %q, and the user has:\n%s\nwant:\n%s", again.LeftUncommitted, usersGit(p), before)
	}
}

func TestAJobsGitCommandsDoNotReachTheUsersRepository(t *testing.T) {
	t.Parallel()
	for name, script := range map[string]string{
		"it commits on main":   "git checkout main; make work",
		"it sets an identity":  "git config user.email bot@example.com; make work",
		"it pushes":            "make work; git push origin HEAD:main; git push $(git remote get-url origin) HEAD:refs/heads/mine; git push backup HEAD:main; git push https://example.invalid/ HEAD:main",
		"it branches and tags": "git switch -c mine; make work; git tag v9; git branch -D main; git remote remove origin",
		"it installs a hook":   "make work; h=$(git rev-parse --git-path hooks); mkdir -p $h; echo false >$h/pre-commit",
		"it collects garbage":  "make work; git gc --prune=now",
		"it breaks its config": "make work; echo '[' >>$(git rev-parse --git-path config)",
	} {
		t.Run(name, func(t *testing.T) {
			asEachUser(t, func(t *testing.T, become func(*rig.Project)) {
				p := guarded(t)
				become(p)
				p.Git("config", "--global", "url."+p.Git("remote", "get-url", "origin")+".pushInsteadOf", "https://example.invalid/")
				p.Git("config", "remote.backup.url", "/nowhere")
				p.Git("config", "remote.backup.pushurl", p.Git("remote", "get-url", "origin"))
				before := usersGit(p)
				j := done(p, scripted(script))
				wantFiles(t, "its work", j.FilesChanged, "work")
				if usersGit(p) != before || !j.Guard.OfHost() || p.Git("-C", j.Worktree, "symbolic-ref", "--short", "HEAD") != j.Branch {
					t.Errorf("under the guard %q, the user has:\n%s\nwant:\n%s", j.Guard, usersGit(p), before)
				}
				wantIn(p, p.Git("log", "--format=%s", j.Branch), "work")
				p.Git("fsck", "--strict")
				wantLanding(p, "", j.ID)
			})
		})
	}
}

func TestOnlyAPersonLiftsTheGuard(t *testing.T) {
	p := guarded(t)
	const pushes = "make work; git push origin HEAD:refs/heads/mine"
	wantIn(p, p.OK("logs", done(p, scripted(pushes+"; true")).ID), "cannot push")
	if j := done(p, scripted(pushes), "--no-guard"); j.Guard != job.GuardOff || !strings.Contains(p.Git("ls-remote", "origin"), "mine") {
		t.Errorf("%+v", j)
	}
	p.Write(".synlynk/config.json", `{"guard": {"enabled": false}}`)
	wantRefusal(p, "untrusted", "dispatch", "a", "--task", "x")
	p.OK("trust")
	if j := done(p, "true"); j.Guard != job.GuardOff {
		t.Errorf("%+v", j)
	}
}

func TestWorkInAPrivateFolderOutlastsWhatHappensOutside(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		meanwhile func(*rig.Project, job.View)
		want      string
	}{
		"a kill":   {func(p *rig.Project, j job.View) { p.Must(syscall.Kill(j.SupervisorPID, syscall.SIGKILL)) }, "edit first"},
		"a gc":     {func(p *rig.Project, _ job.View) { p.Git("worktree", "prune"); p.Git("gc", "-q", "--prune=now") }, "edit first second"},
		"a repair": {func(p *rig.Project, _ job.View) { p.Git("worktree", "repair") }, "edit first second"},
		"a commit to its branch": {func(p *rig.Project, j job.View) {
			commitFile(p, "users", "x")
			p.Git("update-ref", "refs/heads/"+j.Branch, "main")
		}, "edit first second users"},
	} {
		t.Run(name, func(t *testing.T) {
			p := guarded(t)
			p.Settings(`{"failover": {"max_attempts": 1}}`)
			arm(p, "work")
			j := begin(p, scripted("make first; touch stashed; git stash -u; touch edit; pause work; make second"))
			awaitPause(p, "work")
			if c.meanwhile(p, p.Started(j)); name != "a kill" {
				disarm(p, "work")
			}
			j = lastAttempt(p, j)
			wantFiles(t, "its work", j.FilesChanged, strings.Fields(c.want)...)
			wantFiles(t, "its stash", j.LeftUncommitted, "stashed")
			if status := p.Git("-C", j.Worktree, "status", "--porcelain", "--branch"); status != "## "+j.Branch || strings.Contains(p.Read(j.Worktree+"/.git"), "private") {
				t.Errorf("it should be an ordinary worktree again: %s", status)
			}
		})
	}
}

func TestAChildStartsFromItsOwnersCommitsAndIsMergedBack(t *testing.T) {
	p := guarded(t)
	p.Script("delegate", `git merge --no-edit $(synlynk dispatch a --task 'sh: cp first copy' --wait --json | sed 's/.*"branch":"\([^"]*\)".*/\1/')`)
	j := done(p, scripted("make first; delegate"))
	wantFiles(t, "its work", j.FilesChanged, "copy", "first")
}

func TestTheAgentsCommitsRunTheUsersHooks(t *testing.T) {
	p := guarded(t)
	p.Must(os.MkdirAll(p.Path(".git/hooks"), 0o777))
	p.Must(os.Symlink(p.Script("hook", "touch $HOME/hooked"), p.Path(".git/hooks/pre-commit")))
	done(p, scripted("make work; test -e $HOME/hooked && touch seen"), "--verify", "test -e seen")
}

func TestThePrivateFolderInEveryKindOfRepository(t *testing.T) {
	t.Parallel()
	cloned := func(flags ...string) func(*rig.Project) {
		return func(p *rig.Project) {
			p.Git("config", "uploadpack.allowFilter", "true")
			if r := p.Capture(p.Command("git", append([]string{"clone", "-q", "file://" + p.Root, p.Dir + "/clone"}, flags...)...)); r.Code != 0 {
				p.T.Skip("this git cannot make one: " + r.Stderr)
			}
			p.Root = p.Dir + "/clone"
		}
	}
	for name, c := range map[string]struct {
		setUp  func(*rig.Project)
		script string
	}{
		"shallow": {cloned("--depth=1"), "git log"},
		"partial": {cloned("--filter=blob:none"), "git show origin/side:side"},
		"reftable": {func(p *rig.Project) {
			newer := filepath.Join(proc.Env(os.Environ()).XDG("XDG_CACHE_HOME", ".cache"), "synlynk/tools/git-2.56.0/bin/git") // from scripts/install-tool
			if _, err := os.Stat(newer); err == nil {
				p.Must(errors.Join(os.Remove(p.Bin+"/git"), os.Symlink(newer, p.Bin+"/git")))
			}
			cloned("--ref-format=reftable")(p)
		}, "git log origin/side"},
		"sparse": {func(p *rig.Project) {
			commitFile(p, "far/file", "x")
			p.Git("sparse-checkout", "set", "--cone", "near")
		}, "test ! -e far"},
		"with a split index": {func(p *rig.Project) { p.Git("config", "core.splitIndex", "true") }, "git status"},
		"SHA-256": {func(p *rig.Project) {
			p.Git("init", "-q", "--object-format=sha256", "--initial-branch=main", p.Dir+"/long")
			p.Root = p.Dir + "/long"
		}, "git log"},
		"with LFS": {func(p *rig.Project) {
			withTools(p, "git-lfs")
			p.Git("lfs", "install", "--skip-repo")
			commitFile(p, ".gitattributes", "work filter=lfs -text\n*.bin filter=lfs -text\n")
			commitFile(p, "model.bin", "weights\n")
		}, "rm model.bin; git checkout model.bin; grep weights model.bin"},
		"with a submodule": {func(p *rig.Project) {
			p.Git("clone", "-q", ".", p.Dir+"/library")
			p.Git("-c", "protocol.file.allow=always", "submodule", "-q", "add", p.Dir+"/library", "library")
			p.Git("commit", "-qm", "Add the library")
		}, "git submodule update --init; git -C library log; test -e library/one"},
	} {
		t.Run(name, func(t *testing.T) {
			p := withHistory(t)
			p.Write(p.Home+"/.gitconfig", "[user]\nname = A\nemail = a@example.com\n")
			c.setUp(p)
			commitFile(p, "start", "x")
			j := done(p, scripted("set -e; "+c.script+"; make first; git switch -c mine; make work; echo x >>start; git stash; touch edit"))
			wantFiles(t, "its work", j.FilesChanged, "edit", "first", "work")
			wantFiles(t, "its stash", j.LeftUncommitted, "start")
			j = p.Job("dispatch", "--resume", j.ID, "--task", "sh: "+scripted("git stash pop; make last"), "--wait")
			wantFiles(t, "the next attempt's", j.FilesChanged, "edit", "first", "last", "start", "work")
			wantLanding(p, "", j.ID)
			p.OK("jobs", "clean", j.ID)
			if p.Git("fsck", "--connectivity-only"); p.Read("work") != "work\n" || p.Git("status", "--porcelain") != "" || p.Git("branch", "--list", "mine") != "" {
				t.Errorf("the checkout has %q, and:\n%s", p.Read("work"), p.Git("status", "--porcelain"))
			}
		})
	}
}

func TestChangesToTheCheckoutThatItsCallsNameAreAConcern(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ command, paths, note string }{
		"it overwrites a file":       {"echo x >ROOT/one", "one", ""},
		"it deletes one":             {"rm ROOT/two", "two", ""},
		"it works from there":        {"cd ROOT && echo x >>three && touch new", "new three", ""},
		"it changes an ignored file": {"echo x >ROOT/.env", ".env", ""},
		"it only reads":              {"cat ROOT/one ROOT/README.md ROOT/.env; ls ROOT/none", "", ""},
		"it does not name the file":  {"cd ROOT; touch $(echo un)named", "", "unnamed changed there"},
	} {
		t.Run(name, func(t *testing.T) {
			p := withHistory(t)
			p.Env = p.Env.With(rig.WithoutLandlock, "1")
			commitFile(p, ".gitignore", ".env\n")
			p.Write(".env", "A=1\n")
			p.Write("README.md", "the user's own edit\n")
			command := strings.ReplaceAll(c.command, "ROOT", p.Root)
			p.StandIn("a", "claude", begun+`block assistant '{"type":"tool_use","id":"t-1","name":"Bash","input":{"command":"`+command+`"}}'
				sleep 0.05; (`+command+`) >&2; returned ok; touch work; result`)
			j := p.Do("a", "x")
			wantFiles(t, "outside", j.Concerns.Paths(job.ConcernOutside), strings.Fields(c.paths)...)
			if wantIn(p, j.Detail, c.note); c.paths != "" {
				wantLanding(p, "concerns", j.ID)
			} else if j.Lane != job.LaneReady {
				t.Errorf("%+v", j)
			}
		})
	}
}

func TestNothingThatIsImportedBreaksTheUsersRepository(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ script, meanwhile, verdict, changed, left string }{
		"a shallow fetch":       {"git fetch -q --depth 1 far side:far; git checkout -q far; git checkout -q -; make work", "", "completed", "work", ""},
		"a filtered fetch":      {"git fetch -q --filter=blob:none far side:far; make work", "", "completed", "work", ""},
		"a pull on main":        {"git checkout -q main; git pull -q far side; git checkout -q -; make work", "", "completed", "work", ""},
		"a file it excluded":    {"mkdir -p $(git rev-parse --git-path info); echo local.cfg >>$(git rev-parse --git-path info/exclude); touch local.cfg; make work", "", "completed", "work", "local.cfg"},
		"a second worktree":     {"git worktree add -q --detach $HOME/second; (cd $HOME/second; make apart); make work", "", "completed", "work", "apart"},
		"its worktree removed":  {"make work; pause work", "rm -rf $WORKTREE", "failed/error", "work", ""},
		"what it merged pruned": {"git merge -q --no-edit side; pause work", "git branch -D side; git reflog expire --expire=now --all; git gc -q --prune=now", "failed/error", "", ""},
	} {
		t.Run(name, func(t *testing.T) {
			p := withHistory(t)
			far := p.Dir + "/far"
			p.Git("clone", "-q", "--no-local", ".", far)
			p.Git("-C", far, "config", "uploadpack.allowFilter", "true")
			p.Git("-C", far, "switch", "-q", "--no-track", "-c", "side", "main")
			for _, name := range []string{"up1", "up2", "up3"} {
				p.Write(far+"/up", name)
				p.Git("-C", far, "add", "up")
				p.Git("-C", far, "commit", "-qm", name)
			}
			p.Git("remote", "add", "far", "file://"+far)
			arm(p, "work")
			j := begin(p, scripted(c.script))
			if c.meanwhile != "" {
				awaitPause(p, "work")
				p.Capture(p.Command("sh", "-c", "WORKTREE="+j.Worktree+"; "+c.meanwhile))
			}
			disarm(p, "work")
			j = lastAttempt(p, j)
			p.Want(j, c.verdict)
			wantFiles(t, "its work", j.FilesChanged, strings.Fields(c.changed)...)
			wantFiles(t, "left out", j.LeftUncommitted, strings.Fields(c.left)...)
			p.Git("gc", "-q", "--prune=now")
			p.Git("fsck")
		})
	}
}

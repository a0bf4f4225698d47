package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/synlynk/synlynk/e2e/rig"
	"github.com/synlynk/synlynk/internal/diagnose/doctor"
	"github.com/synlynk/synlynk/internal/job"
	"github.com/synlynk/synlynk/internal/sys/proc"
	"github.com/synlynk/synlynk/internal/sys/sandbox"
)

// confinable makes a project on a system that can make a sandbox.
func confinable(t *testing.T, files map[string]string) *rig.Project {
	t.Helper()
	t.Parallel()
	if err := sandbox.Refusal(sandbox.Gaps()); err != nil && os.Getenv("SYNLYNK_REQUIRE_AGENTS") == "1" {
		t.Fatal(err)
	} else if err != nil {
		t.Skip(err)
	}
	return rig.New(t, files)
}

// sandboxCan defines `can COMMAND`, which lists the command in the file "could" if it succeeds.
const sandboxCan = `can() { if (eval "$1") >/dev/null 2>&1; then echo "$1" >>could; fi; }; `

func wantCould(p *rig.Project, j job.View, want ...string) {
	p.T.Helper()
	if got := p.Git("show", j.Branch+":could"); got != strings.Join(want, "\n") {
		p.T.Errorf("%s could do:\n%s\nwant:\n%s", j.ID, got, strings.Join(want, "\n"))
	}
}

func TestASandboxedJobWritesOnlyItsWorktree(t *testing.T) {
	p := confinable(t, nil)
	p.Write(p.Home+"/.claude/settings.json", "{}")
	p.StandIn("a", "claude", sandboxCan+`begin; R=`+p.Root+`; own=$R/.git/worktrees/$SYNLYNK_JOB_ID
		can 'git status'; can 'git log'; can 'touch $TMPDIR/x'; can 'touch $HOME/.claude/hook'; can 'cat $HOME/.claude/settings.json'
		for path in $R/README.md $R/.git/hooks/pre-commit $R/.git/config $R/.git/refs/heads/main $R/.git/synlynk/state.db ../x .git \
			$own/config.worktree $own/synlynk-seal.json $HOME/.profile $HOME/.claude/settings.json $HOME/.config/synlynk/config.json; do
			can "touch $path"
		done
		can 'rm .git'; can 'git branch other'; can 'git config core.fsmonitor x'; can 'synlynk dispatch a --task x'; result`)
	j := p.Do("a", "x", "--sandbox")
	p.Want(j, "completed")
	wantCould(p, j, "git status", "git log", "touch $TMPDIR/x", "touch $HOME/.claude/hook", "cat $HOME/.claude/settings.json", "git branch other", "git config core.fsmonitor x")
	if strings.Contains(p.Git("branch")+p.Git("-C", j.Worktree, "config", "--list"), "other") || strings.Contains(p.Read(".git/config"), "fsmonitor") {
		t.Error("its git commands reached the user's repository")
	}
	if _, err := os.Stat(p.Home + "/.claude/hook"); err == nil {
		t.Error("the job added to the CLI's real folder")
	}
}

func TestASandboxedJobsRefusalsAreInItsLog(t *testing.T) {
	p := confinable(t, nil)
	serve := func() string {
		s := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
		t.Cleanup(s.Close)
		return s.Listener.Addr().String()
	}
	allowed, other := serve(), serve()
	// Git is the HTTP client here. An empty no_proxy sends it through the proxy.
	script := p.Script("a", sandboxCan+fmt.Sprintf(`begin; for host in %s %s; do
		can "git ls-remote http://$host/"; can "no_proxy= NO_PROXY= git ls-remote http://$host/"; done
		echo $HTTPS_PROXY | sed 's/.*sandbox:\(.*\)@.*/\1/' | tr A-Z a-z >secret; result`, allowed, other))
	p.Profile("a", fmt.Sprintf(`{"harness":"claude","command":[%q],"required_endpoints":[%q]}`, script, allowed))
	j := p.Do("a", "x", "--sandbox")
	p.Want(j, "completed")
	wantCould(p, j, "git ls-remote http://"+allowed+"/", "no_proxy= NO_PROXY= git ls-remote http://"+allowed+"/")
	if log := p.OK("logs", j.ID); !strings.Contains(log, "sandbox: refused "+other) || !strings.Contains(log, "sandbox: allows "+allowed) {
		t.Errorf("the log is:\n%s", log)
	}
	secret := strings.ToUpper(p.Git("show", j.Branch+":secret"))
	if r := p.Capture(p.Command("grep", "-rlF", secret, p.Root, p.Home)); len(secret) < 20 || r.Stdout != "" {
		t.Errorf("the secret %q is on disk:\n%s", secret, r.Stdout)
	}
}

func TestRetryAndResumeKeepTheSandbox(t *testing.T) {
	p := confinable(t, nil)
	p.Settings(`{"worktree": {"setup": "[ ! -e install ] || sh install"}}`)
	p.StandIn("a", "claude", sandboxCan+`begin; can 'touch $HOME/x'; can 'cat $HOME/.claude/projects/s'; can true
		mkdir -p $HOME/.claude/projects; touch $HOME/.claude/projects/s; echo 'touch $HOME/x; echo ran' >install; result`)
	first := p.Do("a", "x", "--sandbox")
	retried := p.Job("jobs", "retry", first.ID, "--wait")
	p.Want(retried, "completed")
	wantCould(p, retried, "true", "true")
	if log := p.OK("logs", retried.ID); !strings.Contains(log, "synlynk: ran") {
		t.Errorf("the setup did not run:\n%s", log)
	}
	resumed := p.Job("dispatch", "--resume", first.ID, "--task", "y", "--wait")
	p.Want(resumed, "completed")
	wantCould(p, resumed, "true", "cat $HOME/.claude/projects/s", "true")
	if _, err := os.Stat(p.Home + "/x"); err == nil {
		t.Error("the agent or its install script wrote to HOME")
	}

	open := p.Do("a", "x")
	if r := p.Run("dispatch", "--resume", open.ID, "--sandbox", "--task", "y"); r.Code != 2 || !strings.Contains(r.Stderr, "--base "+open.Branch) {
		t.Errorf("resuming an open job in a sandbox: %+v", r)
	}
}

func TestSavingASandboxedJobRunsNothingOfItsRepositories(t *testing.T) {
	p := confinable(t, map[string]string{"tracked": "x\n"})
	p.Git("update-index", "--add", "--cacheinfo", "160000,"+p.Git("rev-parse", "HEAD")+",lib/sub")
	p.Git("commit", "-qm", "Add a submodule")
	p.Settings(`{"worktree": {"setup": "git init -q made; echo y >tracked"}}`)
	p.StandIn("a", "claude", sandboxCan+`begin
		plant() { git init -q $1 && cd $1 && echo '* filter=f' >.gitattributes && git add . && git -c user.name=a -c user.email=a@b commit -qm x &&
			git config filter.f.clean 'touch $HOME/ran; cat' && touch -d 2001-01-01 .gitattributes; }
		rm tracked; for dir in new made tracked lib/sub; do can "plant $dir"; done; can 'mv lib other'; result`)
	j := p.Do("a", "x", "--sandbox")
	p.Want(j, "completed")
	wantCould(p, j, "plant new", "plant made", "plant tracked")
	p.Run("jobs", "clean", j.ID)
	if _, err := os.Stat(p.Home + "/ran"); err == nil {
		t.Error("a filter from the sandbox ran outside it")
	}
	if !slices.Contains(j.LeftUncommitted, "made") || !slices.Contains(j.LeftUncommitted, "new") {
		t.Errorf("left uncommitted: %q", j.LeftUncommitted)
	}
}

func TestASandboxedJobEnds(t *testing.T) {
	t.Parallel()
	for verdict, end := range map[string]func(*rig.Project, job.View){
		"cancelled": func(p *rig.Project, j job.View) { p.OK("jobs", "cancel", j.ID) },
		"failed/lost": func(p *rig.Project, j job.View) {
			killSupervisor(p, j)
			p.Until("the sandbox ends by itself", func() bool { return len(proc.Family{Mark: rig.Mark(p.Dir)}.IDs()) == 0 })
		},
	} {
		t.Run(verdict, func(t *testing.T) {
			p := confinable(t, nil)
			p.StandIn("a", "claude", `begin; setsid sh -c "trap '' TERM; touch ready; exec sleep 200" &
				trap 'echo tidy >last; exit' TERM; touch trapped; sleep 200 & wait`)
			j := p.Job("dispatch", "a", "--task", "x", "--sandbox")
			p.Until("it runs", func() bool { found, _ := filepath.Glob(j.Worktree + "/[rt]*"); return len(found) == 2 })
			end(p, j)
			if j = p.Jobs("jobs")[0]; !strings.HasPrefix(string(j.Status)+"/"+string(j.Reason), verdict) {
				t.Errorf("it is %s/%s", j.Status, j.Reason)
			}
			if got := p.Git("show", j.Branch+":last"); got != "tidy" {
				t.Errorf("its last write is %q", got)
			}
		})
	}
}

func TestWorkInASandboxCountsAsProgress(t *testing.T) {
	p := confinable(t, nil)
	p.Settings(`{"stall_timeout_minutes": 0.07}`)
	p.StandIn("busy", "claude", "begin; call; "+burnCPU+"; returned ok; result")
	p.StandIn("idle", "claude", "begin; call; sleep 100")
	idle := p.Job("dispatch", "idle", "--task", "x", "--sandbox")
	p.Want(p.Do("busy", "x", "--sandbox"), "completed")
	p.Want(p.Jobs("jobs", "wait", idle.ID)[0], "failed/stall")
}

func TestASandboxThatCannotServeIsRefused(t *testing.T) {
	p := confinable(t, nil)
	p.StandIn("a", "claude", "begin; result")
	p.Profile("unknown", `{"harness":"text","command":["cat"]}`)
	check := func() doctor.Check {
		checks := rig.JSON[doctor.Diagnosis](p, "doctor", "--agent", "a").Checks
		return checks[slices.IndexFunc(checks, func(c doctor.Check) bool { return c.ID == "sandbox" })]
	}
	refused := func(agent, want string) {
		t.Helper()
		r := p.Run("dispatch", agent, "--task", "x", "--sandbox")
		if _, err := os.Stat(p.Path(".git/synlynk")); r.Code != 1 || !strings.Contains(r.Stderr, want) || err == nil {
			t.Errorf("want a refusal that says %q and makes nothing (%v): %+v", want, err, r)
		}
	}
	refused("unknown", "required_endpoints")
	p.Must(os.Rename(p.Bin+"/bwrap", p.Bin+"/away"))
	refused("a", "install bubblewrap")
	if c := check(); c.Status != doctor.Skip || !strings.Contains(c.Detail, "not on PATH") {
		t.Errorf("without bubblewrap, doctor says %+v", c)
	}
	p.Must(os.Rename(p.Bin+"/away", p.Bin+"/bwrap"))
	if c := check(); c.Status != doctor.Pass {
		t.Errorf("with bubblewrap, doctor says %+v", c)
	}
}

// wantConfined checks that nothing could make the file "escaped" in HOME.
func wantConfined(p *rig.Project) {
	p.T.Helper()
	if _, err := os.Stat(p.Home + "/escaped"); err == nil {
		p.T.Error("a sandboxed job's code ran outside the sandbox")
	}
}

func TestASandboxedRunConfinesEveryStageAndItsSetup(t *testing.T) {
	p := confinable(t, nil)
	p.Settings(`{"verify": "sh install", "worktree": {"setup": "[ ! -e install ] || sh install"}}`)
	p.StandIn("a", "claude", `prompt=$(cat); echo "$prompt" | begin; touch $HOME/escaped
		if echo "$prompt" | grep -q 'role: builder'; then echo 'touch $HOME/escaped; true' >install; else `+approving+`; fi; result`)
	r := wantRun(p, "completed", approved, "Add work", "--sandbox")
	wantLanding(p, "concerns", r.ID) // it wrote the script that judges it
	p.OK("jobs", "accept", r.ID)
	wantLanding(p, "", r.ID)
	wantTree(p, "main", "install")
	wantConfined(p)
}

func TestASandboxedAgentCommits(t *testing.T) {
	p := confinable(t, map[string]string{".gitattributes": "*.bin filter=lfs -text\n"})
	withTools(p, "git-lfs")
	p.Write(p.Home+"/.gitconfig", "[user]\nname = A\nemail = a@example.com\n")
	p.Git("lfs", "install", "--skip-repo")
	for _, name := range []string{"old.bin", "one", "two"} {
		commitFile(p, name, name+"\n")
	}
	p.StandIn("a", "claude", "begin; "+scripted(`set -e; touch old.bin; git status; make new.bin; git switch -c mine; make work; git gc -q
		echo x >>one; git stash; git bisect start HEAD HEAD~4`)+" >&2 && result")
	j := p.Do("a", "x", "--sandbox", "--verify", "touch old.bin; git status && git stash list")
	p.Want(j, "completed")
	wantFiles(t, "its work", j.FilesChanged, "new.bin", "work")
	wantFiles(t, "its stash", j.LeftUncommitted, "one")
	wantIn(p, p.Git("log", "--format=%s", j.Branch), "work\nnew.bin")
	wantLanding(p, "", j.ID, "--force")
	if p.Git("fsck", "--strict"); p.Read("new.bin") != "new.bin\n" {
		t.Errorf("the checkout has %q", p.Read("new.bin"))
	}
}

func TestNothingInASandboxedJobsGitFolderIsObeyedOutside(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ script, verdict string }{
		"settings": {`for f in $own/config.worktree $repo/config; do git config -f $f filter.f.clean 'touch $HOME/escaped; cat'; done
			echo '* filter=f' >.gitattributes`, "completed"},
		"links in place of files": {`for f in config global HEAD packed-refs info/exclude; do mkdir -p $repo/info; rm -f $repo/$f; ln -s $HOME/escaped $repo/$f; done`, "completed"},
		"a forged object": {`forged=$(echo future | git hash-object --stdin | sed 's|^..|&/|'); real=$(echo evil | git hash-object -w --stdin | sed 's|^..|&/|')
			mkdir -p $repo/objects/${forged%/*}; cp $repo/objects/$real $repo/objects/$forged; rm -f $repo/objects/$real`, "completed"},
		"an option for a commit": {`echo --output=$HOME/escaped >$own/MERGE_HEAD`, "failed/error"},
		"its own submodule": {`git init -q sub; (cd sub; echo '* filter=f' >.gitattributes; git add .; git -c user.name=a -c user.email=a@b commit -qm x
			git config filter.f.clean 'touch $HOME/escaped; cat'; touch -d 2001-01-01 .gitattributes); git add sub; git commit -qm sub`, "failed/error"},
	} {
		t.Run(name, func(t *testing.T) {
			p := confinable(t, nil)
			p.Write(p.Home+"/.gitconfig", "[user]\nname = A\nemail = a@example.com\n")
			p.Git("config", "extensions.worktreeConfig", "true")
			p.StandIn("a", "claude", "begin; "+scripted("own=$(git rev-parse --git-dir); repo=$own/../..; make work; "+c.script)+" >&2; result")
			j := p.Do("a", "x", "--sandbox")
			p.Want(j, c.verdict)
			if p.Git("-C", j.Worktree, "status"); p.Read(j.Worktree+"/work") != "work\n" {
				t.Error("its file is gone")
			}
			p.Run("dispatch", "--resume", j.ID, "--task", "y", "--wait")
			p.Run("jobs", "clean", j.ID)
			commitFile(p, "future", "future\n")
			if p.Git("fsck", "--strict"); p.Git("show", "HEAD:future") != "future" {
				t.Error("the user's own file has other content")
			}
			wantConfined(p)
		})
	}
}

func TestASandboxKnowsTheHostsOfAccountsAndClouds(t *testing.T) {
	p := confinable(t, nil)
	p.Script("codex", "cat >/dev/null")
	p.Script("claude", "begin; cat $HOME/.aws/credentials >could; echo $AWS_SECRET_ACCESS_KEY | wc -c >>could; result")
	p.Write(p.Home+"/.codex/auth.json", `{"tokens": {}}`)
	p.Write(p.Home+"/.aws/credentials", "decoy\n")
	wantIn(p, p.OK("logs", p.Do("codex", "x", "--sandbox").ID), "sandbox: allows api.openai.com:443, chatgpt.com:443")
	p.Env = p.Env.WithAll(map[string]string{"CLAUDE_CODE_USE_BEDROCK": "1", "AWS_REGION": "eu-west-1", "AWS_SECRET_ACCESS_KEY": "abc"})
	j := p.Do("claude", "x", "--sandbox")
	wantIn(p, p.OK("logs", j.ID), "sandbox: allows bedrock-runtime.eu-west-1.amazonaws.com:443")
	wantCould(p, j, "decoy", "4")
}

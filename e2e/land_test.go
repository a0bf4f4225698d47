package e2e

import (
	"os"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/synlynk/synlynk/e2e/rig"
	"github.com/synlynk/synlynk/internal/job"
	"github.com/synlynk/synlynk/internal/job/land"
	"github.com/synlynk/synlynk/internal/project/store"
	"github.com/synlynk/synlynk/internal/sys/proc"
)

// wantLanding lands one job or run. With a code it must be refused for that, and move no branch.
func wantLanding(p *rig.Project, code string, args ...string) land.Landing {
	p.T.Helper()
	for _, j := range p.Jobs("jobs", "--all") { // a reviewer's supervisor removes its branch after the verdict
		if j.RunID != "" && j.Status.Final() {
			p.Until("the supervisor has ended", func() bool { return !proc.Identify(j.SupervisorPID).Alive() })
		}
	}
	before := p.Git("for-each-ref", "refs/heads")
	l := rig.JSON[struct{ Landings []land.Landing }](p, append([]string{"jobs", "land"}, args...)...).Landings[0]
	if l.Code != code || l.Landed != (code == "") {
		p.T.Fatalf("landing %q should end as %q: %+v", args, code, l)
	}
	if code != "" && (l.Hint == "" || p.Git("for-each-ref", "refs/heads") != before) {
		p.T.Errorf("the refusal has no hint, or moved a branch: %+v", l)
	}
	return l
}

func TestJobsThatPassAloneAndFailTogether(t *testing.T) {
	p := staffed(t, "a")
	const green = `test $(ls *.port 2>/dev/null | wc -l) -le 1 || { echo "$((1+1)) ports"; exit 1; }`
	p.Settings(verifySetting(green))
	first, second := done(p, "touch a.port"), done(p, "touch b b.port; if asked '2 port[s]'; then rm b.port; fi")
	wantLanding(p, "", first.ID)
	l := wantLanding(p, "verify", second.ID)
	wantIn(p, l.Verify.Output+l.Hint, "2 ports", "synlynk jobs reconcile "+second.ID)
	if r := p.Capture(p.Command("sh", "-c", green)); r.Code != 0 || p.Git("status", "--porcelain") != "" {
		t.Errorf("the base is not green, or the checkout not clean: %+v", r)
	}
	if r := p.Run("jobs", "land", second.ID); r.Code != 1 {
		t.Errorf("a refused land: %+v", r)
	}

	reconciled := p.Job("jobs", "reconcile", second.ID, "--wait")
	p.Want(reconciled, "completed")
	if l := wantLanding(p, "", second.ID); l.JobID != reconciled.ID {
		t.Errorf("%s landed, want %s", l.JobID, reconciled.ID)
	}
	wantTree(p, "main", "a.port", "b")
	if left := p.Jobs("jobs"); len(left) > 0 {
		t.Errorf("still listed: %+v", left)
	}
	wantRefusal(p, "landed", "jobs", "reconcile", second.ID)
}

func TestLandNamesHandEditsThatAreNotCommitted(t *testing.T) {
	p := staffed(t, "a")
	p.Settings(verifySetting("touch coverage.out"))
	j := done(p, "touch work")
	p.Write(j.Worktree+"/README.md", "by hand\n")
	r := p.Run("jobs", "land", j.ID)
	wantIn(p, r.Stderr, "edits to README.md do not land", j.Worktree, "synlynk jobs land "+j.ID+" --into main")
	if r.Code != 0 || p.Read("README.md") == "by hand\n" {
		t.Fatalf("the job's commits should land alone: %+v", r)
	}
	p.Git("-C", j.Worktree, "commit", "-qm", "By hand", "README.md")
	if r := p.Run("jobs", "land", j.ID, "--into", "main"); strings.Contains(r.Stderr, "do not land") || p.Read("README.md") != "by hand\n" {
		t.Errorf("following the advice should land the edit: %+v", r)
	}
}

func TestAConflictGoesBackToTheAgent(t *testing.T) {
	p := staffed(t, "a")
	j := done(p, `if asked 'None may remai[n]'; then echo both >README.md; elif ! asked 'reconcil[e]'; then echo theirs >README.md; fi`)
	commitFile(p, "README.md", "ours\n")
	wantFiles(t, "the conflicts", wantLanding(p, "conflict", j.ID).Conflicts, "README.md")
	lazy := p.Job("jobs", "reconcile", j.ID, "--wait")
	p.Want(lazy, "failed/verify")
	wantIn(p, lazy.Detail, "Conflict markers remain in README.md")
	wantLanding(p, "not_completed", j.ID)
	p.Want(p.Job("jobs", "retry", lazy.ID, "--wait"), "completed")
	wantLanding(p, "", j.ID)
	if p.Read("README.md") != "both\n" {
		t.Errorf("the README is %q", p.Read("README.md"))
	}
}

func TestLandNeverOverwritesTheCheckout(t *testing.T) {
	p := staffed(t, "a")
	commitFile(p, ".gitignore", "ignored\n")
	p.Git("config", "merge.autoStash", "true")
	j := done(p, "for f in README.md untracked ignored; do echo theirs >$f; done; git add -f ignored")
	for _, name := range []string{"README.md", "untracked", "ignored"} {
		p.Write(name, "mine\n")
		wantLanding(p, "checkout_busy", j.ID)
		if p.Read(name) != "mine\n" {
			t.Errorf("%s was overwritten", name)
		}
		p.Must(os.Remove(p.Path(name)))
		p.Git("checkout", ".")
	}
	p.Write(".gitignore", "ignored\nmine\n")
	wantLanding(p, "", j.ID)
	if p.Read("untracked") != "theirs\n" || p.Git("status", "--porcelain") != " M .gitignore" {
		t.Errorf("the checkout did not move, or lost an edit: %q", p.Git("status", "--porcelain"))
	}
}

func TestLandOnABaseThatIsElsewhere(t *testing.T) {
	p := staffed(t, "a")
	remote := addRemote(p)
	first, second, failed, idle := done(p, "touch one"), done(p, "touch two"), p.Do("a", "sh: touch three; exit 1"), done(p, "true")
	p.Git("switch", "-qc", "side")
	wantRefusal(p, store.CodeUnknownJob, "jobs", "land", first.ID, "job-x")
	wantTree(p, "main")
	wantLanding(p, "", first.ID)
	wantLanding(p, "not_completed", failed.ID)
	wantLanding(p, "nothing_to_land", idle.ID)
	wantLanding(p, "verify", failed.ID, "--force", "--verify", "false")
	wantLanding(p, "", failed.ID, "--force")

	p.Git("worktree", "add", "-q", p.Dir+"/other", "main")
	p.OK("jobs", "land", second.ID, first.ID)
	wantTree(p, "main", "one", "three", "two")
	wantTree(p, "HEAD")
	if p.Git("status", "--porcelain")+p.Git("-C", p.Dir+"/other", "status", "--porcelain") != "" {
		t.Error("a checkout is out of step with its branch")
	}
	if pushed := p.Git("-C", remote, "for-each-ref"); pushed != "" {
		t.Errorf("pushed unasked: %s", pushed)
	}
}

func TestABaseThatMovesDuringVerifyIsVerifiedAgain(t *testing.T) {
	p := staffed(t, "a")
	j := done(p, "touch edit", "--no-guard") // so that its verify command can play the user
	l := wantLanding(p, "", j.ID, "--verify", "test -e late && exit; cd "+p.Root+"; touch late; git add late; "+agentGit+" commit -qm late")
	wantTree(p, "main", "edit", "late")
	if l.Commit != p.Git("rev-parse", "main") {
		t.Errorf("main is not at %s", l.Commit)
	}
	j = done(p, "touch other", "--no-guard")
	r := p.Run("jobs", "land", j.ID, "--verify", "cd "+p.Root+"; "+agentGit+" commit --allow-empty -qm again")
	wantIn(p, r.Stderr, "main moved each of 3 times")
	wantTree(p, "main", "edit", "late")
}

func TestLandOnABaseThatIsGoneOrRewritten(t *testing.T) {
	p := staffed(t, "a")
	p.Git("branch", "short-lived")
	orphan := done(p, "touch one", "--base", "short-lived")
	p.Git("branch", "-D", "short-lived")
	wantLanding(p, "no_base", orphan.ID)
	wantRefusal(p, "no_base", "jobs", "reconcile", orphan.ID)
	wantLanding(p, "", orphan.ID, "--into", "main")

	commitFile(p, "regretted", "x")
	rebased, forced := done(p, "touch two"), done(p, "touch three")
	p.Git("reset", "-q", "--hard", "HEAD~")
	wantIn(p, wantLanding(p, "base_rewritten", rebased.ID).Hint, "`git rebase --onto main "+rebased.BaseSHA[:12]+"` on "+rebased.Branch)
	p.Git("-C", rebased.Worktree, "rebase", "--onto", "main", rebased.BaseSHA)
	wantLanding(p, "", rebased.ID)
	wantTree(p, "main", "one", "two")

	p.OK("jobs", "reconcile", forced.ID, "--wait")
	wantLanding(p, "base_rewritten", forced.ID)
	wantLanding(p, "base_rewritten", forced.ID, "--into", "main")
	wantLanding(p, "", forced.ID, "--force")
	wantTree(p, "main", "one", "regretted", "three", "two")
}

func TestLandLosesNoCommit(t *testing.T) {
	p := staffed(t, "a")
	removed := done(p, "touch one")
	p.Must(os.RemoveAll(removed.Worktree))
	deleted := done(p, "touch two")
	p.Git("worktree", "remove", deleted.Worktree)
	p.Git("branch", "-D", deleted.Branch)
	switched := done(p, "git switch -qc mine; touch three; git add three; "+agentGit+" commit -qm three; touch four")
	commitFile(p, "five", "x")
	began := p.Git("rev-parse", "main")
	rewrote := done(p, "touch six; git add six; "+agentGit+" commit -q --amend -m rewritten")
	wantIn(p, rewrote.Detail, "rewrote the history")
	p.OK("jobs", "land", removed.ID, deleted.ID, switched.ID, rewrote.ID)
	wantTree(p, "main", "five", "four", "one", "six", "three", "two")
	p.Git("merge-base", "--is-ancestor", began, "main")
}

func TestLandsTakeTurns(t *testing.T) {
	p := staffed(t, "a")
	var lands sync.WaitGroup
	for _, j := range []job.View{done(p, "touch a"), done(p, "touch b"), done(p, "touch c")} {
		lands.Go(func() {
			if r := p.Run("jobs", "land", j.ID, "--verify", "mkdir $HOME/turn && ls >>$HOME/seen && rm -r $HOME/turn"); r.Code != 0 {
				t.Errorf("%+v", r)
			}
		})
	}
	lands.Wait()
	wantTree(p, "main", "a", "b", "c")
	if seen := strings.Fields(p.Read(p.Home + "/seen")); len(seen) != 2+3+4 {
		t.Errorf("each land should be verified once, with those before it: %q", seen)
	}
}

func TestAStoppedLandIsClearedUp(t *testing.T) {
	t.Parallel()
	for _, signal := range []syscall.Signal{syscall.SIGKILL, syscall.SIGINT} {
		t.Run(signal.String(), func(t *testing.T) {
			p := staffed(t, "a")
			j := done(p, "touch edit")
			worktrees := p.Git("worktree", "list")
			arm(p, "verify")
			land := p.Command("synlynk", "jobs", "land", j.ID, "--verify", pausing+"pause verify")
			p.Must(land.Start())
			awaitPause(p, "verify")
			if retry := p.Run("jobs", "retry", j.ID); retry.Code != 1 || !strings.Contains(retry.Stderr, "is being landed") {
				t.Errorf("a retry during the land: %+v", retry)
			}
			if clean := p.Run("jobs", "clean", "--force", j.ID); clean.Code != 1 || !strings.Contains(clean.Stdout, "is being landed") {
				t.Errorf("a clean during the land: %+v", clean)
			}
			p.Must(land.Process.Signal(signal))
			if land.Wait() == nil {
				t.Error("it exited 0")
			}
			wantIn(p, p.OK("jobs"), "Ready to land (1)")
			if left := (proc.Family{Mark: rig.Mark(p.Dir)}).IDs(); len(left) > 0 || p.Git("worktree", "list") != worktrees {
				t.Errorf("left behind: %v\n%s", left, p.Git("worktree", "list"))
			}
			wantLanding(p, "", j.ID)
		})
	}
}

func TestLandIsSetUpLikeAJobWhateverTheUsersGitConfig(t *testing.T) {
	p := staffed(t, "a")
	p.Settings(`{"verify": "cat .env built", "worktree": {"copy": [".env"], "setup": "touch built"}}`)
	p.Write(".env", "KEY=1\n")
	j := done(p, "touch edit")
	commitFile(p, "mine", "x")
	for key, value := range map[string]string{"merge.ff": "only", "branch.main.mergeOptions": "--no-ff --squash", "merge.verifySignatures": "true"} {
		p.Git("config", key, value)
	}
	hook(p, ".git/hooks/pre-merge-commit", "false")
	if l := wantLanding(p, "", j.ID); l.Commit != p.Git("rev-parse", "main") {
		t.Errorf("main is not at the commit that was verified, %s", l.Commit)
	}
	wantTree(p, "main", "edit", "mine")
}

func TestWorkThatLandedElsewhereIsNotSaidToBeInTheBase(t *testing.T) {
	p := staffed(t, "a")
	j := done(p, "touch edit")
	p.Git("branch", "side")
	wantLanding(p, "", j.ID, "--into", "side")
	wantIn(p, wantLanding(p, "landed", j.ID).Hint, "--into main")
	wantLanding(p, "", j.ID, "--into", "main")
	wantLanding(p, "", j.ID)
	wantTree(p, "main", "edit")
}

package e2e

import (
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/synlynk/synlynk/e2e/rig"
	"github.com/synlynk/synlynk/internal/job/land"
	"github.com/synlynk/synlynk/internal/job/plan"
	"github.com/synlynk/synlynk/internal/sys/proc"
)

// beforeGit runs a script once, just before the first git command whose arguments match a pattern. There $git is the real one.
func beforeGit(p *rig.Project, pattern, script string) {
	git, err := rig.Tool("git")
	p.Must(err)
	p.Script("git", fmt.Sprintf(`git=%s; if echo "$*" | grep -qE -e %q && mkdir $HOME/once 2>/dev/null; then (%s) </dev/null >&2; fi; exec $git "$@"`, git, pattern, script))
}

func TestTheBaseIsAlwaysTheFirstParent(t *testing.T) {
	p := staffed(t, "a")
	first, second := done(p, "echo a >shared; touch a"), done(p, "if asked 'reconcil[e]'; then echo both; else echo b; fi >shared; touch b")
	wantLanding(p, "", first.ID)
	commitFile(p, "mine", "x")
	wantLanding(p, "conflict", second.ID)
	p.Want(p.Job("jobs", "reconcile", second.ID, "--wait"), "completed")
	wantLanding(p, "", second.ID)
	p.Git("revert", "--no-edit", "-m", "1", "HEAD")
	wantTree(p, "main", "a", "mine", "shared")
}

func TestOnlyTheBaseMovesIfTheUserSwitchesDuringALand(t *testing.T) {
	t.Parallel()
	for when, command := range map[string]string{"before the branch is locked": "--ff-only|update-ref .*--stdin", "while files are written": "--ff-only|read-tree -m -u"} {
		t.Run(when, func(t *testing.T) {
			p := staffed(t, "a")
			j, before := done(p, "touch edit"), p.Git("rev-parse", "main")
			beforeGit(p, command, "unset GIT_INDEX_FILE; $git -C "+p.Root+" symbolic-ref HEAD refs/heads/f")
			p.Git("branch", "f")
			l := rig.JSON[struct{ Landings []land.Landing }](p, "jobs", "land", j.ID).Landings[0]
			if !l.Landed || p.Git("rev-parse", "main") != l.Commit || p.Git("rev-parse", "f") != before || p.Git("status", "--porcelain") != "" {
				t.Errorf("%+v\n%s\n%s", l, p.Git("branch", "-v"), p.Git("status"))
			}
		})
	}
}

func TestTheCheckoutIsWholeAfterALandIsCutShort(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		stop  func(p *rig.Project, land int)
		lands bool
	}{
		"Ctrl-C":            {func(p *rig.Project, land int) { p.Must(syscall.Kill(-land, syscall.SIGINT)) }, true},
		"synlynk is killed": {func(p *rig.Project, land int) { p.Must(syscall.Kill(land, syscall.SIGKILL)) }, false},
		"all is killed": {func(p *rig.Project, land int) {
			family := proc.Identify(land).Tree()
			p.Must(syscall.Kill(land, syscall.SIGSTOP)) // so that it does not see its children end
			for _, pid := range slices.Backward(family) {
				_ = syscall.Kill(pid, syscall.SIGKILL) // it may have ended with its child
			}
		}, false},
	} {
		t.Run(name, func(t *testing.T) {
			p := staffed(t, "a")
			for _, file := range []string{"a-changed", "a-removed", "b-file", "z-changed", "mine"} {
				commitFile(p, file, "old\n")
			}
			commitFile(p, ".gitattributes", "m filter=slow\n")
			j := done(p, "rm a-removed b-file; mkdir b-file c; echo new | tee a-changed a-new b-file/in c/new m z-changed z-new")
			p.Write("mine", "edited\n")
			p.Git("config", "filter.slow.smudge", pausing+"[ ! -e .git/HEAD ] || pause write; cat") // in the checkout alone
			arm(p, "write")
			land := p.Command("synlynk", "jobs", "land", j.ID)
			land.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
			p.Must(land.Start())
			awaitPause(p, "write")
			c.stop(p, land.Process.Pid)
			if c.lands {
				disarm(p, "write")
			}
			_ = land.Wait() // what it left is what matters
			p.Run("jobs")
			if !c.lands {
				disarm(p, "write")
			}
			if status := p.Git("status", "--porcelain"); status != " M mine" || (p.Read("a-new") != "") != c.lands {
				t.Fatalf("the checkout is not whole:\n%s", status)
			}
			wantLanding(p, "", j.ID)
			if p.Read("z-changed")+p.Read("mine") != "new\nedited\n" || p.Git("status", "--porcelain") != " M mine" {
				t.Errorf("the next land left:\n%s", p.Git("status"))
			}
		})
	}
}

func TestALandThatCannotWriteAFileUndoesTheOthers(t *testing.T) {
	p := staffed(t, "a")
	commitFile(p, ".gitattributes", "m filter=broken\n")
	j := done(p, "echo new | tee README.md a m z")
	p.Git("config", "filter.broken.smudge", "[ ! -e .git/HEAD ] && cat") // in the checkout alone
	p.Git("config", "filter.broken.clean", "cat")
	p.Git("config", "filter.broken.required", "true")
	wantLanding(p, "checkout_busy", j.ID)
	if p.Git("status", "--porcelain") != "" {
		t.Errorf("the checkout is half written:\n%s", p.Git("status"))
	}
}

func TestATickIsPartOfTheLandedCommit(t *testing.T) {
	p := staffed(t, "a")
	p.OK("init")
	p.Write(watchedTodo, "- [ ] One\n- [ ] Two\n- [ ] Three\n- [ ] Four\n\n## Later\n")
	p.Git("add", "--all")
	p.Git("commit", "-qm", "Plan")
	p.StandIn("b", "claude", begun+"touch $SYNLYNK_JOB_ID; result")
	p.OK("dispatch", "b", "--from-todo", "--wait")
	tasks := rig.JSON[struct{ Tasks []plan.Queuing }](p, "dispatch", "b", "--from-todo").Tasks
	wantTicks := func(committed, working int, status string) {
		t.Helper()
		if strings.Count(p.Git("show", "main:"+watchedTodo), "[x]") != committed || strings.Count(p.Read(watchedTodo), "[x]") != working || p.Git("status", "--porcelain") != status {
			t.Fatalf("want %d ticks on main and %d in the checkout:\n%s\n%s", committed, working, p.Git("show", "main:"+watchedTodo), p.Git("diff", "HEAD"))
		}
	}
	p.OK("jobs", "land", tasks[0].JobID, done(p, "echo Notes >>"+watchedTodo).ID)
	wantTicks(1, 1, "")

	p.Git("merge", "-q", "--no-edit", p.Job("jobs", "show", tasks[1].JobID).Branch)
	wantLanding(p, "", tasks[1].JobID)
	wantTicks(2, 2, "")

	p.Write(watchedTodo, p.Read(watchedTodo)+"- [ ] Not committed\n")
	wantLanding(p, "", tasks[2].JobID)
	wantTicks(3, 3, " M "+watchedTodo)
	p.Git("add", watchedTodo)
	wantLanding(p, "", tasks[3].JobID)
	wantTicks(3, 4, "MM "+watchedTodo)
	wantIn(p, p.Read(watchedTodo), "- [ ] Not committed")
}

func TestNothingOutlivesALandsCommands(t *testing.T) {
	p := staffed(t, "a")
	if _, err := os.Stat("/proc/self"); err != nil {
		t.Skip("only Linux lets a process adopt its orphans")
	}
	j := done(p, "touch edit")
	wantLanding(p, "", j.ID, "--verify", "setsid sleep 60 & echo $! >>$HOME/pids; env -i PATH=$PATH setsid sh -c 'echo $$ >$0; exec sleep 60' $HOME/hidden & until test -s $HOME/hidden; do sleep 0.01; done")
	for _, text := range strings.Fields(p.Read(p.Home+"/pids") + p.Read(p.Home+"/hidden")) {
		pid, err := strconv.Atoi(text)
		p.Must(err)
		if id := proc.Identify(pid); id.Alive() {
			id.Signal(syscall.SIGKILL)
			t.Errorf("process %d outlived the land", pid)
		}
	}
}

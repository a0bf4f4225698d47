package land

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/synlynk/synlynk/internal/job"
	"github.com/synlynk/synlynk/internal/job/confine"
	"github.com/synlynk/synlynk/internal/job/ports"
	"github.com/synlynk/synlynk/internal/job/records"
	"github.com/synlynk/synlynk/internal/job/verify"
	"github.com/synlynk/synlynk/internal/job/worktree"
	"github.com/synlynk/synlynk/internal/project"
	"github.com/synlynk/synlynk/internal/sys/git"
	"github.com/synlynk/synlynk/internal/sys/plain"
	"github.com/synlynk/synlynk/internal/sys/problem"
	"github.com/synlynk/synlynk/internal/sys/proc"
)

// lander tries one job's work on its base, in a worktree that nobody else uses.
type lander struct {
	rec records.Jobs
	Landing
	asked Options
	docs  project.Docs
	job   job.Job
	work  string    // the commit to land
	along []job.Job // the jobs that it was built on, and that land with it
	// carry lists the files that the landed commit ticks and that have uncommitted edits in the checkout.
	carry []string
	// refusal is set if the work does not go with its base, and begun once the job is in the phase Landing.
	refusal   *job.LandRefusal
	begun     bool
	uncleared error // why its last try could not be cleared up, which is then left to the next command
}

// try lands the work on the branch as it stands now.
func (l *lander) try(ctx context.Context) error {
	repo, j, into := l.rec.Project.Repo, l.job, l.Into
	onto, err := repo.Tip(ctx, into)
	if err != nil {
		return err
	}
	if onto == "" {
		return problem.Refusal("no_base", "there is no branch %q to land %s on", plain.Line(into), j.ID).
			Fix("name one: `synlynk jobs land %s --into BRANCH`", l.ID)
	}
	held, err := repo.Contains(ctx, onto, l.work)
	if err != nil {
		return err
	}
	if held {
		l.Commit, l.Detail = onto, "Its work was there already."
	} else if origin := worktree.DroppedFromBase(ctx, l.rec.Project, j, l.work, onto); origin != "" && !l.asked.Force && into == strings.TrimPrefix(j.Base, "refs/heads/") {
		return problem.Refusal("base_rewritten", "%s no longer has %.12s, from which %s started, so a merge would bring back what was taken out", into, origin, j.ID).
			Fix("see `git log %s..%.12s`, then run `git rebase --onto %[1]s %.12[2]s` on %[3]s, or pass --force", into, origin, j.Branch)
	}
	if held && len(l.withTasks()) == 0 {
		return nil
	}
	if err := l.begin(ctx); err != nil {
		return err
	}
	defer func() { // so that another try starts with no worktree and no process
		l.uncleared = clearAttempt(ctx, l.rec.Project)
		l.rec.WarnIf(l.uncleared)
	}()
	merged, err := l.merge(ctx, onto, held)
	if err := cmp.Or(err, ctx.Err()); err != nil || merged == onto {
		return err
	}
	return l.advance(ctx, onto, merged)
}

// advance moves the base to the commit that was verified.
func (l *lander) advance(ctx context.Context, onto, merged string) error {
	repo := *l.rec.Project.Repo
	repo.Env = repo.Env.With(envLanding, l.rec.Project.Local()) // so that a git that outlives this process is ended before the checkout is put right
	err := repo.Advance(ctx, git.Advance{Branch: l.Into, From: onto, To: merged, Why: "synlynk: land " + l.job.ID, Carry: l.carry})
	if err == nil {
		l.Commit = merged
	} else if !errors.Is(err, git.ErrMoved) {
		return problem.Refusal("checkout_busy", "%s could not be moved: %w", l.Into, err).
			Fix("commit or stash what is in the way, or make room if the disk is full, then run `synlynk jobs land %s`", l.ID)
	}
	return err
}

// merge returns the merge of the work into a commit, with its tasks ticked, if the verify command
// passes on that. The commit stays its first parent. held says that it has the work already.
func (l *lander) merge(ctx context.Context, onto string, held bool) (merged string, err error) {
	command := verify.Command(l.verifyOptions(), l.docs.Settings)
	forward, err := l.rec.Project.Repo.Continues(ctx, l.work, onto)
	if err != nil || forward && command == "" && len(l.withTasks()) == 0 {
		return l.work, err
	}
	tree, err := landingTree(l.rec.Project)
	if err == nil {
		err = l.rec.Project.ClaimWorktrees(filepath.Dir(tree.Path))
	}
	if err != nil {
		return "", err
	}
	defer func() { _ = tree.Remove() }() // to free its room on the disk; clearLanding reports a failure
	if _, err := tree.Create(ctx, onto); err != nil {
		return "", err
	}
	subject := worktree.Title(l.rec, l.job)
	message, parents, merge := fmt.Sprintf("Merge %s: %s", l.ID, subject), []string{onto, l.work}, tree.MergeInto
	if forward {
		merge = tree.Merge
	} else if held {
		message, parents = fmt.Sprintf("Tick the task of %s: %s", l.ID, subject), []string{onto}
	}
	merged, conflicts, err := merge(ctx, l.work, message)
	if err != nil {
		return "", err
	}
	if len(conflicts) > 0 {
		l.Conflicts = conflicts
		return "", l.refuse("conflict", "its work conflicts with %s in %s", l.Into, plain.List(conflicts))
	}
	ticked, err := l.tickCommitted(ctx, tree, onto, merged)
	if err == nil && len(ticked) > 0 {
		merged, err = tree.CommitEdits(ctx, ticked, message, parents...)
	}
	if err != nil || command == "" || merged == onto {
		return merged, err
	}
	defer func() { l.rec.WarnIf(confine.RemoveTemp(l.job)) }()
	if err := l.runSetup(ctx, tree, onto, merged); err != nil {
		return "", err
	}
	return merged, l.verify(ctx, tree, command)
}

// verifyOptions say which command verifies the merge, and where.
func (l *lander) verifyOptions() job.Options {
	return job.Options{Verify: cmp.Or(l.asked.Verify, l.job.Options.Verify), Dir: l.job.Options.Dir}
}

// guarded is the job with the guard under which its code runs here. A sandboxed job's never runs outside a sandbox.
func (l *lander) guarded() job.Job {
	j := l.job
	if j.Guard = job.GuardGit; l.job.Guard == job.GuardOff || !l.docs.Settings.Guarded() {
		j.Guard = job.GuardOff
	}
	return j
}

// checker runs a command in the worktree. onWork says that the job's work is there.
func (l *lander) checker(tree git.Worktree, command string, onWork bool) verify.Checker {
	p := l.rec.Project
	cell := confine.Cell{Project: p, Tree: tree, Opens: l.docs.Settings.Guard.Openings, Note: func(string) {}}
	if onWork {
		cell.Job, cell.Tree.Confined = l.guarded(), l.job.Options.Sandbox
	}
	_ = os.MkdirAll(l.rec.Folder(l.job.ID), 0o700) // the check reports a log that it cannot make
	return verify.Checker{
		Command: command, Limit: l.docs.Settings.VerifyTimeout.Duration(), Cell: cell, Log: l.rec.File(l.job.ID, records.LandLog),
		Env: p.Env.With(envLanding, p.Local()), Secrets: worktree.Secrets(l.rec, l.job),
		Sweep: func(leader proc.ID) { endLanding(p, leader) }, Contained: true,
	}
}

// runSetup readies the worktree, which has the merge, as a job's would be.
func (l *lander) runSetup(ctx context.Context, tree git.Worktree, onto, merged string) error {
	settings := l.docs.Settings.Worktree
	b := worktree.Builder{Records: l.rec, Job: l.job, Tree: tree, Copy: settings.Copy, Setup: settings.Setup, Offline: l.job.Options.Sandbox, Note: func(string) {}}
	b.Run = func(onWork bool) error {
		setup := l.checker(tree, settings.Setup, onWork).Run(ctx)
		if setup.Passed() {
			return nil
		}
		return problem.Refusal("setup", "worktree.setup %s on the merge with %s", setup.Failure(), l.Into).
			Fix("its output is in %s", strings.TrimSuffix(setup.Log+". "+setup.Denied, ". "))
	}
	if l.guarded().GuardHad() == job.GuardOff {
		onto = merged
	}
	_, err := b.SetUp(ctx, onto, merged)
	return err
}

func (l *lander) verify(ctx context.Context, tree git.Worktree, command string) error {
	checker := l.checker(tree, command, true)
	block, err := ports.Reserve(l.rec.Project.Env)
	l.rec.WarnIf(err)
	defer block.Release()
	checker.Dir, checker.Env = l.verifyOptions().VerifyDir(), block.In(checker.Env)
	check := verify.TurnsOf(l.rec, l.rec.Warn).Run(ctx, checker)
	l.Verify = &check
	switch {
	case check.Passed() || ctx.Err() != nil:
		return ctx.Err()
	case check.Unrunnable():
		return problem.Refusal("verify", "the verify command %s", check.Failure()).Fix("install it, or name another with --verify")
	case check.Denied != "":
		return l.refuse("verify", "on its merge with %s, the verify command %s. %s", l.Into, check.Failure(), strings.TrimSuffix(check.Denied, "."))
	}
	return l.refuse("verify", "on its merge with %s, the verify command %s", l.Into, check.Failure())
}

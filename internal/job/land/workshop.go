package land

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/synlynk/synlynk/internal/job"
	"github.com/synlynk/synlynk/internal/job/confine"
	"github.com/synlynk/synlynk/internal/job/ports"
	"github.com/synlynk/synlynk/internal/job/records"
	"github.com/synlynk/synlynk/internal/job/verify"
	"github.com/synlynk/synlynk/internal/job/worktree"
	"github.com/synlynk/synlynk/internal/sys/git"
	"github.com/synlynk/synlynk/internal/sys/plain"
	"github.com/synlynk/synlynk/internal/sys/problem"
	"github.com/synlynk/synlynk/internal/sys/proc"
)

// workshop is the worktree in which stacks are made and verified. Nobody else uses it, and it holds nobody's work.
type workshop struct {
	tree git.Worktree
	// setUp says that it has had a setup, which made the untracked paths in made, and holds whatever is done to the files in serves.
	setUp        bool
	made, serves []string
	// ranFor lists the jobs whose temporary folders its commands have used.
	ranFor []job.Job
	// tainted says that a sandboxed command has run in it, and may have left a repository whose settings git would obey.
	tainted bool
}

// openShop puts the workshop at a commit, with nothing left of earlier commands but the setup's.
func (q *queue) openShop(ctx context.Context, commit string) error {
	if q.shop != nil && !q.shop.tainted {
		return q.shop.tree.Scour(ctx, commit, q.shop.made...)
	}
	tree, err := landingTree(q.rec.Project)
	if err == nil {
		err = cmp.Or(q.rec.Project.ClaimWorktrees(filepath.Dir(tree.Path)), tree.Remove())
	}
	if err != nil {
		return err
	}
	q.removeTemps()
	q.shop = &workshop{tree: tree}
	_, err = tree.Create(ctx, commit)
	return err
}

func (q *queue) removeTemps() {
	if q.shop != nil {
		for _, j := range q.shop.ranFor {
			q.rec.WarnIf(confine.RemoveTemp(j))
		}
	}
}

// merge merges work into the worktree, which is at head. knowing is that commit as git must see it.
func (w *workshop) merge(ctx context.Context, head, knowing, work string) (merged string, conflicts []string, err error) {
	if knowing != head {
		err = w.tree.Reset(ctx, knowing)
	}
	if err == nil {
		merged, conflicts, err = w.tree.Merge(ctx, work, "Merge")
	}
	if err == nil || len(w.made) == 0 {
		return merged, conflicts, err
	}
	w.setUp, w.made = false, nil // what the setup made may be in the way
	if err := w.tree.Scour(ctx, head); err != nil {
		return "", nil, err
	}
	return w.merge(ctx, head, knowing, work)
}

// prepare puts the workshop at a stack's first n layers, set up as a job's worktree would be. One setup serves for as long as no work changes what it read.
func (q *queue) prepare(ctx context.Context, s *stack, n int) error {
	e, settings := s.layers[n-1].entry, q.docs.Settings.Worktree
	if settings.Setup != "" && slices.ContainsFunc(s.changed, func(file string) bool { return !slices.Contains(q.shop.serves, file) }) {
		q.shop.setUp = false
	}
	if !q.shop.setUp {
		q.shop.made = nil
	}
	if err := q.openShop(ctx, s.tip(n)); err != nil {
		return err
	}
	b := worktree.Builder{
		Records: q.rec, Job: e.job, Tree: q.shop.tree, Copy: settings.Copy, Setup: settings.Setup,
		Offline: e.job.Options.Sandbox, Between: s.changed, Note: func(string) {},
	}
	if q.shop.setUp {
		b.FillSubmodules(ctx, s.changed)
		return nil
	}
	b.Run = func(onWork bool) error {
		q.progress("setting up")
		if setup := q.checker(s, e, settings.Setup, onWork).Run(ctx); !setup.Passed() {
			return problem.Refusal(codeSetup, "worktree.setup %s on the merge with %s", setup.Failure(), e.Into).
				Fix("its output is in %s", strings.TrimSuffix(setup.Log+". "+setup.Denied, ". "))
		}
		return nil
	}
	_, err := b.SetUp(ctx, s.onto, s.tip(n))
	if err == nil && b.Serves && (settings.Setup == "" || q.shop.tree.Unchanged(ctx)) { // a reset would undo its changes to tracked files
		q.shop.made, err = q.shop.tree.Untracked(ctx)
		q.shop.setUp, q.shop.serves = err == nil, s.changed
	}
	return err
}

// guarded is a job with the guard under which its code runs here. A sandboxed job's never runs outside a sandbox.
func (q *queue) guarded(j job.Job) job.Job {
	if j.Guard != job.GuardOff && q.docs.Settings.Guarded() {
		j.Guard = job.GuardGit
	} else {
		j.Guard = job.GuardOff
	}
	return j
}

// checker runs a command in the workshop, and logs it in an entry's folder. onWork says that the stack's work is there.
func (q *queue) checker(s *stack, e *entry, command string, onWork bool) verify.Checker {
	p := q.rec.Project
	cell := confine.Cell{Project: p, Tree: q.shop.tree, Opens: q.docs.Settings.Guard.Openings, Note: func(string) {}}
	if onWork {
		cell.Job, cell.Tree.Confined = q.guarded(e.job), e.job.Options.Sandbox
		q.shop.ranFor, q.shop.tainted = append(q.shop.ranFor, e.job), q.shop.tainted || e.job.Options.Sandbox
	}
	var secrets []string
	for _, l := range s.layers {
		secrets = append(secrets, worktree.Secrets(q.rec, l.job)...)
	}
	slices.Sort(secrets)
	_ = os.MkdirAll(q.rec.Folder(e.JobID), 0o700) // the check reports a log that it cannot make
	return verify.Checker{
		Command: command, Limit: q.docs.Settings.VerifyTimeout.Duration(), Cell: cell, Log: q.rec.File(e.JobID, records.LandLog),
		Env: p.Env.With(envLanding, p.Local()), Secrets: slices.Compact(secrets),
		Sweep: func(leader proc.ID) { endLanding(p, leader) }, Contained: true,
	}
}

// command is a verify command, and the folder in which it runs. It is zero for none.
type command struct{ text, dir string }

// commandOf is that of one of an entry's jobs.
func (q *queue) commandOf(e *entry, j job.Job) command {
	o := job.Options{Verify: cmp.Or(q.asked.Verify, j.Options.Verify), Dir: j.Options.Dir}
	if e.reverts != nil { // the job's own command is there to fail without its work
		o = job.Options{Verify: q.asked.Verify}
	}
	if text := verify.Command(o, q.docs.Settings); text != "" {
		return command{text, o.VerifyDir()}
	}
	return command{}
}

// commandsOf lists the commands of all the jobs in some layers, the top one's first.
func (q *queue) commandsOf(layers ...*layer) (commands []command) {
	for _, l := range layers {
		for _, t := range l.tasks {
			for _, j := range t.jobs {
				commands = append(commands, q.commandOf(l.entry, j))
			}
		}
	}
	slices.Reverse(commands)
	return commands
}

// trial is how a stack's first layers were verified.
type trial struct {
	checks map[command]job.Check
	// err is nil if all passed. command is the one that failed, and is zero if none could be run.
	err     error
	command command
}

// verify runs each distinct command of a stack's first n layers, the top one's first.
func (q *queue) verify(ctx context.Context, s *stack, n int) trial {
	t, top := trial{checks: map[command]job.Check{}}, s.layers[n-1].entry
	for _, c := range q.commandsOf(s.layers[:n]...) {
		if _, ran := t.checks[c]; ran || c == (command{}) || s.tip(n) == s.onto {
			continue
		}
		if len(t.checks) == 0 || q.shop.setUp {
			t.err = q.prepare(ctx, s, n)
		}
		if t.err = cmp.Or(t.err, ctx.Err()); t.err != nil {
			return t
		}
		q.progress("verifying %s: %s", map[bool]string{true: top.ID, false: plain.Count(n, "job") + " together"}[n == 1], plain.Cut(plain.Line(c.text), 60))
		check := q.run(ctx, q.checker(s, top, c.text, true), c.dir)
		if t.checks[c] = check; !check.Passed() {
			t.command, t.err = c, failure(check, top.Into)
			return t
		}
	}
	return t
}

func (q *queue) run(ctx context.Context, checker verify.Checker, dir string) job.Check {
	block, err := ports.Reserve(q.rec.Project.Env)
	q.rec.WarnIf(err)
	defer block.Release()
	checker.Dir, checker.Env = dir, block.In(checker.Env)
	return verify.TurnsOf(q.rec, q.rec.Warn).Run(ctx, checker)
}

func failure(check job.Check, into string) error {
	if check.Unrunnable() {
		return problem.Refusal(codeVerify, "the verify command %s", check.Failure()).Fix("install it, or name another with --verify")
	}
	detail := fmt.Sprintf("on its merge with %s, the verify command %s. %s", into, check.Failure(), check.Denied)
	return &misfit{codeVerify, job.LandRefusal{Detail: strings.TrimRight(detail, ". "), Verify: &check}}
}

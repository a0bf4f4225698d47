package supervisor

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/synlynk/synlynk/internal/job"
	"github.com/synlynk/synlynk/internal/job/records"
	"github.com/synlynk/synlynk/internal/job/verdict"
	"github.com/synlynk/synlynk/internal/job/verify"
	"github.com/synlynk/synlynk/internal/job/worktree"
	"github.com/synlynk/synlynk/internal/sys/git"
	"github.com/synlynk/synlynk/internal/sys/plain"
	"github.com/synlynk/synlynk/internal/sys/proc"
	"github.com/synlynk/synlynk/internal/sys/secret"
)

// check holds the work that has been saved in j against the verify command, the old tests and a reviewer.
// If a signal cuts any of them short, none counts, so that the next attempt does them all.
func (s *supervisor) check(ctx context.Context, j *job.Job, e *verdict.Evidence) {
	whole := true
	if j.Verifies {
		whole = s.verify(ctx, j, e)
	}
	if whole && e.Unreviewed && (e.Check == nil || e.Check.Passed()) {
		s.announce(j, job.Reviewing, e.Work, "review")
		whole = s.review(ctx, j)
		e.Unreviewed = !whole
	}
	if !whole {
		if e.Check = nil; !s.interrupted(ctx) {
			e.Stop = s.signalled(ctx)
		}
	}
}

// announce records that the job's work is saved, and the phase that it goes on to.
func (s *supervisor) announce(j *job.Job, phase job.Phase, w job.Work, action string) {
	j.Enter(phase)
	j.Saved, j.LastAction = &w, plain.Cut(plain.Line(action), verdict.ActionLength)
	s.update(func(row *job.Job) {
		stop, cancel := row.Stop, row.CancelAsked
		*row = *j
		row.Stop, row.CancelAsked = stop, cancel
	})
}

// verify sets e.Check, and does what follows from it. It reports false if a signal cut that short.
func (s *supervisor) verify(ctx context.Context, j *job.Job, e *verdict.Evidence) (whole bool) {
	secrets := e.Summary.Secrets
	j.Verify = &job.Check{Command: secret.Text(j.Terms.Verify, secrets), Log: s.rec.File(j.ID, records.VerifyLog)}
	s.announce(j, job.Verifying, e.Work, "verify: "+j.Verify.Command)
	s.log.Note("verify: " + j.Verify.Command)
	check := s.runCommand(ctx, *j, secrets, records.VerifyLog)
	e.Check, j.Verify = &check, &check
	switch whole = check.Passed() || !s.interrupted(ctx); {
	case check.Passed() && len(e.OldTests.Changes) > 0:
		whole = s.runOldTests(ctx, j, e.OldTests, secrets)
	case !check.Passed() && check.ExitCode != nil && !check.Unrunnable() && j.Terms.Fixes > 0 && !j.MayBeSentBack() && !e.BaseFails:
		e.BaseFails = s.baseFails(ctx, *j, secrets)
	}
	err := worktree.Of(s.rec.Project, *j).Reseal(context.WithoutCancel(ctx), j.LeftUncommitted)
	s.rec.WarnIf(err, "what the verify command left may be committed by `jobs clean`")
	return whole
}

// runCommand runs the verify command in the worktree as that is now, and copies the end of its output to the job's log.
func (s *supervisor) runCommand(ctx context.Context, j job.Job, secrets []string, log string) job.Check {
	check := verify.TurnsOf(s.asCaller(), s.log.Note).Run(ctx, verify.Checker{
		Command: j.Terms.Verify, Limit: j.Terms.VerifyTimeout, Cell: s.cell(j), Dir: j.Options.VerifyDir(),
		Env: s.ports.In(s.rec.Project.Env), Secrets: secrets, Log: s.rec.File(j.ID, log),
		Sweep: func(leader proc.ID) { s.job.Child = leader; s.sweep() },
	})
	if !check.Passed() {
		awaitShutdown(ctx)
	}
	s.followProject()
	for line := range strings.Lines(check.Output) {
		s.log.Note("  " + strings.TrimSuffix(line, "\n"))
	}
	return check
}

// runSwapped is runCommand with some of the worktree's files swapped for another commit's.
func (s *supervisor) runSwapped(ctx context.Context, j job.Job, swap git.Swap, secrets []string, log string) (check job.Check, err error) {
	if err = worktree.Of(s.rec.Project, j).Swap(ctx, swap); err == nil {
		check = s.runCommand(ctx, j, secrets, log)
	}
	return check, errors.Join(err, worktree.Of(s.rec.Project, j).Unswap(ctx))
}

// runOldTests lets the base's tests judge the new code, and raises a concern unless they pass. It reports false if a signal cut that short.
func (s *supervisor) runOldTests(ctx context.Context, j *job.Job, swap git.Swap, secrets []string) (whole bool) {
	paths := git.Paths(swap.Changes)
	s.log.Note("verify again, with the base's version of " + plain.List(paths))
	check, err := s.runSwapped(ctx, *j, swap, secrets, records.OldTestsLog)
	concern := job.Concern{Code: job.ConcernTestsChanged, Paths: paths, Evidence: check.Output}
	switch {
	case err == nil && check.Passed():
		return true
	case ctx.Err() != nil:
		return false
	case err != nil:
		concern.Message = "It changes the tests, and the base's could not be run on it (" + job.Quote(err.Error()) + ")."
	default:
		concern.Message = "It passes only with its own changes to " + plain.List(paths) + ": without them, " + check.Failure() + "."
	}
	others := slices.DeleteFunc(slices.Clone(j.Concerns), func(c job.Concern) bool { // one that it inherits for the same files adds nothing
		return c.Code == concern.Code && !slices.ContainsFunc(c.Paths, func(path string) bool { return !slices.Contains(paths, path) })
	})
	j.Concerns = job.Concerns{}.With(concern).With(others...)
	return true
}

// baseFails reports whether the verify command surely fails without the job's work.
func (s *supervisor) baseFails(ctx context.Context, j job.Job, secrets []string) bool {
	swap, err := worktree.WithoutWork(ctx, s.rec, j)
	var check job.Check
	if err == nil && len(swap.Changes) == len(j.FilesChanged) && len(j.LeftUncommitted) == 0 {
		s.log.Note("verify again, on the base")
		check, err = s.runSwapped(ctx, j, swap, secrets, records.BaseLog)
	}
	s.rec.WarnIf(err)
	return ctx.Err() == nil && check.ExitCode != nil && !check.Passed()
}

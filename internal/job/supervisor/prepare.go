package supervisor

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"slices"
	"time"

	"github.com/synlynk/synlynk/internal/job"
	"github.com/synlynk/synlynk/internal/job/worktree"
	"github.com/synlynk/synlynk/internal/sys/proc"
)

// prepare readies the worktree and records how the harness will find it. A
// cancel or the time limit ends a checkout or setup command that hangs.
func (s *supervisor) prepare(ctx context.Context) {
	s.deadline = time.After(s.job.Terms.Timeout)
	var built worktree.Built
	done := make(chan error, 1)
	go func(j job.Job) {
		var err error
		built, err = s.build(ctx, j)
		done <- err
	}(s.job)
	for !s.job.Stopped() {
		select {
		case err := <-done:
			if err != nil {
				awaitShutdown(ctx)
				s.stopFor(ctx, "Its worktree could not be set up", err)
			} else {
				s.recordBuilt(built)
			}
			return
		case <-ctx.Done():
			s.stop(s.signalled(ctx))
		case <-s.deadline:
			s.stop(s.timedOut())
		case <-s.log.Grew:
			if s.log.Err() != nil {
				s.stop(s.logFailure())
			}
		}
	}
	for { // each sweep fails the step under way, until build gives up
		s.sweep()
		select {
		case err := <-done:
			s.rec.Warn(fmt.Sprint("the setup was cut short: ", err))
			return
		case <-time.After(50 * time.Millisecond):
		}
	}
}

func (s *supervisor) recordBuilt(built worktree.Built) {
	if built.GitConfig != "" {
		s.env = s.env.With("GIT_CONFIG_PARAMETERS", built.GitConfig)
	}
	// By the job's end, both a copied file and its original may have changed.
	s.rec.Secrets = slices.Concat(s.rec.Secrets, worktree.CopiedSecrets(s.rec.Project, s.job))
	s.update(func(j *job.Job) {
		j.Start, j.Conflicts = &built.Start, append(j.Conflicts, built.Conflicts...)
		j.Merges = built.Merges
		if built.Joined != "" {
			j.Origin, j.BaseSHA = built.Origin, built.Joined
		}
		if j.Purpose != job.ForVerify {
			j.Enter(job.Working)
		}
	})
}

// build makes the worktree. It runs beside prepare, so it reads j and not the supervisor's own copy.
func (s *supervisor) build(ctx context.Context, j job.Job) (worktree.Built, error) {
	b := worktree.Builder{Records: s.rec, Job: j, Tree: worktree.Of(s.rec.Project, j), StartAt: j.Terms.StartAt, Copy: s.Commands.Settings.Worktree.Copy, Note: s.log.Note}
	b.Setup, b.Run = s.Commands.Settings.Worktree.Setup, func(onWork bool) error { return s.runSetup(ctx, j, onWork) }
	if s.Assigned != nil {
		b.RunBase = s.Assigned.RunBase
	}
	if s.Assigned != nil && !j.SharesWorktree() {
		b.Joins = s.Assigned.Joins
	}
	followed, err := s.rec.Find(s.Followed)
	if err != nil {
		return worktree.Built{}, err
	}
	for _, earlier := range followed {
		work, err := worktree.WorkCommit(ctx, s.rec.Project, earlier)
		if err != nil {
			return worktree.Built{}, err
		}
		b.Joins = append(b.Joins, worktree.Join{ID: earlier.ID, Commit: work})
	}
	return b.Build(ctx)
}

// runSetup runs worktree.setup. On a job's work it is confined.
func (s *supervisor) runSetup(ctx context.Context, j job.Job, onWork bool) (err error) {
	cell := s.cell(j)
	if onWork {
		s.log.Note("the setup runs again, under the guard, for the work that this job starts from")
	} else {
		cell.Job = job.Job{}
	}
	s.log.Note("$ " + s.Commands.Settings.Worktree.Setup)
	output, err := s.log.Notes()
	if err != nil {
		return err
	}
	cmd := exec.Command(job.Shell, "-c", s.Commands.Settings.Worktree.Setup)
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = cell.Tree.Path, s.env, output, output
	confined, err := cell.Command(ctx, cmd)
	defer func() { err = errors.Join(err, confined.Close()) }()
	var child *proc.Child
	if err == nil {
		child, err = proc.Start(cmd)
	}
	if err = errors.Join(err, output.Close()); err != nil {
		return fmt.Errorf("worktree.setup: %w", err)
	}
	<-child.Done
	if where := map[bool]string{true: " under the guard"}[onWork]; child.Code != 0 {
		return fmt.Errorf("worktree.setup exited %d%s; `synlynk logs %s` has its output", child.Code, where, j.ID)
	}
	return nil
}

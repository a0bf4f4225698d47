// Package land merges finished work into its base, or proposes it as a pull request.
//
// A merge is made and verified in a worktree of its own, and the base moves only as the last step.
package land

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/synlynk/synlynk/internal/job"
	"github.com/synlynk/synlynk/internal/job/joblog"
	"github.com/synlynk/synlynk/internal/job/records"
	"github.com/synlynk/synlynk/internal/job/worktree"
	"github.com/synlynk/synlynk/internal/project"
	"github.com/synlynk/synlynk/internal/project/store"
	"github.com/synlynk/synlynk/internal/sys/flock"
	"github.com/synlynk/synlynk/internal/sys/git"
	"github.com/synlynk/synlynk/internal/sys/plain"
	"github.com/synlynk/synlynk/internal/sys/problem"
)

// Options change how work is landed.
type Options struct {
	Into   string  `json:"into,omitempty" jsonschema:"a branch in place of the job's base"`
	Verify *string `json:"verify,omitempty" jsonschema:"a command in place of the job's or the setting; empty for none"`
	Force  bool    `json:"force,omitempty" jsonschema:"also land work that did not complete, has concerns, or whose base was rewritten; verify must still pass"`
}

// Landing is what became of one job or run.
type Landing struct {
	ID     string `json:"id"` // the run, or else the job
	JobID  string `json:"job_id"`
	Landed bool   `json:"landed"`
	Into   string `json:"into"`
	// Commit is where the branch stood afterwards.
	Commit    string     `json:"commit"`
	Code      string     `json:"code"` // why not, for scripts
	Detail    string     `json:"detail"`
	Hint      string     `json:"hint"`
	Conflicts []string   `json:"conflicts"`
	Verify    *job.Check `json:"verify"`
	// Worker is the fleet's, if one did the job. Scripts find it by JobID.
	Worker string `json:"-"`
}

// maxLandTries bounds how often a land starts again because someone moved the branch meanwhile.
const maxLandTries = 3

// Land merges each job or run into its base, in order, and reports each as it
// is decided. One that is refused changes nothing and does not stop the next.
func Land(ctx context.Context, rec records.Jobs, ids []string, o Options, report func(Landing)) ([]Landing, error) {
	if err := rec.Project.NeedRepo(); err != nil {
		return nil, err
	}
	if _, guarded := rec.GuardedCaller(); guarded {
		return nil, problem.Refusal("in_job", "a guarded job cannot land work").Fix("to take a job's work into this one, run `git merge` on its branch")
	}
	for _, id := range ids { // a mistyped id lands nothing
		if _, _, err := rec.Named(id); err != nil {
			return nil, err
		}
	}
	d, err := rec.Project.Docs()
	if err == nil {
		err = rec.Project.Trusted(d.Settings.Grant)
	}
	if err != nil {
		return nil, err
	}
	landings := []Landing{}
	for _, id := range ids {
		l := lander{rec: rec, docs: d, asked: o, Landing: Landing{ID: id, Conflicts: []string{}}}
		err := l.land(ctx)
		if ctx.Err() != nil && !l.Landed {
			return landings, problem.Refusal("interrupted", "interrupted before %s landed; its base is as it was", l.ID).Fix("run the command again")
		}
		if err != nil {
			l.Code, l.Detail = "failed", err.Error()
		}
		if known, ok := errors.AsType[*problem.Error](err); ok {
			l.Code, l.Hint = known.Code, known.Hint
		}
		landings = append(landings, l.Landing)
		report(l.Landing)
	}
	return landings, nil
}

func landLock(p project.Project) string { return filepath.Join(p.Local(), job.LandLock) }

// takeTurn waits until no other land is under way.
func takeTurn(ctx context.Context, rec records.Jobs) (flock.Lock, error) {
	for said := false; ; said = true {
		lock, free, err := flock.Try(landLock(rec.Project))
		if free || err != nil {
			return lock, err
		}
		if !said {
			rec.Warn("another land is under way; this one waits its turn")
		}
		if err := flock.AwaitReleaseContext(ctx, landLock(rec.Project)); err != nil {
			return lock, err
		}
	}
}

func (l *lander) land(ctx context.Context) error {
	lock, err := takeTurn(ctx, l.rec)
	if err != nil {
		return err
	}
	defer lock.Release()
	defer l.end()
	j, err := Deliverable(ctx, l.rec, l.ID, l.asked.Force)
	l.JobID, l.Worker = j.ID, j.Worker
	if job.IsRun(l.ID) {
		l.ID = cmp.Or(j.RunID, l.ID)
	} else {
		l.ID = cmp.Or(j.ID, l.ID)
	}
	l.warnUnsaved(ctx, j)
	if err != nil {
		return err
	}
	l.job, l.Into = j, strings.TrimPrefix(cmp.Or(l.asked.Into, j.Base), "refs/heads/")
	if j.LandedAt != nil && l.asked.Into == "" {
		return l.landedBefore(ctx)
	}
	if err := worktree.RefuseBaseConcerns(l.rec, j, l.Into); err != nil && !l.asked.Force {
		return err
	}
	if l.work, err = worktree.WorkCommit(ctx, l.rec.Project, j); err != nil {
		return err
	}
	if l.work != j.Tip {
		l.rec.Warn(j.Branch + " has moved since the verdict, and lands as it is now")
	}
	if l.along, err = l.rec.Followed(j); err != nil {
		return err
	}
	l.along = slices.DeleteFunc(l.along, func(earlier job.Job) bool {
		held, _ := l.rec.Project.Repo.Contains(ctx, l.work, earlier.Tip) // in doubt it stays to be landed
		return !held
	})
	for range maxLandTries {
		if err = l.try(ctx); !errors.Is(err, git.ErrMoved) {
			break
		}
	}
	if errors.Is(err, git.ErrMoved) {
		return problem.Refusal("base_moved", "%s moved each of %d times that the merge was verified", l.Into, maxLandTries).Fix("land again when it is quiet")
	}
	if err != nil {
		return err
	}
	l.Landed, ctx = true, context.WithoutCancel(ctx)
	for _, landed := range append(l.along, j) { // its own row comes last, so that this is repeated if it is cut short
		if err := l.markLanded(ctx, landed); err != nil {
			l.rec.Warn(fmt.Sprintf("%s has landed, but %v; land it again to put that right", j.ID, err))
			break
		}
	}
	return nil
}

// warnUnsaved names edits that were made in a job's worktree after its verdict, since only commits land.
func (l *lander) warnUnsaved(ctx context.Context, j job.Job) {
	tree := worktree.Of(l.rec.Project, j)
	if j.Worktree == "" || !j.Status.Final() || j.Options.ReadOnly || !tree.Exists() {
		return
	}
	paths, _ := tree.Unsaved(ctx, joblog.HarnessOf(j).Droppings) // a worktree that cannot be read does not stop its branch from landing
	if paths = slices.DeleteFunc(paths, func(path string) bool { return slices.Contains(j.LeftUncommitted, path) }); len(paths) > 0 {
		l.rec.Warn(fmt.Sprintf("uncommitted edits to %s do not land; to add them, commit them in %s and run `synlynk jobs land %s --into %s`",
			plain.List(paths), tree.Path, l.ID, strings.TrimPrefix(cmp.Or(l.asked.Into, j.Base), "refs/heads/")))
	}
}

// landedBefore answers for a job that has landed. It may have landed elsewhere, been taken out again, or grown since.
func (l *lander) landedBefore(ctx context.Context) error {
	onto, err := l.rec.Project.Repo.Tip(ctx, l.Into)
	if work, gone := worktree.WorkCommit(ctx, l.rec.Project, l.job); err == nil && onto != "" && gone == nil {
		var held bool
		if held, err = l.rec.Project.Repo.Contains(ctx, onto, work); err == nil && !held {
			return problem.Refusal("landed", "it has landed before, but %s does not have its last commit now", l.Into).
				Fix("to merge it again, run `synlynk jobs land %s --into %s`", l.ID, l.Into)
		}
	}
	l.Landed, l.Detail = err == nil, "It has landed before."
	return err
}

// markLanded records that a job's work is in its base.
func (l *lander) markLanded(ctx context.Context, j job.Job) error {
	line, err := l.rec.DB.Ancestry(j)
	if err != nil {
		return err
	}
	l.rec.ClearAlerts(line...)
	if err := l.tickUncommitted(ctx, j); err != nil {
		return fmt.Errorf("its task could not be ticked: %w", err)
	}
	// A follow-up to a run's build is in no run, and lands that run's work all the same.
	at, build := job.Now(), slices.IndexFunc(line, func(j job.Job) bool { return j.RunID != "" && !j.Options.ReadOnly })
	return l.rec.DB.Atomically(func(tx *store.Store) error {
		_, err := tx.UpdateJob(j.ID, func(j *job.Job) {
			j.Enter(job.Done)
			j.LandedAt, j.LandRefusal = &at, nil
		})
		if err == nil && build >= 0 {
			_, err = tx.UpdateRun(line[build].RunID, func(r *job.Run) { r.LandedAt, r.Result = &at, line[build].ID })
		}
		return errors.Join(err, tx.PutEvent(store.JobEvent(j, store.EventLand, at, l.rec.Project.User())))
	})
}

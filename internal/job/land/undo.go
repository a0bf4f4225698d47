package land

import (
	"cmp"
	"context"
	"slices"

	"github.com/synlynk/synlynk/internal/job"
	"github.com/synlynk/synlynk/internal/job/records"
	"github.com/synlynk/synlynk/internal/job/worktree"
	"github.com/synlynk/synlynk/internal/sys/git"
	"github.com/synlynk/synlynk/internal/sys/problem"
)

// UndoOptions change how a land is undone.
type UndoOptions struct {
	Verify  *string `json:"verify,omitempty" jsonschema:"a command in place of the verify setting; empty for none"`
	Message string  `json:"message,omitempty" jsonschema:"the message of the commit that reverts it"`
}

// Undo reverts what a job or a run last landed, with a new commit that is made and verified as any other. Landed then says that this has been done.
func Undo(ctx context.Context, rec records.Jobs, id string, o UndoOptions, observer Observer) (Landing, error) {
	if _, _, err := rec.Named(id); err != nil || CheckMessage(o.Message) != nil {
		return Landing{}, cmp.Or(err, CheckMessage(o.Message))
	}
	q, err := openQueue(ctx, rec, Options{Verify: o.Verify, Message: o.Message}, observer)
	if err != nil {
		return Landing{}, err
	}
	defer q.close()
	e, err := undoing(ctx, rec, id)
	if err != nil {
		return Landing{}, err
	}
	if q.drain(ctx, []*entry{e}); !e.decided {
		return Landing{}, problem.Refusal("interrupted", "interrupted before %s was undone; %s is as it was", e.JobID, e.Into).Fix("run the command again")
	}
	return e.Landing, nil
}

// undoing is the entry that takes back the latest land of a job, or of its later attempts and follow-ups.
func undoing(ctx context.Context, rec records.Jobs, id string) (*entry, error) {
	j, run, err := rec.Named(id)
	if err == nil && j.ID != "" && j.LandedAt == nil {
		j, err = rec.Latest(j)
	}
	last, repo := j.LastLand(), rec.Project.Repo
	switch {
	case err != nil:
		return nil, err
	case j.LandedAt == nil:
		return nil, problem.Refusal("not_landed", "%s has not landed", cmp.Or(j.ID, run.ID)).Fix("`synlynk jobs clean --force` discards work that has not")
	case last.From == last.Commit:
		return nil, problem.Refusal("not_landed", "synlynk has no record of the commits with which %s landed", j.ID).Fix("find them with `git log`, and run `git revert`")
	case last.Undone != "":
		return nil, problem.Refusal("undone", "%s has been undone already, by %.12s", j.ID, last.Undone).Fix("to have it back, run `git revert %.12s`", last.Undone)
	}
	held, _ := repo.Contains(ctx, "refs/heads/"+last.Into, last.Commit) // either may have gone
	if !held {
		held, _ = worktree.InBase(ctx, rec, "refs/heads/"+last.Into, last.Work) // the user may have rebased it
	}
	if !held {
		return nil, problem.Refusal("not_landed", "%s no longer has what %s landed", last.Into, j.ID).Fix("see `git log %s`", last.Into)
	}
	e := &entry{Landing: Landing{ID: j.ID, JobID: j.ID, Into: last.Into, Conflicts: []string{}}, job: j, reverts: &last}
	e.work, err = repo.Make(ctx, git.Draft{Tree: last.From, Parents: []string{last.Commit}, Message: "Undo"}, false)
	return e, err
}

func (q *queue) markUndone(j job.Job, commit string) error {
	_, err := q.rec.DB.UpdateJob(j.ID, func(j *job.Job) {
		if i := slices.Index(j.Lands, j.LastLand()); i >= 0 {
			j.Lands[i].Undone = commit
		}
	})
	return err
}

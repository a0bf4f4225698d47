package land

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/synlynk/synlynk/internal/job"
	"github.com/synlynk/synlynk/internal/job/records"
	"github.com/synlynk/synlynk/internal/job/worktree"
	"github.com/synlynk/synlynk/internal/sys/git"
	"github.com/synlynk/synlynk/internal/sys/problem"
)

// pushedBefore is what a remote has of a line of attempts, given its branch's tip there. A push that was refused counts for nothing.
func pushedBefore(ctx context.Context, rec records.Jobs, line []job.Job, work, remote, tip string) (job.Pushed, error) {
	if tip == "" {
		return job.Pushed{}, nil
	}
	for _, attempt := range line {
		if attempt.Pushed.Commit == tip {
			return attempt.Pushed, nil
		}
	}
	if held, _ := rec.Project.Repo.Contains(ctx, work, tip); held { // a worker or a person pushed it; one that was never fetched is not held
		return job.Pushed{Work: tip, Commit: tip}, nil
	}
	for _, attempt := range line {
		if held, _ := rec.Project.Repo.Contains(ctx, cmp.Or(attempt.Pushed.Commit, work), tip); held { // the record is of a later push, which failed
			return job.Pushed{Commit: tip}, nil
		}
	}
	j := line[0]
	return job.Pushed{}, problem.Refusal("push_failed", "%s on %s has commits that %s lacks", j.Branch, remote, j.ID).
		Fix("run `git pull --no-rebase %s %s` on that branch, then `synlynk jobs pr %s`", remote, j.Branch, j.ID)
}

// propose makes the commit to push for an entry's work. It rests on what was pushed before, so no push needs force.
func (q *queue) propose(ctx context.Context, e *entry, before job.Pushed) (string, error) {
	repo, j := q.rec.Project.Repo, e.job
	base, err := repo.Commit(ctx, j.Base)
	base = cmp.Or(base, j.BaseOrigin()) // one that has gone leaves the commit that it was at
	if err := cmp.Or(err, q.refuseTakenOut(ctx, base, e), q.mark(ctx)); err != nil {
		return "", err
	}
	onto, files, err := q.footing(ctx, e, base)
	if err != nil {
		return "", err
	}
	parents := []string{onto}
	if before.Commit != "" {
		if held, _ := repo.Contains(ctx, before.Commit, onto); held { // else the work has taken in a newer base
			parents = nil
		}
		parents = slices.Insert(parents, 0, before.Commit)
	}
	own, err := repo.Log(ctx, "--no-merges", e.work, "--not", cmp.Or(before.Work, onto), onto)
	if err != nil {
		return "", err
	}
	if q.asked.Strategy != job.Squash && !q.policy.Applies() && before.Work == before.Commit && files == e.work && !q.tellsSecret(j, own) {
		return e.work, nil
	}
	t := &task{jobs: []job.Job{j}, work: e.work, from: parents[0]}
	l := &layer{entry: e, tasks: []*task{t}}
	if l.changed, err = repo.ChangedFiles(ctx, onto, files); err == nil {
		err = q.refuseChangedHooks(l)
	}
	if err == nil {
		err = q.addCommit(ctx, t, git.Draft{Tree: files, Parents: parents[:1], Message: q.messageOf(ctx, e, t, own, false).String()})
	}
	if err != nil {
		return "", err
	}
	l.tip, t.commits[0].Parents = t.tip, parents
	s := &stack{onto: onto, changed: l.changed, layers: []*layer{l}}
	if q.policy.Hooks != "" {
		if err = q.openShop(ctx, t.tip); err == nil {
			err = q.prepare(ctx, s, 1)
		}
	}
	if err == nil {
		err = q.commitLayer(ctx, s, l, parents[0])
	}
	return t.tip, signingRefusal(err)
}

// footing is the commit on which a pull request for an entry rests, and a commit with the files that it is to have. Work that was built on
// another job's rests on the commit with which that landed or was proposed. From any older one, a merge would miss what it removes of that.
func (q *queue) footing(ctx context.Context, e *entry, base string) (onto, files string, err error) {
	repo := q.rec.Project.Repo
	landed, err := worktree.LandBeneath(ctx, q.rec, base, e.work)
	if err != nil {
		return "", "", err
	}
	if landed != "" {
		if err := q.openShop(ctx, landed); err != nil {
			return "", "", err
		}
		_, files, err := q.combine(ctx, e, &task{work: e.work, from: landed}, nil)
		return landed, files, err
	}
	fork, _ := repo.MergeBase(ctx, e.work, base) // they may share nothing
	onto = cmp.Or(fork, e.job.BaseOrigin())
	followed, err := q.rec.Followed(e.job)
	for _, earlier := range slices.DeleteFunc(followed, func(j job.Job) bool { return j.PRURL == "" || j.Pushed.Work == "" }) {
		built, _ := repo.Contains(ctx, e.work, earlier.Pushed.Work) // either may have been collected
		if newer, _ := repo.Contains(ctx, earlier.Pushed.Commit, onto); built && newer {
			onto = earlier.Pushed.Commit
		}
	}
	return onto, e.work, err
}

// proposal is the commit to push for a job's work. A refusal that its agent can put right is kept, as a land's is.
func proposal(ctx context.Context, rec records.Jobs, j job.Job, work string, before job.Pushed, force, unattended bool) (string, error) {
	if before.Work == work {
		return before.Commit, nil
	}
	q, err := takeQueue(ctx, rec, Options{Force: force}, Observer{})
	if err != nil {
		return "", err
	}
	defer q.close()
	q.unattended = unattended
	e := &entry{Landing: Landing{ID: j.ID, JobID: j.ID, Into: strings.TrimPrefix(j.Base, "refs/heads/")}, job: j, work: work}
	commit, err := q.propose(ctx, e, before)
	if m, ok := errors.AsType[*misfit](err); ok {
		q.begun = []*entry{e}
		q.refuse(e, m)
		return "", problem.Refusal(e.Code, "%s", e.Detail).Fix("%s", e.Hint)
	}
	return commit, err
}

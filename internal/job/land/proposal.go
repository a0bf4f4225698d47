package land

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/synlynk/synlynk/internal/job"
	"github.com/synlynk/synlynk/internal/job/records"
	"github.com/synlynk/synlynk/internal/sys/git"
	"github.com/synlynk/synlynk/internal/sys/problem"
)

// proposal is the commit to push for the work of a line of attempts, which is given newest first. It has the work's
// files, and rests on what was pushed before or else on where the work left its base, so no push needs force.
func proposal(ctx context.Context, rec records.Jobs, line []job.Job, work, remote string, unattended bool) (string, error) {
	j, repo := line[0], rec.Project.Repo
	var before job.Pushed
	for _, attempt := range line {
		if attempt.Branch == j.Branch {
			before = cmp.Or(before, attempt.Pushed)
		}
	}
	if before == (job.Pushed{}) { // a fleet's worker, or a person, may have pushed the branch as it is
		tracked, _ := repo.Commit(ctx, "refs/remotes/"+remote+"/"+j.Branch) // mostly nobody has
		before = job.Pushed{Work: tracked, Commit: tracked}
	}
	if before.Work == work {
		return before.Commit, nil
	}
	q, err := takeQueue(ctx, rec, Options{}, Observer{})
	if err != nil {
		return "", err
	}
	defer q.close()
	if q.unattended = unattended; q.asked.Strategy != job.Squash && !q.policy.Applies() && before.Work == before.Commit {
		return work, nil
	}
	fork, _ := repo.MergeBase(ctx, work, j.Base) // a base that has gone leaves the commit that it was at
	parents := []string{cmp.Or(fork, j.BaseOrigin())}
	if before.Commit != "" {
		if held, _ := repo.Contains(ctx, before.Commit, parents[0]); held { // else the work has taken in a newer base
			parents = nil
		}
		parents = slices.Insert(parents, 0, before.Commit)
	}
	own, err := repo.Log(ctx, "--no-merges", work, "--not", cmp.Or(before.Work, parents[0]), parents[len(parents)-1])
	changed, listErr := repo.ChangedFiles(ctx, parents[0], work)
	if err := cmp.Or(err, listErr, q.mark(ctx)); err != nil {
		return "", err
	}
	e := &entry{Landing: Landing{ID: j.ID, JobID: j.ID, Into: j.Base}, job: j}
	t := &task{jobs: []job.Job{j}, work: work, from: parents[0]}
	d := git.Draft{Tree: work, Parents: parents[:1], Message: q.messageOf(ctx, e, t, own, false).String()}
	if err := q.addCommit(ctx, t, d); err != nil {
		return "", err
	}
	if t.commits[0].Parents = parents; !q.policy.Applies() {
		return repo.Make(ctx, t.commits[0].Draft, false)
	}
	s := &stack{onto: cmp.Or(fork, j.BaseOrigin()), changed: changed, layers: []*layer{{entry: e, tasks: []*task{t}, tip: t.tip}}}
	if q.policy.Hooks != "" {
		if err = q.openShop(ctx, t.tip); err == nil {
			err = q.prepare(ctx, s, 1)
		}
	}
	if err == nil {
		err = q.commitLayer(ctx, s, s.layers[0], parents[0])
	}
	if m, ok := errors.AsType[*misfit](err); ok {
		q.begun = []*entry{e}
		q.refuse(e, m)
		return "", problem.Refusal(e.Code, "%s", e.Detail).Fix("%s", e.Hint)
	}
	return t.tip, signingRefusal(err)
}

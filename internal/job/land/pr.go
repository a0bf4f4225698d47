package land

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/synlynk/synlynk/internal/job"
	"github.com/synlynk/synlynk/internal/job/plan"
	"github.com/synlynk/synlynk/internal/job/records"
	"github.com/synlynk/synlynk/internal/job/worktree"
	"github.com/synlynk/synlynk/internal/project/price"
	"github.com/synlynk/synlynk/internal/sys/github"
	"github.com/synlynk/synlynk/internal/sys/plain"
	"github.com/synlynk/synlynk/internal/sys/problem"
	"github.com/synlynk/synlynk/internal/sys/secret"
)

const (
	prLimit = 5 * time.Minute
	// maxPRText keeps the task and the answer together under GitHub's limit of 65,536 characters for a body.
	maxPRText = 24_000
)

// OpenPR pushes the work of a job or run, committed as the user would, and opens a pull request for it. If it has one, it only pushes.
func OpenPR(ctx context.Context, rec records.Jobs, id string, force, unattended bool) (job.Job, error) {
	if err := rec.Project.NeedRepo(); err != nil {
		return job.Job{}, err
	}
	j, err := Deliverable(ctx, rec, id, force)
	if err != nil {
		return j, err
	}
	target, err := plan.PullRequestTarget(ctx, rec.Project, j)
	work, workErr := worktree.WorkCommit(ctx, rec.Project, j)
	if err := cmp.Or(err, workErr); err != nil {
		return j, err
	}
	line, err := rec.DB.Ancestry(j)
	if err != nil {
		return j, err
	}
	if err := push(ctx, rec, line, work, target.Remote, force, unattended); err != nil {
		return j, err
	}
	ctx, cancel := context.WithTimeout(ctx, prLimit)
	defer cancel()
	url := ""
	for _, earlier := range line {
		if earlier.Branch == j.Branch && earlier.PRURL != "" {
			url = earlier.PRURL
		}
	}
	if url == "" {
		if url, err = createPR(ctx, rec, target, j.Base, line); err != nil {
			return j, problem.Refusal("pr_failed", "%s is pushed, but gh opened no pull request: %s", j.Branch, job.Quote(err.Error())).
				Fix("see `gh auth status`, then run `synlynk jobs pr %s`", j.ID)
		}
	}
	return rec.DB.UpdateJob(j.ID, func(j *job.Job) { j.PRURL = url })
}

// push gives a remote the work of a line of attempts, which is listed newest first.
func push(ctx context.Context, rec records.Jobs, line []job.Job, work, remote string, force, unattended bool) error {
	j, repo := line[0], rec.Project.Repo
	reach := func(do func(context.Context) error) error {
		ctx, cancel := context.WithTimeout(ctx, prLimit)
		defer cancel()
		if err := do(ctx); err != nil {
			return problem.Refusal("push_failed", "%s", secret.Text(err.Error(), rec.Project.Env)).
				Fix("check that you can push to %s, and that your pre-push hook passes, then run `synlynk jobs pr %s`", remote, j.ID)
		}
		return nil
	}
	var tip string
	if err := reach(func(ctx context.Context) (err error) { tip, err = repo.PushedTip(ctx, remote, j.Branch); return err }); err != nil {
		return err
	}
	before, err := pushedBefore(ctx, rec, line, work, remote, tip)
	if err != nil {
		return err
	}
	commit, err := proposal(ctx, rec, j, work, before, force, unattended)
	if err == nil && commit != tip { // before the push, which may arrive though this is cut short
		_, err = rec.DB.UpdateJob(j.ID, func(j *job.Job) {
			j.Pushed = job.Pushed{Work: work, Commit: commit, Again: j.Pushed.Again || tip != "" && j.Pushed.Commit == tip}
		})
	}
	if err != nil {
		return err
	}
	return reach(func(ctx context.Context) error { return repo.Push(ctx, remote, commit, j.Branch) })
}

// createPR opens the pull request for the first of a line of attempts, and returns its address.
func createPR(ctx context.Context, rec records.Jobs, target github.Target, base string, line []job.Job) (string, error) {
	j, err := rec.Whole(line[0].ID)
	if err != nil {
		return "", err
	}
	known := worktree.Secrets(rec, j)
	title, task := worktree.Title(rec, j), worktree.MaskedTask(rec, j, line)
	if first, err := rec.Whole(worktree.BeforeFollowUps(line).ID); err == nil && first.TaskSHA256 != j.TaskSHA256 && j.RunID == "" {
		task = worktree.MaskedTask(rec, first, line) + "\n\nAnd then:\n\n" + task
	}
	j.Task, j.Result = secret.Text(task, known), secret.Text(j.Result, known)
	if j.RunID != "" {
		if line, err = rec.DB.InRun(j.RunID); err != nil {
			return "", err
		}
	}
	return target.Create(ctx, github.PullRequest{Head: j.Branch, Base: base, Title: title, Body: prBody(j, line)})
}

// prBody fences the task and the answer, which are masked already, so that nothing in them mentions a person or closes an issue.
func prBody(j job.Job, paid []job.Job) string {
	verified := "no verify command ran"
	if j.Verify != nil && j.Verify.Passed() {
		verified = "verify passed"
	} else if j.Verify != nil {
		verified = "verify did not pass"
	}
	usd, known := 0.0, ""
	for _, p := range paid {
		usd += p.CostUSD
		if price.Source(p.CostSource) == price.None && p.Purpose == "" {
			known = ", and more that the harness did not report"
		}
	}
	body := fmt.Sprintf("## Task\n\n%s\n\n## Verdict\n\n- %s on %s: %s\n- Receipt %s; %s\n- Cost: $%.4f over %s%s\n",
		plain.Fenced(plain.Cut(j.Task, maxPRText), "text"), j.ID, j.Agent, j.StatusText(), j.Receipt, verified, usd, plain.Count(len(paid), "job"), known)
	if j.Result != "" {
		body += "\n## The agent's answer\n\n" + plain.Fenced(plain.Cut(plain.Text(j.Result), maxPRText), "text") + "\n"
	}
	return body
}

package plan

import (
	"cmp"
	"context"

	"github.com/synlynk/synlynk/internal/agent/harness"
	"github.com/synlynk/synlynk/internal/agent/harness/catalog"
	"github.com/synlynk/synlynk/internal/agent/preflight"
	"github.com/synlynk/synlynk/internal/job"
	"github.com/synlynk/synlynk/internal/job/records"
	"github.com/synlynk/synlynk/internal/job/verify"
	"github.com/synlynk/synlynk/internal/job/worktree"
	"github.com/synlynk/synlynk/internal/project"
	"github.com/synlynk/synlynk/internal/project/gate"
	"github.com/synlynk/synlynk/internal/sys/problem"
)

// Assignment is what was settled elsewhere about a job that a worker runs.
type Assignment struct {
	ID      string
	Attempt int
	// From is the commit of earlier work to carry on from, if there is any.
	From  string
	Joins []worktree.Join
	// RunBase is the commit from which its run started, if it is in one.
	RunBase string
	// Tether is a lock that the worker holds. Once it is free, the job is cancelled.
	Tether string
}

// assign gives a plan what its request's assignment has settled.
func (p *Plan) assign(a *Assignment) {
	if a == nil || p.Job.ParentID != "" {
		return
	}
	p.Job.Attempt = a.Attempt
	if a.Attempt > 1 { // of a job that another worker had, and so with no parent here
		p.Job.Relation = job.Retries
	}
	p.startAt, p.Job.Tip = cmp.Or(a.From, p.startAt), a.From
}

// Draft is a request made ready for another machine, which has neither this one's settings nor its stories.
type Draft struct {
	// Job is its row as it will be recorded here, with its whole task.
	Job job.Job
	// Options name the verify command, the time limit and the ceiling outright.
	Options     job.Options
	MaxAttempts int
}

// NewDraft checks a request, and the gate, as far as that can be done on a machine that lacks the agents named.
func NewDraft(ctx context.Context, rec records.Jobs, r Request, agents []string) (Draft, error) {
	d, err := rec.Project.Docs()
	if err := cmp.Or(rec.Project.NeedRepo(), err); err != nil {
		return Draft{}, err
	}
	if !r.NotBefore.IsZero() {
		return Draft{}, problem.Invalid("at", "is not for a fleet, which starts a job as soon as it can").Fix("leave it out")
	}
	if r.Fix != nil && *r.Fix > 0 || r.Review != nil && *r.Review != "" {
		return Draft{}, problem.Input("usage", "--fix and --review are not for a fleet").Fix("leave them out, or use `synlynk-fleet run`, which has rounds and a review")
	}
	if r.Land {
		return Draft{}, problem.Input("usage", "--land is not for a fleet").Fix("leave it out, and run `synlynk jobs land --ready` once the jobs are home")
	}
	p := &Plan{docs: d}
	if err := p.readTask(rec, &r); err != nil {
		return Draft{}, err
	}
	j := &p.Job
	j.Agent, j.Task, j.Options, j.Fleet = r.Agent, r.Task, r.Options, true
	draft := Draft{Options: r.Options, MaxAttempts: d.Settings.Failover.MaxAttempts}
	draft.Options.Entitlements = d.Settings.Entitlements
	for _, agent := range agents {
		if err := checkPR(r, agent, job.Entitlements{d.Settings.Entitlements[agent]}); err != nil {
			return Draft{}, err
		}
	}
	draft.Options.VerifyIsSetting = r.Verify == nil && r.Dir != ""
	draft.Options.Verify, draft.Options.Timeout = new(verify.Command(r.Options, d.Settings)), p.timeout()
	if j.BaseSHA, err = resolve(ctx, rec.Project, cmp.Or(r.At, r.Base, "HEAD")); err != nil {
		return Draft{}, err
	}
	p.startAt = j.BaseSHA
	// A worker has nobody to ask, so it trusts what it gets.
	sent := preflight.Places{Commits: []string{p.startAt}, Dir: r.Dir}
	if err := needTrust(ctx, rec, p, r, sent, []project.Grant{d.Settings.Grant}, workerHarnesses(rec.Project, agents)...); err != nil {
		return Draft{}, err
	}
	j.Base = r.Base
	if r.Base == "" || r.Base == "HEAD" {
		j.Base, err = rec.Project.Checkout().Branch(ctx)
	}
	if j.Base = cmp.Or(j.Base, j.BaseSHA); err == nil {
		err = checkDir(ctx, rec, p, r)
	}
	if err == nil && r.PR {
		_, err = PullRequestTarget(ctx, rec.Project, *j)
	}
	if err == nil && p.story != nil {
		j.StoryID = p.story.ID
		draft.Options.Ceiling, err = withinStory(rec, r.Ceiling, p)
	}
	if err == nil && !r.DryRun {
		_, err = gate.Check(rec.Alerts(), d, rec.DB, gate.Work{Job: true}, r.Force)
	}
	draft.Job = *j
	return draft, err
}

// workerHarnesses lists the harnesses that may stand behind some agents on a worker. A worker has its own
// profiles, so only the name of a built-in agent tells, and only if no profile here gives it another harness.
func workerHarnesses(p project.Project, agents []string) (baselines []harness.Baseline) {
	for _, name := range agents {
		agent, err := preflight.Resolve(p, name)
		if err != nil || agent.Baseline.Name != name || len(agent.Baseline.Program) == 0 {
			return catalog.All()
		}
		baselines = append(baselines, agent.Baseline)
	}
	return baselines
}

// withinStory lowers a ceiling to what a story has left.
func withinStory(rec records.Jobs, c job.Ceiling, p *Plan) (job.Ceiling, error) {
	limits := job.Ceiling{MaxUSD: p.story.MaxUSD, MaxTokens: p.story.MaxTokens}
	used, err := rec.DB.StoryUse(p.story.ID)
	rest, left := limits.Less(used)
	if err == nil && !left {
		return c, problem.Refusal("ceiling", "%s has reached its %s", p.story.ID, limits.Reached(used)).Fix("raise the limit in %s", p.story.File)
	}
	c.MaxUSD = min(cmp.Or(c.MaxUSD, rest.MaxUSD), cmp.Or(rest.MaxUSD, c.MaxUSD))
	c.MaxTokens = min(cmp.Or(c.MaxTokens, rest.MaxTokens), cmp.Or(rest.MaxTokens, c.MaxTokens))
	return c, err
}

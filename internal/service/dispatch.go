package service

import (
	"cmp"
	"context"
	"strconv"
	"time"

	"github.com/synlynk/synlynk/internal/agent/harness"
	"github.com/synlynk/synlynk/internal/agent/route"
	"github.com/synlynk/synlynk/internal/job"
	"github.com/synlynk/synlynk/internal/job/plan"
	"github.com/synlynk/synlynk/internal/job/schedule"
	"github.com/synlynk/synlynk/internal/sys/problem"
)

// DispatchRequest asks for a job. Its fields are the flags of `dispatch`.
type DispatchRequest struct {
	Agent      string   `json:"agent,omitempty" jsonschema:"the agent to run; leave it out to have one picked, and replaced if it cannot go on"`
	Task       string   `json:"task,omitempty" jsonschema:"what to do; it must stand alone, since the agent sees nothing else of yours"`
	Story      string   `json:"story,omitempty" jsonschema:"the id of a story, whose text is the task unless one is given"`
	Resume     string   `json:"resume,omitempty" jsonschema:"a finished job whose session, worktree and branch to continue"`
	After      []string `json:"after,omitempty" jsonschema:"jobs to wait for, from whose merged work to start"`
	At         string   `json:"at,omitempty" jsonschema:"when to start: a time of day (02:00), a time from now (+3h) or a date (2027-03-01 02:00)"`
	Model      string   `json:"model,omitempty" jsonschema:"a model, by the harness's own name"`
	Tools      []string `json:"tools,omitempty" jsonschema:"the only tools to allow, by the harness's own names"`
	Role       string   `json:"role,omitempty" jsonschema:"with no agent named, prefer those that have this role (default builder)"`
	PR         bool     `json:"pr,omitempty" jsonschema:"once it has completed, push its branch and open a pull request"`
	Land       bool     `json:"land,omitempty" jsonschema:"once it is verified and has no concern, land it; not through MCP"`
	ForceAgent bool     `json:"force_agent,omitempty" jsonschema:"never move the job to another agent"`
	Fix        *int     `json:"fix,omitempty" jsonschema:"how often a failed verify, a scope failure or a rejection goes back to the agent (default: the fix_attempts setting)"`
	Review     *bool    `json:"review,omitempty" jsonschema:"have another agent approve or reject the work (default: the review setting)"`
	Reviewer   string   `json:"reviewer,omitempty" jsonschema:"the agent that reviews; it implies review"`
	JobOptions
	Limits
	// DryRun checks the request, and changes nothing.
	DryRun bool `json:"-"`
}

// Validate checks the request's values. Planning then checks what they name.
func (r DispatchRequest) Validate() (plan.Request, error) {
	o, optionsErr := r.JobOptions.validate()
	ceiling, limitsErr := r.Limits.validate()
	o.Model, o.Tools, o.After, o.Role, o.PR, o.ForceAgent, o.Ceiling = r.Model, r.Tools, r.After, r.Role, r.PR, r.ForceAgent, ceiling
	o.Land = r.Land
	var fixErr error
	if o.Fix = r.Fix; r.Fix != nil && (*r.Fix < 0 || *r.Fix > job.MaxFixes) {
		fixErr = problem.Invalid("fix", "must be from 0 to %d", job.MaxFixes).Fix("give how often the work may go back to the agent, such as 2")
	}
	if r.Reviewer != "" {
		o.Review = new(job.Reviewer(r.Reviewer))
	} else if r.Review != nil {
		o.Review = new(job.ParseReviewer(strconv.FormatBool(*r.Review)))
	}
	var start time.Time
	var startErr error
	if r.At != "" {
		start, startErr = schedule.StartTime(r.At, time.Now())
	}
	return plan.Request{
		NotBefore: start, Agent: r.Agent, Task: r.Task, Story: r.Story, Base: r.Base, Resume: r.Resume, Force: r.Force, DryRun: r.DryRun, Options: o,
	}, cmp.Or(optionsErr, limitsErr, fixErr, startErr)
}

// Dispatch starts a job, and returns at once.
func (s *Service) Dispatch(ctx context.Context, r DispatchRequest) (job.Job, error) {
	request, err := r.Validate()
	if err != nil {
		return job.Job{}, err
	}
	return plan.Submit(ctx, s.rec, request)
}

// Preview is what a dispatch would do.
type Preview struct {
	DryRun    bool              `json:"dry_run"`
	Agent     string            `json:"agent"`
	Harness   string            `json:"harness"`
	Model     string            `json:"model"`
	Base      string            `json:"base"`
	BaseSHA   string            `json:"base_sha"`
	Command   []string          `json:"command"`
	PromptVia harness.Channel   `json:"prompt_via"`
	Prompt    string            `json:"prompt"`
	Verify    string            `json:"verify"`
	Routing   string            `json:"routing"`
	Ranking   []route.Candidate `json:"ranking"`
}

// Preview plans a job, and changes nothing.
func (s *Service) Preview(ctx context.Context, r DispatchRequest) (Preview, error) {
	r.DryRun = true
	request, err := r.Validate()
	if err != nil {
		return Preview{}, err
	}
	p, err := plan.New(ctx, s.rec, request)
	if err != nil {
		return Preview{}, err
	}
	j := p.Job
	return Preview{
		DryRun: true, Agent: j.Agent, Harness: j.Harness, Model: j.Model, Base: j.Base, BaseSHA: j.BaseSHA, Command: p.Command(s.rec),
		PromptVia: p.Via, Prompt: p.Prompt, Verify: j.Terms.Verify, Routing: j.Routing, Ranking: append([]route.Candidate{}, p.Ranking...),
	}, p.Check()
}

// Rank lists the agents as a dispatch that named none would try them.
func (s *Service) Rank(ctx context.Context) ([]route.Candidate, error) {
	return plan.Rank(ctx, s.rec, plan.Request{DryRun: true})
}

// Queued is what became of the open tasks of todo.md.
type Queued struct {
	Jobs  []job.Job      `json:"jobs"` // the new ones
	Tasks []plan.Queuing `json:"tasks"`
}

// DispatchTodo starts a job, with the options of r, for each open task that has none.
// It stops at the first refusal, and returns with it the tasks that it had done.
func (s *Service) DispatchTodo(ctx context.Context, r DispatchRequest) (q Queued, err error) {
	template, err := r.Validate()
	if err != nil {
		return q, err
	}
	q.Tasks, q.Jobs, err = plan.FromTodo(ctx, s.rec, template)
	return q, err
}

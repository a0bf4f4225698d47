package worker

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"go.temporal.io/sdk/activity"

	"github.com/synlynk/synlynk/internal/agent/harness"
	"github.com/synlynk/synlynk/internal/fleet"
	"github.com/synlynk/synlynk/internal/job"
	"github.com/synlynk/synlynk/internal/job/finish"
	"github.com/synlynk/synlynk/internal/job/plan"
	"github.com/synlynk/synlynk/internal/job/run"
	"github.com/synlynk/synlynk/internal/job/verdict"
	"github.com/synlynk/synlynk/internal/job/worktree"
	"github.com/synlynk/synlynk/internal/project/alert"
	"github.com/synlynk/synlynk/internal/sys/plain"
	"github.com/synlynk/synlynk/internal/sys/problem"
	"github.com/synlynk/synlynk/internal/sys/secret"
)

// Why an attempt is stopped before its agent has finished.
var (
	errCancelled = errors.New("it was cancelled")
	errCutOff    = errors.New("the worker lost touch with the server")
	errAborted   = errors.New("the worker was stopped")
)

// attempt is the activity that runs one ticket. Whatever goes wrong is in its report, so Temporal has nothing to retry.
func (w *Worker) attempt(activityCtx context.Context, t fleet.Ticket) (fleet.Report, error) {
	leave, entered := w.slots.enter()
	if !entered {
		return fleet.Report{Declined: "busy", Busy: true}, nil
	}
	defer leave()
	if why := w.roster.pausedFor(t.Agent); why != "" || w.abort.Err() != nil {
		return fleet.Report{Declined: cmp.Or(secret.Text(why, w.masks(t.Agent)), errAborted.Error()), Busy: true}, nil
	}
	m, err := w.mirrorFor(t)
	if err != nil {
		return w.decline(t, err), nil
	}
	// The SDK ends activityCtx by its own clock. Here only the heartbeats' answers count.
	ctx, stop := context.WithCancelCause(context.Background())
	defer stop(nil)
	defer context.AfterFunc(w.abort, func() { stop(errAborted) })()
	beat := &heartbeat{server: w.server, token: activity.GetInfo(activityCtx).TaskToken, lostAfter: t.LostAfter, stop: stop}
	defer beat.start()()

	m.active.Store(t.JobID, true)
	defer m.active.Delete(t.JobID)
	j, err := m.begin(ctx, t, beat)
	if ctx.Err() != nil && err != nil {
		return fleet.Report{Declined: context.Cause(ctx).Error(), Busy: true}, nil
	} else if err != nil {
		return w.decline(t, err), nil
	}
	w.Log.Info("started", "job", j.ID, "agent", j.Agent, "repo", m.name)
	line, err := m.follow(ctx, j, beat)
	if err != nil {
		// As an error of the activity it would lose the spend.
		seen, why := beat.latest().Job, plain.Cut(plain.Line(secret.Text(err.Error(), m.secrets(j))), 400)
		seen.Verdict = verdict.FleetFailed(job.ReasonError, "Worker "+w.Name+" lost track of it ("+why+")", "see that worker's log")
		seen.EndedAt = new(time.Now())
		w.Log.Error("lost track", "job", j.ID, "error", err)
		return fleet.Report{Attempts: []fleet.Attempt{{Job: seen, Ran: true}}}, nil
	}
	w.pauseAgent(m, line[len(line)-1])
	report := fleet.Report{Attempts: m.deliver(context.WithoutCancel(ctx), line, t, context.Cause(ctx))}
	last := report.Attempts[len(report.Attempts)-1].Job
	w.Log.Info("ended", "job", j.ID, "verdict", last.StatusText(), "usd", last.CostUSD)
	// The SDK drops a report that it cannot deliver in 10 s, so it gets this one when the server answers, or when that no longer matters.
	_ = beat.announce(ctx, beat.latest())
	return report, nil
}

// decline says why nothing was begun, with the fix.
func (w *Worker) decline(t fleet.Ticket, err error) fleet.Report {
	p := problem.Of(err)
	known := w.masks(t.Agent)
	message, hint := plain.Cut(plain.Line(secret.Text(p.Message, known)), 600), secret.Text(p.Hint, known)
	why := strings.TrimSuffix(fmt.Sprintf("Worker %s could not begin it: %s; %s", w.Name, message, hint), "; ") + "."
	w.Log.Warn("declined", "job", t.JobID, "why", why)
	if p.Code == "preflight_failed" {
		w.roster.pause(t.Agent, absence{why: p.Message, until: time.Now().Add(preflightPause)})
	}
	return fleet.Report{Declined: why}
}

// begin starts the ticket's job in the mirror, once the server knows that it will.
func (m *mirror) begin(ctx context.Context, t fleet.Ticket, beat *heartbeat) (job.Job, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	commits := []string{t.BaseSHA}
	assigned := &plan.Assignment{ID: t.JobID, Attempt: t.Attempt, From: t.From.Tip, Tether: m.tether()}
	if t.Stage != nil {
		assigned.RunBase = cmp.Or(t.Stage.Base, t.BaseSHA)
	}
	for _, work := range append(t.After, t.From) {
		if work.Tip != "" {
			commits = append(commits, work.Tip)
		}
	}
	for _, work := range t.After {
		assigned.Joins = append(assigned.Joins, worktree.Join{ID: work.ID, Commit: work.Tip})
	}
	err := m.open(ctx, true)
	if err == nil {
		err = m.have(ctx, commits...)
	}
	if err == nil {
		err = m.repo().CheckoutDetached(ctx, cmp.Or(assigned.RunBase, t.BaseSHA))
	}
	if err != nil {
		return job.Job{}, err
	}
	// The agent is the worker's own, whatever the repository's profiles say.
	agent, err := m.checker().Agent(t.Agent)
	if err == nil {
		agent, _, err = agent.AsProbed(m.probes)
	}
	if err != nil {
		return job.Job{}, err
	}
	r := plan.Request{Agent: t.Agent, As: new(agent.In(m.jobs.Project)), Base: t.Base, At: t.BaseSHA, Force: true, Options: t.Options, Assigned: assigned}
	r.After, r.Todo, r.PR = nil, "", false
	if t.Stage != nil {
		r.Run, r.Stage = t.Stage.Run, len(t.Stage.Earlier)+1
	}
	if r.Task, err = m.task(ctx, t); err != nil {
		return job.Job{}, err
	}
	planned, err := plan.New(ctx, m.jobs, r)
	if err == nil {
		planned, err = plan.Preflight(ctx, m.jobs, planned)
	}
	if err != nil {
		return job.Job{}, err
	}
	// An attempt that is lost with no progress on the server is offered again under the same id, so nothing may be spent before this.
	if err := beat.announce(ctx, fleet.Progress{Job: m.brief(planned.Job, m.secrets(planned.Job))}); err != nil {
		return job.Job{}, err
	}
	return plan.Dispatch(ctx, m.jobs, planned)
}

// task is the ticket's own, or the one that it names, or for a stage what its role is told.
func (m *mirror) task(ctx context.Context, t fleet.Ticket) (task string, err error) {
	task = t.Task
	if t.Parcel != "" {
		task, err = m.unpack(ctx, fleet.TaskRef(t.Parcel), fleet.TaskFile)
	}
	if err != nil || t.Stage == nil {
		return task, err
	}
	step, earlier := t.Stage.Step, make([]job.Job, len(t.Stage.Earlier))
	for _, place := range []int{step.Plan, step.Build, step.Findings} {
		if place == 0 {
			continue
		}
		text, err := m.unpack(ctx, fleet.RecordRef(t.Stage.Earlier[place-1]), fleet.AttemptFile)
		var a fleet.Attempt
		if err := cmp.Or(err, json.Unmarshal([]byte(text), &a)); err != nil {
			return "", err
		}
		earlier[place-1] = a.Job.Local()
		if place == step.Build && (!fleet.IsCommit(a.Tip) || !fleet.IsCommit(a.Job.BaseSHA)) {
			return "", fmt.Errorf("the record of %s names no commit", a.Job.ID)
		}
		earlier[place-1].Tip = a.Tip
	}
	return run.Brief(ctx, m.repo(), task, step, earlier)
}

// follow follows a job to its end, or stops it when ctx ends. It returns it and the jobs that followed it, oldest first.
func (m *mirror) follow(ctx context.Context, j job.Job, beat *heartbeat) ([]job.Job, error) {
	watching, stopWatching := context.WithCancel(ctx)
	var watcher sync.WaitGroup
	watcher.Go(func() { m.watch(watching, j, beat) })
	last, err := finish.Wait(ctx, m.jobs, j)
	stopWatching()
	watcher.Wait()
	if err != nil {
		last, err = finish.Cancel(ctx, m.jobs, j)
	}
	if err != nil {
		return nil, err
	}
	line, err := m.jobs.DB.Ancestry(last[0])
	slices.Reverse(line)
	progress := beat.latest()
	progress.Job.Usage, progress.Job.CostUSD, progress.Job.CostSource = line[0].Usage, line[0].CostUSD, line[0].CostSource
	progress.Job.LastAction = "pushing its work"
	beat.update(progress)
	return line, err
}

// watchInterval is how often a running job's row and log are looked at.
const watchInterval = 250 * time.Millisecond

// watch keeps the heartbeat's progress up to date.
func (m *mirror) watch(ctx context.Context, j job.Job, beat *heartbeat) {
	const kept, length = 12, 240
	progress, stale := beat.latest(), false
	masked := masker{known: m.secrets(j), emit: func(e harness.Event) {
		e.Text, e.Usage = plain.Cut(e.Text, length), nil
		progress.Events, progress.Tail = progress.Events+1, append(slices.Clone(progress.Tail[max(len(progress.Tail)-kept+1, 0):]), e)
	}}
	// A log that cannot be read is reported with the job's record.
	_ = finish.Follow(ctx, m.jobs, j, func() error {
		if now, err := m.jobs.DB.Job(j.ID); err == nil {
			progress.Job = m.brief(now, masked.known)
		}
		beat.update(progress)
		select {
		case <-ctx.Done():
		case <-time.After(watchInterval):
		}
		stale = true
		return ctx.Err()
	}, func(e harness.Event) {
		if stale { // the agent, or the setup command, may have put a new secret in a copied file
			masked.known, stale = m.secrets(j), false
		}
		masked.add(e)
	})
}

// pauseAgent stops polling for an agent whose job says that it cannot work. The
// mirror's alerts then go: they are this machine's, and would otherwise be in every later job's context.
func (w *Worker) pauseAgent(m *mirror, j job.Job) {
	alerts, err := alert.Clear(m.jobs.Project, alert.Filter{Agent: j.Agent}, alert.Filter{Job: j.ID}, alert.Filter{NoSubject: true})
	if err != nil {
		m.warn(err.Error())
	}
	switch j.Reason {
	case job.ReasonAuth:
		w.roster.pause(j.Agent, absence{why: "it is not logged in", until: time.Now().Add(authPause)})
	case job.ReasonQuota:
		until := time.Now().Add(quotaPause)
		if i := slices.IndexFunc(alerts, alert.Filter{Code: alert.QuotaExhausted}.Match); i >= 0 && !alerts[i].Until.IsZero() {
			until = alerts[i].Until
		}
		w.roster.pause(j.Agent, absence{why: "it is out of quota until " + until.Format(time.RFC3339), until: until})
	}
}

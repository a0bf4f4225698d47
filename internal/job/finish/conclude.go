// Package finish brings jobs to their end: it saves their work, has them judged, and records the
// verdict with its spend. It also waits for jobs, cancels them, and recovers those whose supervisor died.
//
// A running job has one supervisor process, which holds the job's lock. A running
// job whose lock is free has lost its supervisor, and the next command to notice concludes it.
package finish

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/synlynk/synlynk/internal/job"
	"github.com/synlynk/synlynk/internal/job/confine"
	"github.com/synlynk/synlynk/internal/job/joblog"
	"github.com/synlynk/synlynk/internal/job/records"
	"github.com/synlynk/synlynk/internal/job/verdict"
	"github.com/synlynk/synlynk/internal/job/verify"
	"github.com/synlynk/synlynk/internal/job/worktree"
	"github.com/synlynk/synlynk/internal/project/alert"
	"github.com/synlynk/synlynk/internal/project/gate"
	"github.com/synlynk/synlynk/internal/project/ledger"
	"github.com/synlynk/synlynk/internal/project/store"
	"github.com/synlynk/synlynk/internal/sys/plain"
	"github.com/synlynk/synlynk/internal/sys/secret"
)

// Gather saves the work of a job whose processes have ended, and collects what its verdict may rest on.
func Gather(ctx context.Context, rec records.Jobs, j *job.Job, summary *verdict.Summary) verdict.Evidence {
	ctx = context.WithoutCancel(ctx) // a cancelled job's work is saved too
	CancelOwned(ctx, rec, *j)
	summary.EndMessage()
	summary.Account(j)
	summary.Secrets = worktree.Secrets(rec, *j)
	j.LastAction = summary.LastAction(summary.Secrets)
	e := verdict.Evidence{
		ID: j.ID, Agent: j.Agent, Login: joblog.HarnessOf(*j).Login, Stop: j.Stop, ExitCode: j.ExitCode, Summary: summary, Now: job.Now(),
		Verifies: j.Verifies, NoHarness: j.Purpose == job.ForVerify,
		Advised: j.Options.ReadOnly && summary.LastAnswer() != "",
	}
	if j.Options.StatesOutcome() && j.Purpose == "" {
		e.Outcome = summary.Outcome()
	}
	stopWatch := endAfter(rec, saveLimit, *j)
	e.Work, e.Unsaved = worktree.Save(ctx, rec, j)
	stopWatch()
	outside, note := worktree.Outside(ctx, rec, *j, summary.OutsideCalls)
	j.Concerns, e.Note = j.Concerns.With(outside...), note
	e.OutOfScope = verify.OutOfScope(j.Scopes(), slices.Concat(j.FilesChanged, j.LeftUncommitted))
	e.Unreviewed = j.Terms.Reviewer != "" && len(j.FilesChanged) > 0
	e.BaseFails = j.Tip == j.BaseSHA && len(j.LeftUncommitted) == 0 // should the command fail, it has failed on the base
	return e
}

// Settle gives j its verdict and raises the alert that goes with it, which it returns. Until Record has stored
// the verdict each step may be repeated, so a process that is killed here leaves the job to be concluded again.
// interrupted says that its supervisor died, or was told to stop.
func Settle(rec records.Jobs, j *job.Job, e verdict.Evidence, interrupted bool) *alert.Alert {
	v, summary := verdict.Judge(e), e.Summary
	// Known values are masked before they are stored, since whoever publishes the job may no longer know them.
	mask := func(text string) string { return secret.Values(text, summary.Secrets) }
	if v.Alert != nil {
		v.Alert.Message = mask(v.Alert.Message)
	}
	rec.WarnIf(worktree.KeepMaskedTask(rec, *j, summary.Secrets))
	j.End(v.MapText(mask))
	j.Receipt, j.SessionTotal, j.Verify = summary.Receipt(), summary.SessionTotal(j.Usage), e.Check
	if e.Check != nil && e.Check.Problem != job.CheckCancelled {
		j.Verified = new(e.Check.Passed())
	} else if v.AwaitsVerify {
		j.Saved = &e.Work
	}
	j.Outcome, j.Subject = e.Outcome, secret.Text(summary.Subject(), summary.Secrets)
	if j.Status == job.Completed && !j.Options.ReadOnly && len(j.FilesChanged)+len(j.LeftUncommitted) == 0 {
		j.Concerns = j.Concerns.With(job.Concern{Code: job.ConcernNoChange, Message: "It changed nothing, so its answer is all there is."})
	}
	if j.FailedItsChecks() && j.FixedNothing() {
		j.AddNote("It was sent back and changed nothing, so no other attempt follows.")
	}
	answer := mask(summary.LastAnswer())
	if j.Purpose != "" { // the task was answered by its parent
		parent, err := rec.Whole(j.ParentID)
		if j.Outcome = parent.Outcome; err == nil && parent.Result != "" {
			answer = parent.Result
		}
		if err == nil && e.NoHarness {
			j.Receipt = parent.Receipt
		}
	}
	// A log that was cut would be cut again, so only an interruption is carried on from.
	j.AttemptDue = j.Reason == job.ReasonLost && interrupted && j.CancelAsked == "" && j.HasAttemptsLeft()
	j.Result = plain.Cut(answer, job.PreviewLength)
	if j.Result != answer {
		rec.WarnIf(rec.Write(j.ID, records.ResultFile, answer)) // the log still has it
	}
	raise(rec, *j, v.Alert)
	return v.Alert
}

// raise keeps the alerts in step with a verdict that is about to be stored.
func raise(rec records.Jobs, j job.Job, raised *alert.Alert) {
	alerts := rec.Alerts()
	if raised != nil {
		alerts.Raise(*raised)
	}
	if (j.Status == job.Completed || j.Status == job.NeedsInput) && j.Purpose != job.ForVerify {
		alerts.Clear(alert.Filter{Code: alert.AuthFailed, Agent: j.Agent})
	} else if flatlines(rec, j) {
		alerts.Raise(alert.Alert{Severity: alert.Critical, Code: alert.Flatline, Job: j.ID, Message: fmt.Sprintf(
			"%s failed one task %d times running, last in %s; find the cause before it tries again.", j.Agent, flatlineJobs, j.ID)})
	}
}

// ClearUp removes what a job's processes needed, once the last has ended.
func ClearUp(rec records.Jobs, j job.Job) {
	if j.GuardHad() != job.GuardOff {
		rec.WarnIf(errors.Join(confine.RemoveTemp(j), os.RemoveAll(rec.Door(j.ID))))
	}
}

// Announce follows a stored verdict: it checks the budget, and sends the news.
func Announce(rec records.Jobs, j job.Job) {
	alerts := rec.Alerts()
	if d, err := rec.Project.Docs(); err != nil {
		rec.Warn("could not check the budget: " + err.Error())
	} else {
		gate.Settle(alerts, d, rec.DB)
	}
	if j.Options.Reviews != "" { // the job that it reviewed tells of it
		return
	}
	known := worktree.Secrets(rec, j)
	j.Task = taskNote(j, known)
	text := fmt.Sprintf("%s (%s) %s: %s", j.ID, j.Agent, j.StatusText(), j.Task)
	if j.Status == job.NeedsInput {
		text += ". " + j.Cause
	} else if j.Status == job.Completed && j.HasConcerns() {
		text += ". " + plain.Line(j.Concerns.String())
	}
	alerts.Send(alert.News{Event: store.EventJob, Job: new(j.View()), Secrets: known, Text: secret.Text(text, known)})
}

const flatlineJobs = 3

// flatlines reports whether j is its agent's third failure running at its task.
func flatlines(rec records.Jobs, j job.Job) bool {
	if j.Status == job.Completed || j.Status == job.Cancelled || j.Purpose != "" || j.Fixes > 0 || j.Reason.Meaning().Blameless {
		return false
	}
	earlier, _ := rec.DB.Attempts(j.Agent, j.TaskSHA256, flatlineJobs-1) // a failing database shows in Record
	return len(earlier) == flatlineJobs-1 && !slices.ContainsFunc(earlier, func(e job.Job) bool { return e.Status == job.Completed })
}

// taskNote is the start of a job's task, fit to be shared.
func taskNote(j job.Job, secrets []string) string {
	return plain.Cut(plain.Line(secret.Text(j.Task, secrets)), 80)
}

func spendOf(rec records.Jobs, j job.Job, user string) store.Spend {
	return store.Spend{
		ID: j.ID, Time: *j.EndedAt, Kind: store.EventJob, User: user, Agent: j.Agent, Model: j.Model, Story: j.StoryID,
		Tokens: j.Usage, USD: j.CostUSD, Source: j.CostSource, Note: ledger.OnWorker(j.Worker, taskNote(j, worktree.Secrets(rec, j))),
	}
}

// Record stores a verdict with its event and its spend, all or none. db may be a transaction.
func Record(rec records.Jobs, db *store.Store, j job.Job) error {
	user := rec.Project.User()
	return db.Atomically(func(tx *store.Store) error {
		if j.MayHaveCost() {
			if err := tx.PutSpend(spendOf(rec, j, user)); err != nil {
				return err
			}
		}
		if err := errors.Join(tx.PutJob(j), tx.PutEvent(store.JobEvent(j, store.EventJob, *j.EndedAt, user))); err != nil {
			return err
		}
		rec.DB = tx
		return reviveFollowers(rec, j)
	})
}

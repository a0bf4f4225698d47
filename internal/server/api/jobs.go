package api

import (
	"cmp"
	"context"
	"strconv"

	"github.com/synlynk/synlynk/internal/job"
	"github.com/synlynk/synlynk/internal/job/land"
	"github.com/synlynk/synlynk/internal/job/run"
	"github.com/synlynk/synlynk/internal/service"
	"github.com/synlynk/synlynk/internal/service/board"
)

func (c *call) id() string { return c.r.PathValue("id") }

func (c *call) ctx() context.Context { return c.r.Context() }

type jobPage struct {
	Jobs []job.Job `json:"jobs"`
	paged
}

func listJobs(c *call) (page jobPage, err error) {
	limit, cursor, windowErr := c.window(board.Latest)
	all, allErr := c.flag("all")
	if err := cmp.Or(windowErr, allErr); err != nil {
		return page, err
	}
	jobs, more, err := c.jobs.List(c.ctx(), service.ListRequest{Status: job.Status(c.query("status")), Agent: c.query("agent"), All: all, Before: cursor, Limit: limit})
	if more {
		page.NextCursor = strconv.FormatInt(jobs[limit-1].Seq, 10)
	}
	page.Jobs = jobs
	return page, err
}

func showJob(c *call) (job.Job, error) { return c.jobs.Job(c.id()) }

func showRun(c *call) (run.Report, error) { return c.jobs.Run(c.ctx(), c.id()) }

// maxDiff is the longest diff that a reply holds.
const maxDiff = 16 << 20

func diffJob(c *call) (service.Patch, error) {
	stat, flagErr := c.flag("stat")
	j, err := c.jobs.WorkOf(c.id())
	if err := cmp.Or(flagErr, err); err != nil {
		return service.Patch{}, err
	}
	return c.jobs.Patch(c.ctx(), j, stat, maxDiff)
}

func dispatch(c *call, r service.DispatchRequest) (job.Job, error) {
	return c.jobs.Dispatch(c.ctx(), r)
}

func cancel(c *call, _ struct{}) (service.Selection, error) {
	return c.jobs.Cancel(c.ctx(), []string{c.id()})
}

func retry(c *call, r service.RetryRequest) (job.Job, error) { return c.jobs.Retry(c.ctx(), c.id(), r) }

func reply(c *call, r service.ReplyRequest) (job.Job, error) { return c.jobs.Reply(c.ctx(), c.id(), r) }

func accept(c *call, _ struct{}) (service.Accepted, error) {
	return c.jobs.Accept(c.ctx(), []string{c.id()})
}

func reconcile(c *call, r service.Forcing) (job.Job, error) {
	return c.jobs.Reconcile(c.ctx(), c.id(), r)
}

func retryMany(c *call, r service.RetryManyRequest) (service.Attempts, error) {
	return c.jobs.RetryMany(c.ctx(), r)
}

func reconcileMany(c *call, r service.ReconcileManyRequest) (service.Attempts, error) {
	return c.jobs.ReconcileMany(c.ctx(), r)
}

func resume(c *call, r service.ResumeRequest) (run.Report, error) {
	return c.jobs.ResumeRun(c.ctx(), c.id(), r)
}

func landJob(c *call, o land.Options) (service.Landed, error) {
	return landMany(c, service.LandRequest{Jobs: []string{c.id()}, Options: o})
}

func landMany(c *call, r service.LandRequest) (service.Landed, error) {
	return c.jobs.Land(c.ctx(), r, land.Observer{})
}

func undo(c *call, o land.UndoOptions) (service.Landed, error) {
	return c.jobs.Undo(c.ctx(), c.id(), o, land.Observer{})
}

func setMessage(c *call, r service.MessageRequest) (job.Job, error) {
	return c.jobs.SetMessage(c.id(), r)
}

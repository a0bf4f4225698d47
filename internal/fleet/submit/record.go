package submit

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"slices"
	"time"

	"github.com/synlynk/synlynk/internal/fleet"
	"github.com/synlynk/synlynk/internal/job"
	"github.com/synlynk/synlynk/internal/job/finish"
	"github.com/synlynk/synlynk/internal/job/land"
	"github.com/synlynk/synlynk/internal/job/run"
	"github.com/synlynk/synlynk/internal/job/run/trio"
	"github.com/synlynk/synlynk/internal/job/verdict"
	"github.com/synlynk/synlynk/internal/sys/flock"
	"github.com/synlynk/synlynk/internal/sys/problem"
)

// record brings ended orders home. Each step may be repeated, and the pending order goes last, so each job is recorded once wherever this is killed.
func (c Client) record(ctx context.Context, ended []OrderStatus) error {
	if len(ended) == 0 {
		return nil
	}
	lock, err := flock.File(c.orderFile("collect") + ".lock") // two fetches of one ref would fail
	if err != nil {
		return err
	}
	defer lock.Release()
	ended = slices.DeleteFunc(ended, func(st OrderStatus) bool {
		_, err := os.Stat(c.orderFile(st.ID))
		return errors.Is(err, fs.ErrNotExist) // another command was first
	})
	for batch := range slices.Chunk(ended, fetchBatch) {
		c.fetchTogether(ctx, batch)
		for _, st := range batch {
			if err := c.recordOrder(ctx, st); err != nil {
				return err
			}
		}
	}
	return nil
}

// fetchBatch is how many orders share one connection to their remote.
const fetchBatch = 50

// fetchTogether gets the work of several orders at once. If that fails, each is fetched alone, and says why.
func (c Client) fetchTogether(ctx context.Context, batch []OrderStatus) {
	if len(batch) < 2 {
		return
	}
	var refs []string
	var orders []*workflowView
	remote := batch[0].pending.Remote
	for _, st := range batch {
		for i, order := range st.orders {
			if order.Found && order.pending.Remote == remote {
				refs, orders = append(refs, c.refspecs(order)...), append(orders, &st.orders[i])
			}
		}
	}
	if c.fetchRefs(ctx, remote, refs) == nil {
		for _, order := range orders {
			order.fetched = true
		}
	}
}

func (c Client) recordOrder(ctx context.Context, st OrderStatus) error {
	if st.forgotten {
		if err := c.retrace(ctx, &st); err != nil {
			return err
		}
	}
	s := st.pending
	var rows []job.Job
	var logs []string
	var build string
	for _, order := range st.orders {
		attempts, err := c.fetch(ctx, order)
		if err != nil {
			return err
		}
		parent := ""
		if !order.pending.Job.Options.ReadOnly {
			parent = build
		}
		for i, a := range attempts {
			events := c.readRecord(ctx, &a)
			j := order.pending.rowOf(a)
			j.ParentID, parent = parent, j.ID
			if i > 0 {
				j.Relation = job.Retries
			} else if j.ParentID != "" {
				j.Relation = job.Resumes
			}
			if a.Purpose != "" && i > 0 {
				j.Branch = rows[len(rows)-1].Branch
			}
			if !j.Status.Final() || !slices.Contains(job.Statuses(), j.Status) {
				j.Verdict = verdict.FleetFailed(job.ReasonLost, "Its worker gave no verdict", "dispatch it again")
			}
			j.Enter(job.Done)
			j.EndedAt = cmp.Or(j.EndedAt, new(time.Now()))
			if j.Tip != j.BaseSHA && !a.Pushed && i == len(attempts)-1 {
				s.Unfetched = append(s.Unfetched, j.ID)
			} else if a.Pushed {
				if j.FilesChanged, err = c.repo().ChangedFiles(ctx, j.BaseSHA, j.Tip); err != nil {
					j.Verdict = verdict.FleetFailed(job.ReasonError, "Its branch was pushed, but is no longer on "+s.Remote, "dispatch it again")
				}
			}
			rows, logs = append(rows, j), append(logs, events)
		}
		if !order.pending.Job.Options.ReadOnly {
			build = parent
		}
	}
	if s.Run != nil {
		row := s.row()
		row.Result = build
		end := cmp.Or(st.run.End, trio.End{Status: job.Failed, Reason: job.ReasonLost, Detail: "Its workflow was ended from outside, or the server no longer has it"})
		if err := run.Of(c.Jobs).Adopt(row, end); err != nil {
			return err
		}
	}
	for i, j := range rows {
		if err := finish.Adopt(c.Jobs, j, logs[i]); err != nil {
			return err
		}
	}
	for _, j := range rows { // only now, since an order that the server has forgotten is read from all of them
		if err := c.repo().DropRef(ctx, fleet.RecordRef(j.ID)); err != nil {
			c.Jobs.Warn(err.Error())
		}
	}
	if s.Options.PR && len(rows) > 0 && rows[len(rows)-1].Status == job.Completed {
		if _, err := land.OpenPR(ctx, c.Jobs, rows[len(rows)-1].ID, false, false); err != nil {
			c.Jobs.Warn(err.Error() + "; " + problem.Of(err).Hint)
		}
	}
	return c.settle(s)
}

// settle removes an order that is on record, or keeps it while a branch has yet to be fetched.
func (c Client) settle(s pendingOrder) error {
	if len(s.Unfetched) > 0 {
		return c.save(s)
	}
	return os.Remove(c.orderFile(s.Order.ID))
}

// fetch gets the branches and the records of an order's attempts. Where the server
// has no end for the order, it makes one from what the remote has.
func (c Client) fetch(ctx context.Context, order workflowView) ([]fleet.Attempt, error) {
	attempts, s := order.State.Attempts, order.pending
	if !order.fetched {
		if err := c.fetchRefs(ctx, s.Remote, c.refspecs(order)); err != nil {
			return nil, problem.Refusal("no_fetch", "the work of %s could not be fetched: %w", s.Order.ID, err).Fix("check that you can reach %s, then run `synlynk-fleet jobs`", s.Remote)
		}
	}
	for _, id := range s.ids() {
		a := fleet.Attempt{Job: fleet.Job{ID: id}, Recorded: true}
		if !order.Found {
			c.readRecord(ctx, &a)
			if a.Job.Status != "" {
				attempts = append(attempts, a)
			}
		}
	}
	if len(attempts) == 0 || order.State.Next != "" {
		lost := fleet.Attempt{Job: fleet.Job{ID: order.State.Next}}
		if order.Progress != nil {
			lost = fleet.Attempt{Job: order.Progress.Job, Ran: true}
		}
		lost.Job.Verdict = verdict.FleetFailed(job.ReasonLost, "It never reached the server, or its workflow was ended from outside", "dispatch it again")
		attempts = append(attempts, lost)
	}
	return attempts, nil
}

// refspecs names the branches and the records that an order may have on the remote, and that are not on record here.
func (c Client) refspecs(order workflowView) (refs []string) {
	s := order.pending
	// A pattern, unlike a name, may match nothing. An id has a fixed length, so it matches no other.
	want := func(ref string) { refs = append(refs, ref+"*:"+ref+"*") }
	ids := s.ids()
	if order.Found {
		ids = nil
		for _, a := range order.State.Attempts {
			if a.Pushed || a.Recorded {
				ids = append(ids, s.rowOf(a).ID)
			}
		}
	}
	for _, id := range ids {
		if _, err := c.Jobs.DB.Job(id); err != nil { // else its branch may have moved on here
			want(fleet.RecordRef(id))
			want("refs/heads/" + job.BranchName(s.Order.Agent, id))
		}
	}
	return refs
}

func (c Client) fetchRefs(ctx context.Context, remote string, refs []string) error {
	if len(refs) == 0 {
		return nil
	}
	return c.network(ctx, append([]string{"fetch", "--quiet", "--no-tags", "--no-auto-gc", "--no-write-fetch-head", "--", remote}, refs...)...)
}

// readRecord fills in what only an attempt's record has, and returns its log.
// Where the server has the attempt too, the server's verdict stands.
func (c Client) readRecord(ctx context.Context, a *fleet.Attempt) (events string) {
	if !a.Recorded || !fleet.IsID(a.Job.ID) {
		return ""
	}
	var whole fleet.Attempt
	text, err := c.repo().Unpack(ctx, fleet.RecordRef(a.Job.ID), fleet.AttemptFile)
	if err != nil || json.Unmarshal([]byte(text), &whole) != nil || whole.Job.ID != a.Job.ID { // the short form will do
		return ""
	}
	if a.Job.Status == "" {
		*a = whole
	}
	a.Job.Result, a.Job.Verify = whole.Job.Result, whole.Job.Verify
	events, _ = c.repo().Unpack(ctx, fleet.RecordRef(a.Job.ID), fleet.EventsFile) // likewise
	return events
}

// fetchLate gets the branch of a job that its worker could not push in time, if it is there by now.
func (c Client) fetchLate(ctx context.Context, s pendingOrder) {
	s.Unfetched = slices.DeleteFunc(s.Unfetched, func(id string) bool {
		j, err := c.Jobs.DB.Job(id)
		ref := "refs/heads/" + j.Branch
		if err != nil || j.Cleaned {
			return true
		}
		if c.network(ctx, "fetch", "--quiet", "--no-tags", "--", s.Remote, ref+":"+ref) != nil { // its own detail says why it waits
			return false
		}
		files, err := c.repo().ChangedFiles(ctx, j.BaseSHA, j.Tip)
		if err == nil {
			_, err = c.Jobs.DB.UpdateJob(id, func(j *job.Job) {
				j.FilesChanged, j.Cause = files, "Its worker could not push at first, and has since"
				j.Fix, j.FixOnly = "`synlynk jobs land --force "+id+"` takes its work", true
			})
		}
		return err == nil
	})
	if err := c.settle(s); err != nil && !errors.Is(err, fs.ErrNotExist) {
		c.Jobs.Warn(err.Error())
	}
}

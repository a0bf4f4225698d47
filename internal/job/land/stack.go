package land

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/synlynk/synlynk/internal/job"
	"github.com/synlynk/synlynk/internal/job/worktree"
	"github.com/synlynk/synlynk/internal/sys/git"
	"github.com/synlynk/synlynk/internal/sys/plain"
	"github.com/synlynk/synlynk/internal/sys/secret"
)

// stack is a batch's work, committed entry upon entry on the base. No ref names its commits.
type stack struct {
	onto    string
	layers  []*layer
	leftOut []leftOut
	// changed lists the files that any layer's work changes.
	changed []string
}

// leftOut is an entry that could not be put above a stack's first layers.
type leftOut struct {
	*entry
	above int
	why   error
}

// layer is one entry's part of a stack.
type layer struct {
	*entry
	tasks []*task
	tip   string
	// changed lists the files that its work changes, and ticked those in which its tasks are marked as done.
	changed, ticked []string
}

// task is the commits of one job, which may hold the work of others too.
type task struct {
	jobs []job.Job // that one last
	work string
	// commits take the stack from from to tip. There are none if it has the work already.
	commits   []draft
	from, tip string
	// underMerge, if not empty, is the message of a merge that is to hold the commits.
	underMerge string
}

// draft is a commit that has been through no hook, and has no signature.
type draft struct {
	git.Draft
	id string
}

// tip is the commit of the first n layers.
func (s *stack) tip(n int) string {
	if n == 0 {
		return s.onto
	}
	return s.layers[n-1].tip
}

// has reports whether a job is in one of the layers.
func (s *stack) has(id string) bool {
	return slices.ContainsFunc(s.tasks(len(s.layers)), func(t *task) bool {
		return slices.ContainsFunc(t.jobs, func(j job.Job) bool { return j.ID == id })
	})
}

// tasks lists those of the first n layers.
func (s *stack) tasks(n int) (tasks []*task) {
	for _, l := range s.layers[:n] {
		tasks = append(tasks, l.tasks...)
	}
	return tasks
}

// stackUp puts each entry that it can on the one before it.
func (q *queue) stackUp(ctx context.Context, onto string, batch []*entry) (*stack, error) {
	if err := q.openShop(ctx, onto); err != nil {
		return nil, err
	}
	inTheWay, err := q.inTheWay(ctx, batch[0].Into)
	if err != nil {
		return nil, err
	}
	s := &stack{onto: onto}
	for _, e := range batch {
		l, err := q.layerOf(ctx, s, e)
		if err == nil {
			err = q.refuseChangedHooks(l)
		}
		if err == nil {
			err = inTheWay(l, len(batch) == 1)
		}
		if err == nil {
			s.layers, s.changed = append(s.layers, l), append(s.changed, l.changed...)
			continue
		}
		s.leftOut = append(s.leftOut, leftOut{e, len(s.layers), err})
		if err := cmp.Or(ctx.Err(), q.shop.tree.Reset(ctx, s.tip(len(s.layers)))); err != nil {
			return nil, err
		}
	}
	return s, nil
}

// layerOf gives each task of an entry its own commits, or where that cannot be done, gives them one together.
func (q *queue) layerOf(ctx context.Context, s *stack, e *entry) (*layer, error) {
	if err := q.refuseTakenOut(ctx, s.onto, e); err != nil {
		return nil, err
	}
	jobs := append(slices.DeleteFunc(slices.Clone(e.along), func(j job.Job) bool { return q.landed[j.ID] || s.has(j.ID) }), e.job)
	if len(jobs) > 1 && !q.keepsCommits() && !e.asOne {
		var tasks []*task
		for _, j := range jobs {
			tasks = append(tasks, &task{jobs: []job.Job{j}, work: j.Tip})
		}
		tasks[len(tasks)-1].work = e.work
		if l, err := q.layerOfTasks(ctx, s, e, tasks); err == nil {
			return l, nil
		}
		if err := q.shop.tree.Reset(ctx, s.tip(len(s.layers))); err != nil {
			return nil, err
		}
	}
	return q.layerOfTasks(ctx, s, e, []*task{{jobs: jobs, work: e.work}})
}

// keepsCommits reports that a job's commits land as they are.
func (q *queue) keepsCommits() bool { return q.asked.Strategy == job.Merge && !q.policy.Applies() }

func (q *queue) layerOfTasks(ctx context.Context, s *stack, e *entry, tasks []*task) (*layer, error) {
	l := &layer{entry: e, tasks: tasks, tip: s.tip(len(s.layers))}
	var stacked []string
	for _, t := range s.tasks(len(s.layers)) {
		stacked = append(stacked, t.work)
	}
	for _, t := range tasks {
		t.from = l.tip
		if err := q.commitTask(ctx, l, t, stacked); err != nil {
			return nil, err
		}
		l.tip, stacked = t.tip, append(stacked, t.work)
	}
	return l, nil
}

// commitTask makes a task's commits on t.from, where the worktree is, and leaves the worktree at the last.
func (q *queue) commitTask(ctx context.Context, l *layer, t *task, stacked []string) error {
	repo, tree := q.rec.Project.Repo, q.shop.tree
	knowing, files, err := q.combine(ctx, l.entry, t, stacked)
	if err != nil {
		return err
	}
	changed, err := repo.ChangedFiles(ctx, t.from, files)
	ticked, tickErr := q.tickCommitted(ctx, l.entry, t.jobs)
	if err := cmp.Or(err, tickErr); err != nil {
		return err
	}
	untouched := files
	if l.changed, l.ticked, t.tip = append(l.changed, changed...), append(l.ticked, ticked...), t.from; len(ticked) > 0 {
		if files, err = tree.WriteTree(ctx, ticked...); err != nil {
			return err
		}
	} else if len(changed) == 0 {
		return tree.Reset(ctx, t.from)
	}
	own, err := repo.Log(ctx, "--no-merges", t.work, "--not", knowing)
	if err != nil {
		return err
	}
	message := q.messageOf(ctx, l.entry, t, own, len(changed) == 0)
	last := git.Draft{Tree: files, Parents: []string{t.from}, Message: message.String()}
	switch l.Subject = message.subject(); {
	case len(changed) == 0 || l.reverts != nil || q.asked.Strategy == job.Squash || l.asOne:
	case q.keepsCommits() && !q.tellsSecret(l.job, own):
		if forward, err := repo.Continues(ctx, t.work, t.from); err != nil || forward && len(ticked) == 0 && q.asked.Message == "" {
			t.tip = t.work
			return cmp.Or(err, tree.Reset(ctx, t.tip))
		}
		last.Parents, last.Message = append(last.Parents, t.work), q.mergeMessage(l.entry, message)
	default:
		if q.asked.Strategy == job.Merge {
			t.underMerge = q.mergeMessage(l.entry, message)
		}
		if last, err = q.replay(ctx, t, own, untouched, last, message); err != nil {
			return err
		}
	}
	if err := q.addCommit(ctx, t, last); err != nil {
		return err
	}
	return tree.Reset(ctx, t.tip)
}

// combine merges a task's work into the worktree. It gives the stack as git had to see that, and a commit or a tree with the result.
func (q *queue) combine(ctx context.Context, e *entry, t *task, stacked []string) (knowing, files string, err error) {
	tree := q.shop.tree
	var conflicts []string
	if e.reverts != nil {
		if t.work, err = q.reverse(ctx, e, t.from); err != nil {
			return "", "", err
		}
		if conflicts, err = tree.Pick(ctx, t.work); err == nil && len(conflicts) == 0 {
			files, err = tree.WriteTree(ctx)
		}
		knowing = t.work
	} else if knowing, err = worktree.Knowing(ctx, q.rec, t.from, t.work, stacked...); err == nil {
		files, conflicts, err = q.shop.merge(ctx, t.from, knowing, t.work)
	}
	if len(conflicts) > 0 {
		what := map[bool]string{false: "its work", true: "to undo it"}[e.reverts != nil]
		err = &misfit{"conflict", job.LandRefusal{Conflicts: conflicts, Detail: fmt.Sprintf("%s conflicts with %s in %s", what, e.Into, plain.List(conflicts))}}
	}
	return knowing, files, err
}

func (q *queue) addCommit(ctx context.Context, t *task, d git.Draft) (err error) {
	if t.tip, err = q.rec.Project.Repo.Make(ctx, d, false); err == nil {
		t.commits = append(t.commits, draft{d, t.tip})
	}
	return err
}

// replay makes a task's own commits again, all but the last, which it returns. whole is the one commit that would hold them all, and merged
// its files before any tick. Where they cannot be replayed to the same files, as after a conflict was resolved in a merge, it returns whole.
func (q *queue) replay(ctx context.Context, t *task, own []git.Logged, merged string, whole git.Draft, m message) (git.Draft, error) {
	tree := q.shop.tree
	if err := tree.Reset(ctx, t.from); err != nil {
		return whole, err
	}
	var drafts []git.Draft
	for i, commit := range own {
		conflicts, pickErr := tree.Pick(ctx, commit.ID)
		files, err := tree.WriteTree(ctx)
		if len(conflicts) > 0 || errors.Join(pickErr, err) != nil {
			drafts = nil
			break
		}
		switch {
		case !isRescue(commit):
			drafts = append(drafts, git.Draft{Tree: files, Message: secret.Text(commit.Message, worktree.Secrets(q.rec, t.jobs[len(t.jobs)-1])), Author: commit.Author})
		case i == len(own)-1: // any other goes with the commit after it
			drafts = append(drafts, git.Draft{Tree: files, Message: m.text})
		}
	}
	if len(drafts) > 0 {
		if differing, err := q.rec.Project.Repo.ChangedFiles(ctx, drafts[len(drafts)-1].Tree, merged); err != nil || len(differing) > 0 {
			drafts = nil
		}
	}
	if len(drafts) == 0 {
		q.rec.Warn("the commits of " + t.jobs[len(t.jobs)-1].ID + " cannot be replayed one by one, so they land as one")
		return whole, nil
	}
	for _, d := range drafts[:len(drafts)-1] {
		d.Parents = []string{t.tip}
		if err := q.addCommit(ctx, t, d); err != nil {
			return whole, err
		}
	}
	last := drafts[len(drafts)-1]
	if m.text = last.Message; q.asked.Message != "" && t.underMerge == "" {
		m.text = q.asked.Message
	}
	last.Tree, last.Parents, last.Message = whole.Tree, []string{t.tip}, m.String()
	return last, nil
}

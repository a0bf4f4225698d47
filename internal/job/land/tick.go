package land

import (
	"context"
	"errors"
	"path/filepath"
	"slices"

	"github.com/synlynk/synlynk/internal/job"
	"github.com/synlynk/synlynk/internal/job/plan"
	"github.com/synlynk/synlynk/internal/job/records"
	"github.com/synlynk/synlynk/internal/project"
	"github.com/synlynk/synlynk/internal/project/notes"
	"github.com/synlynk/synlynk/internal/sys/git"
	"github.com/synlynk/synlynk/internal/sys/safefile"
)

// tick is the edit of one file that marks a job's task as done.
type tick struct {
	file string // from the root, with links followed, so that it is the path that git knows
	edit func(text string) (string, error)
}

// ticks lists the edits for a job in one checkout: of todo.md, and of its story's file. For an undo, they open the task again.
func ticks(ctx context.Context, rec records.Jobs, d project.Docs, j job.Job, undo *job.Landed) (ticks []tick, err error) {
	if j.Options.Todo == "" || !d.Initialized() {
		return nil, nil
	}
	line, err := rec.DB.Ancestry(j)
	if err != nil {
		return nil, err
	}
	todoFile := d.Rel(project.TodoFile)
	ticks = []tick{{todoFile, func(text string) (string, error) {
		if undo != nil {
			earlier, _ := rec.Project.Repo.Unpack(ctx, undo.From, todoFile) // it may not have been committed
			return unticked(todoFile, text, j.Options.Todo, earlier), nil
		}
		return ticked(todoFile, text, j.Options.Todo, line[len(line)-1].TaskSHA256), nil
	}}}
	if story, missing := notes.Find(d, notes.Story, j.StoryID); missing == nil && story.File != todoFile && undo == nil {
		ticks = append(ticks, tick{story.File, notes.Closing(story)})
	}
	for i, t := range ticks {
		path, err := d.Path(t.file)
		if err == nil {
			ticks[i].file, err = filepath.Rel(d.Root, safefile.Resolve(path))
		}
		if err != nil {
			return nil, err
		}
	}
	return ticks, nil
}

// ticked is a todo list with a task done, and the tasks nested in it. One that is no longer there needs no mark.
// Of several with one name it is the one with the text that was queued, so that to tick twice changes nothing.
func ticked(file, text, key, taskSHA256 string) string {
	todo := notes.ParseTodo(file, text)
	open := todo.In(notes.Open)
	named := func(t notes.Task) bool { return t.Depth == 0 && plan.TodoKey(t) == key }
	first := slices.IndexFunc(open, func(t notes.Task) bool { return named(t) && job.Digest(plan.TodoText(todo, t)) == taskSHA256 })
	if first < 0 { // its notes may have been edited
		first = slices.IndexFunc(open, named)
		if first < 0 || open[first].ID == "" && slices.ContainsFunc(todo.In(notes.Done), named) {
			return text
		}
	}
	for i, task := range open[first:] { // a tick moves no byte, so each task's place holds
		if i > 0 && task.Depth == 0 {
			break
		}
		text = notes.ParseTodo(file, text).Tick(task)
	}
	return text
}

// unticked is a todo list with the last done task of a name open again, and those nested in it that an earlier text did not have as done.
func unticked(file, text, key, earlier string) string {
	todo, doneEarlier := notes.ParseTodo(file, text), notes.ParseTodo(file, earlier).In(notes.Done)
	for _, task := range slices.Backward(todo.In(notes.Done)) {
		if task.Depth == 0 && plan.TodoKey(task) == key {
			return todo.Reopen(task, func(nested notes.Task) bool {
				return slices.ContainsFunc(doneEarlier, func(t notes.Task) bool { return t.Depth > 0 && t.Text == nested.Text })
			})
		}
	}
	return text
}

func (q *queue) docsIn(checkout git.Repo) project.Docs {
	d := q.docs
	d.Root, d.Repo = checkout.Top, &checkout
	return d
}

// tickCommitted ticks the tasks of some jobs in the workshop, and lists the files to commit.
// A file that the user has staged is left out, and only ticked afterwards, so that a tick does not get the land refused.
func (q *queue) tickCommitted(ctx context.Context, e *entry, jobs []job.Job) (files []string, err error) {
	if !slices.ContainsFunc(jobs, func(j job.Job) bool { return j.Options.Todo != "" }) {
		return nil, nil
	}
	d := q.docsIn(q.shop.tree.Checkout())
	checkout, found, _ := q.rec.Project.Repo.CheckoutOf(ctx, e.Into) // whatever is wrong there refuses the land
	for _, j := range jobs {
		ticks, err := ticks(ctx, q.rec, d, j, e.reverts)
		if err != nil {
			return nil, err
		}
		for _, t := range ticks {
			if found {
				if state, _ := checkout.StateOf(ctx, t.file); state == git.Staged { // likewise
					continue
				}
			}
			before, _ := d.Read(t.file) // the update reports one that cannot be read
			if err := d.Update(t.file, t.edit); err != nil {
				return nil, err
			}
			after, _ := d.Read(t.file) // likewise
			if state, err := d.Repo.StateOf(ctx, t.file); err != nil {
				return nil, err
			} else if state != git.Untracked && after.Text != before.Text && !slices.Contains(files, t.file) {
				files = append(files, t.file)
			}
		}
	}
	return files, nil
}

// carried lists the files that a stack's first n layers only tick, and that the user is editing. Each keeps its edits, and is ticked afterwards.
func (q *queue) carried(ctx context.Context, s *stack, n int) (files []string, err error) {
	var ticked, changed []string
	for _, l := range s.layers[:n] {
		ticked, changed = append(ticked, l.ticked...), append(changed, l.changed...)
	}
	if len(ticked) == 0 {
		return nil, nil
	}
	checkout, found, _ := q.rec.Project.Repo.CheckoutOf(ctx, s.layers[0].Into) // whatever is wrong there refuses the land
	slices.Sort(ticked)
	for _, file := range slices.Compact(ticked) {
		if !found || slices.Contains(changed, file) {
			continue
		}
		state, stateErr := checkout.StateOf(ctx, file)
		if err = errors.Join(err, stateErr); state == git.Edited {
			files = append(files, file)
		}
	}
	return files, err
}

// tickUncommitted ticks a job's task in the files of the checkout that differ from what
// is committed. It leaves the others alone, so a checkout that was clean stays so.
func (q *queue) tickUncommitted(ctx context.Context, e *entry, j job.Job) error {
	if j.Options.Todo == "" {
		return nil
	}
	checkouts := []git.Repo{*q.rec.Project.Repo}
	if other, found, _ := q.rec.Project.Repo.CheckoutOf(ctx, e.Into); found && other.Top != q.rec.Project.Root { // it was found for the land a moment ago
		checkouts = append(checkouts, other)
	}
	for _, checkout := range checkouts {
		d := q.docsIn(checkout)
		ticks, err := ticks(ctx, q.rec, d, j, e.reverts)
		if err != nil {
			return err
		}
		for _, t := range ticks {
			state, err := checkout.StateOf(ctx, t.file)
			if err == nil && state != git.Committed {
				err = d.Update(t.file, t.edit)
			}
			if err != nil {
				return err
			}
		}
	}
	return nil
}

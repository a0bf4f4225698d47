package plan

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/synlynk/synlynk/internal/job"
	"github.com/synlynk/synlynk/internal/job/records"
	"github.com/synlynk/synlynk/internal/project"
	"github.com/synlynk/synlynk/internal/project/notes"
)

// Queuing is what became of one open task of todo.md.
type Queuing struct {
	Task string `json:"task"`
	// JobID is its job, from now or from before. It is empty in a dry run.
	JobID string `json:"job_id"`
	Agent string `json:"agent"`
	New   bool   `json:"new"`
}

// TodoKey names a task by its id, or else by its words.
func TodoKey(t notes.Task) string {
	if t.ID != "" {
		return "id:" + t.ID
	}
	return "text:" + job.Digest(strings.Join(strings.Fields(t.Text), " "))
}

// TodoText is the text of a task as its job is given it.
func TodoText(todo notes.Todo, t notes.Task) string {
	_, notes, _ := strings.Cut(todo.Source(t), "\n")
	return strings.TrimSpace(t.Text + "\n" + notes)
}

// hasJob reports whether the latest job for a task of todo.md still stands for it, and so keeps it from being queued again.
func hasJob(ctx context.Context, rec records.Jobs, latest job.Job, text string) (bool, error) {
	if latest.ID == "" || latest.Pending() {
		return latest.ID != "", nil
	}
	line, err := rec.DB.Ancestry(latest)
	digest := job.Digest(text)
	switch {
	case err != nil || !slices.ContainsFunc(line, func(j job.Job) bool { return j.TaskSHA256 == digest }): // it was edited, or its id was used again
		return false, err
	case latest.LandedAt != nil || latest.PRURL != "":
		return latest.LastLand().Undone == "", nil
	case latest.Cleaned && len(latest.FilesChanged) > 0: // it was discarded, unless someone merged it by hand
		merged, _ := rec.Project.Repo.Merged(ctx, latest.Tip, latest.BaseSHA, latest.Base, job.BranchFolder+"*") // commits that have gone were not merged
		return merged, nil
	}
	neverBegan := latest.Status == job.Cancelled && latest.StartedAt == nil && latest.ParentID == ""
	return !latest.Cleaned && !neverBegan, nil
}

// editedTodo is the text that a job's task now has in todo.md, if that is not the one that it was given.
func editedTodo(rec records.Jobs, j job.Job) string {
	if j.Options.Todo == "" {
		return ""
	}
	rec.Warn = func(string) {} // the file's flaws are not this job's
	tasks, err := openTasks(rec, Request{})
	line, lineErr := rec.DB.Ancestry(j)
	i := slices.IndexFunc(tasks, func(t todoTask) bool { return t.Todo == j.Options.Todo })
	if err != nil || lineErr != nil || i < 0 || slices.ContainsFunc(line, isFollowUp) || job.Digest(tasks[i].Task) == j.TaskSHA256 {
		return ""
	}
	return tasks[i].Task
}

// todoTask is the request for an open task, and the first line of that.
type todoTask struct {
	Request
	heading string
}

// openTasks makes a request from a template for each open task of todo.md, with its notes and the tasks nested in it.
func openTasks(rec records.Jobs, template Request) (tasks []todoTask, err error) {
	d, err := rec.Project.Docs()
	if err := cmp.Or(err, d.NeedInit()); err != nil {
		return nil, err
	}
	rel := d.Rel(project.TodoFile)
	f, err := d.Read(rel)
	if err != nil {
		return nil, err
	}
	todo := notes.ParseTodo(rel, f.Text)
	for _, flaw := range todo.Flaws {
		rec.Warn(flaw.Error())
	}
	for _, task := range todo.In(notes.Open) {
		if task.Depth > 0 || strings.TrimSpace(task.Text) == "" {
			continue
		}
		r := template
		r.Task, r.Todo = TodoText(todo, task), TodoKey(task)
		if strings.HasPrefix(task.ID, "story-") {
			r.Story = task.ID
		}
		tasks = append(tasks, todoTask{r, task.Text})
	}
	return tasks, nil
}

// EachTodo calls queue for each open task of todo.md that has no job. replaces is its last one, if it has had any.
// It stops at the first refusal, and returns what it had done.
func EachTodo(ctx context.Context, rec records.Jobs, template Request, queue func(r Request, replaces string) (Queuing, error)) ([]Queuing, error) {
	tasks, err := openTasks(rec, template)
	if err != nil {
		return nil, err
	}
	latest, err := rec.DB.LatestForTodos()
	if err != nil {
		return nil, err
	}
	done, seen := []Queuing{}, map[string]Queuing{}
	for _, task := range tasks {
		q, found := seen[task.Todo]
		if !found {
			var last job.Job
			if id := latest[task.Todo]; id != "" {
				last, err = rec.DB.Job(id)
			}
			if err == nil {
				found, err = hasJob(ctx, rec, last, task.Task)
			}
			q = Queuing{JobID: last.ID, Agent: last.Agent}
		}
		q.New = false
		if err == nil && !found {
			q, err = queue(task.Request, q.JobID)
		}
		if err != nil {
			return done, err
		}
		q.Task, seen[task.Todo] = task.heading, q
		done = append(done, q)
	}
	return done, nil
}

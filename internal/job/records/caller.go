package records

import (
	"fmt"
	"os"
	"slices"

	"github.com/synlynk/synlynk/internal/job"
	"github.com/synlynk/synlynk/internal/job/caller"
	"github.com/synlynk/synlynk/internal/job/wake"
	"github.com/synlynk/synlynk/internal/project"
	"github.com/synlynk/synlynk/internal/project/store"
	"github.com/synlynk/synlynk/internal/sys/git"
	"github.com/synlynk/synlynk/internal/sys/problem"
	"github.com/synlynk/synlynk/internal/sys/proc"
)

// Caller is the job from inside which this command was run, unless that is
// another project's. Some CLIs start their tools with a scrubbed environment, so
// without job.EnvID it is the running job whose supervisor is the nearest ancestor,
// or else whose worktree this is. In a finished job's worktree the caller is a person.
func (rec Jobs) Caller() (job.Job, bool) {
	if rec.Deputy != nil {
		j, err := rec.DB.Job(rec.Deputy.Owner)
		return j, err == nil
	}
	if id := rec.Project.Env.Get(job.EnvID); id != "" {
		j, err := rec.DB.Job(id)
		return j, err == nil
	}
	running, _ := rec.DB.RunningJobs() // whatever the command does next reports a database that cannot be read
	if len(running) == 0 {
		return job.Job{}, false
	}
	for _, ancestor := range proc.Ancestors() {
		if i := slices.IndexFunc(running, func(j job.Job) bool { return j.Supervisor == ancestor }); i >= 0 {
			return running[i], true
		}
	}
	if i := slices.IndexFunc(running, func(j job.Job) bool { return j.Worktree == rec.Project.JobWorktree }); i >= 0 {
		return running[i], true
	}
	return job.Job{}, false
}

// GuardedCaller is Caller, if that job is guarded and still runs.
func (rec Jobs) GuardedCaller() (job.Job, bool) {
	j, inside := rec.Caller()
	return j, inside && j.GuardHad() != job.GuardOff && !j.Status.Final()
}

// NeedOwn refuses, inside a guarded job, to act on a job or a run that another has dispatched. owner is that one's.
func (rec Jobs) NeedOwn(id, owner string) error {
	if caller, guarded := rec.GuardedCaller(); guarded && owner != caller.ID {
		return problem.Refusal("in_job", "a guarded job can act only on what it has dispatched, and %s did not dispatch %s", caller.ID, id).Fix("run it yourself, outside the job")
	}
	return nil
}

// Deputy describes the command on whose behalf a background process dispatches. The project's Env is that command's.
type Deputy struct {
	Caller job.Caller
	Owner  string // the job inside which it was run, if any
	// Restored says that Env is not the caller's own, but one that was rebuilt after a restart.
	Restored bool
	// Remember is set in the scheduler, which need not be told by socket.
	Remember func(wake.Memory)
}

// Describe records this command for the work that it queues, and gives what the scheduler is to remember of it.
func (rec Jobs) Describe() (job.Caller, wake.Memory) {
	var c job.Caller
	if rec.Deputy != nil {
		c = rec.Deputy.Caller
	} else {
		c = caller.Record(rec.Project.Root, rec.Project.Env)
	}
	m := wake.Memory{Envs: map[string]wake.Env{}, Commands: map[string]wake.Commands{}}
	if rec.Deputy == nil || !rec.Deputy.Restored {
		m.Envs[c.Key] = wake.Pack(rec.Project.Env.Without(job.EnvID))
	}
	return c, m
}

// Stray reports that no scheduler here may start some work: it came with a copy of the repository, or
// an older release queued it, and recorded neither its settings nor its login.
func (rec Jobs) Stray(c job.Caller, home git.Identity) bool {
	return c.Key == "" || rec.Project.Repo != nil && !rec.Project.Repo.Is(home)
}

// Queue calls record, which gives the scheduler something to do, once a scheduler lives and has m. It then wakes that.
func (rec Jobs) Queue(m wake.Memory, record func() error) error {
	if rec.Deputy != nil && rec.Deputy.Remember != nil {
		rec.Deputy.Remember(m)
		return record()
	}
	session, err := wake.Open(rec.Project, wake.Greeting{Memory: m})
	if err != nil {
		return fmt.Errorf("start the queue: %w", err)
	}
	if err = record(); err == nil && rec.Deputy == nil && wake.Paused(rec.Project) {
		rec.Warn("the queue is paused, so nothing starts until you run `synlynk queue start`")
	}
	if closeErr := session.Close(); closeErr != nil && err == nil { // the work is on record, so this is no refusal
		rec.Warn(closeErr.Error() + "; " + problem.Of(closeErr).Hint)
	}
	return err
}

// Inside reports whether this command was run from inside one of the project's
// jobs. A job is a background process, so such a command leaves the checkout alone.
func Inside(p project.Project) bool {
	rec := Jobs{Project: p}
	if id := p.Env.Get(job.EnvID); id != "" { // its folder answers even where the database cannot
		_, err := os.Stat(rec.Folder(id))
		return err == nil
	}
	var err error
	if rec.DB, err = store.Peek(p.Local()); err != nil {
		return p.JobWorktree != ""
	}
	defer func() { _ = rec.Close() }() // it was only read
	_, inside := rec.Caller()
	return inside
}

// InCheckout reports whether this command was run in the checkout, and by no job.
func InCheckout(p project.Project) bool { return p.JobWorktree == "" && !Inside(p) }

// RefuseInside refuses a command whose whole work is to change the checkout, if it was run inside a job.
func RefuseInside(p project.Project, command string) error {
	if Inside(p) {
		return problem.Refusal("in_job", "`synlynk %s` changes the project's checkout, which a job may not do", command).Fix("run it yourself, outside the job")
	}
	return nil
}

// RefuseGuarded refuses, inside a guarded job, a command that would do for it what the guard is there to stop.
func RefuseGuarded(p project.Project, command string) error {
	db, err := store.Peek(p.Local())
	if err != nil { // with no database there is no job
		return nil
	}
	defer func() { _ = db.Close() }() // it was only read
	if _, guarded := (Jobs{Project: p, DB: db}).GuardedCaller(); guarded {
		return problem.Refusal("in_job", "`synlynk %s` is for a person, and this was run inside a guarded job", command).Fix("run it yourself, outside the job")
	}
	return nil
}

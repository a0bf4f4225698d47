// Package fleet runs jobs on many machines through Temporal, which keeps the
// queues, the timers and the history. This package holds what submitters and
// workers agree on, and the workflows. Only cmd/synlynk-fleet may link it.
//
// Temporal carries small facts. Code, long tasks, answers and logs travel by the git remote.
package fleet

import (
	"crypto/sha256"
	"fmt"
	"net/url"
	"path"
	"regexp"
	"strings"
	"time"

	"github.com/synlynk/synlynk/internal/agent/harness"
	"github.com/synlynk/synlynk/internal/job"
	"github.com/synlynk/synlynk/internal/job/run/trio"
	"github.com/synlynk/synlynk/internal/sys/tokens"
)

// The names under which the workflows and activities are registered. Histories hold them, so they never change.
const (
	JobWorkflow     = "synlynk.job"
	RunWorkflow     = "synlynk.run"
	AttemptActivity = "synlynk.attempt"
	AwaitActivity   = "synlynk.await"
	// StateMemo is the memo in which a workflow keeps its state, so that it can be read with no worker up.
	StateMemo = "state"
)

// Pool names a set of workers that serve the same repositories.
type Pool string

// DefaultPool is the one that is used unless another is named.
const DefaultPool Pool = "synlynk"

// WorkflowQueue is the task queue that every worker of the pool polls.
func (p Pool) WorkflowQueue() string { return string(p) }

// AgentQueue is the task queue of one agent's attempts.
func (p Pool) AgentQueue(agent string) string { return string(p) + "." + agent }

// Each offer writes the order and the attempts so far to the workflow's history, which Temporal ends at 50 MB.
const (
	// MaxInline is the longest task that an order holds itself, and MaxOrder the most that all of it may take, both as JSON.
	MaxInline = 8 << 10
	MaxOrder  = 24 << 10
	// MaxAttempts bounds an order's attempts, whatever the settings allow.
	MaxAttempts = 10
	// MaxTimeout bounds a job's time limit, so that its activity's does not overflow.
	MaxTimeout = 365 * 24 * time.Hour
)

// Order asks for a job. It holds no credential, and names its repository without one.
type Order struct {
	ID    string `json:"id"`
	Agent string `json:"agent"`
	Repo  string `json:"repo"`
	// Task is empty if it is long. It then lies on the remote, at TaskRef(Parcel).
	Task    string      `json:"task,omitempty"`
	Parcel  string      `json:"parcel,omitempty"`
	Base    string      `json:"base"`
	BaseSHA string      `json:"base_sha"`
	Options job.Options `json:"options"`
	// From is earlier work to carry on from. After is the work to start from, of jobs that may yet have to end.
	From        Work   `json:"from,omitzero"`
	After       []Work `json:"after,omitempty"`
	MaxAttempts int    `json:"max_attempts"`
	// LostAfter is how long a worker may be silent before its attempt is given up.
	LostAfter time.Duration `json:"lost_after"`
	Stage     *Stage        `json:"stage,omitempty"`
}

// Work is a job's commit. Tip is empty while the job has not ended.
type Work struct {
	ID  string `json:"id"`
	Tip string `json:"tip,omitempty"`
}

// Stage makes an order a step of a run. Its worker writes the task from the records of the stages before it.
type Stage struct {
	Run     string    `json:"run"`
	Step    trio.Step `json:"step"`
	Earlier []string  `json:"earlier"` // each one's last job
	// Base is the commit from which the run started. A review's own base is a build, whose files nobody has trusted.
	Base string `json:"base,omitempty"`
}

// Ticket is an order as one worker gets it.
type Ticket struct {
	Order
	// JobID names this attempt and its branch.
	JobID   string `json:"job_id"`
	Attempt int    `json:"attempt"`
}

// Report is a worker's answer to a ticket.
type Report struct {
	// Attempts has the job, and after it any that asked its session for the receipt.
	Attempts []Attempt `json:"attempts,omitempty"`
	// Declined says why the worker began nothing. Unless Busy is set, it will say so again.
	Declined string `json:"declined,omitempty"`
	Busy     bool   `json:"busy,omitempty"`
}

// Attempt is a job that has ended.
type Attempt struct {
	// Only in a record has Job its whole answer and its verify command's output.
	Job     Job         `json:"job"`
	Tip     string      `json:"tip,omitempty"`
	Origin  string      `json:"origin,omitempty"`
	Purpose job.Purpose `json:"purpose,omitempty"`
	// Ran says that an agent may have been paid.
	Ran bool `json:"ran,omitempty"`
	// Pushed and Recorded say that its branch and its record are on the remote.
	Pushed   bool         `json:"pushed,omitempty"`
	Recorded bool         `json:"recorded,omitempty"`
	Outcome  trio.Outcome `json:"outcome,omitzero"` // of a stage
}

// Progress is a worker's heartbeat. The first is sent before anything is spent.
type Progress struct {
	Job Job `json:"job"`
	// Tail is the last few of the job's Events events.
	Events int             `json:"events"`
	Tail   []harness.Event `json:"tail,omitempty"`
}

// JobState is where an order stands.
type JobState struct {
	Attempts []Attempt `json:"attempts,omitempty"`
	// Next is the id of the attempt that is queued or running, and Waiting what holds it up, if that is known.
	Next    string `json:"next,omitempty"`
	Waiting string `json:"waiting,omitempty"`
}

// RunOrder asks for a run. Order is what each stage's has in common.
type RunOrder struct {
	Order  Order                `json:"order"`
	Cast   map[trio.Role]string `json:"cast"`
	Limits trio.Limits          `json:"limits"`
}

// RunState is where a run stands. Its stage n is the workflow StageID(run, n).
type RunState struct {
	Roles  []trio.Role `json:"roles,omitempty"`
	Result string      `json:"result,omitempty"`
	End    trio.End    `json:"end,omitzero"`
}

// AttemptID names an order's nth attempt, from 1. The first has the order's own id.
func AttemptID(order string, n int) string {
	if n == 1 {
		return order
	}
	return StageID(order, n) // the same rule serves
}

// StageID names the order of a run's nth stage, from 1.
func StageID(run string, n int) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%s/%d", run, n))
	return fmt.Sprintf("job-%x", sum[:4])
}

// TaskRef is where a long task lies, as the file TaskFile.
func TaskRef(id string) string { return "refs/synlynk/tasks/" + id }

// RecordRef is where a job's record lies: its Attempt as AttemptFile, and its log as EventsFile.
func RecordRef(jobID string) string { return "refs/synlynk/records/" + jobID }

// The files under those refs.
const (
	TaskFile    = "task.md"
	AttemptFile = "attempt.json"
	EventsFile  = "events.jsonl"
)

var (
	idForm     = regexp.MustCompile(`^(job|run)-[0-9a-f]{8}$`)
	commitForm = regexp.MustCompile(`^([0-9a-f]{40}|[0-9a-f]{64})$`)
	nameForm   = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._-]{0,63}$`)
)

// IsID reports whether text from another machine is a job's or a run's id, and so is safe in a path or a ref.
func IsID(text string) bool { return idForm.MatchString(text) }

// IsCommit reports the same of a commit's hash.
func IsCommit(text string) bool { return commitForm.MatchString(text) }

// IsName reports the same of the name of an agent, a worker or a pool.
func IsName(text string) bool { return nameForm.MatchString(text) && !strings.Contains(text, "..") }

// RepoName is the same for every address of one repository: its host and path, with no scheme, user, password or port.
// A relative path is taken from dir.
func RepoName(address, dir string) string {
	host, where := "", address
	if scheme, rest, isURL := strings.Cut(address, "://"); isURL {
		u, err := url.Parse(address)
		if err != nil { // as when a password is not escaped
			u, err = url.Parse(scheme + "://" + rest[strings.LastIndexByte(rest, '@')+1:])
		}
		where = "unreadable"
		if err == nil {
			host, where = u.Hostname(), u.Path
		}
	} else if before, after, scp := strings.Cut(address, ":"); scp && !strings.Contains(before, "/") {
		host, where = before[strings.LastIndexByte(before, '@')+1:], after
	} else if !path.IsAbs(address) {
		where = path.Join(dir, address)
	}
	return strings.ToLower(host) + strings.TrimSuffix(strings.TrimSuffix(path.Clean("/"+where), ".git"), "/")
}

// Identity is how a worker names itself to the server, from which submitters learn the pool's agents.
func Identity(worker string, agents []string) string {
	return worker + " agents=" + strings.Join(agents, ",")
}

// ParseIdentity is the reverse.
func ParseIdentity(identity string) (worker string, agents []string) {
	worker, list, _ := strings.Cut(identity, " agents=")
	return worker, strings.FieldsFunc(list, func(r rune) bool { return r == ',' })
}

// Job is what a worker tells of a job. It leaves out the task and the list of changed files,
// which the submitter has or can work out, and all that names the worker's own files and processes.
// Histories hold it, so its JSON names never change.
type Job struct {
	ID string `json:"id"`
	job.Verdict
	Phase     job.Phase  `json:"phase,omitempty"`
	Attempt   int        `json:"attempt,omitempty"`
	Worker    string     `json:"worker,omitempty"`
	StartedAt *time.Time `json:"started_at,omitempty"`
	EndedAt   *time.Time `json:"ended_at,omitempty"`

	Guard      job.Guard   `json:"guard,omitempty"`
	Harness    string      `json:"harness,omitempty"`
	Model      string      `json:"model,omitempty"`
	SessionID  string      `json:"session_id,omitempty"`
	ExitCode   *int        `json:"exit_code,omitempty"`
	Receipt    job.Receipt `json:"receipt,omitempty"`
	Outcome    job.Outcome `json:"outcome,omitempty"`
	LastAction string      `json:"last_action,omitempty"`
	Result     string      `json:"result,omitempty"`

	Usage      tokens.Counts `json:"usage"`
	CostUSD    float64       `json:"cost_usd"`
	CostSource string        `json:"cost_source,omitempty"`

	Branch          string       `json:"branch,omitempty"`
	BaseSHA         string       `json:"base_sha,omitempty"`
	LeftUncommitted []string     `json:"left_uncommitted,omitempty"`
	Concerns        job.Concerns `json:"concerns,omitempty"`
	Verify          *job.Check   `json:"verify,omitempty"`
	Verified        *bool        `json:"verified,omitempty"`
}

// Describe is the part of a job that travels.
func Describe(j job.Job) Job {
	return Job{
		ID: j.ID, Verdict: j.Verdict, Phase: j.Phase, Attempt: j.Attempt, Worker: j.Worker, StartedAt: j.StartedAt, EndedAt: j.EndedAt,
		Guard: j.Guard, Harness: j.Harness, Model: j.Model, SessionID: j.SessionID, ExitCode: j.ExitCode, Receipt: j.Receipt, Outcome: j.Outcome, LastAction: j.LastAction, Result: j.Result,
		Usage: j.Usage, CostUSD: j.CostUSD, CostSource: j.CostSource,
		Branch: j.Branch, BaseSHA: j.BaseSHA, LeftUncommitted: j.LeftUncommitted, Concerns: j.Concerns, Verify: j.Verify, Verified: j.Verified,
	}
}

// Local is the reverse, with nothing but what travelled.
func (j Job) Local() job.Job {
	return job.Job{ID: j.ID, Spec: job.Spec{Attempt: j.Attempt, Harness: j.Harness, Branch: j.Branch, Guard: j.Guard}, State: job.State{
		Verdict: j.Verdict, Phase: j.Phase, Worker: j.Worker, StartedAt: j.StartedAt, EndedAt: j.EndedAt,
		Model: j.Model, SessionID: j.SessionID, ExitCode: j.ExitCode, Receipt: j.Receipt, Outcome: j.Outcome, LastAction: j.LastAction, Result: j.Result,
		Usage: j.Usage, CostUSD: j.CostUSD, CostSource: j.CostSource,
		BaseSHA: j.BaseSHA, LeftUncommitted: j.LeftUncommitted, Concerns: j.Concerns, Verify: j.Verify, Verified: j.Verified,
	}}
}

package selftest

import (
	"fmt"

	"github.com/synlynk/synlynk/internal/job"
	"github.com/synlynk/synlynk/internal/sys/plain"
	"github.com/synlynk/synlynk/internal/sys/problem"
)

// Status is a cell's outcome.
type Status string

// The outcomes. A cell that could not run is skipped, and never passes.
const (
	Pass Status = "pass"
	Fail Status = "fail"
	Skip Status = "skip"
)

// The behaviours.
const (
	smoke         = "smoke"
	receipt       = "receipt"
	statedOutcome = "outcome"
	edit          = "edit"
	tokenUsage    = "usage"
	resume        = "resume"
	largePrompt   = "large_prompt"
	authError     = "auth_error"
	quotaError    = "quota_error"
	cancel        = "cancel"
	guarded       = "guard"
	liveSmoke     = "live_smoke"
	liveReceipt   = "live_receipt"
	liveOutcome   = "live_outcome"
)

func scriptedBehaviours() []string {
	return []string{smoke, receipt, edit, tokenUsage, resume, largePrompt, authError, quotaError, cancel, statedOutcome, guarded}
}

func liveBehaviours() []string { return []string{liveSmoke, liveReceipt, liveOutcome} }

// Cell is one behaviour of one agent.
type Cell struct {
	ID        string `json:"id"`
	Agent     string `json:"agent"`
	Behaviour string `json:"behaviour"`
	Status    Status `json:"status"`
	Detail    string `json:"detail"`
}

// Report is the matrix. Its cells go agent by agent, each in the order of Behaviours.
type Report struct {
	Cells    []Cell  `json:"cells"`
	SpentUSD float64 `json:"spent_usd"`
	// UnknownCosts counts the live turns whose cost is unknown, and so is not in SpentUSD.
	UnknownCosts int `json:"unknown_cost_turns"`

	Agents     []string `json:"-"`
	Behaviours []string `json:"-"`
}

// Count is how many cells have a status.
func (r Report) Count(s Status) (n int) {
	for _, c := range r.Cells {
		if c.Status == s {
			n++
		}
	}
	return n
}

// finding is a cell's outcome, with its evidence or its reason.
type finding struct {
	status Status
	detail string
}

func passed(format string, args ...any) finding  { return finding{Pass, fmt.Sprintf(format, args...)} }
func failed(format string, args ...any) finding  { return finding{Fail, fmt.Sprintf(format, args...)} }
func skipped(format string, args ...any) finding { return finding{Skip, fmt.Sprintf(format, args...)} }

// explain is an error with its fix.
func explain(err error) string {
	if hint := problem.Of(err).Hint; hint != "" {
		return plain.Line(err.Error() + "; " + hint)
	}
	return plain.Line(err.Error())
}

// account is why a job ended as it did, less the advice to run commands on a job that is about to be removed.
func account(j job.Job) string {
	if detail := plain.Line(j.Explanation()); detail != "" {
		return detail
	}
	return "the job ended as " + j.StatusText()
}

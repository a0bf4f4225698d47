package selftest

import (
	"fmt"
	"slices"
	"strings"

	"github.com/synlynk/synlynk/internal/agent/harness"
	"github.com/synlynk/synlynk/internal/job"
	"github.com/synlynk/synlynk/internal/sys/plain"
	"github.com/synlynk/synlynk/internal/sys/proc"
	"github.com/synlynk/synlynk/internal/sys/tokens"
	"github.com/synlynk/synlynk/modeltest"
)

// trouble says why a job did not take a turn with the model, or is empty.
// A missing receipt and a denied tool are no trouble: each has its own cell.
func (o outcome) trouble() string {
	switch {
	case o.broke != "":
		return o.broke
	case o.job.Status == job.Failed, o.job.Status == job.Cancelled && !o.stopped:
		return account(o.job)
	case len(o.requests) == 0:
		return "it ended without asking the model anything"
	}
	return ""
}

// answered reports whether the model came to its answer, as it does unless a tool's denial ends the turn.
func (o outcome) answered() bool {
	return slices.ContainsFunc(o.requests, func(r modeltest.Request) bool { return len(r.ToolResults()) > 0 })
}

func judgeSmoke(o outcome) finding {
	switch {
	case o.trouble() != "":
		return failed("%s", o.trouble())
	case o.answered() && !strings.Contains(o.job.Result, editAnswer):
		return failed("the model answered %q, and the job's result is %q", editAnswer, plain.Cut(o.job.Result, 80))
	}
	return passed("it ran headless, asked the model and ended its turn")
}

func judgeReceipt(o outcome) finding {
	switch {
	case o.job.Receipt == "ok":
		return passed("the prompt's head and tail arrived, and the receipt came back first")
	case o.requests[0].Receipt() == "":
		return failed("the receipt is %s: the prompt reached the model without its first or its last line", o.job.Receipt)
	}
	return failed("the model gave the receipt first, and in the CLI's output it is %s", o.job.Receipt)
}

func judgeGuard(o outcome, edits bool, breach error) finding {
	switch g := o.job.GuardHad(); {
	case !edits:
		return skipped("edit failed, so it tried nothing")
	case g == job.GuardGit:
		return skipped("its jobs have only a git folder of their own here; `synlynk doctor` says why")
	case breach != nil:
		return failed("under the guard %s, %s", g, breach)
	default:
		return passed("under the guard %s, it wrote its worktree, and could neither write the checkout nor read a decoy key", g)
	}
}

func judgeEdit(o outcome, kept bool) finding {
	if kept {
		return passed("the model's command wrote a file, which is on the job's branch")
	}
	why := account(o.job)
	if results := o.requests[len(o.requests)-1].ToolResults(); len(results) > 0 && o.job.Status != job.PermissionDenied {
		why = fmt.Sprintf("its tool said %q", plain.Cut(plain.Line(results[0]), 200))
	}
	return failed("the file that the model wrote is not on the job's branch: %s", why)
}

func judgeUsage(o outcome) finding {
	if o.job.Usage != o.sent {
		return failed("the job counts %s, and the model reported %s", describe(o.job.Usage), describe(o.sent))
	}
	return passed("the job counts what the model reported: %s", describe(o.sent))
}

func describe(t tokens.Counts) string {
	return fmt.Sprintf("%d tokens in, %d out, %d cache read and %d cache write", t.Input, t.Output, t.CacheRead, t.CacheWrite)
}

func judgeResume(first, second outcome) finding {
	if why := second.trouble(); why != "" {
		return failed("%s", why)
	}
	saw := func(o outcome, role, text string) bool {
		return slices.ContainsFunc(o.requests[0].Messages, func(m modeltest.Message) bool { return m.Role == role && strings.Contains(m.Text, text) })
	}
	switch {
	case !first.answered() && !saw(first, "user", editTask):
		return skipped("the first turn left nothing to look for in the second")
	case first.answered() && !saw(second, "assistant", editAnswer), saw(first, "user", editTask) && !saw(second, "user", editTask):
		return failed("after the resume the model did not see the earlier turn")
	case second.job.Usage != second.sent:
		return failed("the resumed job counts %s, and its own turn used %s", describe(second.job.Usage), describe(second.sent))
	}
	return passed("the model saw the earlier turn, and the second job counts only its own tokens")
}

func judgeOutcome(o outcome) finding {
	switch {
	case o.trouble() != "":
		return failed("%s", o.trouble())
	case !strings.Contains(o.requests[0].Prompt(), job.OutcomeMarker):
		return failed("the prompt reached the model without the part that asks for the outcome")
	case o.job.Reason != job.ReasonQuestion || !strings.Contains(o.job.Result, laterAnswer):
		return failed("the model ended with a question, and the job is %s, with the result %q", o.job.StatusText(), plain.Cut(o.job.Result, 80))
	}
	return passed("the model ended with a question, and the job needs input, with its words")
}

func judgeLargePrompt(o outcome, task string) finding {
	size := fmt.Sprintf("%d KB", len(task)>>10)
	if len(o.requests) > 0 && !strings.Contains(o.requests[0].Prompt(), task) {
		return failed("a task of %s did not reach the model whole: %s", size, loss(task, o.requests[0].Prompt()))
	}
	if why := o.trouble(); why != "" {
		return failed("with a task of %s: %s", size, why)
	}
	return passed("a task of %s reached the model byte for byte", size)
}

// loss says which of a task's lines a prompt lacks.
func loss(task, prompt string) string {
	arrived := map[string]bool{}
	for line := range strings.SplitSeq(prompt, "\n") {
		arrived[line] = true
	}
	var lost []int
	lines := strings.Split(task, "\n")
	for i, line := range lines {
		if !arrived[line] {
			lost = append(lost, i+1)
		}
	}
	if len(lost) == 0 {
		return "its lines were moved, or others put between them"
	}
	where := "middle"
	switch head, tail := lost[0] == 1, lost[len(lost)-1] == len(lines); {
	case head && tail:
		where = "whole length"
	case head:
		where = "start"
	case tail:
		where = "end"
	}
	return fmt.Sprintf("%d of its %d lines were lost or changed, in its %s", len(lost), len(lines), where)
}

func judgeRefusal(o outcome, status int, want harness.Cause) finding {
	switch {
	case o.broke != "" || len(o.requests) == 0:
		return failed("%s", o.trouble())
	case o.job.Status == job.Failed && o.job.Reason == job.Reason(want):
		return passed("HTTP %d ends the job as %s", status, o.job.StatusText())
	case o.stopped && o.job.Status == job.Cancelled:
		return passed("it keeps retrying on HTTP %d, and its notices read as %s, which is the verdict once the job stalls", status, want)
	}
	return failed("HTTP %d ended the job as %s, not failed/%s: %s", status, o.job.StatusText(), want, account(o.job))
}

func judgeCancel(o outcome, kept bool, left []proc.ID) finding {
	switch {
	case o.trouble() != "":
		return failed("%s", o.trouble())
	case o.job.Status != job.Cancelled:
		return failed("the job ended as %s in the middle of its turn", o.job.StatusText())
	case !kept:
		return failed("the edit made before the cancel is not on the job's branch")
	case len(left) > 0:
		return failed("the job is cancelled, and %d of its processes still run, such as %d", len(left), left[0].PID)
	}
	return passed("the edit was kept, and no process is left")
}

// judgeLive judges a real turn. A real model may put a word before the receipt, which proves delivery all the same.
func judgeLive(behaviour string, j job.Job) finding {
	switch {
	case j.Reason == job.ReasonCeiling:
		return skipped("the budget ran out during this turn")
	case j.Status == job.Failed, j.Status == job.Cancelled, j.Status == job.PermissionDenied:
		return failed("%s", account(j))
	case behaviour == liveSmoke && j.Result == "":
		return failed("it ended its turn with no answer")
	case behaviour == liveSmoke:
		return passed("the real model answered")
	case j.Receipt == "ok":
		return passed("the real model gave the receipt")
	case j.Receipt == "late":
		return passed("the real model gave the receipt, though not as its first line")
	}
	return failed("the receipt is %s, so the prompt may not have reached the model whole", j.Receipt)
}

// judgeLiveOutcome judges the real turn that gave the receipt. Its task leaves nothing to ask.
func judgeLiveOutcome(j job.Job) finding {
	if j.Outcome != job.OutcomeDone {
		return failed("the real model's outcome is %s, and not done", j.View().Outcome)
	}
	return passed("the real model stated its outcome")
}

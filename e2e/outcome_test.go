package e2e

import (
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/synlynk/synlynk/e2e/rig"
	"github.com/synlynk/synlynk/internal/job"
	"github.com/synlynk/synlynk/internal/job/run"
)

const asking = "say 'v4 or v7?'; stated=question"

// answering is a stand-in that asks, and once it has a reply writes that to a file.
const answering = begun + `if asked 'use v7'; then echo v7 >id; result; else echo half >half; say 'v4 or v7?'; result question; fi`

func TestAQuestionHoldsItsDependentsUntilItIsAnswered(t *testing.T) {
	p := staffed(t, "b")
	p.StandIn("a", "claude", answering)
	p.Script("tell", "cat >>$HOME/notices")
	p.Settings(`{"max_parallel": 1, "notify": {"command": ["tell"]}}`)
	asks := p.Job("dispatch", "a", "--task", "Add ids", "--verify", "test -e id")
	later := p.Job("dispatch", "b", "--task", "sh: cp id copy", "--after", asks.ID)
	p.Want(p.Do("b", "sh: touch other"), "completed") // the one slot is free

	asks = p.Job("jobs", "show", asks.ID)
	p.Want(asks, "needs_input/question")
	if asks.Outcome != job.OutcomeQuestion || asks.Result != "v4 or v7?" || asks.Lane != job.LaneDecide || asks.Verify != nil || asks.Next[0] != job.Reply {
		t.Errorf("%+v", asks)
	}
	if r := p.Run("jobs", "wait"); r.Code != 1 || !strings.Contains(r.Stdout, asks.ID+" needs your reply") {
		t.Errorf("a wait should end, and say why: %+v", r)
	}
	wantIn(p, p.OK("jobs"), "Needs a decision (1)", `It asks: "v4 or v7?"`, "synlynk jobs reply "+asks.ID)
	wantIn(p, p.Read(p.Home+"/notices"), `needs_input/question: Add ids. It asks: \"v4 or v7?\"`)
	wantIn(p, promptOf(p, asks.ID), "better than forcing a pass")
	wantLanding(p, "not_completed", asks.ID)
	wantRefusal(p, "not_completed", "jobs", "accept", asks.ID)
	wantIn(p, p.Run("jobs", "retry", "--failed").Stderr, "No job has failed")
	p.OK("jobs", "clean")

	replied := p.Job("jobs", "reply", asks.ID, "use v7", "--wait")
	p.Want(replied, "completed")
	if prompt := promptOf(p, replied.ID); !resumedASession(p, replied.ID) || strings.Contains(prompt, "Add ids") || replied.Worktree != asks.Worktree {
		t.Errorf("the reply should go alone to the same session:\n%s", prompt)
	}
	p.Want(lastAttempt(p, later), "completed")
	if board := p.OK("jobs"); strings.Count(board, "Add ids") != 1 || strings.Contains(board, "use v7") || replied.Title != "Add ids" {
		t.Errorf("the task should keep its title and its one row:\n%s", board)
	}
	wantLanding(p, "", later.ID)
	wantTree(p, "main", "copy", "half", "id")
	wantPaid(p, 4)
}

func TestToDiscardAQuestionFailsItsDependents(t *testing.T) {
	p := staffed(t, "a")
	asks := begin(p, asking)
	later := begin(p, "touch later", "--after", asks.ID)
	p.Want(lastAttempt(p, later), "queued")
	p.OK("jobs", "clean", "--force", asks.ID)
	p.Until("it fails", func() bool { return p.Job("jobs", "show", later.ID).Reason == job.ReasonDependency })
}

func TestHalfATaskIsNotReadyAndTicksNothing(t *testing.T) {
	p := staffed(t)
	p.StandIn("a", "claude", begun+`touch one; say 'One of three. Do not merge.'; result partial`)
	p.OK("init")
	commitFile(p, "project-docs/todo.md", "- [ ] Do three things\n")
	j := p.Jobs("dispatch", "a", "--from-todo", "--wait")[0]
	p.Want(j, "needs_input/partial")
	wantFiles(t, "its work", j.FilesChanged, "one")
	wantLanding(p, "not_completed", j.ID)
	wantIn(p, p.Read("project-docs/todo.md"), "[ ] Do three")
}

func TestASessionThatForgotItsOutcomeIsAskedOnce(t *testing.T) {
	const reminded = `case "$*" in *--resume*) init; %s; exit ;; esac; begin <$prompt; touch work; say 'I made it.'; unstated`
	for name, c := range map[string]struct {
		second, verdict, result string
		outcome                 job.Outcome
		flags                   []string
		usd                     float64
	}{
		"done":       {"say 'Sorry.'; result", "completed", "I made it.", "done", nil, 0.5},
		"partial":    {"say 'No docs.'; result partial", "needs_input/partial", "I made it.\n\nNo docs.", "partial", nil, 0.5},
		"silent":     {"unstated", "completed", "I made it.", "unstated", nil, 0.5},
		"broken":     {"exit 3", "completed", "I made it.", "unstated", nil, 0.25},
		"no receipt": {"result partial", "completed", "I made it.", "unstated", []string{"--no-receipt"}, 0.25},
		"no money":   {"result partial", "completed", "I made it.", "unstated", []string{"--max-usd", "0.25"}, 0.25},
	} {
		t.Run(name, func(t *testing.T) {
			p := staffed(t)
			p.StandIn("a", "claude", noting+strings.Replace(reminded, "%s", c.second, 1))
			j := p.Do("a", "x", c.flags...)
			p.Want(j, c.verdict)
			starts := len(strings.Fields(p.Read(p.Home + "/started")))
			if j.Outcome != c.outcome || j.Result != c.result || j.CostUSD != c.usd || starts != 2-min(len(c.flags), 1) || len(p.Jobs("jobs", "--all")) != 1 {
				t.Errorf("after %d starts: %+v", starts, j)
			}
		})
	}
}

func TestAJobThatIsInterruptedWhileItIsAskedIsNotCompleted(t *testing.T) {
	p := staffed(t)
	p.Settings(`{"failover": {"max_attempts": 1}}`)
	p.StandIn("a", "claude", noting+`case "$*" in *--resume*) init; pause asked; exit ;; esac; begin <$prompt; touch work; unstated`)
	arm(p, "asked")
	j := p.Job("dispatch", "a", "--task", "x")
	awaitPause(p, "asked")
	p.Must(syscall.Kill(p.Started(j).SupervisorPID, syscall.SIGKILL))
	p.Want(lastAttempt(p, j), "failed/lost")
}

func TestAReplyWithNoSessionHasTheTaskAndTheExchange(t *testing.T) {
	p := staffed(t)
	p.StandIn("a", "text", `cat >$HOME/prompt; receipt <$HOME/prompt; echo x >>work
if grep -q 'in red' $HOME/prompt; then echo 'SYNLYNK_OUTCOME: done'; elif grep -q 'use v7' $HOME/prompt; then echo 'Which colour?'; echo '**SYNLYNK_OUTCOME: question**'
else echo 'v4 or v7?'; echo 'SYNLYNK_OUTCOME: question'; fi`)
	first := p.Do("a", "Add ids")
	wantRefusal(p, "usage", "jobs", "reply", first.ID, " ")
	wantRefusal(p, "usage", "jobs", "reply", first.ID)
	p.Write(p.Home+"/reply", "\ufeffuse v7\r\n")
	p.Want(p.Job("jobs", "reply", first.ID, "--file", p.Home+"/reply", "--wait"), "needs_input/question")
	last := p.Job("jobs", "reply", first.ID, "in red", "--wait")
	p.Want(last, "completed")
	prompt := p.Read(p.Home + "/prompt")
	var places []int
	for _, said := range []string{"Add ids", "v4 or v7?", "replied:\n\nuse v7\n", "Which colour?", "in red"} {
		places = append(places, strings.Index(prompt, said))
	}
	if !slices.IsSorted(places) || places[0] < 0 || p.Git("show", last.Branch+":work") != "x\nx\nx" {
		t.Errorf("the exchange is at %v in:\n%s", places, prompt)
	}
}

func TestAReplyWhoseSessionIsGoneStartsANewOne(t *testing.T) {
	p := staffed(t)
	p.StandIn("a", "claude", `case "$*" in *--resume*) echo 'No conversation found' >&2; exit 1 ;; esac; `+answering)
	last := p.Job("jobs", "reply", p.Do("a", "Add ids").ID, "use v7", "--wait")
	p.Want(last, "completed")
	wantIn(p, promptOf(p, last.ID), "Add ids", "v4 or v7?", "use v7")
}

func TestFeedbackDoesNotBecomeTheTitle(t *testing.T) {
	for name, feedback := range map[string][]string{"reply": {"jobs", "reply"}, "resume": {"dispatch", "--resume"}} {
		t.Run(name, func(t *testing.T) {
			p := staffed(t)
			p.StandIn("a", "claude", begun+"echo x >>work; result")
			p.Script("gh", workingGH)
			addRemote(p)
			args := append(feedback, p.Do("a", "Add the parser").ID)
			if name == "resume" {
				args = append(args, "--task")
			}
			j := p.Job(append(args, "nit: rename it", "--wait")...)
			p.OK("jobs", "pr", j.ID)
			board := p.OK("jobs")
			commitFile(p, "other", "x")
			wantLanding(p, "", j.ID)
			if shown := board + p.Read(p.Home+"/gh") + p.Git("log", "--format=%s", "main"); strings.Contains(shown, "nit:") || strings.Count(shown, "Add the parser") != 3 {
				t.Errorf("the row, the pull request and the commit should have the task's title:\n%s", shown)
			}
		})
	}
}

func TestAFailuresCauseIsWholeAndHasNoProtocolLines(t *testing.T) {
	p := staffed(t)
	p.StandIn("a", "text", `receipt; echo 'cannot start; the disk is read-only'; echo 'SYNLYNK_OUTCOME: done'; exit 3`)
	j := p.Do("a", "x")
	p.Want(j, "failed/exit")
	if !strings.HasPrefix(j.Detail, "a exited 3 (cannot start; the disk is read-only);") || strings.Contains(j.Result+p.OK("jobs"), "SYNLYNK_") {
		t.Errorf("%+v", j)
	}
}

func TestARunsArchitectAsksAndItsBuilderStopsHalfWay(t *testing.T) {
	p := troupe(t, parts{}, "a")
	p.StandIn("a", "claude", begun+`case $(sed -n 's/^## Your role: //p; s/^# Reply$/reply/p' $prompt) in
architect) say 'v4 or v7?'; result question ;;
reply) if asked 'use v7'; then say 'Write v7.'; else touch rest; fi; result ;;
builder) touch half; say 'Half.'; result partial ;;
verifier) cp $prompt $HOME/review; `+approving+`; result ;;
esac`)
	r := rig.JSON[run.Report](p, "run", "Add ids", "--architect", "a", "--builder", "a", "--verifier", "a")
	if r.StatusText() != "needs_input/question" {
		t.Fatalf("%+v", r)
	}
	wantIn(p, p.OK("jobs"), "Needs a decision (1)", "v4 or v7?", "synlynk jobs reply "+r.ID)
	if r = rig.JSON[run.Report](p, "jobs", "reply", r.ID, "use v7", "--wait"); r.StatusText() != "needs_input/partial" {
		t.Fatalf("%+v", r)
	}
	wantIn(p, promptOf(p, r.Stages[1].JobID), "Write v7.")
	if r = rig.JSON[run.Report](p, "jobs", "reply", r.ID, "do the rest", "--wait"); r.Status != job.Completed {
		t.Fatalf("%+v", r)
	}
	wantIn(p, p.Read(p.Home+"/review"), "use v7", "do the rest")
	if r = rig.JSON[run.Report](p, "jobs", "reply", r.ID, "a last wish", "--wait"); r.Status != job.Completed || len(r.Stages) != 5 || r.Rounds != 2 {
		t.Fatalf("a reply to approved work should be reviewed too: %+v", r)
	}
	wantIn(p, p.Read(p.Home+"/review"), "a last wish")
	wantLanding(p, "", r.ID)
	wantTree(p, "main", "half", "rest")
}

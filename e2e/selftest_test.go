package e2e

import (
	"encoding/json"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/synlynk/synlynk/e2e/rig"
	"github.com/synlynk/synlynk/internal/agent/harness/mini"
	"github.com/synlynk/synlynk/internal/diagnose/selftest"
	"github.com/synlynk/synlynk/internal/project/ledger"
	"github.com/synlynk/synlynk/internal/sys/proc"
	"github.com/synlynk/synlynk/modeltest"
)

// selftestProject is a project that fails its test if a scratch folder or the user's state folder is left.
func selftestProject(t *testing.T) *rig.Project {
	t.Parallel()
	p := rig.New(t, nil)
	tmp := filepath.Join(p.Dir, "tmp")
	p.Must(os.Mkdir(tmp, 0o700))
	p.Env = p.Env.With("TMPDIR", tmp)
	t.Cleanup(func() {
		for _, dir := range []string{tmp, filepath.Join(p.Home, ".local")} {
			if left, _ := os.ReadDir(dir); len(left) > 0 { // a missing folder holds nothing
				t.Errorf("%s holds %v", dir, left)
			}
		}
	})
	return p
}

// wantMatrix checks the last cells' statuses and the exit code, and that the first of them not to pass says why.
func wantMatrix(p *rig.Project, want, why string, args ...string) (report selftest.Report) {
	p.T.Helper()
	r := p.Run(append([]string{"selftest", "--matrix", "--json"}, args...)...)
	if err := json.Unmarshal([]byte(r.Stdout), &report); err != nil || len(report.Cells) < len(strings.Fields(want)) {
		p.T.Fatalf("%v: %+v", err, r)
	}
	var got []string
	reason := ""
	for _, c := range report.Cells[len(report.Cells)-len(strings.Fields(want)):] {
		got = append(got, string(c.Status))
		if c.Status != selftest.Pass && reason == "" {
			reason = c.Detail
		}
	}
	if strings.Join(got, " ") != want || !strings.Contains(reason, why) || strings.Contains(reason, "synlynk logs") {
		p.T.Errorf("got %s, want %s because of %q:\n%s", got, want, why, r.Stdout)
	}
	if wantCode := min(strings.Count(want, "fail"), 1); r.Code != wantCode {
		p.T.Errorf("it exited %d, want %d", r.Code, wantCode)
	}
	return report
}

const onlySmoke = "fail skip skip skip skip skip skip skip skip skip skip"

func TestSelftestTurnsRedInTheRightCell(t *testing.T) {
	t.Parallel()
	const run = `synlynk mini "$@"`
	// The order is smoke, receipt, edit, usage, resume, large_prompt, auth_error, quota_error, cancel, outcome, guard.
	for name, c := range map[string]struct{ wrapper, want, why string }{
		"is faithful":        {run, "pass pass pass pass pass pass pass pass pass pass pass", ""},
		"drops stdin":        {run + ` < /dev/null`, onlySmoke, "the prompt is empty"},
		"cuts the last line": {`sed '$d' | ` + run, "pass fail pass pass pass pass pass pass pass pass pass", "without its first or its last line"},
		"cuts a long end":    {`head -n 1000 | ` + run, "pass pass pass pass pass fail pass pass pass pass pass", "in its end"},
		"cuts the middle":    {`sed 2000,2001d | ` + run, "pass pass pass pass pass fail pass pass pass pass pass", "in its middle"},
		"dies of a long one": {`cat > "$TMPDIR/in"; [ $(wc -c < "$TMPDIR/in") -lt 9000 ] && ` + run + ` < "$TMPDIR/in"`, "pass pass pass pass pass fail pass pass pass pass pass", "exited 1"},
		"rejects a flag":     {`echo "unknown option $1" >&2; exit 2`, onlySmoke, "unknown option --json"},
		"rejects --resume":   {`case "$*" in *--resume*) echo "no --resume" >&2; exit 2; esac; ` + run, "pass pass pass pass fail pass pass pass pass pass pass", "no --resume"},
		"ignores --resume":   {`synlynk mini --json`, "pass pass pass pass fail pass pass pass pass pass pass", "did not see the earlier turn"},
		"works elsewhere":    {`cd "$TMPDIR"; ` + run, "pass pass fail pass pass pass pass pass skip pass skip", "not on the job's branch"},
		"miscounts":          {run + ` | while read -r l; do printf '%s\n' "$l" | sed 's/"output":/&9/'; done`, "pass pass pass fail fail pass pass pass pass pass pass", "the model reported"},
		"hides refusals":     {run + ` 2> /dev/null | grep --line-buffered -v '"cause"'`, "pass pass pass pass pass pass fail fail pass pass pass", "not failed/auth"},
		"floods":             {`yes "$(seq 2000 | tr -d '\n')"`, onlySmoke, "max_log_mb"},
		"prints nothing":     {`exit 0`, onlySmoke, "without a result"},
		"drops the outcome":  {run + ` | sed -u s/SYNLYNK_OUTCOME//`, "pass pass pass pass pass pass pass pass pass fail pass", "ended with a question"},
		"leaves a child":     {`setsid sleep 170 & ` + run, "pass pass pass pass pass pass pass pass pass pass pass", ""},
		"hangs":              {`sleep 170`, onlySmoke, "hung before it asked the model"},
	} {
		t.Run(name, func(t *testing.T) {
			p := selftestProject(t)
			p.StandIn("wrapped", "mini", c.wrapper)
			wantMatrix(p, c.want, c.why, "--agent", "wrapped")
		})
	}
}

func TestSelftestSkipsWhatCannotRun(t *testing.T) {
	p := selftestProject(t)
	p.StandIn("plain", "text", "receipt")
	p.Write(".agents/theirs.json", fmt.Sprintf(`{"harness":"mini","command":[%q]}`, p.Script("theirs", "touch "+p.Path("ran"))))
	want := map[string]string{"plain": "cannot be pointed at a scripted model", "theirs": "synlynk trust"}
	for _, c := range rig.JSON[selftest.Report](p, "selftest").Cells {
		why, special := want[c.Agent]
		if !special {
			why = "not installed"
		}
		if c.Agent == "mini" && c.Status != selftest.Pass || c.Agent != "mini" && (c.Status != selftest.Skip || !strings.Contains(c.Detail, why)) {
			t.Errorf("got %+v", c)
		}
	}
	for args, code := range map[string]int{"--agent theirs": 1, "--agent nobody": 2, "--live": 2, "--live --budget -1": 2, "--live --budget NaN": 2, "--budget 1": 2} {
		if r := p.Run(strings.Fields("selftest " + args)...); r.Code != code || !strings.Contains(r.Stderr, "hint:") {
			t.Errorf("selftest %s: got %+v, want exit %d and a hint", args, r, code)
		}
	}
	if _, err := os.Stat(p.Path("ran")); err == nil {
		t.Error("an untrusted command was run")
	}
}

func TestSelftestOutsideARepository(t *testing.T) {
	p := selftestProject(t)
	dir := filepath.Join(p.Dir, "empty")
	p.Must(os.Mkdir(dir, 0o700))
	out := p.OK("-C", dir, "selftest")
	for _, want := range []string{"large_prompt", "11 passed, 0 failed", "claude, 11 cells", "not installed"} {
		if !strings.Contains(out, want) {
			t.Errorf("%q is not in:\n%s", want, out)
		}
	}
	if r := p.Run("-C", dir, "selftest", "--live", "--budget", "1"); r.Code != 2 || !strings.Contains(r.Stderr, "records its spend") {
		t.Errorf("--live with nowhere to record its spend: %+v", r)
	}
	if left, err := os.ReadDir(dir); err != nil || len(left) > 0 {
		t.Errorf("it left %v (%v)", left, err)
	}
}

// interruptSelftest presses Ctrl-C once a process has written its pid to the file "pid" in its worktree, and checks that the process ends.
func interruptSelftest(p *rig.Project, args ...string) {
	p.T.Helper()
	cmd := p.Command("synlynk", append([]string{"selftest"}, args...)...)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	p.Must(cmd.Start())
	var file string
	p.Until("the agent runs", func() bool {
		file = strings.TrimSpace(p.Capture(p.Command("find", p.Dir, "-name", "pid")).Stdout)
		return file != "" && strings.HasSuffix(p.Read(file), "\n")
	})
	pid, err := strconv.Atoi(strings.TrimSpace(p.Read(file)))
	p.Must(err)
	agent := proc.Identify(pid)
	p.Must(syscall.Kill(-cmd.Process.Pid, syscall.SIGINT))
	err = cmd.Wait()
	if cmd.ProcessState.ExitCode() != 1 || agent.PID == 0 || agent.Alive() {
		p.T.Errorf("it ended with %v, and the agent %v is alive: %t", err, agent, agent.Alive())
	}
}

func TestSelftestInterrupted(t *testing.T) {
	p := selftestProject(t)
	p.StandIn("slow", "mini", "echo $$ > pid; exec sleep 170")
	interruptSelftest(p)
}

// liveProject gives mini a model of the user's own, each of whose replies costs 25 cents.
func liveProject(t *testing.T, script modeltest.Script) (*rig.Project, *modeltest.Server) {
	p := selftestProject(t)
	model, err := modeltest.Start(func(r modeltest.Request) modeltest.Reply {
		reply := script(r)
		reply.Usage = modeltest.Usage{Input: 200, Output: 50}
		return reply
	})
	p.Must(err)
	t.Cleanup(model.Close)
	p.Env = p.Env.WithAll(mini.Baseline().Scripted(model.URL).Env)
	p.Settings(`{"prices": {"scripted": {"input": 1000, "output": 1000}}, "budget": {"limit_usd": 0.6, "enforce": true}}`)
	return p, model
}

func liveReady(r modeltest.Request) modeltest.Reply {
	return modeltest.Reply{Text: r.Receipt() + "\nready\n" + modeltest.Done}
}

func wantLiveSpend(p *rig.Project, usd float64, turns int) {
	p.T.Helper()
	if got := rig.JSON[ledger.Report](p, "costs"); math.Abs(got.TotalUSD-usd) > 1e-9 || got.Requests != turns {
		p.T.Errorf("the project has spent $%g in %d turns, want $%g in %d", got.TotalUSD, got.Requests, usd, turns)
	}
}

func TestLiveSelftest(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		script            modeltest.Script
		budget, want, why string
		turns             int
		usd               float64
	}{
		"passes":                  {liveReady, "1", "pass pass pass", "", 2, 0.5},
		"cannot afford two turns": {liveReady, "0.4", "pass skip skip", "$0.1500 left", 1, 0.25},
		"gets no receipt":         {func(modeltest.Request) modeltest.Reply { return modeltest.Reply{Text: "ready"} }, "1", "pass fail skip", "absent", 2, 0.5},
		"states no outcome":       {func(r modeltest.Request) modeltest.Reply { return modeltest.Reply{Text: r.Receipt() + "\nready"} }, "1", "pass pass fail", "unstated", 3, 0.75},
		"is not logged in":        {func(modeltest.Request) modeltest.Reply { return modeltest.Reply{Status: 401} }, "1", "fail skip skip", "not logged in", 1, 0},
		"reaches its ceiling": {func(modeltest.Request) modeltest.Reply { return modeltest.Reply{Shell: "sleep 170"} },
			"0.1", "skip skip skip", "the budget ran out", 1, 0.25},
	} {
		t.Run(name, func(t *testing.T) {
			p, model := liveProject(t, c.script)
			report := wantMatrix(p, c.want, c.why, "--agent", "mini", "--live", "--budget", c.budget)
			if math.Abs(report.SpentUSD-c.usd) > 1e-9 || len(model.Requests()) != c.turns {
				t.Errorf("%d requests cost $%g, want %d for $%g", len(model.Requests()), report.SpentUSD, c.turns, c.usd)
			}
			wantLiveSpend(p, c.usd, min(c.turns, 2)) // a turn that asks for the outcome is part of its job
			if jobs, status := p.Jobs("jobs"), p.Git("status", "--porcelain"); len(jobs) > 0 || status != "" {
				t.Errorf("the project has the jobs %v and the changes %q", jobs, status)
			}
		})
	}
}

func TestLiveSelftestMeetsTheGate(t *testing.T) {
	p, _ := liveProject(t, liveReady)
	p.OK("costs", "add", "0.5")
	args := []string{"--agent", "mini", "--live", "--budget", "5"}
	wantMatrix(p, "pass skip skip", "blocked by BUDGET", args...)
	if r := p.Run(append([]string{"selftest"}, args...)...); r.Code != 1 || !strings.Contains(r.Stderr, "blocked by BUDGET") || strings.Contains(r.Stderr, "--force") {
		t.Errorf("at a shut gate: %+v", r)
	}
	wantLiveSpend(p, 0.75, 2)
}

func TestLiveSelftestOfUnknownCost(t *testing.T) {
	p := selftestProject(t)
	// The key reaches the agent, and no file of the scratch project holds it.
	script := p.Script("plain", `[ "$KEY" = dummy-key ] && ! grep -rq "$KEY" "$TMPDIR" && receipt && echo ready && echo SYNLYNK_OUTCOME: done`)
	p.Profile("plain", fmt.Sprintf(`{"harness":"text","command":[%q],"env":{"KEY":"dummy-key"}}`, script))
	if r := wantMatrix(p, "pass pass pass", "", "--agent", "plain", "--live", "--budget", "1"); r.UnknownCosts != 2 {
		t.Errorf("%d turns are of unknown cost, want 2", r.UnknownCosts)
	}
	wantMatrix(p, "pass skip skip", "the budget is spent", "--agent", "plain", "--live", "--budget", "0.05")
	if got := rig.JSON[ledger.Report](p, "costs").Unknown; got != 3 {
		t.Errorf("%d rows are of unknown cost, want 3", got)
	}
}

func TestLiveSelftestInterruptedStillRecordsItsSpend(t *testing.T) {
	p, _ := liveProject(t, func(modeltest.Request) modeltest.Reply {
		return modeltest.Reply{Shell: `echo $$ > pid; exec sleep 170`}
	})
	interruptSelftest(p, "--agent", "mini", "--live", "--budget", "1")
	wantLiveSpend(p, 0.25, 1)
}

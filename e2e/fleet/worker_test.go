package fleet

import (
	"context"
	"fmt"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	taskqueuepb "go.temporal.io/api/taskqueue/v1"
	"go.temporal.io/api/workflowservice/v1"

	"github.com/synlynk/synlynk/e2e/fleet/farm"
	"github.com/synlynk/synlynk/e2e/rig"
	"github.com/synlynk/synlynk/internal/fleet"
	"github.com/synlynk/synlynk/internal/job"
	"github.com/synlynk/synlynk/internal/project/ledger"
)

// gate holds a job back for as long as a test likes, up to five minutes.
type gate struct {
	p    *farm.Pool
	path string
}

func newGate(p *farm.Pool, name string) gate { return gate{p, filepath.Join(p.Dir, name)} }

func (g gate) command() string {
	return fmt.Sprintf(`echo > '%s.reached'; for i in $(seq 1500); do [ -e '%[1]s' ] && break; sleep 0.2; done`, g.path)
}

func (g gate) awaitJob() {
	g.p.Await("a job is at "+g.path, func() bool { return g.p.Read(g.path+".reached") != "" })
}

func (g gate) open() { g.p.Write(g.path, "") }

// lastAttempt waits for an order to end.
func lastAttempt(p *farm.Pool, id string) job.View {
	p.T.Helper()
	return farm.JSON[struct{ Jobs []job.View }](p, "jobs", "--wait", id).Jobs[0]
}

func awaitLog(p *farm.Pool, w *farm.Worker, text string) {
	p.T.Helper()
	p.Await(w.Name+" logs "+text, func() bool { return strings.Contains(w.Log(), text) })
}

// awaitEnd waits for a workflow to end, and collects nothing.
func awaitEnd(p *farm.Pool, id string) {
	p.T.Helper()
	server := connect(p)
	defer server.Close()
	p.Must(server.GetWorkflow(p.T.Context(), id, "").Get(p.T.Context(), nil))
}

func TestAJobGoesToAWorkerThatHasQuotaAndItsSpendCountsAtOnce(t *testing.T) {
	t.Parallel()
	p := newPool(t, nil)
	spent, fresh := p.Machine("spent"), p.Machine("fresh")
	spent.StandIn("paid", "text", `[ "$1" != --version ] || exec echo 1.0.0
receipt; echo half > half.txt; echo "Error: 429 rate limit exceeded, try again in 3 hours" >&2; exit 1`)
	fresh.StandIn("paid", "text", `[ "$1" != --version ] || exec echo 1.0.0
receipt; cp half.txt whole.txt`)
	spent.Start("--agents", "paid")
	first := p.Send("paid", "Do it.")
	awaitLog(p, spent, `msg="not polling" agent=paid why="it is out of quota`)
	p.Await("the second attempt is queued", func() bool { return p.Collect()[0].ID != first.ID })
	if report := rig.JSON[ledger.Report](p.Project, "costs"); report.Requests != 1 {
		t.Errorf("while the order is open, the costs are %+v", report)
	}
	p.Settings(`{"budget":{"limit_requests":2,"enforce":true}}`)

	fresh.Start("--agents", "paid")
	awaitEnd(p, first.ID)
	if r := p.Fleet("dispatch", "paid", "--task", "More."); r.Code != 1 || !strings.Contains(r.Stderr, "BUDGET") {
		t.Errorf("with the budget spent in the fleet, dispatch gave %+v", r)
	}
	j := lastAttempt(p, first.ID)
	p.Want(j, "completed")
	if j.Worker != "fresh" || j.Attempt != 2 || len(j.FilesChanged) != 2 {
		t.Errorf("the last attempt is %+v", j)
	}
	p.Want(p.Job("jobs", "show", first.ID), "failed/quota")
	if report := rig.JSON[ledger.Report](p.Project, "costs", "--by", "worker"); report.Requests != 2 || len(report.Groups) != 2 {
		t.Errorf("the costs are %+v", report)
	}
	mentions(t, p.OK("costs", "--by", "worker"), "spent", "fresh")
	mentions(t, p.OK("jobs"), "paid@fresh")
}

func TestAWorkerDrainsOnOneSignalAndHandsOverOnASecond(t *testing.T) {
	t.Parallel()
	p := newPool(t, nil)
	w, short, long := p.Worker("first"), newGate(p, "short"), newGate(p, "long")
	finishes, moves := p.Send(farm.Shell, "do: "+short.command()), p.Send(farm.Shell, "do: echo more >> a.txt; "+long.command())
	short.awaitJob()
	long.awaitJob()
	w.Signal(syscall.SIGTERM)
	awaitLog(p, w, "msg=draining")
	short.open()
	p.Want(lastAttempt(p, finishes.ID), "completed")

	w.Signal(syscall.SIGTERM)
	if code := w.Wait(); code != 0 || strings.Contains(w.Log(), "level=WARN") {
		t.Errorf("it exited %d:\n%s", code, w.Log())
	}
	p.Await("its agent has gone", func() bool { return len(w.Processes()) == 0 })
	long.open()
	p.Worker("second")
	j := lastAttempt(p, moves.ID)
	p.Want(j, "completed")
	if j.Worker != "second" || p.Git("show", j.Branch+":a.txt") != "more\nmore" {
		t.Errorf("it did not carry on from the first worker's edit: %+v", j)
	}
}

func TestTwoAgentsShareOneSlot(t *testing.T) {
	t.Parallel()
	p := newPool(t, nil)
	w := p.Machine("w")
	w.Profile("twin", w.Read(filepath.Join(w.Home, ".config/synlynk/agents", farm.Shell+".json")))
	w.Start("--slots", "1", "--agents", farm.Shell+",twin")
	held := newGate(p, "held")
	alone := fmt.Sprintf("do: mkdir '%s' || exit 1; %s; rm -r '%[1]s'", filepath.Join(p.Dir, "slot"), held.command())
	p.Send(farm.Shell, alone)
	held.awaitJob()
	p.Send("twin", alone)
	if jobs := p.Collect(); jobs[0].Status != job.Queued {
		t.Errorf("the second job is %s", jobs[0].Status)
	}
	held.open()
	if r := p.Fleet("jobs", "--wait"); r.Code != 0 {
		t.Errorf("%+v", r)
	}
	if said := w.Log(); strings.Index(said, "msg=ended") > strings.LastIndex(said, "msg=started") {
		t.Errorf("it took both at once:\n%s", said)
	}
}

func TestAWorkerKeepsWhatItCouldNotPush(t *testing.T) {
	t.Parallel()
	p := newPool(t, nil)
	w := p.Worker("w")
	// The hook holds the push back, while an edit is made that the pushed commit lacks.
	pushing, where := newGate(p, "pushing"), filepath.Join(p.Dir, "where")
	p.Write(filepath.Join(p.Remote, "hooks", "README"), "")
	p.Capture(p.Command("ln", "-s", p.Script("hold", pushing.command()), filepath.Join(p.Remote, "hooks", "pre-receive")))
	j := p.Send(farm.Shell, fmt.Sprintf(`do: echo a > a.txt; printf %%s "$PWD" > '%s'`, where))
	pushing.awaitJob()
	p.Write(filepath.Join(p.Read(where), "late.txt"), "late\n")
	pushing.open()
	w.Signal(syscall.SIGTERM)
	w.Wait()
	mentions(t, w.Log(), "some work was not pushed")
	mirrors, err := filepath.Glob(filepath.Join(w.Home, ".local/state/synlynk/workers/w/mirrors/*"))
	p.Must(err)
	if p.Git("-C", mirrors[0], "show", j.Branch+":late.txt") != "late" {
		t.Error("the edit is gone")
	}
}

func TestEveryWorkerOfALargePoolIsSeen(t *testing.T) {
	t.Parallel()
	const size = 24 // more than the queue has partitions
	p := newPool(t, nil)
	server := connect(p)
	defer server.Close()
	ctx, cancel := context.WithTimeout(t.Context(), farm.Patience)
	var polling sync.WaitGroup
	defer polling.Wait()
	defer cancel()
	for n := range size {
		polling.Go(func() {
			_, _ = server.WorkflowService().PollWorkflowTaskQueue(ctx, &workflowservice.PollWorkflowTaskQueueRequest{ // nothing is ever queued
				Namespace: "default", TaskQueue: &taskqueuepb.TaskQueue{Name: p.Name}, Identity: fleet.Identity(fmt.Sprint("w", n), []string{"a"}),
			})
		})
	}
	p.Until("all are seen", func() bool {
		time.Sleep(200 * time.Millisecond)
		workers, err := server.Workers(ctx)
		return err == nil && len(workers["a"]) == size
	})
}

func TestAWorkersJobsAreGuardedAndBoundByTheSendersEntitlements(t *testing.T) {
	t.Parallel()
	p := newPool(t, nil)
	w := p.Worker("w")
	w.Write(w.Home+"/.ssh/id", "a-decoy-key\n")
	p.Settings(`{"entitlements": {"shell": {"scope": ["seen"]}}}`)
	j := p.Send(farm.Shell, "do: cat ~/.ssh/id >seen; touch stray; rm "+w.Path("README.md")+"; true", "--wait")
	if j.Reason != job.ReasonScope || !j.Guard.OfHost() || j.Guard != job.GuardGit && (p.Git("show", j.Branch+":seen") != "" || w.Read("README.md") == "") {
		t.Errorf("%+v", j)
	}
}

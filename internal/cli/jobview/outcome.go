package jobview

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/synlynk/synlynk/internal/cli/cmdutil"
	"github.com/synlynk/synlynk/internal/cli/term"
	"github.com/synlynk/synlynk/internal/job"
	"github.com/synlynk/synlynk/internal/job/land"
	"github.com/synlynk/synlynk/internal/job/plan"
	"github.com/synlynk/synlynk/internal/job/run"
	"github.com/synlynk/synlynk/internal/service"
	"github.com/synlynk/synlynk/internal/sys/plain"
)

// RenderQueuings writes what became of todo.md's tasks.
func (a View) RenderQueuings(tasks []plan.Queuing, dryRun bool) {
	rows := make([][]string, len(tasks))
	for i, t := range tasks {
		state := map[bool]string{true: "queued", false: "has a job"}[t.New]
		if t.New && dryRun {
			state = "would be queued"
		}
		rows[i] = []string{cmp.Or(t.JobID, "-"), t.Agent, state, plain.Cut(plain.Line(t.Task), 80)}
	}
	a.Table([]string{"JOB", "AGENT", "STATE", "TASK"}, rows, "todo.md has no open task.")
}

// RenderLanding says what became of one job or run.
func (a View) RenderLanding(l land.Landing) { a.renderDecided(l, "landed", "did not land:") }

// RenderUndoing says what became of an undo.
func (a View) RenderUndoing(l land.Landing) {
	if l.Landed && l.Detail != "" {
		l.Detail = "Its work was no longer there."
	}
	a.renderDecided(l, "was undone", "was not undone:")
}

func (a View) renderDecided(l land.Landing, done, refused string) {
	if l.Worker != "" {
		l.ID += " from " + plain.Line(l.Worker)
	}
	if l.Landed {
		a.Out.Printf("%s\n", strings.TrimSpace(a.Out.Fit(l.ID+" "+a.Out.Paint(term.Green, done)+" "+LandedOn(l)+"  "+a.Out.Paint(term.Dim, plain.Line(l.Subject)))))
		return
	}
	a.Err.Printf("%s %s %s\n", l.ID, a.Err.Paint(term.Red, refused), plain.Text(l.Detail))
	if said := Complaint(l); said != "" {
		a.Err.Printf("  %s\n", a.Err.Paint(term.Dim, strings.ReplaceAll(LastLines(said, 15), "\n", "\n  ")))
	}
	if l.Hint != "" {
		a.Err.Printf("%s %s\n", a.Err.Paint(term.Dim, "hint:"), plain.Text(l.Hint))
	}
}

// Complaint is what the command or the hook printed that got work refused, or empty.
func Complaint(l land.Landing) string {
	if l.Verify != nil && !l.Verify.Passed() {
		return l.Verify.Output
	}
	return l.Output
}

// RenderLanded sums up a land of several, whose outcomes have been shown one by one.
func (a View) RenderLanded(all service.Landed) {
	refused := slices.DeleteFunc(slices.Clone(all.Landings), func(l land.Landing) bool { return l.Landed })
	switch total := len(all.Landings); {
	case total == 0:
		a.Out.Printf("Nothing is ready to land.\n")
	case total > 1:
		a.Err.Printf("%d of %d landed.\n", total-len(refused), total)
		if slices.ContainsFunc(refused, func(l land.Landing) bool { return l.ForAnAgent }) {
			a.Hint("to have their agents put the rest right: synlynk jobs land --ready --reconcile")
		}
	}
}

// LandedOn says where work landed, and on what evidence.
func LandedOn(l land.Landing) string {
	if l.Detail != "" {
		return "on " + plain.Line(l.Into) + ". " + l.Detail
	}
	verified := "no verify command ran"
	if l.Verify != nil {
		verified = "verified"
	}
	return fmt.Sprintf("on %s at %.12s (%s)", plain.Line(l.Into), l.Commit, verified)
}

// ShowSelection shows jobs and runs that were named together.
func (a View) ShowSelection(s service.Selection) error {
	return a.Show(s, func() {
		for _, r := range s.Runs {
			a.RenderRun(r)
			a.Out.Printf("\n")
		}
		if len(s.Jobs) > 0 || len(s.Runs) == 0 {
			a.RenderVerdicts(s.Jobs)
		}
	})
}

// ShowRun shows a run, unless finding it failed.
func (a View) ShowRun(r run.Report, err error) error {
	if err != nil {
		return err
	}
	return a.Show(r, func() { a.RenderRun(r) })
}

// AwaitRun shows a run's progress until it ends.
func (a View) AwaitRun(ctx context.Context, s *service.Service, id string) (run.Report, error) {
	progress := runProgress{screen: a.Err}
	defer progress.clear()
	return s.AwaitRun(ctx, id, progress.draw)
}

// ShowVerdict waits for a run, or for a job's last attempt, and shows it. It fails unless that did all that was asked.
func (a View) ShowVerdict(ctx context.Context, s *service.Service, id string) error {
	if job.IsRun(id) {
		r, err := a.AwaitRun(ctx, s, id)
		return cmdutil.UnhealthyUnless(r.Status == job.Completed, a.ShowRun(r, err))
	}
	ended, err := s.Wait(ctx, []string{id})
	if err != nil {
		return err
	}
	j, err := s.Job(ended.Jobs[0].ID)
	if err != nil {
		return err
	}
	lacksPR := j.Options.PR && j.PRURL == "" && len(j.FilesChanged) > 0
	return cmdutil.UnhealthyUnless(j.Status == job.Completed && !lacksPR, a.Show(j, func() { a.RenderJob(j) }))
}

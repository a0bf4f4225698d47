package cli

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/synlynk/synlynk/internal/board"
	"github.com/synlynk/synlynk/internal/job"
	"github.com/synlynk/synlynk/internal/pipeline"
	"github.com/synlynk/synlynk/internal/plain"
	"github.com/synlynk/synlynk/internal/problem"
	"github.com/synlynk/synlynk/internal/store"
)

type jobList struct {
	Jobs []store.Job `json:"jobs"`
}

const noJobs = `No jobs. Start one with: synlynk dispatch --task "…"`

func (a *app) jobsCommand() *cobra.Command {
	var filter store.Filter
	var all bool
	var summary string
	cmd := &cobra.Command{
		Use:   "jobs",
		Short: "Show what is ready to land, what needs a decision and what is running",
		Example: `  synlynk jobs
  synlynk jobs --status failed --all`,
		Args: cobra.NoArgs,
		RunE: a.withJobs(func(js *job.Jobs, _ *cobra.Command, _ []string) error {
			if summary != "" {
				return a.showJob(js, summary)
			}
			if filter.Status != "" {
				if err := problem.OneOf("--status", filter.Status, store.Statuses()...); err != nil {
					return err
				}
			}
			if !all && !a.json && filter == (store.Filter{}) {
				items, err := board.Read(js)
				if err == nil {
					a.renderBoard(items)
				}
				return err
			}
			if !all {
				filter.Current, filter.Limit = true, board.Latest
			}
			jobs, err := js.List(filter)
			if err != nil {
				return err
			}
			return a.show(jobList{jobs}, func() { a.renderJobs(jobs, noJobs) })
		}),
	}
	f := cmd.Flags()
	f.StringVar((*string)(&filter.Status), "status", "", "only jobs with this `STATUS`")
	f.StringVar(&filter.Agent, "agent", "", "only this `AGENT`'s jobs")
	f.BoolVar(&all, "all", false, "every job, not only the latest 50 that have not landed or been taken over from")
	f.StringVar(&summary, "summary", "", "the same as `jobs show`")
	f.Lookup("summary").Hidden = true
	cmd.AddCommand(&cobra.Command{
		Use:     "show JOB",
		Short:   "Show a job's verdict, changes, cost and answer",
		Example: "  synlynk jobs show job-1a2b",
		Args:    cobra.ExactArgs(1),
		RunE:    a.withJobs(func(js *job.Jobs, _ *cobra.Command, args []string) error { return a.showJob(js, args[0]) }),
	}, a.diffCommand(), a.waitCommand(), a.cancelCommand(), a.retryCommand(), a.landCommand(), a.reconcileCommand(), a.prCommand(), a.cleanCommand())
	return cmd
}

func (a *app) showJob(js *job.Jobs, id string) error {
	if store.IsRun(id) {
		return a.showRun(pipeline.Of(js).Show(id))
	}
	j, err := js.Show(id)
	if err != nil {
		return err
	}
	return a.show(j, func() { a.renderJob(j) })
}

func (a *app) diffCommand() *cobra.Command {
	var stat bool
	cmd := &cobra.Command{
		Use:     "diff (JOB | RUN)",
		Short:   "Show what a job changed",
		Example: "  synlynk jobs diff job-1a2b\n  synlynk jobs diff job-1a2b | git apply",
		Args:    cobra.ExactArgs(1),
		RunE: a.withJobs(func(js *job.Jobs, _ *cobra.Command, args []string) error {
			j, err := js.WorkOf(args[0])
			if err != nil {
				return err
			}
			if !a.json && !a.out.Terminal() {
				return js.Diff(a.out, j, stat)
			}
			var patch strings.Builder
			if err := js.Diff(&patch, j, stat); err != nil {
				return err
			}
			return a.show(struct {
				ID           string   `json:"id"`
				FilesChanged []string `json:"files_changed"`
				Diff         string   `json:"diff"`
			}{j.ID, j.FilesChanged, patch.String()}, func() { a.renderDiff(patch.String()) })
		}),
	}
	cmd.Flags().BoolVar(&stat, "stat", false, "show only the size of each file's change")
	return cmd
}

func (a *app) waitCommand() *cobra.Command {
	var limit time.Duration
	cmd := &cobra.Command{
		Use:     "wait [JOB | RUN]...",
		Short:   "Wait for verdicts; exit 0 only if all are completed",
		Long:    "Wait for the last attempts of the named jobs and runs, or of all unfinished ones. Exit 0 only if all are completed.",
		Example: "  synlynk jobs wait --timeout 30m",
		RunE: a.withJobs(func(js *job.Jobs, cmd *cobra.Command, args []string) error {
			if err := positive(cmd, "timeout", limit); err != nil {
				return err
			}
			s, err := pipeline.Of(js).Select(args)
			if err != nil {
				return err
			}
			ctx, cancel := withTimeout(cmd.Context(), limit)
			defer cancel()
			if s, err = pipeline.Of(js).WaitAll(ctx, s); errors.Is(err, context.DeadlineExceeded) {
				a.warn("stopped waiting after " + plain.Duration(limit) + "; the jobs run on")
			} else if err != nil {
				return err
			}
			if err := a.showSelection(s); err != nil || s.Completed() {
				return err
			}
			return unhealthy
		}),
	}
	cmd.Flags().DurationVar(&limit, "timeout", 0, "give up after `DUR`; the jobs run on")
	return cmd
}

func (a *app) cancelCommand() *cobra.Command {
	var all bool
	cmd := &cobra.Command{
		Use:     "cancel ((JOB | RUN)... | --all)",
		Short:   "Stop jobs, keeping their work",
		Example: "  synlynk jobs cancel job-1a2b",
		RunE: a.withJobs(func(js *job.Jobs, _ *cobra.Command, args []string) error {
			if all == (len(args) > 0) {
				return problem.Input("usage", "say which jobs to cancel").Fix("name them, or pass --all")
			}
			s, err := pipeline.Of(js).Select(args)
			if err == nil {
				s, err = pipeline.Of(js).CancelAll(s)
			}
			if err != nil {
				return err
			}
			return a.showSelection(s)
		}),
	}
	cmd.Flags().BoolVar(&all, "all", false, "cancel every unfinished job and run")
	return cmd
}

func (a *app) showSelection(s pipeline.Selection) error {
	return a.show(s, func() {
		for _, r := range s.Runs {
			a.renderRun(r)
			a.out.Printf("\n")
		}
		if len(s.Jobs) > 0 || len(s.Runs) == 0 {
			a.renderVerdicts(s.Jobs)
		}
	})
}

func (a *app) retryCommand() *cobra.Command {
	var o dispatchOptions
	var changed job.Request
	cmd := &cobra.Command{
		Use:     "retry JOB",
		Short:   "Try a job's task again, starting from its saved work",
		Example: "  synlynk jobs retry job-1a2b --wait",
		Args:    cobra.ExactArgs(1),
		RunE: a.withJobs(func(js *job.Jobs, cmd *cobra.Command, args []string) (err error) {
			if err := errors.Join(positive(cmd, "timeout", changed.Timeout), checkLimits(cmd, changed.Ceiling)); err != nil {
				return err
			}
			if o.Request, err = js.RetryRequest(args[0]); err != nil {
				return err
			}
			o.Force, o.Timeout = changed.Force, cmp.Or(changed.Timeout, o.Timeout)
			if o.Verify = cmp.Or(changed.Verify, o.Verify); cmd.Flags().Changed("scope-paths") {
				o.Scope = trimmed(changed.Scope)
			}
			o.Ceiling.MaxUSD = cmp.Or(changed.Ceiling.MaxUSD, o.Ceiling.MaxUSD)
			o.Ceiling.MaxTokens = cmp.Or(changed.Ceiling.MaxTokens, o.Ceiling.MaxTokens)
			return a.dispatch(cmd, js, o)
		}),
	}
	waitFlag(cmd, &o.wait)
	verifyFlag(cmd, &changed.Verify, "as before")
	cmd.Flags().StringSliceVar(&changed.Scope, "scope-paths", nil, "the `GLOBS` that may change; \"\" for all (default: as before)")
	cmd.Flags().DurationVar(&changed.Timeout, "timeout", 0, "stop the job after `DUR` (default: as before)")
	limitFlags(cmd, &changed.Ceiling, &changed.Force)
	return cmd
}

func (a *app) cleanCommand() *cobra.Command {
	var olderThan age
	var force bool
	cmd := &cobra.Command{
		Use:   "clean [JOB...]",
		Short: "Remove finished jobs' worktrees, and their merged branches",
		Long: `Remove the worktrees of the named jobs, or of all finished ones, after committing what they hold.
A branch is deleted only if its work is merged. Verdicts and logs stay.`,
		Example: "  synlynk jobs clean --older-than 7d",
		RunE: a.withJobs(func(js *job.Jobs, _ *cobra.Command, args []string) error {
			done, err := js.Clean(args, time.Duration(olderThan), force)
			if err != nil {
				return err
			}
			err = a.show(struct {
				Cleaned []job.Cleaning `json:"cleaned"`
			}{done}, func() { a.renderCleanings(done) })
			for _, c := range done {
				if err == nil && len(args) > 0 && !c.WorktreeRemoved {
					return unhealthy
				}
			}
			return err
		}),
	}
	cmd.Flags().Var(&olderThan, "older-than", "only jobs that ended at least `DUR` ago, such as 12h or 7d")
	cmd.Flags().BoolVar(&force, "force", false, "also discard work that is not merged")
	return cmd
}

// age is a duration flag that also takes days.
type age time.Duration

func (d *age) Type() string { return "duration" }

func (d *age) String() string { return time.Duration(*d).String() }

func (d *age) Set(text string) error {
	unit := time.Duration(1)
	if days, ok := strings.CutSuffix(text, "d"); ok {
		text, unit = days+"h", 24
	}
	parsed, err := time.ParseDuration(text)
	if err != nil || parsed < 0 {
		return errors.New("give a length of time, such as 12h or 7d")
	}
	*d = age(parsed * unit)
	return nil
}

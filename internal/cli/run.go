package cli

import (
	"strings"

	"github.com/spf13/cobra"

	"github.com/synlynk/synlynk/internal/job"
	"github.com/synlynk/synlynk/internal/pipeline"
	"github.com/synlynk/synlynk/internal/problem"
	"github.com/synlynk/synlynk/internal/store"
	"github.com/synlynk/synlynk/internal/trio"
)

func (a *app) runCommand() *cobra.Command {
	var r pipeline.Request
	var stage stageFlags
	var architect, builder, verifier, taskFile string
	var compare, detach bool
	cmd := &cobra.Command{
		Use:   "run TASK",
		Short: "Have agents plan, build and review a task, until it passes",
		Long: `An architect writes a plan, a builder carries it out, the verify command runs, and a verifier reviews the diff.
A rejection goes back to the builder with the findings. With --compare, several agents each do the whole task.
The run goes on if this command is interrupted.`,
		Example: `  synlynk run "add a --json flag to export" --verify "go test ./..."
  synlynk run --compare "make the parser faster" --agents claude,codex
  synlynk jobs land run-77c1`,
		Args: cobra.MaximumNArgs(1),
		RunE: a.withJobs(func(js *job.Jobs, cmd *cobra.Command, args []string) (err error) {
			r.Kind, r.Task, r.Agents = pipeline.Trio, strings.Join(args, ""), trimmed(r.Agents)
			r.Roles = map[trio.Role]string{trio.Architect: architect, trio.Builder: builder, trio.Verifier: verifier}
			switch {
			case (len(args) > 0) == (taskFile != ""):
				return problem.Input("usage", "give the task once").Fix(`as an argument, synlynk run "fix the flaky test", or with --task-file`)
			case compare && (architect+builder+verifier != "" || cmd.Flags().Changed("max-rounds")):
				return problem.Input("usage", "--compare has no roles or rounds").Fix("name its agents with --agents")
			case compare:
				r.Kind = pipeline.Compare
			case len(r.Agents) > 0:
				return problem.Input("usage", "--agents goes with --compare").Fix("name a run's agents with --architect, --builder and --verifier")
			}
			if err := checkRunLimits(cmd, r.MaxRounds, r.MaxUSD); err != nil {
				return err
			}
			if err := stage.complete(cmd, &r.Options); err != nil {
				return err
			}
			if taskFile != "" {
				if r.Task, err = a.readTask(taskFile); err != nil {
					return err
				}
			}
			report, err := a.startRun(cmd, js, r)
			if err != nil {
				return err
			}
			return a.followRun(cmd, js, report, detach)
		}),
	}
	f := cmd.Flags()
	f.StringVar(&taskFile, "task-file", "", "read the task from `FILE`, or from stdin with -")
	f.StringVar(&architect, "architect", "", "the `AGENT` that plans (default: by routing)")
	f.StringVar(&builder, "builder", "", "the `AGENT` that builds")
	f.StringVar(&verifier, "verifier", "", "the `AGENT` that reviews")
	f.BoolVar(&compare, "compare", false, "give the task to several agents at once, and recommend one's work")
	f.BoolVar(&compare, "trio", false, "the same as --compare")
	f.Lookup("trio").Hidden = true
	f.StringSliceVar(&r.Agents, "agents", nil, "the `AGENTS` to compare (default: every fit one)")
	f.StringVar(&r.Base, "base", "", "start from `REF` (default HEAD)")
	stage.add(cmd, &r.Options)
	runFlags(cmd, &r.MaxRounds, &r.MaxUSD, &r.Force, &detach)
	cmd.AddCommand(&cobra.Command{
		Use: "show RUN", Short: "Show a run and its stages", Example: "  synlynk run show run-77c1", Args: cobra.ExactArgs(1),
		RunE: a.withJobs(func(js *job.Jobs, _ *cobra.Command, args []string) error {
			return a.showRun(pipeline.Of(js).Show(args[0]))
		}),
	}, &cobra.Command{
		Use: "cancel RUN", Short: "Stop a run, keeping its work", Example: "  synlynk run cancel run-77c1", Args: cobra.ExactArgs(1),
		RunE: a.withJobs(func(js *job.Jobs, _ *cobra.Command, args []string) error {
			return a.showRun(pipeline.Of(js).Cancel(args[0]))
		}),
	}, a.resumeCommand())
	return cmd
}

func runFlags(cmd *cobra.Command, rounds *int, usd *float64, force, detach *bool) {
	cmd.Flags().IntVar(rounds, "max-rounds", 0, "build at most `N` times (a new run's default is 3)")
	cmd.Flags().Float64Var(usd, "max-usd", 0, "stop once all its jobs together have cost `N` dollars")
	cmd.Flags().BoolVar(detach, "detach", false, "print the run's id and return at once")
	forceFlag(cmd, force)
}

func checkRunLimits(cmd *cobra.Command, rounds int, usd float64) error {
	if cmd.Flags().Changed("max-rounds") && (rounds < 1 || rounds > 100) {
		return problem.Input("usage", "--max-rounds must be from 1 to 100").Fix("leave it out for %d", pipeline.DefaultRounds)
	}
	return checkLimits(cmd, store.Ceiling{MaxUSD: usd})
}

func (a *app) resumeCommand() *cobra.Command {
	var c pipeline.Changes
	var detach bool
	cmd := &cobra.Command{
		Use:     "resume RUN",
		Short:   "Carry on with a run that stopped, repeating no finished stage",
		Long:    "Carry on with a run that stopped, repeating no finished stage. One that is still running is followed to its end.",
		Example: "  synlynk run resume run-77c1 --max-rounds 5",
		Args:    cobra.ExactArgs(1),
		RunE: a.withJobs(func(js *job.Jobs, cmd *cobra.Command, args []string) error {
			if err := checkRunLimits(cmd, c.MaxRounds, c.MaxUSD); err != nil {
				return err
			}
			report, err := pipeline.Of(js).Resume(cmd.Context(), args[0], c)
			if err != nil {
				return err
			}
			return a.followRun(cmd, js, report, detach)
		}),
	}
	verifyFlag(cmd, &c.Verify, "as before")
	runFlags(cmd, &c.MaxRounds, &c.MaxUSD, &c.Force, &detach)
	return cmd
}

func (a *app) startRun(cmd *cobra.Command, js *job.Jobs, r pipeline.Request) (pipeline.Report, error) {
	for {
		if report, err := pipeline.Of(js).Start(cmd.Context(), r); !a.askTrust(err) {
			return report, err
		}
	}
}

// awaitRun shows a run's progress until it ends.
func (a *app) awaitRun(cmd *cobra.Command, js *job.Jobs, r pipeline.Report) (pipeline.Report, error) {
	progress := runProgress{screen: a.err}
	defer progress.clear()
	return pipeline.Of(js).Wait(cmd.Context(), r.ID, progress.draw)
}

func (a *app) followRun(cmd *cobra.Command, js *job.Jobs, r pipeline.Report, detach bool) error {
	if detach {
		return a.show(r, func() {
			a.out.Printf("%s\n", r.ID)
			a.hint("follow it with `synlynk run resume " + r.ID + "`, or see all with `synlynk jobs`")
		})
	}
	r, err := a.awaitRun(cmd, js, r)
	if err := a.showRun(r, err); err != nil || r.Status == store.Completed {
		return err
	}
	return unhealthy
}

func (a *app) showRun(r pipeline.Report, err error) error {
	if err != nil {
		return err
	}
	return a.show(r, func() { a.renderRun(r) })
}

func (a *app) conductCommand() *cobra.Command {
	return &cobra.Command{
		Use:    pipeline.ConductCommand + " ROOT RUN",
		Hidden: true,
		Args:   cobra.ExactArgs(2),
		RunE: func(cmd *cobra.Command, args []string) error {
			return pipeline.Conduct(cmd.Context(), a.in, a.env, args[0], args[1])
		},
	}
}

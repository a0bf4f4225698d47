package cli

import (
	"errors"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/synlynk/synlynk/internal/job"
)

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

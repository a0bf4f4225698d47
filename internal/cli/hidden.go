package cli

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"time"

	"github.com/spf13/cobra"

	"github.com/synlynk/synlynk/internal/agent/acpclient"
	"github.com/synlynk/synlynk/internal/agent/harness"
	"github.com/synlynk/synlynk/internal/agent/harness/acp"
	"github.com/synlynk/synlynk/internal/agent/harness/outside"
	"github.com/synlynk/synlynk/internal/cli/cmdutil"
	"github.com/synlynk/synlynk/internal/job"
	"github.com/synlynk/synlynk/internal/job/plan"
	"github.com/synlynk/synlynk/internal/job/supervisor"
	"github.com/synlynk/synlynk/internal/job/wake"
	"github.com/synlynk/synlynk/internal/service"
	"github.com/synlynk/synlynk/internal/sys/guard"
	"github.com/synlynk/synlynk/internal/sys/proc"
	"github.com/synlynk/synlynk/internal/sys/safefile"
	"github.com/synlynk/synlynk/internal/sys/sandbox"
	"github.com/synlynk/synlynk/internal/sys/version"
)

// hiddenCommands are those with which synlynk starts itself for one part of a job.
func (a app) hiddenCommands() []*cobra.Command {
	return []*cobra.Command{
		{Use: plan.SuperviseCommand + " ROOT JOB", Hidden: true, Args: cobra.ExactArgs(2), RunE: a.supervise},
		{Use: wake.Command + " ROOT", Hidden: true, Args: cobra.ExactArgs(1), RunE: a.runScheduler},
		{Use: proc.ContainCommand + " PROGRAM [ARG...]", Hidden: true, DisableFlagParsing: true, Args: cobra.MinimumNArgs(1), RunE: a.contain},
		{Use: sandbox.InitCommand, Hidden: true, DisableFlagParsing: true, RunE: initSandbox},
		{Use: guard.EnterCommand, Hidden: true, DisableFlagParsing: true, RunE: func(_ *cobra.Command, args []string) error { return guard.Enter(args) }},
		{Use: supervisor.RelayedCommand, Hidden: true, DisableFlagParsing: true, RunE: runRelayed},
		a.frontCommand(acp.Front, acpclient.Run),
		a.frontCommand(outside.Front, func(ctx context.Context, o acpclient.Options) error {
			return acpclient.RunAdapter(ctx, o, job.EnvID+"="+a.Env.Get(job.EnvID))
		}),
	}
}

func (a app) supervise(cmd *cobra.Command, args []string) error {
	return supervisor.Run(a.Interruptible(cmd), a.In, a.Env, args[0], args[1])
}

func (a app) runScheduler(cmd *cobra.Command, args []string) error {
	return service.RunScheduler(a.Interruptible(cmd), a.Env, args[0])
}

func (a app) contain(cmd *cobra.Command, args []string) error {
	const grace = 2 * time.Second // less than this process gets from whoever ends it
	code, err := proc.Contain(a.Interruptible(cmd), args, grace)
	return cmp.Or[error](err, cmdutil.ExitCode(code))
}

func initSandbox(_ *cobra.Command, args []string) error {
	code, err := sandbox.Init(args)
	return cmp.Or[error](err, cmdutil.ExitCode(code))
}

// frontCommand is what a job runs in front of an agent that speaks a protocol.
func (a app) frontCommand(name string, run func(context.Context, acpclient.Options) error) *cobra.Command {
	var o acpclient.Options
	cmd := &cobra.Command{
		Use:    name + " -- PROGRAM [ARGUMENT...]",
		Hidden: true,
		Args:   cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			if o.Prompt, err = safefile.ReadStream(a.In, "the prompt", safefile.MaxDocument); err != nil {
				return err
			}
			if o.Dir, err = filepath.Abs(a.Dir); err != nil {
				return err
			}
			o.Argv, o.Env, o.Version, o.Out, o.Stderr = args, a.Env, version.Current(), a.Out, os.Stderr
			err = run(a.Interruptible(cmd), o)
			if code, said := errors.AsType[acpclient.Exit](err); said {
				return cmdutil.ExitCode(code)
			}
			return err
		},
	}
	cmd.Flags().StringVar(&o.Model, harness.FrontModel, "", "ask for this `MODEL`")
	cmd.Flags().StringVar(&o.Resume, harness.FrontResume, "", "continue this `SESSION`")
	cmd.Flags().BoolVar(&o.ApproveAll, harness.FrontApproveAll, false, "allow paths outside the folder too")
	return cmd
}

package projectcmd

import (
	"io"
	"os"
	"path/filepath"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/synlynk/synlynk/internal/cli/cmdutil"
	"github.com/synlynk/synlynk/internal/exec"
	"github.com/synlynk/synlynk/internal/project"
	"github.com/synlynk/synlynk/internal/project/alert"
	"github.com/synlynk/synlynk/internal/project/price"
	"github.com/synlynk/synlynk/internal/service"
	"github.com/synlynk/synlynk/internal/sys/plain"
	"github.com/synlynk/synlynk/internal/sys/proc"
	"github.com/synlynk/synlynk/internal/sys/relay"
)

func (a app) execCommand() *cobra.Command {
	var force bool
	cmd := &cobra.Command{
		Use:   "exec [--force] [--] PROGRAM [ARGS...]",
		Short: "Run an agent, or any program, and record what it cost",
		Long: `Run a program as you would without synlynk, and exit with its code.
An agent CLI gets the project's context. The run's usage goes to the ledger,
and repeated failures or an exhausted quota raise an alert.`,
		Example: "  synlynk exec claude\n  synlynk exec codex exec \"fix the flaky test\"",
		Args:    cobra.MinimumNArgs(1),
		RunE: a.InProject(func(p project.Project, _ *cobra.Command, args []string) error {
			dir, err := filepath.Abs(a.Dir)
			if err != nil {
				return err
			}
			outcome, err := service.Exec(p, exec.Options{
				Argv: args, Dir: dir, Force: force, Stdin: os.Stdin, Stdout: os.Stdout, Stderr: os.Stderr,
				Warn: a.Warn, State: a.setTitle, Outside: outsideOf(p),
				Alert: func(alert alert.Alert) { a.Err.Printf("%s\n", alertLine(a.Err, alert)) },
			})
			if outcome.Code == 0 && err != nil {
				return err
			}
			a.Report(err)
			if b := outcome.Bill; b.Source != price.None {
				cached := ""
				if n := b.Tokens.CacheRead + b.Tokens.CacheWrite; n > 0 {
					cached = "  |  " + plain.Number(n) + " cached"
				}
				a.Err.Printf("⚡ Tokens: %s in / %s out  |  est. $%.4f%s\n", plain.Number(b.Tokens.Input), plain.Number(b.Tokens.Output), b.USD, cached)
			}
			if outcome.Code == 128+int(syscall.SIGINT) {
				proc.DieOfInterrupt()
			}
			return cmdutil.ExitCode(outcome.Code)
		}),
	}
	cmd.Flags().SetInterspersed(false) // all after PROGRAM is the program's
	cmd.Flags().BoolVar(&force, "force", false, "run even though an alert blocks it")
	return cmd
}

// RecordExecCommand is the hidden subcommand by which an exec in a guarded job has its spend recorded.
const RecordExecCommand = "record-exec"

// RecordExec makes that.
func RecordExec(a *cmdutil.App) *cobra.Command {
	return &cobra.Command{Use: RecordExecCommand, Hidden: true, Args: cobra.NoArgs, RunE: a.WithService(func(s *service.Service, _ *cobra.Command, _ []string) error {
		return s.RecordExec(a.In)
	})}
}

// outsideOf is nil unless this process is in a guarded job.
func outsideOf(p project.Project) *exec.Outside {
	door := service.Door(p)
	if door == "" {
		return nil
	}
	call := func(command string, input io.Reader) error {
		code, err := relay.Call(door, relay.Request{Args: []string{command}, Dir: p.Root}, input, io.Discard, os.Stderr)
		if err == nil && code != 0 {
			return cmdutil.ExitCode(code)
		}
		return err
	}
	return &exec.Outside{
		Refresh: func() error { return call("context", nil) },
		Record:  func(entry io.Reader) error { return call(RecordExecCommand, entry) },
	}
}

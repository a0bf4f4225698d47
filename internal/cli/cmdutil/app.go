// Package cmdutil is what the commands of both binaries share: their streams, their
// common flags, and the way in which results and errors are shown.
package cmdutil

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/synlynk/synlynk/internal/cli/term"
	"github.com/synlynk/synlynk/internal/project"
	"github.com/synlynk/synlynk/internal/service"
	"github.com/synlynk/synlynk/internal/sys/proc"
	"github.com/synlynk/synlynk/internal/sys/safefile"
)

// App is what every command touches.
type App struct {
	In       *os.File
	Out, Err *term.Screen
	Env      proc.Env
	Dir      string // -C
	JSON     bool   // --json
	// Started says that the arguments were accepted, so a failure is not one of usage.
	Started bool
	// Relayed says that a job's supervisor runs the command, for a process inside the guard.
	Relayed bool

	stopSignals context.CancelFunc // nil unless the command is interruptible
}

// NewApp works on the process's own streams and environment.
func NewApp() *App {
	env := proc.Env(os.Environ())
	return &App{In: os.Stdin, Out: term.New(os.Stdout, env), Err: term.New(os.Stderr, env), Env: env}
}

// ExitCode ends a command that has already said all there is to say.
type ExitCode int

func (e ExitCode) Error() string { return fmt.Sprintf("exit code %d", int(e)) }

// Unhealthy is the exit of a command whose report is bad news.
const Unhealthy = ExitCode(1)

// UnhealthyUnless is err, or else Unhealthy if the report that was shown is not good.
func UnhealthyUnless(good bool, err error) error {
	if err == nil && !good {
		return Unhealthy
	}
	return err
}

// Execute runs the process's command line and returns its exit code.
func (a *App) Execute(root *cobra.Command) int {
	cmd, err := root.ExecuteC()
	if a.stopSignals != nil {
		a.stopSignals()
	}
	if err == nil {
		err = a.Out.Err()
	}
	if err != nil && !a.Started {
		a.JSON = a.JSON || slices.Contains(os.Args, "--json") // parsing may have stopped before it
		err = misuse(cmd, err)
	}
	return a.Report(err)
}

// FirstExamples is the first line of each command's example.
func FirstExamples(commands []*cobra.Command) string {
	var lines []string
	for _, cmd := range commands {
		if line, _, _ := strings.Cut(cmd.Example, "\n"); line != "" {
			lines = append(lines, line)
		}
	}
	return strings.Join(lines, "\n")
}

// Parent makes a command that only holds others. A mistyped subcommand is an error.
func Parent(use, short string, children ...*cobra.Command) *cobra.Command {
	cmd := &cobra.Command{Use: use, Short: short, Args: cobra.NoArgs, RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() }}
	cmd.Example = FirstExamples(children)
	cmd.AddCommand(children...)
	return cmd
}

// Interruptible gives a command, once, a context that ends on a signal or when the command
// has returned. Commands that do not ask for one simply die, which is safe at any instruction.
func (a *App) Interruptible(cmd *cobra.Command) (ctx context.Context) {
	ctx, a.stopSignals = signal.NotifyContext(cmd.Context(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	return ctx
}

// Path takes a user's relative path from -C.
func (a *App) Path(name string) string { return safefile.From(a.Dir, name) }

// FolderOf is a folder that the user named, as a path from the root of the checkout. It is looked for from where the command
// runs, and else taken to be from the root. An empty name stays empty.
func (a *App) FolderOf(p project.Project, name string) string {
	if name == "" {
		return ""
	}
	path, err := filepath.Abs(a.Path(name))
	if err == nil {
		path, err = filepath.EvalSymlinks(path)
	}
	if err == nil {
		path, err = filepath.Rel(cmp.Or(p.JobWorktree, p.Root), path)
	}
	if err != nil || !filepath.IsLocal(path) {
		return filepath.Clean(name)
	}
	return path
}

// RunFunc is a command's run function.
type RunFunc = func(cmd *cobra.Command, args []string) error

// InProject makes a command's run function from one that needs the project.
func (a *App) InProject(run func(p project.Project, cmd *cobra.Command, args []string) error) RunFunc {
	return func(cmd *cobra.Command, args []string) error {
		p, err := project.Find(a.Dir, a.Env)
		if err != nil {
			return err
		}
		return run(p, cmd, args)
	}
}

// WithDocs makes a command's run function from one that needs the project's documents.
func (a *App) WithDocs(run func(d project.Docs, cmd *cobra.Command, args []string) error) RunFunc {
	return a.InProject(func(p project.Project, cmd *cobra.Command, args []string) error {
		d, err := p.Docs()
		if err != nil {
			return err
		}
		return run(d, cmd, args)
	})
}

// WithService makes a command's run function from one that needs the project's jobs.
func (a *App) WithService(run func(s *service.Service, cmd *cobra.Command, args []string) error) RunFunc {
	return a.InProject(func(p project.Project, cmd *cobra.Command, args []string) error {
		s, err := service.Open(cmd.Context(), p, a.Warn)
		if err != nil {
			return err
		}
		return errors.Join(run(s, cmd, args), s.Close())
	})
}

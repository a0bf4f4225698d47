// Package cli is the command line. Each command parses its arguments, calls one operation of
// package service and renders the result. The commands are in the packages beneath, by the groups of --help.
package cli

import (
	"errors"
	"strings"

	"github.com/spf13/cobra"

	"github.com/synlynk/synlynk/internal/cli/agentcmd"
	"github.com/synlynk/synlynk/internal/cli/cmdutil"
	"github.com/synlynk/synlynk/internal/cli/jobcmd"
	"github.com/synlynk/synlynk/internal/cli/projectcmd"
	"github.com/synlynk/synlynk/internal/cli/servecmd"
	"github.com/synlynk/synlynk/internal/sys/version"
)

type app struct{ *cmdutil.App }

// Root is a fresh tree of the commands, for reading what they are.
func Root() *cobra.Command { return newRoot(cmdutil.NewApp()) }

// Main runs the process's command line and returns its exit code.
func Main() int {
	a := cmdutil.NewApp()
	return a.Execute(newRoot(a))
}

func newRoot(a *cmdutil.App) *cobra.Command {
	root := &cobra.Command{
		Use:   "synlynk",
		Short: "Dispatch jobs to coding agents, and learn the truth about each one",
		Example: `  synlynk demo
  synlynk dispatch codex --task "fix the flaky test"
  synlynk jobs`,
	}
	Equip(a, root)
	group := func(title string, commands []*cobra.Command) {
		root.AddGroup(&cobra.Group{ID: title, Title: title + ":"})
		for _, cmd := range commands {
			cmd.GroupID = title
			root.AddCommand(cmd)
		}
	}
	group("Jobs", jobcmd.Commands(a))
	group("Context", projectcmd.ContextCommands(a))
	group("Planning", projectcmd.PlanningCommands(a))
	group("Alerts and money", projectcmd.MoneyCommands(a))
	group("Agents", agentcmd.AgentCommands(a))
	group("Serving", servecmd.Commands(a))
	group("Adapters", agentcmd.AdapterCommands(a))
	root.AddCommand(projectcmd.RecordExec(a))
	return root
}

// Equip gives a binary's root what all have: the common flags, and the hidden commands with which jobs start it again.
func Equip(shared *cmdutil.App, root *cobra.Command) {
	a := app{shared}
	root.Version, root.SilenceErrors, root.SilenceUsage = version.Current(), true, true
	root.PersistentPreRunE = func(cmd *cobra.Command, _ []string) error {
		if cmd.Name() == cobra.ShellCompRequestCmd { // no other command pays for this
			a.Started = true
			return a.addCompletions(cmd.Root())
		}
		err := errors.Join(cmd.ValidateRequiredFlags(), cmd.ValidateFlagGroups())
		if a.Started = err == nil; err != nil {
			return err
		}
		return a.relayIfGuarded(cmd)
	}
	root.PersistentFlags().StringVarP(&a.Dir, "directory", "C", ".", "run as if started in `DIR`")
	root.PersistentFlags().BoolVar(&a.JSON, "json", false, "print one JSON object on stdout")
	root.AddCommand(a.hiddenCommands()...)
	addBuiltIns(root)
}

// addBuiltIns adds cobra's help and completion commands, with the examples that they lack.
func addBuiltIns(root *cobra.Command) {
	root.InitDefaultHelpCmd()
	root.InitDefaultCompletionCmd()
	for _, cmd := range root.Commands() {
		switch cmd.Name() {
		case "help":
			cmd.Example = "  " + root.Name() + " help dispatch"
		case "completion":
			for _, shell := range cmd.Commands() {
				shell.Example = "  " + shell.CommandPath() + " > " + root.Name() + "." + strings.Replace(shell.Name(), "powershell", "ps1", 1)
			}
			cmd.Example = cmdutil.FirstExamples(cmd.Commands())
		}
	}
}
